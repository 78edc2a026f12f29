/* Follows a long wait from task to task, and decides whether what it ends in is wrong. */
#include <errno.h>

#include "analysis/why/analysis.h"

#define MAX_STEPS 64 /* of one search, however many suspects each task has */

struct chain_search {
	struct why *why;
	struct finding finding;
	unsigned steps;
};

struct chain_link *chain_add(struct finding *finding, const struct watched_task *task,
                             const struct wait *wait)
{
	struct chain_link *link = &finding->chain[finding->length++];

	*link = (struct chain_link){ .task = task->is,
		                     .priority = task->priority,
		                     .is_kernel_thread = task->is_kernel_thread,
		                     .wait = *wait };
	return link;
}

static struct chain_link *last_link(struct finding *finding)
{
	return &finding->chain[finding->length - 1];
}

/* A client pauses by its own choice, and a server sleeps only until it is asked. */
static bool paces_itself(const struct watched_task *task)
{
	const struct task_detail *detail = detail_of(task);

	return detail->timed_sleeps &&
	       IS_SHARE(detail->timed_sleeps, detail->sleeps, PACED_PERCENT);
}

/*
 * A request and its reply look alike, so work is no fault in itself: the task that waits may be an
 * idle server. It is one only for a lock's holder, or for a server that a client has just asked.
 */
static bool owes_answer(const struct chain_search *search, const struct watched_task *task)
{
	const struct finding *finding = &search->finding;
	const struct chain_link *waiter = &finding->chain[finding->length - 2];
	const struct wait *wait = &waiter->wait;

	if (is_lock(wait->site.kind))
		return true;
	if (wait->site.kind == WAIT_CHILD)
		return false;
	if (wait->state == CONDITION_BLOCKED)
		return waiter->basis != BASIS_REQUEST;
	return wait->asked == task->is.pid && wait->is_unusual && !paces_itself(task) &&
	       paces_itself(watched_find(search->why, finding->chain[0].task.pid));
}

static bool keeps_failing(const struct watched_task *task, const struct wait *waiter)
{
	const struct call_failure *failure = &detail_of(task)->failure;

	/* Looking for a file that is not there yet is routine too, unless a request needs it. */
	return failure->count >= REPEATED_FAILURES && waiter->site.kind != WAIT_CHILD &&
	       failure->last_time >= waiter->since + wait_length(waiter) / 2 &&
	       (failure->error != ENOENT || waiter->asked == task->is.pid);
}

static enum trouble add_rival(struct chain_search *search, struct period period)
{
	struct chain_link *starved = last_link(&search->finding);
	const struct watched_task *rival = watched_find(search->why, starved->wait.share.rival);
	struct wait run;

	if (!rival || search->finding.length == MAX_CHAIN)
		return TROUBLE_NONE;
	if (!watched_wait_during(search->why, rival, period, &run) ||
	    run.state != CONDITION_RUNNING)
		run = (struct wait){ .since = period.first,
			             .until = period.last,
			             .state = CONDITION_RUNNING };
	starved->basis = BASIS_CPU;
	chain_add(&search->finding, rival, &run);
	return TROUBLE_STARVED;
}

/* What is wrong with the last link itself, whose wait fills most of the period. */
static enum trouble own_trouble(struct chain_search *search, const struct watched_task *task,
                                struct period period)
{
	struct wait *wait = &last_link(&search->finding)->wait;
	bool is_first = search->finding.length == 1;
	/* A task that stops or kills another is not its victim. */
	bool was_signalled =
		!is_first && detail_of(task)->signaller == last_link(&search->finding)[-1].task.pid;
	uint64_t kill_time = detail_of(task)->kill_time;

