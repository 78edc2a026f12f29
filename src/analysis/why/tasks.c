/* Follows each task from state to state, and keeps what a later stall may be explained by. */
#include "analysis/why/analysis.h"

#define PAST_WAITS 3

/* Most traces show only by its name that a task is the kernel's. */
#define KERNEL_THREADS                                                                             \
	"*/[0-9uR]* jbd2/* xfsaild/* rcu_* kswapd* kcompactd* kthreadd kauditd khugepaged khungtaskd nfsd btrfs-* f2fs_* md[0-9]*_* loop[0-9]* scsi_eh_* oom_reaper usb-storage vhost-* dmcrypt_*"

static void set_name(struct named_task *task, const char *comm)
{
	if (LIKELY(memcmp(task->comm, comm, COMM_SIZE) == 0))
		return;
	memcpy(task->comm, comm, COMM_SIZE - 1);
	task->is_kernel_thread = matches_any(KERNEL_THREADS, task->comm);
}

void watched_free(struct watched_task *task)
{
	free(task->past);
	free(task->places);
	free(task);
}

static void forget(struct why *why, struct watched_task *task)
{
	map_remove_pointer(&why->tasks, (uint32_t)task->is.pid);
	watched_free(task);
}

static struct watched_task *add_task(struct why *why, int32_t pid, const char *comm)
{
	/* Only a switch shows that a task has gone, and without switches few tasks matter. */
	if (pid <= 0 || (why->tasks.count >= MANY_TASKS && !model_has_switches(why->model) &&
	                 !why->is_concluded))
		return NULL;
	const struct traced_task *traced = task_find(why->model, pid);
	struct watched_task *task = calloc(1, sizeof(*task));

	if (!task || !map_set_pointer(&why->tasks, (uint32_t)pid, task)) {
		free(task);
		return model_allocated(why->model, NULL);
	}
	task->is = (struct named_task){ pid, .priority = UNKNOWN_PRIORITY };
	task->process = facts_tgid(why->facts, pid);
	set_name(&task->is, comm);
	/* It was forgotten as it went to sleep: see watched_begin_state(). */
	if (traced && traced->condition == CONDITION_SLEEPING) {
		task->wait = (struct wait){ traced->condition_since, .state = CONDITION_SLEEPING };
		task->wait.is_inferred = why->diagnosis.last_gap > task->wait.since;
		task->runs = 1;
		task->cpus = 1ULL << traced->last_cpu % 64;
	}
	return task;
}

struct watched_task *watched_get(struct why *why, int32_t pid, const char *comm)
{
	struct watched_task *task = watched_find(why, pid);

	if (LIKELY(task) || (task = add_task(why, pid, comm)))
		task->has_dealings = true;
	return task;
}

/* For a task that is alive. If the one with its pid has exited, this is another. */
HOT_INLINE struct watched_task *get_living(struct why *why, int32_t pid, const char *comm)
{
	struct watched_task *task = watched_find(why, pid);

	if (LIKELY(task && !task->wait.has_exited))
		return task;
	if (task)
		forget(why, task);
	return add_task(why, pid, comm);
}

void watched_set_parent(struct why *why, struct watched_task *parent, int32_t pid)
{
	struct watched_task *child =
		pid == parent->is.pid ? NULL : get_living(why, pid, parent->is.comm);

	if (!child)
		return;
	child->has_dealings = true;
	child->parent = parent->is.pid;
	child->born = child->born ? child->born : why->now;
	if (!facts_tgid(why->facts, pid))
		child->process =
			parent->shares_memory || !parent->call.call ? parent->process : pid;
	parent->child = pid;
}

/* ---- The past ---- */

static void remember(struct why *why, struct watched_task *task, struct wait wait)
{
	struct wait *past =
		reallocarray(task->past, MIN(task->past_count + 1, PAST_WAITS), sizeof(*past));

	if (!model_allocated(why->model, past))
		return;
	past[task->past_count++ % PAST_WAITS] = wait;
	task->past = past;
}

static void add_to_busy_period(struct busy_period *busy, const struct wait *wait)
{
	busy->time[wait->state] += wait_length(wait);
	if (wait_length(wait) <= busy->longest[wait->state])
		return;
	busy->longest[wait->state] = wait_length(wait);
	if (wait->state == CONDITION_RUNNABLE)
		busy->share = wait->share;
	else if (wait->state == CONDITION_BLOCKED)
		busy->site = wait->site;
}

