/* What is usual for a task: how long it waits in each place, and which tasks it deals with. */
#include "analysis/why/analysis.h"

#define PLACES 8

void top_tasks_add(struct top_tasks *top, int32_t pid, uint64_t amount)
{
	struct task_amount *slot = top->tasks;

	for (size_t i = 1; i < TOP_TASKS && slot->pid != pid; i++) {
		if (top->tasks[i].pid == pid || top->tasks[i].amount < slot->amount)
			slot = &top->tasks[i];
	}
	*slot = (struct task_amount){ pid, (slot->pid == pid ? slot->amount : 0) + amount };
}

uint64_t top_tasks_amount(const struct top_tasks *top, int32_t pid)
{
	uint64_t amount = 0;

	for (size_t i = 0; i < TOP_TASKS; i++)
		amount += !pid || top->tasks[i].pid == pid ? top->tasks[i].amount : 0;
	return amount;
}

struct task_amount top_tasks_first(const struct top_tasks *top)
{
	struct task_amount first = { 0 };

	for (size_t i = 0; i < TOP_TASKS; i++)
		first = top->tasks[i].amount > first.amount ? top->tasks[i] : first;
	return first;
}

/* What a task's earlier sleeps in one place were like. */
struct wait_history {
	uint64_t key, last_time;
	uint64_t longest, longest_by_task;
	uint32_t count, by_tasks; /* the rest were ended by interrupts */
	uint32_t requests;        /* began just after it woke a task */
	struct top_tasks peers;   /* that ended them, or that it woke through the same descriptor */
};

static uint64_t place_key(const struct wait_site *site, enum condition state)
{
	/* Reading and writing one descriptor have the same task at the other end. */
	if (is_for_peer(site->kind) && site->call)
		return ~site->object;
	/* A condition variable alternates between two neighbouring futexes. */
	uint64_t object = site->kind == WAIT_CONDITION ? site->object >> 3 : site->object;

	return scatter(scatter((uintptr_t)site->call + state) + (uintptr_t)site->stack) + object;
}

static struct wait_history read_history(const struct watched_task *task, uint64_t key)
{
	for (size_t i = 0; i < task->place_count; i++) {
		if (task->places[i].key == key)
			return task->places[i];
	}
	return (struct wait_history){ 0 };
}

/* At the limit, the place that has gone unused longest makes way. NULL if memory runs out. */
static struct wait_history *update_history(struct why *why, struct watched_task *task, uint64_t key)
{
	struct wait_history *places = task->places, *found = places;

	for (size_t i = 0; i < task->place_count; i++) {
		if (places[i].key == key) {
			places[i].last_time = why->now;
			return &places[i];
		}
		found = places[i].last_time < found->last_time ? &places[i] : found;
	}
	if (task->place_count < PLACES) {
		if (!model_allocated(
			    why->model,
			    places = reallocarray(places, task->place_count + 1, sizeof(*places))))
			return NULL;
		task->places = places;
		found = &places[task->place_count++];
	}
	*found = (struct wait_history){ key, .last_time = why->now };
	return found;
}

void history_resume_wait(struct watched_task *task)
{
	struct wait *wait = &task->wait;

	if (task->timed_out.since && task->timed_out.place == place_key(&wait->site, wait->state)) {
		wait->since = task->timed_out.since;
		wait->asked = wait->asked ? wait->asked : task->timed_out.asked;
	}
}

void history_note_sleep(struct why *why, struct watched_task *task, int32_t waker)
{
	const struct wait *wait = &task->wait;
	struct wait_history *history =
		update_history(why, task, place_key(&wait->site, wait->state));

	if (!history)
		return;
	bool is_timeout = !waker &&
	                  (wait->site.kind == WAIT_POLL || wait->site.kind == WAIT_CONDITION) &&
	                  wait->site.call && history->by_tasks >= EARLIER_WAITS &&
	                  IS_SHARE(history->by_tasks, history->count, ANSWERED_PERCENT);

	task->timed_out =
		(struct timed_out){ history->key, is_timeout ? wait->since : 0, wait->asked };
	if (is_timeout)
		return;
	if (wait->state == CONDITION_SLEEPING) {
		task->sleeps++;
		task->timed_sleeps += !waker;
	}
	history->count++;
	history->longest = MAX(history->longest, wait_length(wait));
	if (!waker)
		return;
	history->by_tasks++;
	history->requests += wait->asked == waker;
	history->longest_by_task = MAX(history->longest_by_task, wait_length(wait));
	top_tasks_add(&history->peers, waker, 1);
}

