/*
 * Whether a capture's formats and side files belong to its records. A sample of the records is
 * taken once, while the capture opens, and what it shows goes into the capture's facts. The parts
 * are in fit/.
 */
#pragma once

#include "input/capture.h"

#define FOREIGN_FORMATS                                                                            \
	"they are from another kernel or boot; use the events/ saved with these pages"

/* Also finds the tracer and the kind of kernel, if the capture does not name them. */
bool sample_records(struct ftd_capture *capture, struct ftd_error *error);