/* One wait that stands for all of a busy period so far. */
static struct wait summarize(const struct why *why, const struct watched_task *task,
                             const struct busy_period *busy)
{
	uint64_t runnable = busy->time[CONDITION_RUNNABLE];
	struct wait wait = { busy->since, why->now, CONDITION_RUNNING, .is_summary = true };

	wait.is_open = task->wait.is_open;
	wait.is_left_out = task->wait.is_left_out;
	wait.site.call = task->call.call;
	wait.site.stack = task->wait.state == CONDITION_RUNNING ? task->wait.site.stack : NULL;
	if (busy->time[CONDITION_BLOCKED] > busy->time[CONDITION_RUNNING] + runnable) {
		wait.state = CONDITION_BLOCKED;
		wait.site = busy->site;
	} else if (IS_SHARE(runnable, wait_length(&wait),
	                    busy->share.is_throttled ? STARVED_PERCENT : QUEUED_PERCENT)) {
		wait.state = CONDITION_RUNNABLE;
		wait.share = busy->share;
	}
	return wait;
}

static void end_busy_period(struct why *why, struct watched_task *task)
{
	if (task->is_busy && UNLIKELY(task->busy.since + LONG_WAIT <= why->now))
		remember(why, task, summarize(why, task, &task->busy));
	task->is_busy = false;
}

static bool covers_half(const struct wait *wait, struct period period)
{
	struct period shared = period_overlap(period, wait_period(wait));

	return (wait->state || wait->has_exited) && !period_is_empty(shared) &&
	       shared.last - shared.first >= (period.last - period.first) / 2;
}

/* Fills in what is worked out only for a long wait, for one that has not ended. */
static void complete(const struct why *why, const struct watched_task *task, struct wait *wait)
{
	const struct traced_task *traced = task_find(why->model, task->is.pid);

	wait->until = why->now;
	if (is_asleep(wait->state))
		suspects_find(why, task, wait, (struct suspect){ 0 });
	else if (wait->state == CONDITION_RUNNABLE && traced && traced->state &&
	         traced->condition == CONDITION_RUNNABLE)
		wait->share = share_of_cpu(why, task, &traced->state->is, traced->queue);
}

bool watched_wait_during(const struct why *why, const struct watched_task *task,
                         struct period period, struct wait *wait)
{
	struct busy_period busy = task->busy;
	const struct wait *found = NULL;

	*wait = task->wait;
	complete(why, task, wait);
	if (wait->state != CONDITION_RUNNING && covers_half(wait, period))
		return true;
	/* One wait says more than a summary. */
	FOR_EACH_OF(const struct wait, past, task->past, MIN(task->past_count, PAST_WAITS)) {
		if (covers_half(past, period) && (!found || past->is_summary < found->is_summary))
			found = past;
	}
	add_to_busy_period(&busy, wait);
	struct wait summary = summarize(why, task, &busy);

	if (!found && !(task->is_busy && busy.since && covers_half(&summary, period)))
		return covers_half(wait, period);
	*wait = found ? *found : summary;
	return true;
}

/* ---- Changes of state ---- */

static void begin_sleep(struct why *why, struct watched_task *task)
{
	struct wait *wait = &task->wait;
	const struct wait_site *site = task->lock.kind ? &task->lock : &task->call;

	/* In state D it is not waiting for what it made the call for, except in vfork. */
	if (wait->state != CONDITION_BLOCKED || site->kind == WAIT_KERNEL_LOCK)
		wait->site = *site;
	wait->site.call = task->call.call;
	wait->site.call_time = task->call.call_time;
	if (task->is_freezing && !task->call.call && wait->state != CONDITION_STOPPED)
		wait->site.kind = WAIT_FROZEN;
	if (task->last_woken_time + JUST_BEFORE >= why->now)
		wait->asked = task->last_woken;
	task->lock.kind = WAIT_UNKNOWN;
	task->is_freezing = false;
	task->last_woken = 0;
	history_resume_wait(task);
	why->last_sleeper = task->is.pid;
	why->last_sleep_time = why->now;
	if (wait->state != CONDITION_BLOCKED)
		end_busy_period(why, task);
}

static void note_waking(struct why *why, struct watched_task *task, const struct ftd_record *record)
{
	struct watched_task *by =
		watched_get(why, waker_of(why, record, task->is.pid).pid, record->comm);

	if (!by)
		return;
	history_note_waking(why, by, task->is);
	/* The freezer wakes each task that sleeps, which then puts itself to sleep again. */
	task->is_freezing |=
		by->is.pid == why->freezer && why->freeze_time + JUST_BEFORE >= why->now;
}

