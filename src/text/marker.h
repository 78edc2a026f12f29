/*
 * Markers in the form of Android's atrace, such as "B|pid|name". Programs write them to
 * trace_marker. Drivers print them with trace_printk(), or through an event of their own.
 */
#pragma once

#include "text/line.h"

struct marker {
	char phase;       /* 'B' begins a slice, 'E' ends one, 'C' is a counter; 0 for other text */
	bool is_kernels;  /* it did not come through trace_marker */
	uint32_t pid;     /* as its writer saw it, which in a container is not the kernel's */
	struct view rest; /* what follows the pid and its bar */
	struct view name, value; /* parts of that; only a counter has a value */
};

bool event_may_be_marker(const struct ftd_event *event);

/* For a record of such an event. The views last until the renderer reads another marker. */
struct marker read_marker(struct renderer *renderer, const struct ftd_record *record);
