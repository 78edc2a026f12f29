/*
 * Copies the files that say what the pages mean, from tracefs and from the rest of the machine.
 *
 * A plain folder that stands in for tracefs may bring its own kallsyms, btf/ and so on. If it has a
 * `version`, it describes another kernel, and nothing is taken from the running one.
 * These borrow the job for the length of a call.
 */
#pragma once

#include "save/job.h"

/* The small files that decide how pages decode: the clock, the page size, the kernel's version. */
bool save_settings(struct save_job *job);

/* The strings and probes that records refer to, which grow as the kernel runs. Only warns. */
void save_definitions(struct save_job *job);

/* The large files, which can also be copied later in the same boot. Only warns. */
void save_symbols(struct save_job *job);

/* A number that changes when a module or a dynamic event comes or goes. */
uint64_t save_event_sources_hash(struct save_job *job);
