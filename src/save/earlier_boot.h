/*
 * Buffers in reserved memory, which hold the records of the boot before. The kernel forgets where
 * that boot lay as soon as such a buffer is empty, and removes a backup instance altogether. These
 * only read the kernel's files, and tell the job.
 */
#pragma once

#include "save/job.h"

/* Sets job->earlier_boot, and mentions the other instances that hold such records. */
void save_find_earlier_boots(struct save_job *job);
