#include "input/text/text.h"

#include "contents/scratch.h"
#include "input/text/reader.h"

#define FEWEST_WHEN_FULL 1000 /* records; smaller counts are often alike by chance */
#define MAX_LOG_SIZE (16U << 20)
#define MAX_FORMAT_TEXT (32U << 10)
#define PAGE_OVERHEAD 64 /* a page's header, a record's, and the count of a loss */

/* Moves what was written to the contents. Its data is NULL if nothing was. */
static struct view keep(struct contents *contents, struct text *text)
{
	struct view written = text_view(text);

	text_clear(text);
	return written.size ? contents_keep(contents, written) : (struct view){ 0 };
}

static bool add_formats(struct text_reader *reader, struct ftd_error *error)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (!text_init(&text, MAX_FORMAT_TEXT))
		return error_no_memory(error);
	FOR_EACH(const struct text_event, event, &reader->events.map) {
		const struct shape *shape = &event->shape,
				   bare = { .id = shape->id, .is_typed = true };

		if (!shape->has_records)
			continue;
		shape_print_format(reader->keeps_fields ? shape : &bare, event->term.text.data,
		                   reader->opening.first.has_flags, &text);
		struct contents_format format = { shape->system, keep(reader->contents, &text) };

		if (!contents_add_format(reader->contents, format, error))
			return false;
	}
	if (!reader->contents->formats.count)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: line %ju starts as a record, but is cut or garbled, and no other is whole",
			reader->contents->path, (uintmax_t)reader->seen.first_bad_line);
	return true;
}

static bool add_sides(struct text_reader *reader, struct ftd_error *error)
{
	struct contents *contents = reader->contents;
	const struct text_opening *opening = &reader->opening;
	size_t room = 32 * (reader->tasks.count + 1);
	CLEANUP(text_free) struct text names = { 0 }, others = { 0 };

	FOR_EACH(const struct text_symbol, symbol, &reader->symbols.map)
		room += 32 + symbol->term.text.size;
	if (!text_init(&names, room) || !text_init(&others, room))
		return error_no_memory(error);
	FOR_EACH(const struct text_symbol, symbol, &reader->symbols.map) {
		uintmax_t address = symbol->address;

		if (symbol->is_string)
			text_printf(&others, "0x%jx : \"%s\"\n", address, symbol->term.text.data);
		else
			text_printf(&names, "%016jx T %s\n", address, symbol->term.text.data);
	}
	contents->sides[SIDE_KALLSYMS] = keep(contents, &names);
	contents->sides[SIDE_PRINTK_FORMATS] = keep(contents, &others);
	FOR_EACH(const struct text_task, task, &reader->tasks) {
		if (*task->is.comm && task->is.pid > 0)
			text_printf(&names, "%d %s\n", task->is.pid, task->is.comm);
		if (task->is.tgid > 0)
			text_printf(&others, "%u %d\n", (unsigned)task->is.pid, task->is.tgid);
	}
	contents->sides[SIDE_CMDLINES] = keep(contents, &names);
	contents->sides[SIDE_TGIDS] = keep(contents, &others);
	contents->sides[SIDE_KMSG] = keep(contents, &reader->log);
	contents->has_relative_times = opening->first.is_relative;
	if (!opening->first.has_time || opening->first.is_count)
		contents->sides[SIDE_CLOCK] =
			view_of(opening->first.has_time ? "counter" : LINE_CLOCK);
	contents->sides[SIDE_TRACER] = contents_keep(
		contents, view_of(reader->graph_cpus.count ? "function_graph" : opening->tracer));
	contents->legend = contents_keep(contents, view_of(opening->legend)).data;
	return true;
}

/*
 * Without the option overwrite, a full buffer drops records, and the text does not say so. But
 * buffers have one size, so CPUs stop at about the same count, and at different times. Returns the
 * count from which a CPU seems to have been full; UINT64_MAX if none does.
 */
static uint64_t find_full_buffers(const struct text_reader *reader)
{
	const struct text_opening *opening = &reader->opening;
	uint64_t most = 0, full_cpus = 0, first_stop = UINT64_MAX, end = 0;

	FOR_EACH(const struct store_cpu, cpu, &reader->store->cpus) {
		most = MAX(most, cpu->records);
		end = MAX(end, cpu->last_time);
	}
	uint64_t full = most - most / 100;

	FOR_EACH(const struct store_cpu, cpu, &reader->store->cpus) {
		if (cpu->records >= full) {
			full_cpus++;
			first_stop = MIN(first_stop, cpu->last_time);
		}
	}
	if (opening->written != reader->seen.records || most < FEWEST_WHEN_FULL || full_cpus < 2 ||
	    end - first_stop <= (end - opening->first.time) / 10)
		return UINT64_MAX;
	contents_warn(
		reader->contents,
		"%s: CPUs stop at about the same count of records, so their buffers probably filled up and dropped the rest",
		reader->contents->path);
	if (full_cpus == reader->store->cpus.count)
		reader->contents->first_stop = first_stop;
	return full;
}

