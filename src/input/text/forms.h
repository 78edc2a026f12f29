/*
 * The columns that open a record's line, in each form that the kernel and the tools print. The byte
 * after a line must be readable and must end it, as a newline does, and READ_SLACK must follow.
 */
#pragma once

#include "base/digits.h"
#include "contents/source.h"

struct line {
	struct view text;
	struct view body;     /* what follows the columns */
	char comm[COMM_SIZE]; /* padded with NULs; empty if the kernel had forgotten it */
	uint64_t time, duration;
	int32_t pid, tgid;
	uint32_t cpu;
	uint8_t flags, preempt_count; /* as in struct trace_entry */
	uint8_t form;
	bool has_task, has_flags, has_time, has_duration;
	bool is_graph, is_perf;
	bool is_count;    /* its clock does not count nanoseconds */
	bool is_relative; /* its time is from the trace's start */
	bool is_rounded;  /* to the microsecond */
};

/* False if the text is no record. It tries the form `likely` first. */
bool line_parse(struct line *line, struct view text, uint8_t likely);
/* Takes a call graph's column of durations off the body, where trace-cmd puts it. */
bool line_take_duration(struct line *line);
/* Whether text that is no record has pieces of one. */
bool resembles_record(struct view text);
