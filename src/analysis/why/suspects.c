/* For whom a task waits: the tasks that the evidence points to, the likeliest first. */
#include "analysis/why/analysis.h"

#define TAKERS 5
#define MAX_LOCKS 32768

void suspect_add(struct wait *wait, int32_t pid, enum basis basis)
{
	size_t i = 0;

	while (i < MAX_SUSPECTS && wait->suspects[i].pid && wait->suspects[i].pid != pid)
		i++;
	if (pid && i < MAX_SUSPECTS && !wait->suspects[i].pid)
		wait->suspects[i] = (struct suspect){ pid, basis };
}

/* ---- Locks ---- */

/*
 * File locks and mmap_lock have events that say who holds them. Taking any other lock leaves no
 * record unless tasks contend, so of those only the last takers are known.
 */
struct known_lock {
	uint64_t key;
	struct lock_taker {
		struct suspect is; /* pid 0 if the slot is free */
		struct lock_range range;
	} takers[TAKERS]; /* the latest first */
	bool is_condition;
};

static struct known_lock *get_lock(struct why *why, uint64_t key)
{
	/* Forgetting a holder can cost an answer, but never makes a wrong one. */
	if (UNLIKELY(why->locks.count >= MAX_LOCKS))
		map_free(&why->locks);
	return model_allocated(why->model, map_add(&why->locks, key, sizeof(struct known_lock)));
}

static bool overlaps(struct lock_range a, struct lock_range b)
{
	return a.first <= b.last && b.first <= a.last;
}

static bool conflicts(struct lock_range a, struct lock_range b)
{
	return overlaps(a, b) && !(a.is_shared && b.is_shared);
}

void lock_take(struct why *why, uint64_t key, int32_t pid, const struct lock_range *held)
{
	struct lock_range range = held ? *held : (struct lock_range){ 0 };
	struct known_lock *lock = key ? get_lock(why, key) : NULL; /* text may hide an address */
	struct lock_taker kept[TAKERS] = { { { pid, held ? BASIS_HOLDER : BASIS_LAST_TAKER },
		                             range } };

	for (size_t i = 0, count = 1; lock && i < TAKERS && count < TAKERS; i++) {
		const struct lock_taker *old = &lock->takers[i];
		bool is_over = old->is.pid == pid ? overlaps(old->range, range)
		                                  : held && conflicts(old->range, range);

		if (old->is.pid && !is_over)
			kept[count++] = *old;
	}
	if (lock)
		memcpy(lock->takers, kept, sizeof(kept));
}

void lock_release(struct why *why, uint64_t key, int32_t pid, struct lock_range range)
{
	struct known_lock *lock = map_find(&why->locks, key, sizeof(*lock));
	bool is_held = false;

	for (size_t i = 0; lock && i < TAKERS; i++) {
		if (lock->takers[i].is.pid == pid && overlaps(lock->takers[i].range, range))
			lock->takers[i].is.pid = 0;
		is_held |= lock->takers[i].is.pid != 0;
	}
	if (!is_held)
		map_remove(&why->locks, key, sizeof(*lock));
}

bool lock_note_futex(struct why *why, uint64_t key, bool looks_like_lock)
{
	struct known_lock *lock = get_lock(why, key);

	if (lock && !looks_like_lock)
		lock->is_condition = true;
	return lock && !lock->is_condition;
}

static void add_holders(const struct why *why, const struct watched_task *task, struct wait *wait)
{
	const struct known_lock *lock = map_find(&why->locks, wait->site.lock, sizeof(*lock));

	suspect_add(wait, wait->site.target, BASIS_HOLDER);
	for (size_t i = 0; lock && i < TAKERS; i++) {
		const struct lock_taker *taker = &lock->takers[i];
		const struct watched_task *other = watched_find(why, taker->is.pid);

		if (!other || other == task)
			continue;
		if (taker->is.basis == BASIS_HOLDER
		            ? conflicts(taker->range, task->range)
		            : !is_asleep(other->wait.state) || other->wait.site.lock != lock->key)
			suspect_add(wait, taker->is.pid, taker->is.basis);
	}
}

/* ---- Wakers ---- */

static bool has_just_begun(const struct why *why, const struct traced_cpu *cpu)
{
	return cpu->task && cpu->task->pid && cpu->task->state &&
	       cpu->task->state->is.start + BRIEF_RUN >= why->now;
}

