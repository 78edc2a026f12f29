#include "output/answers/table.h"

#define GUTTER 2
#define ELLIPSIS ".."
#define MIN_NAME_WIDTH 8

/* Control characters become \xNN here, so that a cell's width is what it takes on the screen. */
void table_end_cell(struct table *table)
{
	struct text *words = &table->printout->words;
	const char *end = words->at;
	struct table_cell *cell = LIST_ADD(&table->cells);

	for (const char *at = words->start; at < end; at++) {
		if (*at == '\n' || *at == '\t')
			text_puts(words, escape_byte(*at).text);
		else
			text_putc(words, *at);
	}
	escape_controls(words, (char *)end);
	struct view text = { end, (size_t)(words->at - end) };

	text.data = arena_copy(&table->arena, text);
	if (cell && text.data)
		*cell = (struct table_cell){ text, table->next_is_worst };
	else
		error_no_memory(&table->printout->job->error);
	table->next_is_worst = false;
	table->printout->text.overflowed |= words->overflowed;
	text_clear(words);
}

void table_add(struct table *table, struct view text)
{
	text_put(&table->printout->words, text.data, text.size);
	table_end_cell(table);
}

void table_strings(struct table *table, const char *const *strings)
{
	while (*strings)
		table_string(table, *strings++);
}

struct figure figure_cell(const struct table *table, uint64_t duration)
{
	const struct ftd_capture *capture = table->printout->capture;

	return capture->facts->durations_are_ns ? figure_duration(capture, duration)
	                                        : figure_count(duration);
}

static bool holds_figures(const struct table *table, size_t column)
{
	return table->headings[column][0] == '>';
}

static void choose_widths(const struct table *table, size_t columns, size_t *widths)
{
	size_t total = GUTTER * (columns - 1);

	for (size_t column = 0; column < columns; column++) {
		for (size_t i = column; i < table->cells.count; i += columns)
			widths[column] =
				MAX(widths[column], screen_width(table->cells.items[i].text));
		if (!holds_figures(table, column))
			widths[column] = MIN(widths[column], SCREEN_WIDTH);
		total += widths[column];
	}
	for (; total > SCREEN_WIDTH; total--) {
		size_t *widest = NULL;

		for (size_t column = 0; column < columns; column++) {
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
	if (screen_width(text) <= width) {
		text_put(out, text.data, text.size);
		return;
	}
	size_t kept = width - strlen(ELLIPSIS), tail = kept / 2;
	size_t tail_start = character_bytes(text, screen_width(text) - tail);

	text_put(out, text.data, character_bytes(text, kept - tail));
	text_puts(out, ELLIPSIS);
	text_put(out, text.data + tail_start, text.size - tail_start);
}

static void print_row(const struct table *table, const struct table_cell *cells,
                      const size_t *widths, enum color color)
{
	struct printout *printout = table->printout;
	struct text *out = &printout->text;

	if (color)
		printout_color(printout, color);
	char *end = out->at; /* of the last text, so that no line ends in spaces */

	for (size_t column = 0; table->headings[column]; column++) {
		struct view text = cells[column].text;
		size_t spare = widths[column] - MIN(screen_width(text), widths[column]);
		size_t before = holds_figures(table, column) ? spare : 0;

		text_fill(out, ' ', before);
		put_shortened(text, widths[column], out);
		if (text.size)
			end = out->at;
		text_fill(out, ' ', spare - before + GUTTER);
	}
	out->at = end;
	if (color)
		printout_color(printout, COLOR_NONE);
	text_putc(out, '\n');
	printout_spill(printout);
}

void table_finish(struct table *table, size_t left_out, const char *plural)
{
	size_t widths[MAX_TABLE_COLUMNS] = { 0 }, columns = 0, count = table->cells.count;

	/* The headings are measured as one more row. */
	for (; table->headings[columns]; columns++)
		table_string(table, table->headings[columns] + holds_figures(table, columns));
	if (!table->printout->job->error.code) {
		const struct table_cell *cells = table->cells.items;

		choose_widths(table, columns, widths);
		print_row(table, cells + count, widths, COLOR_HEADING);
		for (const struct table_cell *row = cells; row < cells + count; row += columns)
			print_row(table, row, widths,
			          row->starts_worst_row ? COLOR_WORST : COLOR_NONE);
	}
	if (left_out)
		text_printf(&table->printout->text, "... %s not shown: %s\n", plural,
		            figure_count(left_out).text);
	free(table->cells.items);
	arena_free(&table->arena);
}

void table_finish_below(struct table *table, size_t left_out, const char *plural)
{
	if (table->cells.count)
		text_putc(&table->printout->text, '\n');
	if (table->cells.count || table->printout->job->error.code)
		table_finish(table, left_out, plural);
}
