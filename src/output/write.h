/* Runs a job: checks its options, opens its sink, and calls the writer that it asks for. */
#pragma once

#include "output/job.h"

bool write_output(struct write_job *job);
