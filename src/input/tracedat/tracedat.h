/* A capture that is trace-cmd's trace.dat. */
#pragma once

#include "contents/contents.h"

bool tracedat_read(struct contents *contents, const char *path, const char *instance,
                   struct ftd_error *error);
