/*
 * A table for the screen. Cells are added row by row, and printed once all are known, so that the
 * columns are as narrow as they can be. If they pass the screen's width, the longest names lose
 * their middle; figures are never cut. A cell stays on its line, whatever the trace put in it.
 *
 * A table copies its cells and borrows its headings. Running out of memory is reported when it is
 * printed.
 *
 *	static const char *const headings[] = { ">calls", "function" };
 *	CLEANUP(table_free) struct table table = { .headings = headings, .columns = 2 };
 */
#pragma once

#include "base/arena.h"
#include "base/list.h"
#include "output/answers/printout.h"

#define MAX_TABLE_COLUMNS 16

struct table_cell {
	struct view text;
	bool starts_worst_row;
};

struct table {
	const char *const
		*headings; /* one that starts with '>' is over figures, set to the right */
	size_t columns;
	LIST(struct table_cell) cells;
	struct arena arena;
	bool next_is_worst, out_of_memory;
};

void table_add(struct table *table, struct view text);
PRINTF_LIKE(2) void table_printf(struct table *table, const char *format, ...);

static inline void table_figure(struct table *table, struct figure figure)
{
	table_add(table, view_of(figure.text));
}

/* On a clock that counts, the bare number: say once above the table that these are counts. */
static inline void table_duration(struct table *table, const struct ftd_capture *capture,
                                  uint64_t duration)
{
	table_figure(table, capture->facts->clock_is_ns ? figure_duration(capture, duration)
	                                                : figure_count(duration));
}

/* Call it before a row's first cell, to have the row in colour. */
static inline void table_mark_worst(struct table *table)
{
	table->next_is_worst = true;
}

void table_print(const struct table *table, struct printout *printout);
/* "... functions not shown: 12", if rows were left out. `noun` is the plural. */
void table_print_rest(struct printout *printout, size_t left_out, const char *noun);
void table_free(struct table *table);
