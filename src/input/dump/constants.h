/*
 * What cannot have changed between a record and the crash: read-only data, and a few variables that
 * are set once at boot. Only these may be read to print a record.
 *
 * The contents keep the ranges, and any thread may read strings through them.
 */
#pragma once

#include "input/dump/walk.h"

/* Gives the contents their `variables` and `read_string`, for the kernel's own read-only data. */
bool constants_start(struct walk *walk);
/* Adds a module's read-only data. */
void constants_add(struct walk *walk, uint64_t start, uint64_t end);
/* For records of an earlier boot, in which all of these lay elsewhere. */
void constants_forget(struct walk *walk);
