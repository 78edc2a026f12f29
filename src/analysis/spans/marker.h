/* What programs write to trace_marker, as Android's atrace does. A marker points into its text. */
#pragma once

#include "base/bytes.h"

/* "B|pid|name", "E" or "C|pid|name|value". */
struct marker {
	char phase; /* 0 for any other text */
	uint64_t pid;
	struct view name, value;
};

struct marker marker_parse(struct view text);
