#include "output/answers/document.h"

#include "output/csv.h"
#include "output/json.h"

#define WALL_CLOCK_SUFFIX "_wall_clock"

static bool has_wall_clock(const struct document *doc)
{
	return doc->printout->columns.flags & FTD_TEXT_WALL_CLOCK;
}

/* ---- CSV ---- */

/* Takes what comes before the last `separator`, and that too. Empty if there is none. */
static struct view take_through_last(struct view *text, char separator)
{
	const char *found = memrchr(text->data, separator, text->size);
	struct view before = { text->data, found ? (size_t)(found - text->data) : 0 };

	*text = view_after(*text, found ? before.size + 1 : 0);
	return before;
}

static void put_headings(struct document *doc, struct view list)
{
	struct text *out = &doc->printout->text;
	struct view column;

	while (doc->column_count < MAX_CSV_COLUMNS && take_until(&list, ',', &column)) {
		struct view heading = take_through_last(&column, '=');
		struct view object = take_through_last(&column, '.');

		if (!has_wall_clock(doc) &&
		    memmem(column.data, column.size, WALL_CLOCK_SUFFIX, strlen(WALL_CLOCK_SUFFIX)))
			continue;
		text_puts(out, doc->column_count ? "," : "");
		put_csv_cell(out, heading.size ? heading : column);
		doc->columns[doc->column_count++] =
			(struct document_column){ .object = object, .key = column };
	}
	text_putc(out, '\n');
	doc->row_depth = doc->depth + 1;
}

/* As view_is(), but with no call, since this runs for each cell. */
HOT_INLINE bool is_named(struct view wanted, const char *name)
{
	for (size_t i = 0; i < wanted.size; i++) {
		if (wanted.data[i] != name[i])
			return false;
	}
	return !name[wanted.size];
}

/* The search starts after the last column that was filled. NULL if the member has no column. */
static struct document_column *find_column(struct document *doc, const char *key)
{
	size_t depth = doc->depth - !key; /* of the object that has the member */

	if (!doc->column_count || depth < doc->row_depth)
		return NULL;
	const char *object = depth == doc->row_depth ? "" : doc->levels[depth].name;
	struct document_column *column = &doc->columns[doc->next_column];

	key = key ? key : doc->levels[doc->depth].name;
	for (size_t tries = doc->column_count; tries--; column++) {
		if (column == doc->columns + doc->column_count)
			column = doc->columns;
		if (*column->key.data == *key && is_named(column->key, key) &&
		    is_named(column->object, object)) {
			doc->next_column = (size_t)(column - doc->columns) + 1;
			return column;
		}
	}
	return NULL;
}

/* The values lie in the text as they came. The row is made after them, and moved over them. */
static void end_row(struct document *doc)
{
	struct text *out = &doc->printout->text;
	char *row = out->at;

	for (size_t i = 0; i < doc->column_count; i++) {
		struct document_column *column = &doc->columns[i];
		char *cell = out->at;

		if (column->start) {
			text_put(out, column->start, (size_t)(column->end - column->start));
			if (column->is_string)
				csv_end_cell(out, cell);
		}
		text_putc(out, i + 1 < doc->column_count ? ',' : '\n');
		column->start = NULL;
	}
	text_move_back(out, doc->row_start, row);
	doc->next_column = 0;
	printout_spill(doc->printout);
}

/* ---- Both ---- */

static void put_line_break(struct document *doc)
{
	if (doc->next_starts_line)
		text_putc(&doc->printout->text, '\n');
	doc->next_starts_line = false;
}

/* In JSON, all that comes before a value. */
static void put_key(struct document *doc, const char *key)
{
	struct document_level *level = &doc->levels[doc->depth];
	struct text *out = &doc->printout->text;

	if (level->has_members)
		text_putc(out, ',');
	level->has_members = true;
	doc->next_starts_line |= level->is_rows;
	put_line_break(doc);
	if (!key)
		return;
	text_putc(out, '"');
	text_puts(out, key);
	text_puts(out, "\":");
}

