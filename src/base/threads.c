#include "base/threads.h"

#include <sched.h>

#include "base/bounds.h"

bool threads_check(unsigned asked, struct ftd_error *error)
{
	if (asked > MAX_THREADS)
		return error_set(error, FTD_ERR_USAGE, "the limit is %d threads", MAX_THREADS);
	return true;
}

static unsigned default_count(void)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
		return 1;
	return (unsigned)MIN(CPU_COUNT_S(sizeof(allowed), allowed), MAX_DEFAULT_THREADS);
}

size_t threads_count(unsigned asked, uint64_t work, uint64_t share)
{
	unsigned allowed = asked ? asked : default_count();

	return (size_t)MIN(allowed, work / share + 1);
}

/*
 * The scheduler may queue a new thread behind its parent until the next tick, which is half of a
 * short job. So the parent's core is barred to it, for just as long as it takes to place it.
 */
static bool start_elsewhere(pthread_t *thread, void *(*work)(void *argument), void *argument)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE], others[ARRAY_SIZE(allowed)];
	pthread_attr_t attributes;

	if (sched_getaffinity(0, sizeof(allowed), allowed) != 0 ||
	    pthread_attr_init(&attributes) != 0)
		return false;
	memcpy(others, allowed, sizeof(others));
	CPU_CLR_S((size_t)sched_getcpu(), sizeof(others), others);
	bool started = pthread_attr_setaffinity_np(&attributes, sizeof(others), others) == 0 &&
	               pthread_create(thread, &attributes, work, argument) == 0;

	if (started)
		pthread_setaffinity_np(*thread, sizeof(allowed), allowed);
	pthread_attr_destroy(&attributes);
	return started;
}

bool thread_start(pthread_t *thread, void *(*work)(void *argument), void *argument)
{
	return start_elsewhere(thread, work, argument) ||
	       pthread_create(thread, NULL, work, argument) == 0;
}

void threads_run(void *(*work)(void *worker), void *workers, size_t count, size_t worker_size)
{
	pthread_t threads[MAX_THREADS];
	size_t started = 1;

	while (started < count &&
	       thread_start(&threads[started], work, (char *)workers + started * worker_size))
		started++;
	work(workers);
	while (--started)
		pthread_join(threads[started], NULL);
}

bool loop_report(struct loop_thread *thread, uint64_t done)
{
	struct parallel_loop *loop = thread->loop;

	pthread_mutex_lock(&loop->lock);
	loop->work_done += done - MIN(thread->reported, done);
	thread->reported = MAX(thread->reported, done);
	double part = (double)loop->work_done / (double)MAX(loop->work, loop->work_done + 1);

	if (thread->item < loop->end && loop->progress && !loop->progress(part, loop->context)) {
		error_set(&loop->error, FTD_ERR_CANCELLED, "cancelled");
		loop->end = 0;
	}
	bool goes_on = thread->item < loop->end;

	pthread_mutex_unlock(&loop->lock);
	return goes_on;
}

static void *run_items(void *argument)
{
	struct loop_thread *thread = argument;
	struct parallel_loop *loop = thread->loop;

	pthread_mutex_lock(&loop->lock);
	while (loop->next < loop->end) {
		thread->item = loop->next++;
		thread->reported = 0;
		pthread_mutex_unlock(&loop->lock);
		bool ok = loop->run(thread);

		pthread_mutex_lock(&loop->lock);
		if (!ok && thread->item < loop->end) {
			loop->end = thread->item;
			loop->error = thread->error;
		}
	}
	pthread_mutex_unlock(&loop->lock);
	return NULL;
}

static bool run_loop_threads(struct parallel_loop *loop, struct loop_thread *threads, size_t count,
                             struct ftd_error *error)
{
	for (struct loop_thread *thread = threads; thread < threads + count; thread++) {
		thread->loop = loop;
		/* The padding keeps two threads from writing to one cache line. */
		thread->state = calloc(1, loop->state_size + CACHE_LINE);
		if (!thread->state)
			return error_no_memory(error);
		if (loop->start && !loop->start(thread))
			return error_copy(error, &thread->error);
	}
	threads_run(run_items, threads, count, sizeof(*threads));
	if (loop->end < loop->items)
		return error_copy(error, &loop->error);
	for (size_t i = 0; loop->gather && i < count; i++) {
		if (!loop->gather(&threads[i]))
			return error_copy(error, &threads[i].error);
	}
	return true;
}

bool parallel_loop_run(struct parallel_loop *loop, struct ftd_error *error)
{
	size_t count = MAX(MIN(loop->threads, loop->items), 1);
	AUTO_FREE struct loop_thread *threads = calloc(count, sizeof(*threads));

	if (!threads)
		return error_no_memory(error);
	loop->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	loop->next = 0;
	loop->end = loop->items;
	bool ok = run_loop_threads(loop, threads, count, error);

	for (size_t i = 0; i < count && threads[i].state; i++) {
		if (loop->free_state)
			loop->free_state(threads[i].state);
		free(threads[i].state);
	}
	return ok;
}
