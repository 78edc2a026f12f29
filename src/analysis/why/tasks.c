/* Follows each task from state to state, and keeps what a later stall may be explained by. */
#include "analysis/spans/tasks.h"
#include "analysis/why/analysis.h"

#define MAX_UNSWITCHED_TASKS 4096

/* Most traces show only by its name that a task is the kernel's. */
#define KERNEL_THREADS                                                                             \
	"*/[0-9uR]* jbd2/* xfsaild/* rcu_* kswapd* kcompactd* kthreadd kauditd khugepaged khungtaskd nfsd btrfs-* f2fs_* md[0-9]*_* loop[0-9]* scsi_eh_* oom_reaper usb-storage vhost-* dmcrypt_*"

static void set_name(struct watched_task *task, const char *comm)
{
	if (LIKELY(memcmp(task->is.comm, comm, COMM_SIZE) == 0))
		return;
	memcpy(task->is.comm, comm, COMM_SIZE - 1);
	task->is_kernel_thread = matches_any(KERNEL_THREADS, task->is.comm);
}

static void free_task(struct watched_task *task)
{
	free(task->detail);
	free(task->busy);
	free(task->throttling);
	free(task->past);
	free(task->places);
	free(task);
}

static void forget(struct why *why, struct watched_task *task)
{
	map_remove_pointer(&why->tasks, (uint32_t)task->is.pid);
	free_task(task);
}

struct watched_task *watched_add(struct why *why, int32_t pid, const char *comm)
{
	/* Only a switch shows that a task has gone, and without switches few tasks matter. */
	if (why->tasks.count >= MAX_UNSWITCHED_TASKS && !model_has_switches(why->model) &&
	    !why->is_concluded)
		return NULL;
	struct watched_task *task = calloc(1, sizeof(*task));

	if (!task || !map_set_pointer(&why->tasks, (uint32_t)pid, task)) {
		free(task);
		return allocated(why, NULL);
	}
	task->is.pid = pid;
	task->priority = UNKNOWN_PRIORITY;
	task->process = facts_tgid(why->facts, pid);
	set_name(task, comm);
	return task;
}

/* For a task that is alive. If the one with its pid has exited, this is another. */
HOT_INLINE struct watched_task *get_living(struct why *why, int32_t pid, const char *comm)
{
	struct watched_task *task = watched_get(why, pid, comm);

	if (LIKELY(!task || !task->wait.has_exited))
		return task;
	forget(why, task);
	return watched_get(why, pid, comm);
}

void watched_set_parent(struct why *why, struct watched_task *parent, int32_t pid)
{
	struct watched_task *child =
		pid == parent->is.pid ? NULL : get_living(why, pid, parent->is.comm);

	if (!child)
		return;
	child->parent = parent->is.pid;
	child->born = child->born ? child->born : why->now;
	if (!facts_tgid(why->facts, pid))
		child->process = parent->shares_memory || !detail_of(parent)->call.call
		                         ? parent->process
		                         : pid;
	parent->child = pid;
}

void watched_free_all(struct why *why)
{
	for (size_t i = 0; i < why->tasks.count; i++)
		free_task(map_pointer_at(&why->tasks, i));
	map_free(&why->tasks);
}

/* ---- The past ---- */

static void remember(struct why *why, struct watched_task *task, const struct wait *wait)
{
	struct wait *past =
		reallocarray(task->past, MIN(task->past_count + 1, PAST_WAITS), sizeof(*past));

	if (!allocated(why, past))
		return;
	past[task->past_count++ % PAST_WAITS] = *wait;
	task->past = past;
}

static void add_to_busy_period(struct busy_period *busy, const struct wait *wait)
{
	uint64_t length = wait_length(wait);

	if (wait->state == CONDITION_RUNNING) {
		busy->running += length;
	} else if (wait->state == CONDITION_RUNNABLE) {
		busy->runnable += length;
		if (length > busy->longest_runnable) {
			busy->longest_runnable = length;
			busy->share = wait->share;
		}
	} else if (wait->state == CONDITION_BLOCKED) {
		busy->blocked += length;
		if (length > busy->longest_blocked) {
			busy->longest_blocked = length;
			busy->site = wait->site;
		}
	}
}

