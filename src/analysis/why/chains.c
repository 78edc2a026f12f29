/* Follows a long wait from task to task, and decides whether what it ends in is wrong. */
#include <errno.h>

#include "analysis/why/analysis.h"

#define MAX_STEPS 64 /* of one search, however many suspects each task has */

struct chain_search {
	const struct why *why;
	struct finding finding;
	struct chain_link *last; /* of its chain */
	unsigned steps;
};

/* Appends the task, with what it did in the period. False as for watched_wait_during(). */
static bool add_link(struct chain_search *search, enum basis basis, const struct watched_task *task,
                     struct period period)
{
	search->last->basis = basis;
	search->last = &search->finding.chain[search->finding.length++];
	*search->last = (struct chain_link){ .task = task->is };
	return watched_wait_during(search->why, task, period, &search->last->wait);
}

/* A client pauses by its own choice, and a server sleeps only until it is asked. */
static bool paces_itself(const struct watched_task *task)
{
	return task->timed_sleeps && IS_SHARE(task->timed_sleeps, task->sleeps, PACED_PERCENT);
}

/*
 * A request and its reply look alike, so work is no fault in itself: the task that waits may be an
 * idle server. It is one only for a lock's holder, or for a server that a client has just asked.
 */
static bool owes_answer(const struct chain_search *search, const struct watched_task *task)
{
	if (search->finding.length == 1)
		return false;
	const struct wait *wait = &search->last[-1].wait;

	if (is_lock(wait->site.kind))
		return true;
	if (wait->site.kind == WAIT_CHILD)
		return false;
	if (wait->state == CONDITION_BLOCKED)
		return search->last[-1].basis != BASIS_REQUEST;
	return wait->asked == task->is.pid && wait->is_unusual && !paces_itself(task) &&
	       paces_itself(watched_find(search->why, search->finding.chain->task.pid));
}

static bool keeps_failing(const struct watched_task *task, const struct wait *waiter)
{
	/* Looking for a file that is not there yet is routine too, unless a request needs it. */
	return task->failure.count >= REPEATED_FAILURES && waiter->site.kind != WAIT_CHILD &&
	       task->failure.last_time >= waiter->since + wait_length(waiter) / 2 &&
	       (task->failure.error != ENOENT || waiter->asked == task->is.pid);
}

static enum trouble add_rival(struct chain_search *search, struct period period)
{
	const struct watched_task *rival =
		watched_find(search->why, search->last->wait.share.rival);

	if (!rival || search->finding.length == MAX_CHAIN)
		return TROUBLE_NONE;
	if (!add_link(search, BASIS_CPU, rival, period) ||
	    search->last->wait.state != CONDITION_RUNNING)
		search->last->wait =
			(struct wait){ period.first, period.last, .state = CONDITION_RUNNING };
	return TROUBLE_STARVED;
}

/* What is wrong with the last link itself, whose wait fills most of the period. */
static enum trouble own_trouble(struct chain_search *search, const struct watched_task *task,
                                struct period period)
{
	struct wait *wait = &search->last->wait;
	bool is_first = search->finding.length == 1;
	/* A task that stops or kills another is not its victim. */
	bool has_victim = !is_first && task->signaller != search->last[-1].task.pid;

	if (wait->has_exited && has_victim && task->kill_time &&
	    task->kill_time + NOTABLE_LEAD >= wait->since)
		return TROUBLE_KILLED;
	/* A task that was running goes to the freezer with no record of its own. */
	if (!is_first && wait->state == CONDITION_SLEEPING && !wait->site.call &&
	    !wait->site.stack && search->why->freezer &&
	    wait->since - search->why->freeze_time <= JUST_BEFORE)
		wait->site.kind = WAIT_FROZEN;
	if (wait->state == CONDITION_STOPPED)
		return has_victim ? TROUBLE_STOPPED : TROUBLE_NONE;
	if (wait->site.kind == WAIT_FROZEN)
		return has_victim ? TROUBLE_FROZEN : TROUBLE_NONE;
	if (wait->state == CONDITION_RUNNABLE)
		return wait->share.is_throttled ? TROUBLE_THROTTLED : add_rival(search, period);
	if (wait->state == CONDITION_SLEEPING && wait->site.kind != WAIT_SERVICE)
		return is_lock(wait->site.kind) && !wait->is_listed ? TROUBLE_LOCKED : TROUBLE_NONE;
	if (wait->state == CONDITION_RUNNING)
		return owes_answer(search, task) ? TROUBLE_SPINNING : TROUBLE_NONE;
	if (!wait->state || wait->site.kind == WAIT_IDLE || wait->site.kind == WAIT_CHILD)
		return TROUBLE_NONE;
	return !wait->is_summary || owes_answer(search, task) ? TROUBLE_BLOCKED : TROUBLE_NONE;
}

/* Idle tasks that work together also wait for each other, so a cycle needs more than that. */
static bool is_deadlock(const struct chain_link *first, const struct chain_link *last)
{
	for (const struct chain_link *link = first; link <= last; link++) {
		const struct wait_site *site = &link->wait.site;
		int32_t next = (link < last ? link + 1 : first)->task.pid;

		if (!site->is_untimed || !(is_lock(site->kind) || site->kind == WAIT_CHILD ||
		                           link->wait.only_peer == next))
			return false;
	}
	return first < last;
}