void watched_begin_state(struct why *why, const struct ftd_span *span,
                         const struct ftd_record *record)
{
	struct watched_task *task = get_living(why, span->pid, span->comm);
	const struct traced_task *traced = task_find(why->model, span->pid);

	if (!task)
		return;
	set_name(&task->is, span->comm);
	task->is.priority =
		why->model->has_foreign_priorities ? UNKNOWN_PRIORITY : traced->priority;
	/* Only a new task runs with no wake-up before, unless those are not recorded. */
	if (UNLIKELY(!task->wait.since) && !task->born && span->kind == FTD_SPAN_RUN &&
	    MAX(why->diagnosis.period.first, why->diagnosis.last_gap) + JUST_BEFORE < why->now) {
		task->born = why->now;
		memcpy(task->first_comm, span->comm, COMM_SIZE);
	}
	task->wait = (struct wait){ span->start, .state = traced->condition,
		                    .began_earlier = traced->state && traced->state->began_unseen,
		                    .is_left_out = !spans_selects_so_far(why->spans, span) };
	if (is_asleep(task->wait.state)) {
		begin_sleep(why, task);
	} else if (!task->is_busy) {
		task->is_busy = true;
		task->busy = (struct busy_period){ .since = span->start };
	}
	if (span->kind == FTD_SPAN_WAKEUP && record) {
		note_waking(why, task, record);
	} else if (span->kind == FTD_SPAN_RUN) {
		task->cpus |= 1ULL << span->cpu % 64;
		task->runs++;
	}
	/* A trace may have a million tasks that run once. The model has what is known of them. */
	if (UNLIKELY(why->tasks.count > MANY_TASKS) && task->wait.state == CONDITION_SLEEPING &&
	    task->runs <= 1 && !task->has_dealings && !task->places && !task->past)
		forget(why, task);
}

static void end_sleep(struct why *why, struct watched_task *task, struct suspect waker)
{
	struct wait *wait = &task->wait;
	const struct wait_site *site = &wait->site;

	if (UNLIKELY(wait_length(wait) >= LONG_WAIT)) {
		suspects_find(why, task, wait, waker);
		remember(why, task, *wait);
	}
	history_note_sleep(why, task, waker.pid);
	if (!task->timed_out.since)
		chain_judge(why, task, wait);

	if (site->lock && site->kind != WAIT_FILE_LOCK && waker.basis == BASIS_WAKER) {
		lock_take(why, site->lock, waker.pid, NULL);
		lock_take(why, site->lock, task->is.pid, NULL);
	}
	if (site->kind == WAIT_KERNEL_LOCK && !(why->model->begun & KIND(LOCK)))
		contention_note(why, task->is.pid, wait, site->stack ? site->stack->caller : NULL);
}

/* Makes a finding of its throttled waits if they add up to one, and forgets them. */
static void judge_throttling(struct why *why, struct watched_task *task)
{
	uint64_t time = task->throttled_time;

	task->throttled_time = 0;
	if (time >= STALL && IS_SHARE(time, wait_length(&task->throttled), THROTTLED_PERCENT))
		finding_add(
			why,
			&(struct finding){ TROUBLE_THROTTLED, .lost = time, .pile.total = time },
			task, &task->throttled);
}

static void add_throttled_wait(struct why *why, struct watched_task *task)
{
	if (task->throttled.until + THROTTLED_PAUSE < task->wait.since)
		judge_throttling(why, task);
	if (!task->throttled_time)
		task->throttled = task->wait;
	task->throttled.until = task->wait.until;
	task->throttled.is_open = task->wait.is_open;
	task->throttled_time += wait_length(&task->wait);
	why->last_throttled = why->now;
}

static void end_runnable(struct why *why, struct watched_task *task, const struct ftd_span *span)
{
	struct wait *wait = &task->wait;

	wait->share = share_of_cpu(why, task, span, as_open(span)->queue);
	if (wait_length(wait) >= LONG_WAIT)
		remember(why, task, *wait);
	if (wait->share.is_throttled)
		add_throttled_wait(why, task);
	else
		chain_judge(why, task, wait);
}

