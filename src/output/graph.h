/*
 * The call graph's planner. It follows each CPU's records in order, as the kernel's iterator does,
 * and notes on each how text/graph.h is to draw it. Its state lasts for one call.
 */
#pragma once

#include "output/job.h"
#include "text/columns.h"

bool write_graph(struct write_job *job, const struct columns *columns);
