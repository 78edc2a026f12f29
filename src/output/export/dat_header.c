/* All of a version 6 trace.dat that comes before its pages. */
#include "contents/buffers.h"
#include "input/tracedat/constants.h"
#include "output/export/sides.h"

#define TABLE_ROW_SIZE 16 /* a CPU's offset and size */

struct header {
	struct exporter *export;
	const struct ftd_capture *capture;
	struct draft *draft;
	FILE *out;
	/* Where offsets wait to be filled in. */
	size_t buffer_offsets[MAX_BUFFERS + 1], tables[MAX_BUFFERS + 1];
};

static void put_number(const struct header *header, uint32_t size, uint64_t value)
{
	uint8_t bytes[8];

	store_uint(bytes, size, header->capture->facts->machine.big_endian, value);
	fwrite(bytes, 1, size, header->out);
}

static void patch(const struct header *header, size_t offset, uint32_t size, uint64_t value)
{
	draft_patch(header->draft, offset, size, header->capture->facts->machine.big_endian, value);
}

static void put_string(const struct header *header, const char *string)
{
	fwrite(string, 1, strlen(string) + 1, header->out);
}

/* Something that is written after its size. */
struct block {
	size_t start;
	uint32_t size_of_size;
};

static struct block open_block(const struct header *header, uint32_t size_of_size)
{
	put_number(header, size_of_size, 0);
	return (struct block){ draft_size(header->draft), size_of_size };
}

static void close_block(const struct header *header, struct block block)
{
	patch(header, block.start - block.size_of_size, block.size_of_size,
	      draft_size(header->draft) - block.start);
}

static void put_side(const struct header *header, uint32_t size_of_size, const char *instance,
                     enum side side)
{
	struct block block = open_block(header, size_of_size);

	if (export_has_side(header->export, instance, side))
		export_side(header->export, instance, side, true, header->out);
	close_block(header, block);
}

static void put_system(const struct header *header, const char *system)
{
	const struct catalog *catalog = header->capture->catalog;
	size_t first = 0, end;

	while (first < catalog->count && !equal(catalog->events[first].system, system))
		first++;
	for (end = first; end < catalog->count && equal(catalog->events[end].system, system);)
		end++;
	put_number(header, 4, end - first);
	for (size_t i = first; i < end; i++) {
		put_number(header, 8, catalog->events[i].format->text.size);
		put_view(header->out, catalog->events[i].format->text);
	}
}

static bool opens_system(const struct catalog *catalog, size_t index)
{
	const char *system = catalog->events[index].system;

	return !equal(system, "ftrace") && catalog->events[index].class != EVENT_LOG &&
	       (!index || !equal(catalog->events[index - 1].system, system));
}

static void put_formats(const struct header *header)
{
	const struct catalog *catalog = header->capture->catalog;
	uint32_t systems = 0;

	for (enum side side = SIDE_HEADER_PAGE; side <= SIDE_HEADER_EVENT; side++) {
		put_string(header, side_names[side]);
		put_side(header, 8, "", side);
	}
	put_system(header, "ftrace");
	for (size_t i = 0; i < catalog->count; i++)
		systems += opens_system(catalog, i);
	put_number(header, 4, systems);
	for (size_t i = 0; i < catalog->count; i++) {
		if (opens_system(catalog, i)) {
			put_string(header, catalog->events[i].system);
			put_system(header, catalog->events[i].system);
		}
	}
}

static struct block open_option(const struct header *header, enum tracedat_option id)
{
	put_number(header, 2, id);
	return open_block(header, 4);
}

static void close_text_option(const struct header *header, struct block option)
{
	fputc('\0', header->out);
	close_block(header, option);
}

/* Returns where the offset of the instance's table is to go. */
static size_t put_buffer_option(const struct header *header, const char *instance)
{
	struct block option = open_option(header, OPTION_BUFFER);

	put_number(header, 8, 0);
	put_string(header, instance);
	close_block(header, option);
	return option.start;
}

static void put_stats(const struct header *header, const char *instance)
{
	struct block option;

	if (*instance) {
		option = open_option(header, OPTION_CPUSTAT);
		fprintf(header->out, "\nBuffer: %s\n\n", instance);
		close_text_option(header, option);
	}
	for (size_t i = 0; i < cpu_count(header->capture); i++) {
		const struct ftd_cpu *cpu = &cpu_at(header->capture, i)->about;

		if (!cpu->has_stats || !equal(export_instance(header->export, i), instance))
			continue;
		option = open_option(header, OPTION_CPUSTAT);
		fprintf(header->out, "CPU: %u\n", cpu->number);
		export_stats(header->export, i, header->out);
		close_text_option(header, option);
	}
}

