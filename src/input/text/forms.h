/*
 * The columns that open a record's line, in each form that the kernel and the tools print. The byte
 * after a line must be readable and must end it, as a newline does, and READ_SLACK must follow.
 */
#pragma once

#include "contents/source.h"
#include "input/text/memo.h"

struct line_task {
	char comm[COMM_SIZE]; /* padded with NULs; empty if the kernel had forgotten it */
	int32_t pid, tgid;
};

struct line {
	struct view text;
	struct view body; /* what follows the columns */
	struct line_task task;
	uint64_t time, duration;
	uint16_t cpu;
	uint8_t flags, preempt_count; /* as in struct trace_entry */
	uint8_t form;
	bool has_task, has_flags, has_time, has_duration;
	bool is_graph, is_perf;
	bool is_count;    /* its clock does not count nanoseconds */
	bool is_relative; /* its time is from the trace's start */
	bool is_rounded;  /* to the microsecond */
};

/* Up to its CPU, a line is most often like an earlier one. A zeroed parser has seen none. */
struct line_parser {
	uint8_t likely_form; /* is tried first */
	size_t start_size;   /* of the last line that was parsed from its start */
	struct memo starts;
};

/* False if the text is no record. */
bool line_parse(struct line_parser *parser, struct line *line, struct view text);
/* Reads one column, spelled as in forms.c, at a place in line->text. Returns its end, or NULL. */
const char *read_column(struct line *line, const char *column, const char *at);
/* Whether text that is no record has pieces of one. */
bool resembles_record(struct view text);
