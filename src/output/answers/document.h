/*
 * Writes an answer as JSON or as CSV, from the same calls. The calls describe the JSON. CSV is one
 * list of rows in it, cut down to the columns that doc_rows() names; all else is left out.
 *
 *	doc_rows(doc, "waits", "start,holder=holder.pid,start_wall_clock");
 *	for (size_t i = 0; doc_row(doc, i < count); i++) {
 *		doc_time(doc, "start", waits[i].start);
 *		doc_object(doc, "holder");
 *		doc_task(doc, waits[i].pid, waits[i].comm);
 *		doc_end(doc);
 *	}
 *
 * A key is NULL for the whole answer, and for an item of an array. Keys are not escaped. A document
 * owns nothing, and its printout keeps any failure.
 */
#pragma once

#include "output/answers/printout.h"

#define MAX_DOCUMENT_DEPTH 8
#define MAX_CSV_COLUMNS 32

struct document {
	struct printout *printout;

	struct document_level {
		const char *name; /* its key, or that of the array that it is in */
		bool is_array, is_rows, has_members;
	} levels[MAX_DOCUMENT_DEPTH];
	size_t depth; /* level 0 is outside the answer */
	bool next_starts_line, next_is_null;

	struct document_column {
		struct view object,
			key;       /* of the member that fills it; no object for the row's own */
		char *start, *end; /* its text in this row so far, or NULL */
		bool is_string;
	} columns[MAX_CSV_COLUMNS];
	size_t column_count, next_column, row_depth;
	char *row_start;
};

static inline bool doc_is_csv(const struct document *doc)
{
	return doc->printout->job->options.output == FTD_OUTPUT_CSV;
}

/* Each of these three is closed by doc_end(). An object that is null is not, and gives false. */
bool doc_object(struct document *doc, const char *key);
void doc_array(struct document *doc, const char *key);
/*
 * An array with a line for each item. Unless `columns` is NULL, the items are the rows of the CSV.
 * A column is KEY, or HEADING=KEY, or HEADING=OBJECT.KEY; it must last until doc_end(). The values
 * of an array fill the columns that name it in turn, or are joined by ';' if only one does. A
 * column of the wall clock is there only with FTD_TEXT_WALL_CLOCK.
 */
void doc_rows(struct document *doc, const char *key, const char *columns);
void doc_end(struct document *doc);
/*
 * The condition of a loop over an array of objects. It closes the last object, if there was one.
 * Then it opens the next if the array `has_more`, and otherwise closes the array.
 */
bool doc_row(struct document *doc, bool has_more);

/* In JSON, what comes next starts a line. */
static inline struct document *on_new_line(struct document *doc)
{
	doc->next_starts_line = true;
	return doc;
}

/* The next value is null, or an empty cell, unless it is known. */
static inline struct document *if_known(struct document *doc, bool is_known)
{
	doc->next_is_null = !is_known;
	return doc;
}

void doc_bool(struct document *doc, const char *key, bool value);
void doc_integer(struct document *doc, const char *key, bool is_negative, uint64_t magnitude);
void doc_text(struct document *doc, const char *key, struct view text);
/* A point in time. FTD_TEXT_RELATIVE shifts it, and FTD_TEXT_WALL_CLOCK adds KEY_wall_clock. */
void doc_time(struct document *doc, const char *key, uint64_t time);
/* "pid" and "comm". if_known() is for both. */
void doc_task(struct document *doc, int32_t pid, const char *comm);
/* A member for each fate that leaves a span unmeasured. `counts` is by enum ftd_span_fate. */
void doc_fates(struct document *doc, const uint64_t *counts);
/* An item of an array, as JSON Lines has it. It is not for CSV. */
void doc_record(struct document *doc, const struct ftd_record *record);

static inline void doc_number(struct document *doc, const char *key, uint64_t value)
{
	doc_integer(doc, key, false, value);
}

static inline void doc_signed(struct document *doc, const char *key, int64_t value)
{
	doc_integer(doc, key, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* NULL is null. */
static inline void doc_string(struct document *doc, const char *key, const char *string)
{
	doc->next_is_null |= !string;
	doc_text(doc, key, view_of(string ? string : ""));
}
