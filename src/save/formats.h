/*
 * Copies events/: the two headers, and each event's format. No page decodes without them. It
 * borrows the job, and keeps nothing.
 */
#pragma once

#include "save/job.h"

/* Keeps the formats that are saved already, so a later call only adds new events. */
bool save_formats(struct save_job *job);
