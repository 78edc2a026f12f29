#include "base/threads.h"

#include <pthread.h>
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

void threads_run(void *(*work)(void *worker), void *workers, size_t count, size_t worker_size)
{
	pthread_t threads[MAX_THREADS];
	size_t started = 1;

	while (started < count && pthread_create(&threads[started], NULL, work,
	                                         (char *)workers + started * worker_size) == 0)
		started++;
	work(workers);
	while (--started)
		pthread_join(threads[started], NULL);
}
