/*
 * The kernel's buffers: the top level, each instance, and their snapshots. All are listed in the
 * contents, and those that the caller wants get their CPUs and settings.
 */
#pragma once

#include "input/dump/clocks.h"

/* Sets the walk's `cpu_count`. */
bool instances_count_cpus(struct walk *walk);
void instances_add(struct walk *walk, const struct clocks *clocks);
