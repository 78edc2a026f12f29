/*
 * Records as CSV. Fields of one name share a column. A kernel has thousands of events, so a first
 * reading finds those that occur, and only their fields get columns.
 */
#include "output/csv.h"

#include "output/json.h"
#include "output/pipeline.h"
#include "stream/occurrences.h"

struct cell {
	uint64_t column; /* among the fields' */
	const struct field_style *style;
	bool is_number; /* which needs no escaping */
};

/* An event's cells, in order of column. */
struct row {
	bool has_task;
	struct view names; /* of its system and its own, as cells; with READ_SLACK */
	struct cell *cells;
	size_t count;
};

struct sheet {
	struct columns columns;
	struct row *rows; /* by event index */
	struct dictionary *fields;
	bool has_marks;
};

/* Some spreadsheets drop the spaces before a formula. A negative number is none. */
static bool could_be_formula(struct view text)
{
	static const char openers[] = { '=', '+', '-', '@', '\t', '\n' };
	uint64_t number;

	while (text.size && text.data[0] == ' ')
		text = view_after(text, 1);
	if (!text.size || !memchr(openers, text.data[0], sizeof(openers)))
		return false;
	return !take_prefix(&text, "-") || !take_number(&text, 10, &number) || text.size;
}

/* No byte needs escaping or quotes, as in most cells. The text has TEXT_SLACK. */
static bool is_plain(const char *start, const char *end)
{
	for (const char *at = start; at < end; at += sizeof(byte_vector)) {
		byte_vector bytes = load_vector(at);
		size_t plain = find_nul((bytes > ',') & (bytes != ';') & (bytes != 0x7f));

		if (plain < MIN(sizeof(bytes), (size_t)(end - at)))
			return false;
	}
	return true;
}

void csv_end_cell(struct text *out, char *start)
{
	/* Where a comma is the decimal point, a semicolon or a tab would start a new cell. */
	static const bool needs_quotes[256] = {
		[','] = true, ['"'] = true, ['\n'] = true, [';'] = true, ['\t'] = true,
	};

	if (is_plain(start, out->at) &&
	    !could_be_formula((struct view){ start, (size_t)(out->at - start) }))
		return;
	escape_controls(out, start);
	struct view text = { start, (size_t)(out->at - start) };
	bool guarded = could_be_formula(text), quoted = false;

	for (size_t i = 0; i < text.size; i++)
		quoted |= needs_quotes[(uint8_t)start[i]];
	if (!quoted && !guarded)
		return;
	/* The cell is made after the text, and moved over it. */
	text_fill(out, '"', quoted);
	text_fill(out, '\'', guarded);
	for (size_t i = 0; i < text.size; i++) {
		if (start[i] == '"')
			text_putc(out, '"');
		text_putc(out, start[i]);
	}
	text_fill(out, '"', quoted);
	text_move_back(out, start, start + text.size);
}

/* False if memory runs out. */
static bool place_fields(struct sheet *sheet, const struct ftd_event *event, struct row *row)
{
	const struct layout *layout = event_layout(event);
	const struct style *style = event_style(event);
	bool is_typed = !(sheet->columns.flags & FTD_TEXT_AS_PRINTED);
	/* The catalog takes only plain names. */
	const char *names = arena_printf(&sheet->fields->arena, "%s,%s%s%*s", event->system,
	                                 event->name, sheet->has_marks ? "," : "", READ_SLACK, "");

	row->has_task = layout->has_pid;
	row->count = layout->count - layout->common_count;
	row->cells = arena_alloc(&sheet->fields->arena, (row->count + 1) * sizeof(*row->cells));
	if (!style->fields || !names || !row->cells)
		return false;
	row->names = (struct view){ names, strlen(names) - READ_SLACK };
	for (size_t i = 0; i < row->count; i++) {
		const struct field_style *each = &style->fields[layout->common_count + i];
		const struct ftd_field *field = each->field;
		struct term *term =
			dictionary_add(sheet->fields, view_of(field->name), sizeof(*term));

		if (!term)
			return false;
		row->cells[i] = (struct cell){
			(size_t)(term - (struct term *)sheet->fields->map.items), each,
			is_typed && each->role == ROLE_NUMBER && field->kind == FTD_FIELD_INTEGER
		};
	}
	qsort(row->cells, row->count, sizeof(*row->cells), compare_keys);
	return true;
}

/* A field whose name one of our own columns has taken is headed "fields.NAME". */
static void print_headings(void *state, struct renderer *renderer, struct text *out)
{
	const struct sheet *sheet = state;
	const struct term *fields = sheet->fields->map.items;
	unsigned flags = renderer->columns->flags;
	const struct {
		const char *name;
		bool is_shown;
	} own[] = {
		{ "time", true },
		{ "wall_clock", flags & FTD_TEXT_WALL_CLOCK },
		{ "instance", sheet->columns.instance_width >= 0 },
		{ "cpu", true },
		{ "pid", true },
		{ "tgid", flags & FTD_TEXT_TGID },
		{ "comm", true },
		{ "system", true },
		{ "event", true },
		{ "detail", sheet->has_marks },
	};

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (own[i].is_shown)
			text_printf(out, "%s%s", i ? "," : "", own[i].name);
	}
	for (size_t i = 0; i < sheet->fields->map.count; i++) {
		bool taken = false;

		FOR_EACH_ROW(row, own)
			taken |= view_is(fields[i].text, row->name);
		text_putc(out, ',');
		char *start = out->at;

		text_printf(out, "%s%s", taken ? "fields." : "", fields[i].text.data);
		csv_end_cell(out, start);
	}
	text_putc(out, '\n');
}

