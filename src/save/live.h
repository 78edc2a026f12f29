/*
 * The live side of a save: one tracing instance in tracefs, its CPUs and its switch.
 *
 * Nothing here consumes a page. A plain folder with the same layout may stand in for tracefs.
 * The job owns it, and it holds its descriptors until live_close.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "base/list.h"

struct live {
	char path[PATH_MAX]; /* of the instance, for messages */
	int top;             /* the root of tracefs, which has the files that all instances share */
	int instance;
	bool mounted;           /* else a plain folder */
	const char *pages_name; /* the per-CPU file to drain */
	uint32_t page_size;
	uint32_t commit_size; /* the kernel's long, which may be wider than this program's */
	LIST(uint32_t) cpus;  /* their numbers, rising */
	int paused_switch;    /* tracing_on, while it is we who hold it off; else -1 */
};

#define LIVE_CLOSED ((struct live){ .top = -1, .instance = -1, .paused_switch = -1 })

bool live_open(struct live *live, const struct ftd_save_options *options, struct ftd_error *error);
/* Also resumes tracing. */
void live_close(struct live *live);

/* Tracing that is already off stays off. Both leave the cause of a failure in errno. */
bool live_pause(struct live *live);
bool live_resume(struct live *live);

/* "per_cpu/cpuN/NAME", which is the same in tracefs and in a capture. */
struct cpu_path {
	char text[64];
};

struct cpu_path live_cpu_path(uint32_t cpu, const char *name);

/* Opens a CPU's pages for reads that never block; -1 on error, with errno set. */
int live_open_pages(const struct live *live, uint32_t cpu, struct ftd_error *error);
