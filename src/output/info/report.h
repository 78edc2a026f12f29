/* What `ftdecode info` writes: a screen for people, JSON, or a list of the formats. */
#pragma once

#include "analysis/census.h"
#include "output/sink.h"
#include "text/line.h"

/* A side file that the capture lacks, and what that costs. */
struct missing {
	const char *name, *cost;
};

#define MAX_MISSING 16

size_t list_missing(const struct ftd_capture *capture, struct missing *list);

/* A report in the making. It goes out piece by piece, so that its size has no limit. */
struct report {
	const struct ftd_capture *capture;
	struct text text;
	struct sink sink;
	struct renderer *renderer;
	struct lanes lanes;
	bool json;
	struct ftd_error error;
};

void report_flush(struct report *report);

void report_text(struct report *report, const struct census *census);
void report_json(struct report *report, const struct census *census);
void report_events(struct report *report, const bool *chosen);
