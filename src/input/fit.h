/* Whether a capture's formats and side files belong to its records, judged from the first few. */
#pragma once

#include "input/capture.h"

#define FOREIGN_FORMATS                                                                            \
	"they are from another kernel or boot; use the events/ saved with these pages"

/* Also finds the tracer, if the capture does not name it. */
bool sample_records(struct ftd_capture *capture, struct ftd_error *error);
