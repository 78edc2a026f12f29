/* What the start of a text shows: whether it has a trace at all, its header, and what it is in. */
#pragma once

#include "input/text/chunks.h"

/* The first record must start within this. */
#define MAX_TEXT_BEFORE_TRACE (64U << 20)

struct text_opening {
	bool has_records;
	uint64_t offset;   /* of the first record */
	struct line first; /* without its texts */
	char tracer[32];
	char legend[4096];         /* the header's lines that name the columns */
	uint64_t entries, written; /* as the header counts records; 0 if it does not */
	bool is_console, has_empty_dump;
	bool is_quoted_printable, is_wrapped;
};

/* Prose can look like a call graph's line, unless a header or a column of durations says so. */
bool line_is_believable(const struct text_opening *opening, const struct line *line);
bool text_read_opening(const struct raw_file *file, struct text_opening *opening,
                       struct ftd_error *error);
/* Says why a text with no records is refused. */
bool text_refuse(const struct text_opening *opening, const struct raw_file *file,
                 struct ftd_error *error);