/* `text` is the value, which JSON quotes if it `is_string`. */
static void put_value(struct document *doc, const char *key, struct view text, bool is_string)
{
	struct text *out = &doc->printout->text;
	bool is_null = doc->next_is_null;

	doc->next_is_null = false;
	if (!doc_is_csv(doc)) {
		put_key(doc, key);
		if (is_null)
			text_puts(out, "null");
		else if (is_string)
			put_json_string(out, text);
		else
			text_put(out, text.data, text.size);
		return;
	}
	struct document_column *column = find_column(doc, key);

	if (!column || is_null)
		return;
	column->is_string = is_string || column->start;
	if (column->start)
		text_putc(out, ';');
	else
		column->start = out->at;
	text_put(out, text.data, text.size);
	column->end = out->at;
}

static void open_level(struct document *doc, const char *key, struct document_level level)
{
	if (!doc_is_csv(doc)) {
		put_key(doc, key);
		text_putc(&doc->printout->text, level.is_array ? '[' : '{');
	}
	level.name = key ? key : doc->depth ? doc->levels[doc->depth].name : "";
	doc->levels[++doc->depth] = level;
	if (doc->depth == doc->row_depth)
		doc->row_start = doc->printout->text.at;
}

bool doc_object(struct document *doc, const char *key)
{
	if (doc->next_is_null) {
		doc_string(doc, key, NULL);
		return false;
	}
	open_level(doc, key, (struct document_level){ 0 });
	return true;
}

void doc_array(struct document *doc, const char *key)
{
	open_level(doc, key, (struct document_level){ .is_array = true });
}

void doc_rows(struct document *doc, const char *key, const char *columns)
{
	open_level(doc, key, (struct document_level){ .is_array = true, .is_rows = true });
	if (columns && doc_is_csv(doc))
		put_headings(doc, view_of(columns));
}

void doc_end(struct document *doc)
{
	if (!doc_is_csv(doc)) {
		put_line_break(doc);
		text_putc(&doc->printout->text, doc->levels[doc->depth].is_array ? ']' : '}');
		if (doc->depth == 1)
			text_putc(&doc->printout->text, '\n');
		printout_spill(doc->printout);
	} else if (doc->depth == doc->row_depth) {
		end_row(doc);
	} else if (doc->depth < doc->row_depth) {
		doc->column_count = doc->row_depth = 0;
	}
	doc->depth--;
}

bool doc_row(struct document *doc, bool has_more)
{
	if (!doc->levels[doc->depth].is_array)
		doc_end(doc);
	if (has_more)
		doc_object(doc, NULL);
	else
		doc_end(doc);
	return has_more;
}

void doc_bool(struct document *doc, const char *key, bool value)
{
	put_value(doc, key, view_of(value ? "true" : "false"), false);
}

void doc_integer(struct document *doc, const char *key, bool is_negative, uint64_t magnitude)
{
	char digits[48] = "-";
	const char *end = put_decimal(digits + is_negative, magnitude);

	put_value(doc, key, (struct view){ digits, (size_t)(end - digits) }, false);
}

void doc_text(struct document *doc, const char *key, struct view text)
{
	put_value(doc, key, text, true);
}

void doc_time(struct document *doc, const char *key, uint64_t time)
{
	uint64_t origin = doc->printout->columns.origin;
	bool is_known = !doc->next_is_null;
	char wall_key[64];

	doc_integer(doc, key, time < origin, MAX(time, origin) - MIN(time, origin));
	if (!has_wall_clock(doc))
		return;
	snprintf(wall_key, sizeof(wall_key), "%s" WALL_CLOCK_SUFFIX, key);
	doc_string(if_known(doc, is_known), wall_key, printout_time(doc->printout, time).text);
}

void doc_task(struct document *doc, int32_t pid, const char *comm)
{
	bool is_known = !doc->next_is_null;

	doc_signed(doc, "pid", pid);
	doc_string(doc, "comm", is_known ? comm : NULL);
}

void doc_fates(struct document *doc, const uint64_t *counts)
{
	doc_number(doc, "open", counts[FTD_SPAN_OPEN]);
	doc_number(doc, "void", counts[FTD_SPAN_VOID]);
	doc_number(doc, "no_begin", counts[FTD_SPAN_NO_BEGIN]);
	doc_number(doc, "no_end", counts[FTD_SPAN_NO_END]);
	doc_number(doc, "exited", counts[FTD_SPAN_EXITED]);
}

void doc_record(struct document *doc, const struct ftd_record *record)
{
	put_key(doc, NULL);
	render_json(doc->printout->renderer, record, &doc->printout->text);
	printout_spill(doc->printout);
}
