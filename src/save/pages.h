/*
 * Moves pages from the kernel into per_cpu/cpuN/trace_pipe_raw.
 *
 * Each read() of the live file removes one page from the kernel for good, also the part-filled one
 * that a writer is on, which splice() would leave behind. So room on the disk is reserved before a
 * page is read, and the page is written before the next is read: a full disk loses none, and a kill
 * at most one. Only one CPU's files are open at a time, unless the caller holds some.
 * The job owns the buffers and each CPU's progress.
 */
#pragma once

#include "save/job.h"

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
