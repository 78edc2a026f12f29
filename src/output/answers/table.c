#include "output/answers/table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

#define GUTTER 2
#define ELLIPSIS ".."
#define MIN_NAME_WIDTH 8

/* A copy with control characters as \xNN, so that its width is what it will take on the screen. */
static struct view copy_for_screen(struct arena *arena, struct view raw)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (!text_init(&text, 8 * raw.size))
		return (struct view){ 0 };
	for (size_t i = 0; i < raw.size; i++) {
		if (raw.data[i] == '\n' || raw.data[i] == '\t')
			text_printf(&text, "\\x%02x", raw.data[i]);
		else
			text_putc(&text, raw.data[i]);
	}
	escape_controls(&text, text.start);
	struct view copy = { text.start, text_size(&text) };

	return (struct view){ arena_copy(arena, copy), copy.size };
}

void table_add(struct table *table, struct view text)
{
	struct table_cell *cell = LIST_ADD(&table->cells);

	if (cell)
		*cell = (struct table_cell){ copy_for_screen(&table->arena, text),
			                     table->next_is_worst };
	table->next_is_worst = false;
	table->out_of_memory |= !cell || !cell->text.data;
}

void table_printf(struct table *table, const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int size = vasprintf(&text, format, args);
	va_end(args);
	table->out_of_memory |= size < 0;
	if (size < 0)
		return;
	table_add(table, (struct view){ text, (size_t)size });
	free(text);
}

static bool holds_figures(const struct table *table, size_t column)
{
	return table->headings[column][0] == '>';
}

static struct view heading(const struct table *table, size_t column)
{
	return view_of(table->headings[column] + holds_figures(table, column));
}

static void choose_widths(const struct table *table, size_t *widths)
{
	size_t total = GUTTER * (table->columns - 1);

	for (size_t column = 0; column < table->columns; column++) {
		widths[column] = screen_width(heading(table, column));
		for (size_t i = column; i < table->cells.count; i += table->columns)
			widths[column] =
				MAX(widths[column], screen_width(table->cells.items[i].text));
		if (!holds_figures(table, column))
			widths[column] = MIN(widths[column], SCREEN_WIDTH);
		total += widths[column];
	}
	for (; total > SCREEN_WIDTH; total--) {
		size_t *widest = NULL;

		for (size_t column = 0; column < table->columns; column++) {
			if (!holds_figures(table, column) &&
			    widths[column] > (widest ? *widest : MIN_NAME_WIDTH))
				widest = &widths[column];
		}
		if (!widest)
			return;
		--*widest;
	}
}

/* How many bytes the first `count` characters take. */
static size_t character_bytes(struct view text, size_t count)
{
	size_t size = 0;

	while (size < text.size && (!screen_width((struct view){ text.data + size, 1 }) || count--))
		size++;
	return size;
}

/* Names that share a start, as symbols and workers do, still differ at their end. */
static void put_shortened(struct view text, size_t width, struct text *out)
{
	size_t kept = width - strlen(ELLIPSIS), tail = kept / 2;
	size_t tail_start = character_bytes(text, screen_width(text) - tail);

	text_put(out, text.data, character_bytes(text, kept - tail));
	text_puts(out, ELLIPSIS);
	text_put(out, text.data + tail_start, text.size - tail_start);
}

static void print_row(const struct table *table, const struct table_cell *cells,
                      const size_t *widths, enum color color, struct printout *printout)
{
	struct text *out = &printout->text;
	size_t owed = 0; /* spaces wait for text to follow them, so that no line ends in one */

	if (color)
		printout_color(printout, color);
	for (size_t column = 0; column < table->columns; column++) {
		struct view text = cells[column].text;
		size_t width = screen_width(text),
		       spare = widths[column] - MIN(width, widths[column]);
		size_t before = holds_figures(table, column) ? spare : 0;

		owed += before;
		if (width) {
			text_fill(out, ' ', owed);
			owed = 0;
		}
		if (width > widths[column])
			put_shortened(text, widths[column], out);
		else
			text_put(out, text.data, text.size);
		owed += spare - before + GUTTER;
	}
	if (color)
		printout_color(printout, COLOR_NONE);
	text_putc(out, '\n');
	printout_spill(printout);
}

void table_print(const struct table *table, struct printout *printout)
{
	struct table_cell headings[MAX_TABLE_COLUMNS] = { 0 };
	size_t widths[MAX_TABLE_COLUMNS] = { 0 };

	if (table->out_of_memory) {
		printout_no_memory(printout);
		return;
	}
	choose_widths(table, widths);
	for (size_t column = 0; column < table->columns; column++)
		headings[column].text = heading(table, column);
	print_row(table, headings, widths, COLOR_HEADING, printout);
	for (size_t i = 0; i + table->columns <= table->cells.count; i += table->columns) {
		const struct table_cell *row = &table->cells.items[i];

		print_row(table, row, widths, row->starts_worst_row ? COLOR_WORST : COLOR_NONE,
		          printout);
	}
}

void table_print_rest(struct printout *printout, size_t left_out, const char *noun)
{
	if (left_out)
		text_printf(&printout->text, "... %s not shown: %s\n", noun,
		            figure_count(left_out).text);
}

void table_free(struct table *table)
{
	free(table->cells.items);
	arena_free(&table->arena);
}
