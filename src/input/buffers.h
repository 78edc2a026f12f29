/*
 * Makes one capture of the buffers that were wanted (contents/buffers.h): one clock, one tracer and
 * one list of CPUs. It works on the contents in place.
 */
#pragma once

#include "contents/contents.h"

/* Fails, naming the others, if a buffer that was asked for is not there or the default is empty. */
bool buffers_check_wanted(struct contents *contents, struct ftd_error *error);
/* Checks that too, and that their times can be merged. Then it puts the CPUs in order. */
bool buffers_merge(struct contents *contents, struct ftd_error *error);
