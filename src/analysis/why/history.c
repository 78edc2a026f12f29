/* What is usual for a task: how long it waits in each place, and which tasks it deals with. */
#include "analysis/why/analysis.h"

static uint64_t place_key(const struct wait_site *site, enum condition state)
{
	/* Reading and writing one descriptor have the same task at the other end. */
	if (is_for_peer(site->kind) && site->call)
		return ~site->object;
	/* A condition variable alternates between two neighbouring futexes. */
	uint64_t object = site->kind == WAIT_CONDITION ? site->object >> 3 : site->object;

	return scatter(scatter((uintptr_t)site->call + state) + (uintptr_t)site->stack) + object;
}

static struct wait_history *find_history(const struct watched_task *task, uint64_t key)
{
	for (size_t i = 0; i < task->place_count; i++) {
		if (task->places[i].key == key)
			return &task->places[i];
	}
	return NULL;
}

static const struct wait_history *read_history(const struct watched_task *task, uint64_t key)
{
	static const struct wait_history none;
	const struct wait_history *history = find_history(task, key);

	return history ? history : &none;
}

/* At the limit, the place that has gone unused longest makes way. NULL if memory runs out. */
static struct wait_history *make_room(struct watched_task *task)
{
	struct wait_history *places = task->places, *oldest = places;

	if (task->place_count < PLACES) {
		if (!(places = reallocarray(places, task->place_count + 1, sizeof(*places))))
			return NULL;
		task->places = places;
		return &places[task->place_count++];
	}
	for (size_t i = 1; i < PLACES; i++)
		oldest = places[i].last_time < oldest->last_time ? &places[i] : oldest;
	return oldest;
}

/* NULL if memory runs out. */
static struct wait_history *update_history(struct why *why, struct watched_task *task, uint64_t key)
{
	struct wait_history *history = find_history(task, key);

	if (!history && (history = allocated(why, make_room(task))))
		*history = (struct wait_history){ .key = key };
	if (history)
		history->last_time = why->now;
	return history;
}

void history_resume_wait(struct watched_task *task)
{
	const struct timed_out *last = &detail_of(task)->timed_out;
	struct wait *wait = &task->wait;

	if (last->since && last->place == place_key(&wait->site, wait->state)) {
		wait->since = last->since;
		wait->asked = wait->asked ? wait->asked : last->asked;
	}
}

void history_note_wait(struct why *why, struct watched_task *task, const struct wait *wait,
                       int32_t waker)
{
	struct task_detail *detail = edit_detail(why, task);
	struct wait_history *history =
		update_history(why, task, place_key(&wait->site, wait->state));

	if (!history)
		return;
	bool is_timeout = !waker &&
	                  (wait->site.kind == WAIT_POLL || wait->site.kind == WAIT_CONDITION) &&
	                  wait->site.call && history->by_tasks >= EARLIER_WAITS &&
	                  IS_SHARE(history->by_tasks, history->count, ANSWERED_PERCENT);

	detail->timed_out =
		(struct timed_out){ history->key, is_timeout ? wait->since : 0, wait->asked };
	if (is_timeout)
		return;
	if (wait->state == CONDITION_SLEEPING) {
		detail->sleeps++;
		detail->timed_sleeps += !waker;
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

void history_note_waking(struct why *why, struct watched_task *task,
                         const struct watched_task *woken)
{
	struct task_detail *detail = edit_detail(why, task);
	struct wait_history *history = NULL;

	if (is_for_peer(detail->call.kind) && !woken->is_kernel_thread)
		history = update_history(why, task, place_key(&detail->call, CONDITION_SLEEPING));
	if (history)
		top_tasks_add(&history->peers, woken->is.pid, 1);
	/* Reading wakes a writer that waits for room, which is no request. */
	if (detail->call.kind == WAIT_RECEIVE || is_sending_signal(task))
		return;
	task->last_woken = woken->is.pid;
	detail->last_woken_time = why->now;
	if (!woken->is_kernel_thread)
		top_tasks_add(&detail->wakees, woken->is.pid, 1);
}

/* A peer that is stuck already is not woken, but it is asked all the same. */
void history_note_sending(struct why *why, struct watched_task *task)
{
	uint64_t key = place_key(&detail_of(task)->call, CONDITION_SLEEPING);
	int32_t peer = top_tasks_first(&read_history(task, key)->peers).pid;

	if (peer) {
		task->last_woken = peer;
		edit_detail(why, task)->last_woken_time = why->now;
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
	const struct wait_history *history =
		read_history(task, place_key(&wait->site, wait->state));
	uint64_t length = wait_length(wait), contacts = top_tasks_amount(&history->peers, 0);
	struct task_amount first = top_tasks_first(&history->peers);
	bool is_blocked = wait->state == CONDITION_BLOCKED;
	/* With no call and no stack, all of a task's sleeps in state S look alike. */
	bool is_known = wait->site.kind || wait->site.stack || is_blocked;

	wait->is_unusual = contacts >= EARLIER_WAITS &&
	                   length / UNUSUAL_FACTOR >= history->longest_by_task &&
	                   (!wait->is_open || length / 2 >= history->longest);
	if (first.amount >= EARLIER_WAITS && first.amount == contacts &&
	    history->by_tasks == history->count)
		wait->only_peer = first.pid;
	/* A task that passes work on wakes one task, and then waits for another. */
	if (contacts < EARLIER_WAITS
	            ? is_known && history->count < EARLIER_WAITS
	            : history->requests && IS_SHARE(history->requests, history->by_tasks, 50))
		suspect_add(wait, wait->asked, BASIS_REQUEST);
	if (IS_SHARE(contacts, history->count, USUAL_PERCENT))
		add_usual_tasks(wait, &history->peers,
		                is_lock(wait->site.kind) || is_for_peer(wait->site.kind)
		                        ? 1
		                        : EARLIER_WAITS,
		                BASIS_USUAL_WAKER);
	if (is_blocked)
		suspect_add(wait, wait->asked, BASIS_REQUEST);
	/* A quick peer may always have answered, or drained the pipe, before the task could sleep.
	 */
	if ((wait->site.kind == WAIT_SEND && !contacts) || (!is_known && wait->is_unusual))
		add_usual_tasks(wait, &detail_of(task)->wakees, EARLIER_WAITS, BASIS_USUAL_WAKEE);
}
