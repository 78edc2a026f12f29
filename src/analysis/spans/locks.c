/* Waits for kernel locks. They pair by key, and a stack trace names their caller. */
#include "analysis/spans/engine.h"

#define LOCKING                                                                                    \
	"*contention_begin* mutex_lock* _mutex_lock* __mutex_lock* *ww_mutex_lock* *rt_mutex_* "   \
	"rwsem_down_* down down_* __down* _raw_*_lock* do_raw_*_lock *queued_*_lock_slowpath* "    \
	"*rwbase_*_lock* rt_*_lock* *rtlock_* *percpu_down_* percpu_rwsem_wait*"
#define TRACING_OR_SCHEDULING                                                                      \
	"trace_* __traceiter_* perf_trace_* *event_trigger* "                                      \
	"__schedule schedule schedule_* io_schedule* preempt_schedule*"

const char *lock_type_name(const struct ftd_span *span)
{
	uint32_t flags = as_open(span)->lock_flags;

	if (flags & LOCK_IS_MUTEX)
		return "mutex";
	if (flags & LOCK_IS_PERCPU)
		return "percpu-rwsem";
	if (flags & (LOCK_READS | LOCK_WRITES))
		return flags & LOCK_SPINS ? "rwlock" : "rwsem";
	return flags & LOCK_IS_RT ? "rt-mutex" : flags & LOCK_SPINS ? "spinlock" : "semaphore";
}

/*
 * A mutex repeats the event whenever its waiter starts to spin or to sleep, and the first is a
 * spin. So after a gap, a first record is believed only of a task that was since seen not to be
 * waiting.
 */
static bool may_be_repeat(const struct hit *hit, uint32_t flags)
{
	const struct open_span *call = syscall_of(hit->task);

	return flags & LOCK_IS_MUTEX && may_lack_begin(hit) &&
	       model_doubts(hit->model, (uint64_t)hit->task->lock_generation - 1) &&
	       (!call || model_doubts(hit->model, call->generation));
}

void act_contend(const struct hit *hit)
{
	uint64_t key = hit->cpu->last_lock = key_of(hit);
	uint32_t flags = (uint32_t)hit_integer(hit, FIELD_FLAGS);
	struct open_span *span = keyed_find_certain(hit, key);

	if (span && flags == LOCK_SPINS && span->lock_flags != LOCK_SPINS) {
		span->has_inner_wait = true; /* an rt_mutex and a semaphore start with a spinlock */
	} else if (span && flags & span->lock_flags & LOCK_IS_MUTEX) {
		span->passes |= hit->model->record_passes;
	} else if ((span = keyed_begin(hit, key))) {
		span->lock_flags = flags;
		span->began_unseen = may_be_repeat(hit, flags);
	}
}

void act_acquire(const struct hit *hit)
{
	uint64_t key = key_of(hit);
	struct open_span *span = keyed_find_certain(hit, key);

	if (span && span->has_inner_wait) {
		span->has_inner_wait = false;
		return;
	}
	if (span && span->lock_flags & LOCK_IS_MUTEX)
		hit->task->lock_generation = hit->model->generation + 1;
	keyed_end(hit, key);
}

enum frame_role frame_role_of(const char *function)
{
	if (matches_any(LOCKING, function))
		return FRAME_LOCKS;
	return matches_any(TRACING_OR_SCHEDULING, function) ? FRAME_IS_SKIPPED : FRAME_IS_CALLER;
}

/* The stack of a switch in the wait serves too. An interrupt's has no locking function on top. */
void act_name_caller(const struct hit *hit)
{
	const struct machine *machine = &hit->model->capture->facts->machine;
	struct open_span *span = keyed_find(hit, hit->cpu->last_lock);
	struct value callers = record_bytes(hit->record, hit->rule->fields[FIELD_CALLERS]);
	bool is_locking = false;

	if (!span || span->has_caller || span->is.pid != hit->task->pid)
		return;
	for (size_t at = 0; at + machine->long_size <= callers.size; at += machine->long_size) {
		struct known_function *frame =
			model_function(hit->model, load_long(machine, callers.bytes + at));

		if (!frame->role)
			frame->role = frame_role_of(frame->name);
		is_locking |= frame->role == FRAME_LOCKS;
		if (frame->role != FRAME_IS_CALLER)
			continue;
		span->has_caller = is_locking;
		if (is_locking)
			span->is.name = frame->name;
		return;
	}
}
