/*
 * Makes one capture of the buffers that were wanted (contents/contents.h): one clock, one tracer
 * and one list of CPUs. It works on the contents in place, and a failure sticks in them.
 */
#pragma once

#include "contents/contents.h"

/* Fails, naming the others, if a buffer that was asked for is not there or the default is empty. */
void buffers_check_wanted(struct contents *contents);
/* Checks that too, and that their times can be merged. Then it puts the CPUs in order. */
void buffers_merge(struct contents *contents);
