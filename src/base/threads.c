#include "base/threads.h"

#include <sched.h>

#include "base/bounds.h"

bool threads_check(unsigned asked, struct ftd_error *error)
{
	return asked <= MAX_THREADS ||
	       error_set(error, FTD_ERR_USAGE, "the limit is %d threads", MAX_THREADS);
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