/* One wait that stands for all of a busy period so far. */
static struct wait summarize(const struct watched_task *task, struct busy_period busy,
                             uint64_t until)
{
	struct wait wait = { .since = busy.since,
		             .until = until,
		             .state = CONDITION_RUNNING,
		             .site = { .call = detail_of(task)->call.call,
		                       .stack = task->wait.state == CONDITION_RUNNING
		                                        ? task->wait.site.stack
		                                        : NULL },
		             .is_summary = true,
		             .is_open = task->wait.is_open,
		             .is_left_out = task->wait.is_left_out };

	if (busy.blocked > busy.running + busy.runnable) {
		wait.state = CONDITION_BLOCKED;
		wait.site = busy.site;
	} else if (IS_SHARE(busy.runnable, wait_length(&wait),
	                    busy.share.is_throttled ? STARVED_PERCENT : QUEUED_PERCENT)) {
		wait.state = CONDITION_RUNNABLE;
		wait.share = busy.share;
	}
	return wait;
}

void watched_drop_busy_period(struct watched_task *task)
{
	free(task->busy);
	task->busy = NULL;
}

static void end_busy_period(struct why *why, struct watched_task *task)
{
	if (task->busy && UNLIKELY(task->busy->since + LONG_WAIT <= why->now)) {
		struct wait summary = summarize(task, *task->busy, why->now);

		remember(why, task, &summary);
	}
	watched_drop_busy_period(task);
}

static bool covers_half(const struct wait *wait, struct period period)
{
	struct period shared = period_overlap(period, (struct period){ wait->since, wait->until });

	return (wait->state || wait->has_exited) && !period_is_empty(shared) &&
	       shared.last - shared.first >= (period.last - period.first) / 2;
}

static bool find_past(const struct watched_task *task, struct period period, bool is_summary,
                      struct wait *wait)
{
	for (size_t i = 0; i < MIN(task->past_count, PAST_WAITS); i++) {
		const struct wait *past = &task->past[i];

		if (past->is_summary == is_summary && covers_half(past, period)) {
			*wait = *past;
			return true;
		}
	}
	return false;
}

/* Fills in what is worked out only for a long wait, for one that has not ended. */
static void complete(const struct why *why, const struct watched_task *task, struct wait *wait)
{
	const struct traced_task *traced =
		wait->state == CONDITION_RUNNABLE ? task_find(why->model, task->is.pid) : NULL;

	wait->until = why->now;
	if (is_asleep(wait->state)) {
		suspects_find(why, task, wait, (struct suspect){ 0 });
	} else if (traced && traced->state && last_condition_of(traced) == CONDITION_RUNNABLE) {
		wait->share = share_of_cpu(why, task, &traced->state->is, traced->queueing.cpu);
	}
}

bool watched_wait_during(const struct why *why, const struct watched_task *task,
                         struct period period, struct wait *wait)
{
	struct busy_period busy = task->busy ? *task->busy : (struct busy_period){ 0 };

	*wait = task->wait;
	complete(why, task, wait);
	if (wait->state != CONDITION_RUNNING && covers_half(wait, period))
		return true;
	if (find_past(task, period, false, wait) || find_past(task, period, true, wait))
		return true;
	add_to_busy_period(&busy, wait);
	struct wait summary = summarize(task, busy, why->now);

	if (!busy.since || !covers_half(&summary, period))
		return covers_half(wait, period);
	*wait = summary;
	return true;
}

/* ---- Changes of state ---- */

