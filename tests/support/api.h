/* What the tests of the public header share. */
#pragma once

#include "workload.h"

#define SCHED "fixtures/x86_64-6.12-sched"
#define AUTO_CAPTURE CLEANUP(close_capture) struct ftd_capture
#define AUTO_READER CLEANUP(free_reader) struct ftd_reader

static inline void close_capture(struct ftd_capture **capture)
{
	ftd_close(*capture);
}

static inline void free_reader(struct ftd_reader **reader)
{
	ftd_reader_free(*reader);
}

/* Four CPUs with that many pages each. */
struct ftd_capture *open_workload(unsigned page_count);
/* A capture whose event has fields of many kinds. */
struct ftd_capture *open_sample(void);