static bool add_cpus(struct text_reader *reader, struct ftd_error *error)
{
	struct contents *contents = reader->contents;
	const struct text_opening *opening = &reader->opening;
	static const uint64_t start_and_end[] = { 0, UINT64_MAX };
	uint64_t full = find_full_buffers(reader);

	map_sort(&reader->store->cpus, sizeof(struct store_cpu), compare_keys);
	FOR_EACH(struct store_cpu, stored, &reader->store->cpus) {
		struct contents_cpu *cpu = contents_add_cpu(contents, stored->key, error);

		if (!cpu)
			return false;
		stored->store = reader->store;
		cpu->pages = (struct raw_file){ .path = reader->file->path,
			                        .fd = -1,
			                        .size = stored->size };
		cpu->kind = &store_source_kind;
		cpu->origin = stored;
		/* perf starts the CPUs one by one. */
		cpu->gaps = start_and_end + !opening->first.is_perf;
		cpu->gap_count = (size_t)opening->first.is_perf + (stored->records >= full);
		contents->possible_cpus = (uint32_t)stored->key + 1;
	}
	reader->store->starts_with_loss = opening->written > opening->entries;
	contents->endian = FTD_ENDIAN_LITTLE;
	contents->long_size = 8;
	contents->lacks_pages = true;
	for (contents->page_size = MIN_PAGE_SIZE;
	     contents->page_size < reader->store->largest + PAGE_OVERHEAD;)
		contents->page_size *= 2;
	return true;
}

static void warn(const struct text_reader *reader)
{
	struct contents *contents = reader->contents;
	const struct text_opening *opening = &reader->opening;
	const struct text_progress *seen = &reader->seen;

	if (opening->written > opening->entries)
		contents_warn(
			contents,
			"%s: the buffer had wrapped; its header counts %ju records that were overwritten, on CPUs that it does not name",
			contents->path, (uintmax_t)(opening->written - opening->entries));
	if (seen->records < opening->entries && !seen->first_bad_line)
		contents_warn(contents, "%s has only %ju of the %ju records that its header counts",
		              contents->path, (uintmax_t)seen->records,
		              (uintmax_t)opening->entries);
	if (seen->first_bad_line)
		contents_warn(
			contents,
			"%s: line %ju is the first that is cut, garbled, or over the limit of %u KiB",
			contents->path, (uintmax_t)seen->first_bad_line, MAX_TEXT_LINE >> 10);
	if (seen->dumps > 1)
		contents_warn(
			contents,
			"%s holds %ju dumps of the trace, %ju of them empty; they follow each other, each with its own times",
			contents->path, (uintmax_t)seen->dumps, (uintmax_t)seen->empty_dumps);
	if (seen->lacks_durations)
		contents_warn(
			contents,
			"%s: the call graph lacks durations, so calls count as taking no time; set the option funcgraph-duration",
			contents->path);
}

static void reader_free(struct text_reader *reader)
{
	dictionary_free(&reader->events);
	dictionary_free(&reader->symbols);
	map_free(&reader->tasks);
	map_free(&reader->graph_cpus);
	text_free(&reader->log);
	text_free(&reader->notice);
}

bool text_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	const struct ftd_open_options *options = contents->options;
	CLEANUP(reader_free)
	struct text_reader reader = {
		.contents = contents,
		.keeps_lines = !(options->flags & FTD_OPEN_FIELDS_ONLY),
		.turn_passed = PTHREAD_COND_INITIALIZER,
		.file = file,
	};

	if (options->kallsyms || options->printk_formats)
		return error_set(
			error, FTD_ERR_USAGE,
			"%s is text, whose addresses are names already; leave out `.kallsyms` and `.printk_formats`",
			file->path);
	if (!text_open(file, &reader.opening, error))
		return false;
	reader.store = contents_new(contents, sizeof(*reader.store), store_free, error);
	reader.patterns = patterns_compile(&contents->arena);
	if (!reader.store || !reader.patterns || !text_init(&reader.log, MAX_LOG_SIZE) ||
	    !text_init(&reader.notice, 2 * (size_t)MAX_TEXT_LINE))
		return error_no_memory(error);
	/* Only the fields of the other lines show whether a last line with no newline is cut. */
	reader.keeps_fields =
		!(options->flags & FTD_OPEN_NO_FIELDS) || reader.opening.open_end == file->size;
	if (!scratch_open(contents, file->path, &reader.store->file, error) ||
	    !reader_run(&reader, error) || !add_formats(&reader, error) ||
	    !add_sides(&reader, error) || !add_cpus(&reader, error))
		return false;
	warn(&reader);
	return true;
}