void history_note_waking(struct why *why, struct watched_task *task, struct named_task woken)
{
	struct wait_history *history = NULL;

	if (is_for_peer(task->call.kind) && !woken.is_kernel_thread)
		history = update_history(why, task, place_key(&task->call, CONDITION_SLEEPING));
	if (history)
		top_tasks_add(&history->peers, woken.pid, 1);
	/* Reading wakes a writer that waits for room, which is no request. */
	if (task->call.kind == WAIT_RECEIVE || is_sending_signal(task))
		return;
	task->last_woken = woken.pid;
	task->last_woken_time = why->now;
	if (!woken.is_kernel_thread)
		top_tasks_add(&task->wakees, woken.pid, 1);
}

/* A peer that is stuck already is not woken, but it is asked all the same. */
void history_note_sending(struct why *why, struct watched_task *task)
{
	struct wait_history history =
		read_history(task, place_key(&task->call, CONDITION_SLEEPING));
	int32_t peer = top_tasks_first(&history.peers).pid;

	if (peer) {
		task->last_woken = peer;
		task->last_woken_time = why->now;
	}
}

static void add_usual_tasks(struct wait *wait, const struct top_tasks *top, uint64_t least,
                            enum basis basis)
{
	for (const struct task_amount *task = top->tasks; task < top->tasks + TOP_TASKS; task++) {
		if (task->amount >= least &&
		    IS_SHARE(task->amount, top_tasks_amount(top, 0), USUAL_PERCENT))
			suspect_add(wait, task->pid, basis);
	}
}

void history_add_suspects(const struct watched_task *task, struct wait *wait)
{
	struct wait_history usual = read_history(task, place_key(&wait->site, wait->state));
	uint64_t length = wait_length(wait), contacts = top_tasks_amount(&usual.peers, 0);
	struct task_amount first = top_tasks_first(&usual.peers);
	enum wait_kind kind = wait->site.kind;
	/* With no call and no stack, all of a task's sleeps in state S look alike. */
	bool is_known = kind || wait->site.stack || wait->state == CONDITION_BLOCKED;

	wait->is_unusual = contacts >= EARLIER_WAITS &&
	                   length / UNUSUAL_FACTOR >= usual.longest_by_task &&
	                   (!wait->is_open || length / 2 >= usual.longest);
	if (contacts >= EARLIER_WAITS && first.amount == contacts && usual.by_tasks == usual.count)
		wait->only_peer = first.pid;
	/* A task that passes work on wakes one task, and then waits for another. */
	if (contacts < EARLIER_WAITS
	            ? is_known && usual.count < EARLIER_WAITS
	            : usual.requests && IS_SHARE(usual.requests, usual.by_tasks, 50))
		suspect_add(wait, wait->asked, BASIS_REQUEST);
	if (IS_SHARE(contacts, usual.count, USUAL_PERCENT))
		add_usual_tasks(wait, &usual.peers,
		                is_lock(kind) || is_for_peer(kind) ? 1 : EARLIER_WAITS,
		                BASIS_USUAL_WAKER);
	if (wait->state == CONDITION_BLOCKED)
		suspect_add(wait, wait->asked, BASIS_REQUEST);
	/* A quick peer may always have answered, or drained the pipe, before it could sleep. */
	if ((kind == WAIT_SEND && !contacts) || (!is_known && wait->is_unusual))
		add_usual_tasks(wait, &task->wakees, EARLIER_WAITS, BASIS_USUAL_WAKEE);
}