	if (wait->has_exited)
		return kill_time && kill_time + NOTABLE_LEAD >= wait->since && !was_signalled
		               ? TROUBLE_KILLED
		               : TROUBLE_NONE;
	/* A task that was running goes to the freezer with no record of its own. */
	if (!is_first && wait->state == CONDITION_SLEEPING && !wait->site.call &&
	    !wait->site.stack && search->why->freezer &&
	    wait->since - search->why->freeze_time <= JUST_BEFORE)
		wait->site.kind = WAIT_FROZEN;
	if (wait->state == CONDITION_STOPPED || wait->site.kind == WAIT_FROZEN) {
		if (is_first || was_signalled)
			return TROUBLE_NONE;
		return wait->state == CONDITION_STOPPED ? TROUBLE_STOPPED : TROUBLE_FROZEN;
	}
	if (wait->state == CONDITION_RUNNABLE)
		return wait->share.is_throttled ? TROUBLE_THROTTLED : add_rival(search, period);
	if (wait->state == CONDITION_SLEEPING && wait->site.kind != WAIT_SERVICE)
		return is_lock(wait->site.kind) && !wait->is_listed ? TROUBLE_LOCKED : TROUBLE_NONE;
	if (wait->is_summary && !owes_answer(search, task))
		return TROUBLE_NONE;
	if (is_asleep(wait->state))
		return wait->site.kind == WAIT_IDLE || wait->site.kind == WAIT_CHILD
		               ? TROUBLE_NONE
		               : TROUBLE_BLOCKED;
	return wait->state == CONDITION_RUNNING && owes_answer(search, task) ? TROUBLE_SPINNING
	                                                                     : TROUBLE_NONE;
}

/* Idle tasks that work together also wait for each other, so a cycle needs more than that. */
static bool is_deadlock(const struct finding *finding, size_t start)
{
	const struct chain_link *first = finding->chain + start,
				*end = finding->chain + finding->length;

	for (const struct chain_link *link = first; link < end; link++) {
		const struct wait *wait = &link->wait;
		int32_t next = (link + 1 < end ? link + 1 : first)->task.pid;

		if (!wait->site.is_untimed ||
		    !(is_lock(wait->site.kind) || wait->site.kind == WAIT_CHILD ||
		      wait->only_peer == next))
			return false;
	}
	return true;
}

static size_t place_in_chain(const struct finding *finding, int32_t pid)
{
	size_t index = 0;

	while (index < finding->length && finding->chain[index].task.pid != pid)
		index++;
	return index;
}

/* The server of a client that is stuck waits longer than ever, but it loses nothing. */
static bool is_idle_server(const struct watched_task *task, const struct wait *wait,
                           const struct watched_task *client)
{
	return wait->state == CONDITION_SLEEPING && !is_lock(wait->site.kind) &&
	       IS_SHARE(top_tasks_amount(&detail_of(task)->wakees, client->is.pid),
	                detail_of(task)->sleeps, USUAL_PERCENT) &&
	       !paces_itself(task) && paces_itself(client);
}

/* Nothing is wrong with any suspect, but one of them has kept a lock all this time. */
static enum trouble add_holder(struct chain_search *search, struct period period)
{
	struct finding *finding = &search->finding;
	struct chain_link *waiter = last_link(finding);
	const struct watched_task *holder = NULL;
	struct wait wait;

	for (const struct suspect *suspect = waiter->wait.suspects;
	     suspect < waiter->wait.suspects + MAX_SUSPECTS; suspect++) {
		const struct watched_task *task = watched_find(search->why, suspect->pid);

		if (!task || suspect->basis == BASIS_REQUEST ||
		    suspect->basis >= BASIS_USUAL_WAKEE ||
		    place_in_chain(finding, suspect->pid) < finding->length)
			continue;
		if (!holder || (holder->wait.has_exited && !is_proven(waiter->basis) &&
		                !task->wait.has_exited)) {
			holder = task;
			waiter->basis = suspect->basis;
		}
	}
	if (!holder)
		return TROUBLE_NONE;
	watched_wait_during(search->why, holder, period, &wait);
	chain_add(finding, holder, &wait);
	return TROUBLE_HOLDING;
}

static enum trouble follow(struct chain_search *search, const struct watched_task *task,
                           struct period period);

static enum trouble try_suspect(struct chain_search *search, struct suspect suspect,
                                struct period period)
{
	struct finding *finding = &search->finding;
	struct chain_link *waiter = last_link(finding);
	const struct watched_task *task = watched_find(search->why, suspect.pid);
	size_t length = finding->length;
	enum trouble trouble = TROUBLE_NONE;
	struct wait wait;

	waiter->basis = suspect.basis;
	finding->cycle_start = place_in_chain(finding, suspect.pid);
	if (finding->cycle_start < length)
		return finding->cycle_start < length - 1 &&
		                       is_deadlock(finding, finding->cycle_start)
		               ? TROUBLE_DEADLOCK
		               : TROUBLE_NONE;
	if (!task || search->steps++ >= MAX_STEPS)
		return TROUBLE_NONE;
	bool is_long = watched_wait_during(search->why, task, period, &wait);

