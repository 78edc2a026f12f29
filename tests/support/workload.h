/* Random pages such as a kernel could write, with a list of what they hold. */
#pragma once

#include <traceevent/kbuffer.h>

#include "listing.h"

struct workload {
	uint32_t cpu;
	uint64_t time; /* where the clock starts, and then where it is */
	unsigned pages;
	uint32_t max_delta;
	bool steps_back;
	bool plain; /* no discarded records or padding, which kbuffer reads in its own way */
};

void run_workload(struct workload workload, struct pages *pages, struct listing *written);

/* libtraceevent's page reader, as a second opinion. */
struct kbuffer *new_kbuffer(struct geometry geometry);
