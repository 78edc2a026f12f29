/*
 * Cuts a file of text into chunks that can be read apart, and those into lines. A chunk starts at a
 * record's line where it can, so that a record of several lines is in one.
 */
#pragma once

#include "contents/raw.h"
#include "input/text/forms.h"
#include "kernel/console.h"

#define CHUNK_SIZE (256U << 10)
/* Of a record with all its lines. The kernel's own limit is 8 KiB. docs/text-input.md has this. */
#define MAX_TEXT_LINE (16U << 10)

struct chunk {
	char *buffer;     /* from chunk_buffer(); the chunk's owner frees it */
	uint64_t offset;  /* in the file */
	struct view rest; /* the lines that have not been taken */
	bool starts_in_line, precedes_record, is_last;
	bool may_be_styled; /* with colours, or no-break spaces */
};

/* Where the next chunk starts. */
struct chunk_cursor {
	const struct raw_file *file;
	uint64_t offset;
	bool is_in_line;
	uint8_t form; /* that the lines are likely to have */
};

char *chunk_buffer(void);
/* False at the end, and after a failure, which is then in `error`. */
bool chunk_read(struct chunk_cursor *cursor, struct chunk *chunk, struct ftd_error *error);

/* A line without what mail, a console or systrace put around it. */
struct bare_line {
	struct view text;
	uint64_t offset;
	bool is_logged; /* it had a prefix of printk's */
	struct console_prefix prefix;
};

/* With `is_mail`, it undoes quoted-printable in the chunk's buffer. */
bool chunk_take_line(struct chunk *chunk, bool is_mail, struct bare_line *line);
