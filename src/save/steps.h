/* The steps of a save, which save.c puts in order. Each borrows the job while it is called. */
#pragma once

#include <time.h>

#include "save/job.h"

/* earlier_boot.c */

/* Sets job->earlier_boot, and mentions the other instances that hold such records. */
void save_find_earlier_boots(struct save_job *job);

/* side_files.c */

/* The small files that decide how pages decode: the clock, the page size, the kernel's version. */
bool save_settings(struct save_job *job);

/* The strings and probes that records refer to, which grow as the kernel runs. Only warns. */
void save_definitions(struct save_job *job);

/* The large files, which can also be copied later in the same boot. Only warns. */
void save_symbols(struct save_job *job);

/* The kernel's log, and the text of a latency tracer's worst case. Both only warn. */
void save_log(struct save_job *job);
void save_worst_case(struct save_job *job);

/* A number that changes when a module or a dynamic event comes or goes. */
uint64_t save_event_sources_hash(struct save_job *job);

/* formats.c */

/* Keeps the formats that are saved already, so a later call only adds new events. */
bool save_formats(struct save_job *job);

/* names.c */

/* Failures are only warnings. */
void save_task_names(struct save_job *job);

/* tasks.c */

/* Failures are only warnings. */
void save_tasks(struct save_job *job);

/* wall_clock.c */

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Adds a pair for the present moment. Failures are only warnings. */
void save_clock_pair(struct save_job *job);

/* pages.c */

/* Makes each CPU's folder and empty file, and the job's buffers. */
bool save_pages_prepare(struct save_job *job);
/* Gives back the room that was reserved and not used. */
void save_pages_finish(struct save_job *job);

/* Copies each CPU's stats, over any older copy, and takes the losses from them. */
bool save_stats(struct save_job *job);

/* Empties every CPU's buffer. If `cancellable`, the caller's stop function can cut that short. */
bool save_all_pages(struct save_job *job, bool cancellable);

enum visit_end {
	VISIT_FAILED,
	VISIT_CAUGHT_UP,
	VISIT_MORE_WAITS,
};

/* Takes one CPU's turn while writers are at work. */
enum visit_end save_new_pages(struct save_job *job, struct save_cpu *cpu);

/* follow.c */

/*
 * Returns when the caller's stop function says so or the duration is over. With `with_symbols` it
 * starts by saving those, which takes too long to leave the buffers alone meanwhile.
 */
bool save_follow(struct save_job *job, bool with_symbols);

/* Brings the side files up to date with what the kernel has learnt since they were saved. */
void save_refresh(struct save_job *job);
