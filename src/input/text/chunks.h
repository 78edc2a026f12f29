/*
 * Cuts a file of text into chunks that can be read apart, and those into lines. A chunk starts at
 * the first record's line after a multiple of CHUNK_SIZE, if one is near, so that a record of
 * several lines is in one.
 */
#pragma once

#include "input/text/forms.h"
#include "kernel/log.h"

#define CHUNK_SIZE (256U << 10)
/* Of a record with all its lines. The kernel's own limit is 8 KiB. docs/text-input.md has this. */
#define MAX_TEXT_LINE (16U << 10)
#define CHUNK_OVERLAP (MAX_TEXT_LINE + 1024)

/* A zeroed one is ready to be read into. */
struct chunk {
	struct line_parser parser;
	bool is_mail;     /* its lines are in quoted-printable */
	uint64_t offset;  /* of the buffer, in the file */
	struct view rest; /* the lines that have not been taken */
	uint64_t lines;   /* those that have */
	bool starts_in_line, precedes_record;
	bool may_be_styled; /* with colours, or no-break spaces */
	char buffer[CHUNK_SIZE + CHUNK_OVERLAP + 2 * READ_SLACK];
};

/* Where some lines lie in the file, and the number of the first in its chunk, from 1. */
struct extent {
	uint64_t offset, end, number;
};

/* A line without what mail, a console or systrace put around it. */
struct bare_line {
	struct view text;
	struct extent extent;
	bool is_logged; /* it had a prefix of printk's */
	struct console_prefix prefix;
};

/* The last chunk keeps its overlap. */
static inline size_t chunk_count(const struct raw_file *file)
{
	return (size_t)((file->size - MIN(file->size, CHUNK_OVERLAP + 1)) / CHUNK_SIZE + 1);
}

bool chunk_read(struct chunk *chunk, const struct raw_file *file, size_t number,
                struct ftd_error *error);
/* It may rewrite the line in the buffer. */
bool chunk_take_line(struct chunk *chunk, struct bare_line *line);
