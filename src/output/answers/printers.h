/* The writer of each answer, and the printers that have a file of their own. */
#pragma once

#include "analysis/latency.h"
#include "analysis/profile/profile.h"
#include "analysis/why.h"
#include "output/answers/document.h"

#define WORST_ON_SCREEN 3

/*
 * Reads the job's records, and appends the answer to the document's printout. In JSON and CSV, the
 * caller has opened the outermost object, and closes it.
 */
typedef bool answer_fn(struct write_job *job, struct document *doc);

answer_fn write_why, write_state, write_latency, write_profile, write_count, write_diff;

/* Puts the first `count` findings into words, as the API has them, until `visit` returns false. */
void visit_findings(const struct ftd_capture *capture, const struct diagnosis *diagnosis,
                    size_t count, ftd_finding_fn *visit, void *context);
/* For the screen: its sentences, and the options that show its records. */
void print_finding(struct printout *printout, const struct diagnosis *diagnosis, size_t index);
/* For the screen: one kind, its open spans, or a line for each kind. */
void print_latency(struct printout *printout, const struct latencies *latencies);

/* A count's table; and its members, in an object that the caller has opened. */
void print_count_groups(struct printout *printout, const struct count *count, size_t screenful);
void put_count(struct document *doc, const struct count *count);

/*
 * A profile's stacks as one SVG file that needs no other. Sleep often outweighs work a hundredfold,
 * so each has a panel and a scale of its own. The picture is whole without its script, which adds
 * zoom and search. No text from the trace is ever put in the script.
 */
void print_flame(struct printout *printout, const struct profile *profile);
extern const char flame_page_top[]; /* the style, the background and the search box */
extern const char flame_page_script[];
