/* How many threads to use. */
#pragma once

#include <sched.h>

#include "base/bounds.h"
#include "base/util.h"

/* `asked` is 0 for one on each core that the process may run on. */
static inline unsigned thread_count(unsigned asked)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];

	if (asked)
		return asked;
	if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
		return 1;
	return (unsigned)MIN(CPU_COUNT_S(sizeof(allowed), allowed), MAX_DEFAULT_THREADS);
}
