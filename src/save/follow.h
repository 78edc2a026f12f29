/*
 * Keeps draining all CPUs while tracing goes on, on the calling thread.
 *
 * Every read costs a whole page on the disk, however little is in it. So a CPU is visited when the
 * kernel says that its buffer is filling (see buffer_percent), and otherwise only twice a second.
 * The side files are kept up to date on the way, for the folder that a kill would leave.
 * These borrow the job for the length of a call.
 */
#pragma once

#include "save/job.h"

/*
 * Returns when the caller's stop function says so or the duration is over. With `with_symbols` it
 * starts by saving those, which takes too long to leave the buffers alone meanwhile.
 */
bool save_follow(struct save_job *job, bool with_symbols);

/* Brings the side files up to date with what the kernel has learnt since they were saved. */
void save_refresh(struct save_job *job);