/* The server of a client that is stuck waits longer than ever, but it loses nothing. */
static bool is_idle_server(const struct watched_task *task, const struct wait *wait,
                           const struct watched_task *client)
{
	return wait->state == CONDITION_SLEEPING && !is_lock(wait->site.kind) &&
	       IS_SHARE(top_tasks_amount(&task->wakees, client->is.pid), task->sleeps,
	                USUAL_PERCENT) &&
	       !paces_itself(task) && paces_itself(client);
}

/* Nothing is wrong with any suspect, but one of them has kept a lock all this time. */
static enum trouble add_holder(struct chain_search *search, struct period period)
{
	const struct watched_task *holder = NULL;
	enum basis basis = BASIS_NONE;

	for (size_t i = 0; i < MAX_SUSPECTS; i++) {
		struct suspect suspect = search->last->wait.suspects[i];
		const struct watched_task *task = watched_find(search->why, suspect.pid);

		if (!task || suspect.basis == BASIS_REQUEST || suspect.basis >= BASIS_USUAL_WAKEE ||
		    finding_link(&search->finding, suspect.pid))
			continue;
		if (!holder ||
		    (holder->wait.has_exited && !is_proven(basis) && !task->wait.has_exited)) {
			holder = task;
			basis = suspect.basis;
		}
	}
	if (!holder)
		return TROUBLE_NONE;
	add_link(search, basis, holder, period);
	return TROUBLE_HOLDING;
}

static enum trouble follow(struct chain_search *search, const struct watched_task *task,
                           struct period period);

static enum trouble try_suspect(struct chain_search *search, struct suspect suspect,
                                struct period period)
{
	struct finding *finding = &search->finding;
	struct chain_link *waiter = search->last;
	const struct chain_link *earlier = finding_link(finding, suspect.pid);
	const struct watched_task *task = watched_find(search->why, suspect.pid);
	enum trouble trouble = TROUBLE_NONE;

	if (earlier && is_deadlock(earlier, waiter)) {
		waiter->basis = suspect.basis;
		finding->cycle_start = (size_t)(earlier - finding->chain);
		return TROUBLE_DEADLOCK;
	}
	if (earlier || !task || search->steps++ >= MAX_STEPS)
		return TROUBLE_NONE;
	if (add_link(search, suspect.basis, task, period))
		trouble = follow(search, task,
		                 period_overlap(period, wait_period(&search->last->wait)));
	if (!trouble && keeps_failing(task, &waiter->wait)) {
		finding->failure = task->failure;
		trouble = TROUBLE_FAILING;
	}
	if (waiter == finding->chain && trouble != TROUBLE_DEADLOCK &&
	    is_idle_server(watched_find(search->why, waiter->task.pid), &waiter->wait, task))
		trouble = TROUBLE_NONE;
	if (!trouble) {
		search->last = waiter;
		finding->length = (size_t)(waiter - finding->chain) + 1;
	}
	return trouble;
}

/* Extends the chain, whose last link is the task, as far as something wrong. */
static enum trouble follow(struct chain_search *search, const struct watched_task *task,
                           struct period period)
{
	const struct wait *wait = &search->last->wait;
	bool has_room = search->finding.length < MAX_CHAIN;
	bool sleeps = wait->state == CONDITION_SLEEPING;
	/* A kernel thread sleeps in state S only when it has nothing to do. */
	size_t tries = has_room && !(sleeps && task->is.is_kernel_thread) ? MAX_SUSPECTS : 0;
	enum trouble trouble = TROUBLE_NONE;

	for (size_t i = 0; !trouble && i < tries && wait->suspects[i].pid; i++)
		trouble = try_suspect(search, wait->suspects[i], period);
	/* A standby may have slept on its lock for days, by design. */
	if (has_room && !trouble && is_lock(wait->site.kind) && !(sleeps && wait->is_listed))
		trouble = add_holder(search, period);
	if (trouble)
		return trouble;
	search->last->basis = BASIS_NONE;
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
static uint64_t least_stall(const struct finding *finding, int32_t victim, int32_t cause)
{
	if (finding->trouble == TROUBLE_STARVED && finding->length == 2 &&
	    victim != UNKNOWN_PRIORITY && victim >= DEFAULT_PRIORITY + BACKGROUND_NICE &&
	    cause >= DEFAULT_PRIORITY)
		return UINT64_MAX;
	if (!finding->chain->wait.is_open || finding->length == 1)
		return STALL;
	if (finding->trouble == TROUBLE_STARVED && cause < FIRST_NORMAL_PRIORITY)
		return REAL_TIME_STALL;
	return OPEN_STALL;
}

void chain_judge(struct why *why, const struct watched_task *task, const struct wait *wait)
{
	if (wait_length(wait) < (wait->is_open ? REAL_TIME_STALL : STALL) || !may_be_stall(wait))
		return;
	struct chain_search search = { why, .last = search.finding.chain };
	struct finding *finding = &search.finding;

	finding->chain[finding->length++] = (struct chain_link){ task->is, .wait = *wait };
	finding->lost = wait_length(wait);
	finding->trouble = follow(&search, task, wait_period(wait));
	if (finding->trouble &&
	    finding->lost >= least_stall(finding, task->is.priority, search.last->task.priority))
		finding_add(why, finding, NULL, wait);
}