static void begin_sleep(struct why *why, struct watched_task *task)
{
	const struct task_detail *detail = detail_of(task);
	struct wait_site *site = &task->wait.site;

	*site = detail->lock.kind ? detail->lock : detail->call;
	site->call = detail->call.call;
	site->call_time = detail->call.call_time;
	if (task->detail)
		task->detail->lock.kind = WAIT_UNKNOWN;
	/* In state D it is not waiting for what it made the call for, except in vfork. */
	if (task->wait.state == CONDITION_BLOCKED && site->kind != WAIT_KERNEL_LOCK)
		*site = (struct wait_site){ .call = site->call, .call_time = site->call_time };
	if (task->is_freezing && !site->call && task->wait.state != CONDITION_STOPPED)
		site->kind = WAIT_FROZEN;
	task->is_freezing = false;
	if (detail->last_woken_time + JUST_BEFORE >= why->now)
		task->wait.asked = task->last_woken;
	task->last_woken = 0;
	history_resume_wait(task);
	why->last_sleeper = task->is.pid;
	why->last_sleep_time = why->now;
	if (task->wait.state != CONDITION_BLOCKED)
		end_busy_period(why, task);
}

static void note_waking(struct why *why, struct watched_task *task, const struct ftd_record *record)
{
	struct suspect waker = waker_of(why, record, task->is.pid);
	struct watched_task *by = watched_get(why, waker.pid, record->comm);

	if (!by)
		return;
	history_note_waking(why, by, task);
	/* The freezer wakes each task that sleeps, which then puts itself to sleep again. */
	task->is_freezing |=
		waker.pid == why->freezer && why->freeze_time + JUST_BEFORE >= why->now;
}

void watched_begin_state(struct why *why, const struct ftd_span *span,
                         const struct ftd_record *record)
{
	struct watched_task *task = get_living(why, span->pid, span->comm);
	const struct traced_task *traced = task_find(why->model, span->pid);

	if (!task)
		return;
	set_name(task, span->comm);
	task->priority = why->model->has_foreign_priorities ? UNKNOWN_PRIORITY : traced->priority;
	/* Only a new task runs with no wake-up before, unless those are not recorded. */
	if (UNLIKELY(!task->wait.since) && !task->born && span->kind == FTD_SPAN_RUN &&
	    MAX(why->diagnosis.period.first, why->diagnosis.last_gap) + JUST_BEFORE < why->now) {
		task->born = why->now;
		memcpy(task->first_comm, span->comm, COMM_SIZE);
	}
	task->wait = why->idle.wait; /* copying a blank one is quicker than clearing */
	task->wait.since = span->start;
	task->wait.state = last_condition_of(traced);
	task->wait.began_earlier = traced->state && traced->state->began_unseen;
	task->wait.is_left_out = why->has_selection && !spans_selects_so_far(why->spans, span);
	if (is_asleep(task->wait.state)) {
		begin_sleep(why, task);
		return;
	}
	if (!task->busy && (task->busy = allocated(why, malloc(sizeof(*task->busy)))))
		*task->busy = (struct busy_period){ .since = span->start };
	if (span->kind == FTD_SPAN_WAKEUP && record) {
		note_waking(why, task, record);
	} else if (span->kind == FTD_SPAN_RUN) {
		task->cpus |= 1ULL << span->cpu % 64;
		task->runs++;
	}
}

static void end_sleep(struct why *why, struct watched_task *task, struct suspect waker)
{
	struct wait *wait = &task->wait;
	const struct wait_site *site = &wait->site;

	if (UNLIKELY(wait_length(wait) >= LONG_WAIT)) {
		suspects_find(why, task, wait, waker);
		remember(why, task, wait);
	}
	history_note_wait(why, task, wait, waker.pid);
	if (!detail_of(task)->timed_out.since)
		chain_judge(why, task, wait);

	if (site->lock && site->kind != WAIT_FILE_LOCK && waker.basis == BASIS_WAKER) {
		lock_take(why, site->lock, waker.pid, NULL);
		lock_take(why, site->lock, task->is.pid, NULL);
	}
	if (site->kind == WAIT_KERNEL_LOCK && !(why->model->begun & KIND(LOCK)))
		contention_note(why, task->is.pid, site, site->stack ? site->stack->caller : NULL,
		                (struct period){ wait->since, wait->until });
}