	chain_add(finding, task, &wait);
	if (is_long)
		trouble = follow(search, task,
		                 period_overlap(period, (struct period){ wait.since, wait.until }));
	if (!trouble && keeps_failing(task, &waiter->wait)) {
		finding->failure = detail_of(task)->failure;
		trouble = TROUBLE_FAILING;
	}
	if (length == 1 && trouble != TROUBLE_DEADLOCK &&
	    is_idle_server(watched_find(search->why, waiter->task.pid), &waiter->wait, task))
		trouble = TROUBLE_NONE;
	if (!trouble)
		finding->length = length;
	return trouble;
}

/* Extends the chain, whose last link is the task, as far as something wrong. */
static enum trouble follow(struct chain_search *search, const struct watched_task *task,
                           struct period period)
{
	struct chain_link *link = last_link(&search->finding);
	bool has_room = search->finding.length < MAX_CHAIN;
	/* A kernel thread sleeps in state S only when it has nothing to do. */
	bool is_idle = task->is_kernel_thread && link->wait.state == CONDITION_SLEEPING;
	enum trouble trouble = TROUBLE_NONE;

	for (size_t i = 0;
	     has_room && !is_idle && !trouble && i < MAX_SUSPECTS && link->wait.suspects[i].pid;
	     i++)
		trouble = try_suspect(search, link->wait.suspects[i], period);
	/* A standby may have slept on its lock for days, by design. */
	if (has_room && !trouble && is_lock(link->wait.site.kind) &&
	    !(link->wait.is_listed && link->wait.state == CONDITION_SLEEPING))
		trouble = add_holder(search, period);
	if (trouble)
		return trouble;
	link->basis = BASIS_NONE;
	return own_trouble(search, task, period);
}

/* Most sleeps are long because there is nothing to do. */
static bool may_be_stall(const struct wait *wait)
{
	if (wait->state == CONDITION_SLEEPING && wait->site.kind != WAIT_SERVICE)
		return is_lock(wait->site.kind) || wait->site.kind == WAIT_CHILD ||
		       wait->is_unusual ||
		       (wait->site.kind == WAIT_SEND &&
		        wait->suspects[0].basis == BASIS_USUAL_WAKEE) ||
		       (wait->asked && wait->asked == wait->suspects[0].pid);
	return wait->state == CONDITION_BLOCKED ||
	       (wait->state == CONDITION_RUNNABLE && !wait->share.is_throttled);
}

/* How long the first task must have waited. */
static uint64_t least_stall(const struct finding *finding)
{
	int32_t victim = finding->chain[0].priority,
		cause = finding->chain[finding->length - 1].priority;

	if (finding->trouble == TROUBLE_STARVED && finding->length == 2 &&
	    victim != UNKNOWN_PRIORITY && victim >= DEFAULT_PRIORITY + BACKGROUND_NICE &&
	    cause >= DEFAULT_PRIORITY)
		return UINT64_MAX;
	if (!finding->is_open || finding->length == 1)
		return STALL;
	return finding->trouble == TROUBLE_STARVED && cause < FIRST_NORMAL_PRIORITY
	               ? REAL_TIME_STALL
	               : OPEN_STALL;
}

void chain_judge(struct why *why, const struct watched_task *task, const struct wait *wait)
{
	uint64_t length = wait_length(wait);

	if (length < (wait->is_open ? REAL_TIME_STALL : STALL) || !may_be_stall(wait))
		return;
	struct chain_search search = { .why = why };
	struct finding *finding = &search.finding;

	finding->period = (struct period){ wait->since, wait->until };
	finding->is_open = wait->is_open;
	finding->lost = length;
	chain_add(finding, task, wait);
	finding->trouble = follow(&search, task, finding->period);
	if (finding->trouble && length >= least_stall(finding))
		finding_add(why, finding);
}

void chain_judge_throttling(struct why *why, struct watched_task *task)
{
	if (!task->throttling)
		return;
	uint64_t time = task->throttling->time;

	task->throttling->time = 0;
	if (time >= STALL &&
	    IS_SHARE(time, wait_length(&task->throttling->wait), THROTTLED_PERCENT))
		finding_add_for(
			why,
			&(struct finding){ TROUBLE_THROTTLED, .lost = time, .pile.total = time },
			task, &task->throttling->wait);
}