void watched_end_state(struct why *why, const struct ftd_span *span,
                       const struct ftd_record *record)
{
	struct watched_task *task = watched_find(why, span->pid);
	/* With no wake-ups in the trace, a sleep is known to end only by the next run. */
	bool ends_unwoken = span->fate == FTD_SPAN_NO_END && !(why->model->begun & KIND(WAKEUP));

	if (UNLIKELY(!task) &&
	    (span->fate == FTD_SPAN_VOID || !(task = add_task(why, span->pid, span->comm))))
		return;
	struct wait *wait = &task->wait;

	wait->until = why->now;
	if (span->fate != FTD_SPAN_WHOLE && !ends_unwoken)
		task->is_busy = false;
	else if (is_asleep(wait->state))
		end_sleep(why, task, waker_of(why, record, task->is.pid));
	else if (wait->state == CONDITION_RUNNABLE && UNLIKELY(wait_length(wait) >= THROTTLED_IDLE))
		end_runnable(why, task, span);
	if (task->is_busy)
		add_to_busy_period(&task->busy, wait);
	if (span->fate == FTD_SPAN_VOID && is_asleep(wait->state)) {
		wait->is_inferred = true;
		task->timed_out.since = 0;
	} else {
		wait->state = CONDITION_UNKNOWN;
	}
}

/* ---- The end of a task, and of the trace ---- */

static void judge_oom_kill(struct why *why, struct watched_task *task)
{
	uint64_t time = task->oom_time;

	/* A victim has to run in order to die, so a trace of all switches shows it. */
	if (!time ||
	    (!task->wait.since && model_has_switches(why->model) &&
	     why->diagnosis.last_gap < time && time + LONG_WAIT < why->diagnosis.period.last))
		return;
	task->oom_time = 0;
	finding_add(why, &(struct finding){ TROUBLE_OOM, .oom_victim = task->is }, task,
	            &(struct wait){ time, time, .has_exited = true });
}

/* A task is kept for a while after it exits, since others may still wait for it. */
void watched_exit(struct why *why, struct watched_task *task)
{
	if (!task || task->wait.has_exited)
		return;
	int32_t *slot = &why->exits[why->exit_count++ % KEPT_EXITS];
	struct watched_task *oldest = watched_find(why, *slot);

	if (oldest && oldest->wait.has_exited)
		forget(why, oldest);
	*slot = task->is.pid;
	judge_throttling(why, task);
	judge_oom_kill(why, task);
	end_busy_period(why, task);
	task->wait = (struct wait){ why->now, .has_exited = true,
		                    .is_left_out = task->wait.is_left_out };
}

/* A sleep may have ended where records are missing, unless the task keeps off those CPUs. */
static bool outlasts_gaps(const struct why *why, const struct watched_task *task)
{
	uint64_t blind = 0;

	for (size_t i = 0; i < why->model->cpu_count; i++) {
		if (why->model->cpus[i].blind_lanes || why->cpus[i].gap_end >= task->wait.since)
			blind |= 1ULL << why->model->cpus[i].number % 64;
	}
	return blind && !(blind & task->cpus) && task->runs >= SETTLED_RUNS &&
	       !model_lacks_switches(why->model);
}

void watched_settle(struct why *why)
{
	/* A task that has run since before the trace began has had no hook called for it. */
	for (size_t i = 0; i < why->model->cpu_count && model_has_switches(why->model); i++) {
		const struct traced_task *task = why->model->cpus[i].task;

		if (!task || !task->pid || !task->state || !task->state->began_unseen)
			continue;
		struct open_span run = *task->state;

		run.is.pid = task->pid; /* an exec may have changed it */
		watched_begin_state(why, &run.is, NULL);
	}
	for (size_t i = 0; i < why->tasks.count; i++) {
		struct watched_task *task = map_pointer_at(&why->tasks, i);

		if (task->wait.is_inferred && !outlasts_gaps(why, task))
			task->wait.state = CONDITION_UNKNOWN;
		task->wait.is_open = true;
		if (task->wait.state == CONDITION_RUNNABLE)
			complete(why, task, &task->wait);
		if (task->wait.share.is_throttled)
			add_throttled_wait(why, task);
	}
}

void watched_judge(struct why *why)
{
	for (size_t i = 0; i < why->tasks.count; i++) {
		struct watched_task *task = map_pointer_at(&why->tasks, i);
		struct period period = { task->wait.since, why->now };
		struct wait wait;

		judge_throttling(why, task);
		judge_oom_kill(why, task);
		if (period.first + LONG_WAIT <= why->now && task->wait.state != CONDITION_RUNNING &&
		    watched_wait_during(why, task, period, &wait))
			chain_judge(why, task, &wait);
	}
}