static void add_throttled_wait(struct why *why, struct watched_task *task, const struct wait *wait)
{
	if (!task->throttling)
		task->throttling = calloc(1, sizeof(*task->throttling));
	struct throttling *throttling = allocated(why, task->throttling);

	if (!throttling)
		return;
	if (throttling->wait.until + THROTTLED_PAUSE < wait->since)
		chain_judge_throttling(why, task);
	if (!throttling->time)
		throttling->wait = *wait;
	throttling->wait.until = wait->until;
	throttling->wait.is_open = wait->is_open;
	throttling->time += wait_length(wait);
	why->last_throttled = why->now;
}

static void end_runnable(struct why *why, struct watched_task *task, const struct ftd_span *span)
{
	struct wait *wait = &task->wait;

	if (LIKELY(wait_length(wait) < THROTTLED_IDLE))
		return;
	wait->share = share_of_cpu(why, task, span, ((const struct open_span *)span)->queue);
	if (wait_length(wait) >= LONG_WAIT)
		remember(why, task, wait);
	if (wait->share.is_throttled)
		add_throttled_wait(why, task, wait);
	else
		chain_judge(why, task, wait);
}

void watched_end_state(struct why *why, const struct ftd_span *span,
                       const struct ftd_record *record)
{
	struct watched_task *task = watched_get(why, span->pid, span->comm);

	if (!task)
		return;
	struct wait *wait = &task->wait;
	/* With no wake-ups in the trace, a sleep is known to end only by the next run. */
	bool ends_unwoken = span->fate == FTD_SPAN_NO_END && !(why->model->begun & KIND(WAKEUP));

	wait->until = why->now;
	if (span->fate == FTD_SPAN_VOID && is_asleep(wait->state)) {
		wait->is_inferred = true;
		watched_drop_busy_period(task);
		if (task->detail)
			task->detail->timed_out.since = 0;
		return;
	}
	if (span->fate != FTD_SPAN_WHOLE && !ends_unwoken)
		watched_drop_busy_period(task);
	else if (is_asleep(wait->state))
		end_sleep(why, task,
		          record ? waker_of(why, record, task->is.pid) : (struct suspect){ 0 });
	else if (wait->state == CONDITION_RUNNABLE)
		end_runnable(why, task, span);
	if (task->busy)
		add_to_busy_period(task->busy, wait);
	wait->state = CONDITION_UNKNOWN;
}

/* A task is kept for a while after it exits, since others may still wait for it. */
void watched_exit(struct why *why, struct watched_task *task)
{
	int32_t *slot = &why->exits[why->exit_count++ % KEPT_EXITS];
	struct watched_task *oldest = watched_find(why, *slot);

	if (oldest && oldest != task && oldest->wait.has_exited)
		forget(why, oldest);
	*slot = task->is.pid;
	chain_judge_throttling(why, task);
	report_judge_oom_kill(why, task);
	end_busy_period(why, task);
	task->wait = (struct wait){ .since = why->now,
		                    .has_exited = true,
		                    .is_left_out = task->wait.is_left_out };
}

/* A sleep may have ended where records are missing, unless the task keeps off those CPUs. */
static bool outlasts_gaps(const struct why *why, const struct watched_task *task)
{
	uint64_t blind = 0;

	for (size_t i = 0; i < why->model->cpu_count; i++) {
		const struct traced_cpu *cpu = &why->model->cpus[i];

		if (cpu->blind_lanes || why->cpus[i].gap_end >= task->wait.since)
			blind |= 1ULL << cpu->number % 64;
	}
	return blind && !(blind & task->cpus) && task->runs >= SETTLED_RUNS &&
	       !model_lacks_switches(why->model);
}

void watched_settle(struct why *why, struct watched_task *task)
{
	struct wait *wait = &task->wait;

	if (wait->is_inferred && !outlasts_gaps(why, task))
		wait->state = CONDITION_UNKNOWN;
	wait->is_open = true;
	if (wait->state == CONDITION_RUNNABLE)
		complete(why, task, wait);
	if (wait->share.is_throttled)
		add_throttled_wait(why, task, wait);
}