/*
 * Two wake-ups from an interrupt are a task's doing: a loopback packet is received in a softirq of
 * its sender, and sched_wakeup is often recorded in an IPI on the woken task's CPU. A task that has
 * just begun to run, or has just gone to sleep, is the guess, and the wrong guesses are outvoted.
 */
static int32_t probable_waker(const struct why *why, const struct ftd_record *record,
                              unsigned flags)
{
	const struct traced_cpu *own = cpu_find(why->model, record->cpu), *found = NULL;

	if (flags == FLAG_SOFT_INTERRUPT)
		return has_just_begun(why, own) ? own->task->pid : 0;
	if (why->has_wakings)
		return 0;
	FOR_EACH_OF(const struct traced_cpu, cpu, why->model->cpus, why->model->cpu_count) {
		if (cpu != own && has_just_begun(why, cpu) &&
		    (!found || cpu->last_time > found->last_time))
			found = cpu;
	}
	if (found)
		return found->task->pid;
	return why->last_sleep_time + IPI_DELAY >= why->now ? why->last_sleeper : 0;
}

struct suspect waker_of(const struct why *why, const struct ftd_record *record, int32_t woken)
{
	if (!record)
		return (struct suspect){ 0 };
	unsigned flags =
		record->data[COMMON_FLAGS_OFFSET] & (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT);

	if (!flags && record->pid)
		return (struct suspect){ record->pid, BASIS_WAKER };
	int32_t pid = probable_waker(why, record, flags);
	const struct watched_task *task = pid && pid != woken ? watched_find(why, pid) : NULL;

	return (struct suspect){ task && !task->is.is_kernel_thread ? pid : 0,
		                 BASIS_PROBABLE_WAKER };
}

/* ---- Searching all tasks ---- */

typedef bool task_test(const struct watched_task *other, const struct watched_task *task,
                       const struct wait *wait);

/* 0 if no other task passes, or if several do. Among many, that proves little and costs much. */
static int32_t find_only(const struct why *why, task_test *test, const struct watched_task *task,
                         const struct wait *wait)
{
	int32_t found = 0;

	for (size_t i = 0; why->tasks.count < MANY_TASKS && i < why->tasks.count; i++) {
		const struct watched_task *other = map_pointer_at(&why->tasks, i);

		if (other == task || !test(other, task, wait))
			continue;
		if (found)
			return 0;
		found = other->is.pid;
	}
	return found;
}

/* Whether a task is stuck in a way that a lock's waiter could be stuck behind. */
static bool may_hold(const struct watched_task *other, const struct watched_task *task,
                     const struct wait *wait)
{
	const struct wait *its = &other->wait;
	bool is_futex = wait->site.kind == WAIT_FUTEX_LOCK;

	if (its->since + OPEN_STALL > wait->until ||
	    (is_futex && (other->process != task->process || other->is.is_kernel_thread)))
		return false;
	if (is_lock(its->site.kind) && is_asleep(its->state))
		return its->site.kind == wait->site.kind && its->site.lock != wait->site.lock;
	if (its->since > wait->since + STALL || (is_futex && !task->process))
		return false;
	return (its->state == CONDITION_BLOCKED && its->site.kind == WAIT_UNKNOWN) ||
	       (is_asleep(its->state) && its->site.kind == WAIT_SERVICE) ||
	       (its->state == CONDITION_RUNNABLE && is_futex) ||
	       (its->state == CONDITION_STOPPED && wait->site.kind != WAIT_KERNEL_LOCK);
}

/* In state D, that is one just made. With no record of the fork, it has its parent's name. */
static bool is_child(const struct watched_task *other, const struct watched_task *task,
                     const struct wait *wait)
{
	if (other->wait.has_exited && other->wait.since < wait->since)
		return false;
	if (wait->state != CONDITION_BLOCKED)
		return other->parent == task->is.pid;
	if (!other->born || other->born + JUST_BEFORE < wait->since ||
	    other->born > wait->since + JUST_BEFORE)
		return false;
	return other->parent ? other->is.pid == task->child
	                     : equal(other->first_comm, task->is.comm);
}

void suspects_find(const struct why *why, const struct watched_task *task, struct wait *wait,
                   struct suspect waker)
{
	const struct watched_task *ender = watched_find(why, waker.pid);
	struct wait_site *site = &wait->site;

