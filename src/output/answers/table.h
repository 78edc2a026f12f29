/*
 * A table for the screen. Cells are added row by row, and printed once all are known, so that the
 * columns are as narrow as they can be. If they pass the screen's width, the longest names lose
 * their middle; figures are never cut. A cell stays on its line, whatever the trace put in it.
 *
 * A table copies its cells, until table_finish(). Its printout keeps any failure.
 *
 *	struct table table = { .printout = printout, .headings = { ">calls", "function" } };
 */
#pragma once

#include "output/answers/printout.h"

#define MAX_TABLE_COLUMNS 16

struct table_cell {
	struct view text;
	bool starts_worst_row;
};

struct table {
	struct printout *printout;
	/* Up to the first NULL. One that starts with '>' is over figures, set to the right. */
	const char *headings[MAX_TABLE_COLUMNS + 1];
	bool next_is_worst; /* set it before a row's first cell, to have the row in colour */
	LIST(struct table_cell) cells;
	struct arena arena;
};

void table_add(struct table *table, struct view text);
/* Makes a cell of the printout's `words`. */
void table_end_cell(struct table *table);
/* Adds a format and its arguments to those words, and ends the cell. */
#define table_printf(table, ...)                                                                   \
	(text_printf(&(table)->printout->words, __VA_ARGS__), table_end_cell(table))

/* A cell for each of some strings, such as a whole row. */
#define TABLE_CELLS(table, ...) table_strings(table, (const char *const[]){ __VA_ARGS__, NULL })
void table_strings(struct table *table, const char *const *strings);

static inline void table_string(struct table *table, const char *string)
{
	table_add(table, view_of(string));
}

static inline void table_count(struct table *table, uint64_t count)
{
	table_string(table, figure_count(count).text);
}

/* On a clock that counts, the bare number: say once above the table that these are counts. */
struct figure figure_cell(const struct table *table, uint64_t duration);

/* Prints and frees it. If rows were left out, "... functions not shown: 12" follows. */
void table_finish(struct table *table, size_t left_out, const char *plural);
/* Likewise after a blank line. One with no rows prints nothing. */
void table_finish_below(struct table *table, size_t left_out, const char *plural);
