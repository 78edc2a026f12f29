/* All of a version 6 trace.dat that comes before its pages. It goes into the caller's draft. */
#pragma once

#include "output/export/draft.h"
#include "output/export/export.h"

/* Follows the survey. The CPUs' pages must come right after it, by index. False if memory runs out.
 */
bool dat_write_header(struct exporter *export, struct draft *draft);
