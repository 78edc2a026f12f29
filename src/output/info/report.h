/*
 * What `ftdecode info` writes: a screen for people, JSON, or a list of the formats. A report lives
 * on write_info's stack. Its writers append to the printout, which keeps their first failure.
 */
#pragma once

#include "analysis/census.h"
#include "output/answers/document.h"

struct report {
	const struct ftd_capture *capture;
	struct printout printout;
	struct census census;
};

void report_screen(struct report *report);
void report_json(struct report *report);
/* `patterns` is spelled as a selection's events. False, with the job's error set, if it is wrong.
 */
bool list_events(struct printout *printout, const char *patterns);

#define MAX_MISSING 16

/* A side file that a capture lacks, and what that costs. The strings are constants. */
struct missing {
	const char *name, *cost;
};

/* Fills `list`, and returns how many there are. */
size_t list_missing(const struct ftd_capture *capture, struct missing *list);

/* The records that print a <?...>, and what an event's print fmt lacks; each also in JSON. */
void report_unknown(struct report *report);
void put_unknown(struct document *doc, const struct census *census);
void print_lacks(struct printout *printout, const struct ftd_event *event);
void put_lacks(struct document *doc, const struct ftd_event *event);

/* ---- For the screen ---- */

/* The CPUs' records and activity, then what they lack. */
void report_cpus(struct report *report);
void report_last_records(struct report *report);
