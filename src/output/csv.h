/*
 * Text from a trace as a cell of CSV (RFC 4180). A spreadsheet takes a cell that starts with one
 * of = + - @ for a formula, even in quotes, so such text gets a ' before it. Control characters and
 * bytes that are not UTF-8 become \xNN. Write numbers as they are. The caller writes the commas and
 * the newline.
 */
#pragma once

#include "base/text.h"

/* Makes a cell of the text from `start` on. */
void csv_end_cell(struct text *out, char *start);

static inline void put_csv_cell(struct text *out, struct view text)
{
	char *start = out->at;

	text_put(out, text.data, text.size);
	csv_end_cell(out, start);
}
