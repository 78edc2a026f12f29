/*
 * The kernel's buffers: the top level, each instance, and their snapshots. All are listed in the
 * contents, and those that the caller wants get their CPUs and settings.
 */
#pragma once

#include "input/dump/clocks.h"

void instances_add(struct walk *walk, const struct clocks *clocks);
