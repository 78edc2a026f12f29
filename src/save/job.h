/*
 * What the steps of one save share: both ends, each CPU's progress, and what to tell the caller.
 * save_run owns the job and all that it holds, on one thread, for the length of the call.
 */
#pragma once

#include "save/dest.h"
#include "save/live.h"

struct save_cpu {
	uint32_t number;
	int held_pages;    /* the live pages, if they are kept open between visits; else -1 */
	uint64_t saved;    /* bytes in its file */
	uint64_t reserved; /* bytes that the disk has promised to its file */
	uint64_t lost;
};

struct save_job {
	struct ftd_save_options options;
	struct live live;
	struct dest dest;
	struct save_cpu *cpus; /* one for each of live.cpus */

	char *page;           /* room for two pages */
	size_t kernel_page;   /* the length of the first page that the kernel gave; 0 until then */
	uint64_t file_limit;  /* RLIMIT_FSIZE */
	uint64_t latest_pair; /* the trace time of the last line of wall_clock */
	uint64_t event_sources; /* save_event_sources_hash() when the formats were saved */
	bool earlier_boot;      /* the buffer is a persistent one that outlived a reboot */
	bool out_of_memory;     /* in a step that can only warn */

	struct ftd_save_summary summary;
	struct ftd_error *error; /* never NULL */
};

/* Adds to the summary's warning, unless it says that already. */
PRINTF_LIKE(2)
void save_warn(struct save_job *job, const char *format, ...);

/* Warns that errno kept `name` from being saved, which has this `cost`. */
void save_warn_missing(struct save_job *job, const char *name, const char *cost);

/* As save_read_whole, and notes a lack of memory. */
char *save_read_text(struct save_job *job, int parent, const char *name);

bool save_stop_asked(const struct save_job *job);