	if (wait->state == CONDITION_STOPPED || site->kind == WAIT_IDLE ||
	    site->kind == WAIT_FROZEN)
		return;
	/* vfork waits in state D. */
	if (wait->state == CONDITION_BLOCKED && !site->kind && !site->stack &&
	    (!site->call || task->is_forking)) {
		site->target = find_only(why, is_child, task, wait);
		site->kind = site->target ? WAIT_CHILD : WAIT_UNKNOWN;
	}
	if (is_lock(site->kind)) {
		add_holders(why, task, wait);
		if (site->may_be_condition && !wait->suspects[0].pid)
			site->kind = WAIT_CONDITION;
	} else if (site->kind == WAIT_CHILD) {
		/* A task that waits for any of several children is not held up by one. */
		suspect_add(wait,
		            site->target ? site->target : find_only(why, is_child, task, wait),
		            BASIS_CHILD);
	}
	if (site->kind != WAIT_CHILD)
		history_add_suspects(task, wait);
	/* A task that was made during the wait ended it, but did not cause it. */
	if (ender && ender->born <= wait->since + JUST_BEFORE && !is_sending_signal(ender)) {
		bool is_holder = wait->suspects[0].pid == waker.pid &&
		                 wait->suspects[0].basis == BASIS_HOLDER;

		memset(wait->suspects, 0, sizeof(wait->suspects));
		suspect_add(wait, waker.pid, is_holder ? BASIS_HOLDER : waker.basis);
	} else if (is_lock(site->kind) && wait->suspects[0].basis != BASIS_HOLDER) {
		const struct watched_task *taker = watched_find(why, wait->suspects[0].pid);
		const struct watched_task *stuck =
			watched_find(why, find_only(why, may_hold, task, wait));

		/* A taker that has not moved since is likelier than another lock's waiter. */
		if (stuck && !(taker && taker->wait.since <= wait->since + LONG_WAIT &&
		               is_lock(stuck->wait.site.kind)))
			suspect_add(wait, stuck->is.pid, BASIS_ELIMINATION);
	}
}

/* ---- Waiting for a CPU ---- */

/*
 * The scheduler takes turns among equals. A CPU that falls silent instead is locked up, or has had
 * its last records cut off, and only its counters tell which.
 */
static bool may_be_cut_short(const struct why *why, const struct watched_task *task,
                             const struct holder *holder)
{
	const struct ftd_capture *capture = why->model->capture;

	if (!task->wait.is_open || holder->priority < task->is.priority ||
	    capture->contents.crash ||
	    cpu_find(why->model, holder->cpu)->last_time > task->wait.since + JUST_BEFORE)
		return false;
	return !cpu_at(capture, 0)->about.has_stats;
}

/* A CPU does not idle with a task in its queue, unless that is throttled. */
static bool is_throttled(const struct why *why, struct named_task task, const struct ftd_span *wait,
                         const struct holder *holder)
{
	/* A deadline task, whose priority is negative, yields until its next period. */
	if (task.priority < 0 || task.is_kernel_thread)
		return false;
	/* A virtual CPU can be slow to wake from idle, so after a wake-up more is needed. */
	return wait->kind == FTD_SPAN_PREEMPTED || holder->is_passed_over ||
	       holder->idle >= OPEN_STALL ||
	       (why->last_throttled && why->last_throttled + THROTTLED_PAUSE >= wait->start);
}

struct cpu_share share_of_cpu(const struct why *why, const struct watched_task *task,
                              const struct ftd_span *wait, uint32_t queue)
{
	struct holder holder;

	if (!holder_of(why->model, wait, queue, why->now, &holder))
		return (struct cpu_share){ .cpu = queue };
	/* A task can move to another CPU with no record of it. */
	if (holder.idle >= THROTTLED_IDLE && wait->cpu != queue)
		holder_of(why->model, wait, wait->cpu, why->now, &holder);
	struct cpu_share share = { .cpu = holder.cpu };

	if (holder.idle >= THROTTLED_IDLE) {
		share.is_throttled = is_throttled(why, task->is, wait, &holder);
	} else if (holder.pid && !may_be_cut_short(why, task, &holder) &&
	           IS_SHARE(MAX(holder.time, holder.higher), holder.seen, STARVED_PERCENT)) {
		share.rival = holder.pid;
		share.percent = (uint8_t)(100.0 * (double)holder.time / (double)holder.seen);
	}
	return share;
}