static void print_task(const struct columns *columns, const struct ftd_record *record,
                       struct text *out)
{
	text_printf(out, ",%d,", record->pid);
	/* With that precision, an unknown one has no digits. */
	if (columns->flags & FTD_TEXT_TGID)
		text_printf(out, "%.0d,", facts_tgid(columns->capture->facts, record->pid));
	put_csv_cell(out, view_of(record->comm));
	text_putc(out, ',');
}

static void print_mark_cells(const struct sheet *sheet, const struct ftd_record *record,
                             struct text *out)
{
	bool is_loss = record->kind == FTD_RECORD_LOSS;

	text_printf(out, ",[%s],", is_loss ? loss_name(record->loss) : "damage");
	char *start = out->at;

	if (!is_loss) {
		text_printf(out, "%s ", damage_name(record->damage));
		describe_damage(sheet->columns.capture, record, out);
	} else if (record->lost != FTD_LOST_UNCOUNTED) {
		text_decimal(out, record->lost);
	}
	csv_end_cell(out, start);
	text_fill(out, ',', sheet->fields->map.count);
}

static void print_event_cells(const struct sheet *sheet, struct renderer *renderer,
                              const struct ftd_record *record, struct text *out)
{
	const struct row *row = &sheet->rows[record->event->index];
	bool as_printed = sheet->columns.flags & FTD_TEXT_AS_PRINTED;
	size_t passed = 0;

	if (renderer_copy_body(renderer, record_key(record, event_style(record->event)),
	                       task_key(record), out))
		return;
	text_put_padded(out, row->names.data, row->names.size);
	for (const struct cell *cell = row->cells; cell < row->cells + row->count; cell++) {
		text_fill(out, ',', (size_t)cell->column + 1 - passed);
		passed = (size_t)cell->column + 1;
		char *start = out->at;

		evaluator_start(&renderer->evaluator, record->data, record->size);
		print_field(&renderer->evaluator, cell->style, as_printed, out);
		if (!cell->is_number)
			csv_end_cell(out, start);
	}
	text_fill(out, ',', sheet->fields->map.count - passed);
	renderer_end_body(renderer, out);
}

static void draw_row(const void *state, struct renderer *renderer, const void *item,
                     struct text *out)
{
	const struct sheet *sheet = state;
	const struct ftd_record *record = item;
	const struct columns *columns = &sheet->columns;
	bool is_event = record->kind == FTD_RECORD_EVENT;

	put_clock_time(columns, record->time, out);
	text_putc(out, ',');
	if (UNLIKELY(columns->flags & FTD_TEXT_WALL_CLOCK)) {
		print_time(columns, &renderer->cache, record->time, true, out);
		text_putc(out, ',');
	}
	if (UNLIKELY(columns->instance_width >= 0)) {
		put_csv_cell(out, view_of(cpu_at(columns->capture, record->lane)->about.instance));
		text_putc(out, ',');
	}
	if (!is_log_message(record))
		text_decimal(out, record->cpu);
	if (LIKELY(is_event && sheet->rows[record->event->index].has_task))
		print_task_cached(columns, renderer->cache.other_tasks, record, print_task, out);
	else
		text_fill(out, ',', sheet->columns.flags & FTD_TEXT_TGID ? 4 : 3);
	if (LIKELY(is_event))
		print_event_cells(sheet, renderer, record, out);
	else
		print_mark_cells(sheet, record, out);
	text_putc(out, '\n');
}

bool write_csv(struct write_job *job)
{
	const struct catalog *catalog = job->capture->catalog;
	CLEANUP(dictionary_free) struct dictionary fields = { 0 };
	struct sheet sheet = { .fields = &fields };
	struct occurrences found = { job->capture, job->selection, job->options.threads,
		                     job->options.progress, .context = job->options.context };

	found.events = arena_alloc(&fields.arena, catalog->count * sizeof(*found.events));
	sheet.rows = arena_alloc(&fields.arena, catalog->count * sizeof(*sheet.rows));
	if (!found.events || !sheet.rows)
		return error_no_memory(&job->error);
	if (!columns_init(&sheet.columns, job->capture, job->options.text_flags | FTD_TEXT_NS,
	                  &job->error) ||
	    !occurrences_find(&found, &job->error))
		return false;
	sheet.has_marks = found.has_marks;
	for (size_t i = 0; i < catalog->count; i++) {
		if (found.events[i] && !place_fields(&sheet, &catalog->events[i], &sheet.rows[i]))
			return error_no_memory(&job->error);
	}
	return pipeline_run(job,
	                    &(struct pipeline_stages){ &sheet.columns, &sheet, .render = draw_row,
	                                               .begin = print_headings });
}
