/* One CPU's samples as a source of records. Its origin lasts as long as the recording. */
#pragma once

#include "input/perf/recording.h"

struct perf_origin {
	struct recording *recording;
	uint32_t cpu;
};

extern const struct source_kind perf_source_kind;
