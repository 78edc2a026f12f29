/*
 * A capture that is trace-cmd's trace.dat, of version 6 or 7. Its headers are copied into the
 * contents; its pages and, where they can, its symbols stay in the file.
 */
#pragma once

#include "contents/contents.h"

bool tracedat_recognises(struct view first_bytes);
bool tracedat_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
