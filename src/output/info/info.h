/* What `ftdecode info` writes: a screen for people, JSON, or a list of the formats. */
#pragma once

#include "analysis/census.h"
#include "output/answers/document.h"
#include "output/answers/table.h"

#define UNKNOWN_CAUSES 7
#define MAX_MISSING 16

/* Why a value prints as <?...>, in the order of the bits of enum ftd_unknown. */
extern const struct unknown_cause {
	const char *key; /* in JSON */
	const char *what, *remedy;
} unknown_causes[UNKNOWN_CAUSES];

/* A side file that a capture lacks, and what that costs. The strings are constants. */
struct missing {
	const char *name, *cost;
};

/* Fills `list`, and returns how many there are. */
size_t list_missing(const struct ftd_capture *capture, struct missing *list);

void print_census(struct printout *printout, const struct census *census);
/* `patterns` is spelled as a selection's events. If it is wrong, this sets the job's error. */
bool list_events(struct document *doc, const char *patterns);
