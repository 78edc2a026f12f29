/*
 * Whether the formats are those of the records. Each boot numbers its events anew, so another
 * boot's formats would print records as other events. This only judges, and keeps nothing.
 */
#pragma once

#include "input/fit/sample.h"
#include "kernel/declared.h"

#define FOREIGN_FORMATS                                                                            \
	"they are from another kernel or boot; use the events/ saved with these pages"

bool check_formats(struct ftd_capture *capture, const struct sample *sample,
                   struct ftd_error *error);