/* The side files for which the format has no place. */
static void put_files(const struct header *header, const char *instance)
{
	static const enum side sides[] = { SIDE_CAPTURE_FORMAT, SIDE_MODULES, SIDE_CONFIG,
		                           SIDE_VARIABLES,      SIDE_TRACER,  SIDE_WALL_CLOCK,
		                           SIDE_TASK_NAMES,     SIDE_GAPS,    SIDE_KMSG,
		                           SIDE_TASKS,          SIDE_PANIC };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		if (!export_has_side(header->export, instance, sides[i]) ||
		    (sides[i] == SIDE_TRACER && !*instance))
			continue;
		struct block option = open_option(header, OPTION_VERSION);

		fprintf(header->out, TRACEDAT_FILE "%s%s%s%s\n", *instance ? "instances/" : "",
		        instance, *instance ? "/" : "", side_names[sides[i]]);
		export_side(header->export, instance, sides[i], true, header->out);
		close_text_option(header, option);
	}
}

static void put_btf(const struct header *header)
{
	struct block option = open_option(header, OPTION_VERSION);

	fputs(TRACEDAT_FILE TRACEDAT_BTF_PATH "\n", header->out);
	if (!export_btf(&header->export->usage, header->capture->facts->machine.big_endian,
	                header->out))
		header->draft->out_of_memory = true;
	close_text_option(header, option);
}

static void put_writer(const struct header *header)
{
	struct block option = open_option(header, OPTION_VERSION);

	fputs(TRACEDAT_WRITER FTD_VERSION "\n" TRACEDAT_TRACER_KEY " ", header->out);
	export_side(header->export, "", SIDE_TRACER, true, header->out);
	export_side(header->export, "", SIDE_DYNAMIC_EVENTS, true, header->out);
	fputs(TRACEDAT_TGIDS_LINE, header->out);
	export_side(header->export, "", SIDE_TGIDS, true, header->out);
	close_text_option(header, option);
}

static void put_options(struct header *header)
{
	const struct exporter *export = header->export;
	const char *instance;
	struct block option;

	put_string(header, "options  ");
	for (size_t i = 0; (instance = export_buffer(export, i)); i++) {
		if (*instance)
			header->buffer_offsets[i] = put_buffer_option(header, instance);
		put_stats(header, instance);
		put_files(header, instance);
	}
	if (export_has_side(export, "", SIDE_VERSION)) {
		option = open_option(header, OPTION_UNAME);
		fputs("Linux (none) ", header->out);
		export_release(export, header->out);
		close_text_option(header, option);
	}
	/* The times are real times already; an offset of 0 keeps that known. */
	if (header->capture->contents.time_map.to_real_time) {
		option = open_option(header, OPTION_DATE);
		fputs("0x0", header->out);
		close_text_option(header, option);
	}
	if (export->usage.types.count)
		put_btf(header);
	put_writer(header);
	close_block(header, open_option(header, OPTION_TRACECLOCK));
	put_number(header, 2, OPTION_DONE);
}

static void put_empty_tables(struct header *header)
{
	const char *instance;

	for (size_t i = 0; (instance = export_buffer(header->export, i)); i++) {
		if (i)
			patch(header, header->buffer_offsets[i], 8, draft_size(header->draft));
		put_string(header, "flyrecord");
		header->tables[i] = draft_size(header->draft);
		for (uint32_t word = 0; word < 2 * header->capture->contents.possible_cpus; word++)
			put_number(header, 8, 0);
		put_side(header, 8, instance, SIDE_CLOCK);
	}
}

static void fill_table(const struct header *header, const char *instance, size_t table)
{
	uint64_t offset = draft_size(header->draft);

	for (size_t cpu = 0; cpu < header->capture->contents.possible_cpus; cpu++)
		patch(header, table + TABLE_ROW_SIZE * cpu, 8, offset);
	for (size_t i = 0; i < cpu_count(header->capture);
	     offset += export_size(header->export, i++)) {
		size_t row =
			table + (size_t)TABLE_ROW_SIZE * cpu_at(header->capture, i)->about.number;

		if (!equal(export_instance(header->export, i), instance))
			continue;
		patch(header, row, 8, offset);
		patch(header, row + 8, 8, export_size(header->export, i));
	}
}

bool dat_write_header(struct exporter *export, struct draft *draft)
{
	const struct machine *machine = &export->capture->facts->machine;
	struct header header = {
		.export = export, .capture = export->capture, .draft = draft, .out = draft->out
	};
	const char *instance;

	put_string(&header, TRACEDAT_MAGIC "6");
	put_number(&header, 1, machine->big_endian);
	put_number(&header, 1, machine->long_size);
	put_number(&header, 4, machine->page_size);
	put_formats(&header);
	put_side(&header, 4, "", SIDE_KALLSYMS);
	put_side(&header, 4, "", SIDE_PRINTK_FORMATS);
	put_side(&header, 8, "", SIDE_CMDLINES);
	put_number(&header, 4, export->capture->contents.possible_cpus);
	put_options(&header);
	put_empty_tables(&header);
	for (size_t at = draft_size(draft); at % machine->page_size; at++)
		fputc('\0', draft->out);
	for (size_t i = 0; (instance = export_buffer(export, i)); i++)
		fill_table(&header, instance, header.tables[i]);
	return !draft->out_of_memory;
}
