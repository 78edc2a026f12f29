/* A version 6 trace.dat. Its header gives each CPU's size, so a first pass only measures. */
#include "input/tracedat/tracedat.h"
#include "output/export/export.h"
#include "output/packer.h"

#define FRAME_SIZE ((size_t)2 << 20)
#define TABLE_ROW_SIZE 16 /* a CPU's offset and size */

struct dat_writer {
	struct exporter export; /* first, since it is the context of pages_fn. Its draft is the
	                           header */
	/* Of the bytes that follow their size: where they start, and how wide that size is. */
	size_t block_start;
	uint32_t size_of_size;
	size_t buffer_options[MAX_BUFFERS + 1]; /* where each instance's table is to be named */
	uint64_t *starts; /* of each CPU's pages after the header, by index; and then their end */
	struct text pending;
	struct packer packer;
};

/* ---- The header ---- */

static size_t tell(struct dat_writer *dat)
{
	return export_draft(&dat->export).size;
}

static void put_number(struct dat_writer *dat, uint32_t size, uint64_t value)
{
	uint8_t bytes[8];

	store_uint(bytes, size, dat->export.capture->facts->machine.big_endian, value);
	fwrite(bytes, 1, size, dat->export.out);
}

/* Replaces a number that was put before. */
static void patch(struct dat_writer *dat, size_t offset, uint32_t size, uint64_t value)
{
	if (offset + size <= tell(dat))
		store_uint(dat->export.draft.items + offset, size,
		           dat->export.capture->facts->machine.big_endian, value);
}

static void put_string(struct dat_writer *dat, const char *string)
{
	fwrite(string, 1, strlen(string) + 1, dat->export.out);
}

static void open_block(struct dat_writer *dat, uint32_t size_of_size)
{
	dat->block_start = tell(dat) + size_of_size;
	dat->size_of_size = size_of_size;
	put_number(dat, size_of_size, 0);
}

static void close_block(struct dat_writer *dat)
{
	patch(dat, dat->block_start - dat->size_of_size, dat->size_of_size,
	      tell(dat) - dat->block_start);
}

static void put_side(struct dat_writer *dat, uint32_t size_of_size, const char *instance,
                     enum side side)
{
	open_block(dat, size_of_size);
	export_side(&dat->export, instance, side);
	close_block(dat);
}

static void put_system(struct dat_writer *dat, const char *system)
{
	const struct catalog *catalog = dat->export.capture->catalog;
	size_t first = 0, end;

	while (first < catalog->count && !equal(catalog->events[first].system, system))
		first++;
	for (end = first; end < catalog->count && equal(catalog->events[end].system, system);)
		end++;
	put_number(dat, 4, end - first);
	for (size_t i = first; i < end; i++) {
		put_number(dat, 8, catalog->events[i].format->text.size);
		put_view(dat->export.out, catalog->events[i].format->text);
	}
}

static void put_formats(struct dat_writer *dat)
{
	const struct catalog *catalog = dat->export.capture->catalog;

	for (enum side side = SIDE_HEADER_PAGE; side <= SIDE_HEADER_EVENT; side++) {
		put_string(dat, side_names[side]);
		put_side(dat, 8, "", side);
	}
	put_system(dat, "ftrace");
	size_t count_at = tell(dat), count = 0;

	put_number(dat, 4, 0);
	for (size_t i = 0; i < catalog->count; i++) {
		const char *system = catalog->events[i].system;

		if (equal(system, "ftrace") || catalog->events[i].class == EVENT_LOG ||
		    (i && equal(catalog->events[i - 1].system, system)))
			continue;
		put_string(dat, system);
		put_system(dat, system);
		patch(dat, count_at, 4, ++count);
	}
}

static void open_option(struct dat_writer *dat, enum tracedat_option id, const char *first_text)
{
	put_number(dat, 2, id);
	open_block(dat, 4);
	fputs(first_text, dat->export.out);
}

/* Options end with a string, and this is the rest of it. */
static void close_option(struct dat_writer *dat, const char *last_text)
{
	put_string(dat, last_text);
	close_block(dat);
}

static void put_stats(struct dat_writer *dat, const char *instance)
{
	struct exporter *export = &dat->export;

	if (*instance) {
		open_option(dat, OPTION_CPUSTAT, "\nBuffer: ");
		fputs(instance, export->out);
		close_option(dat, "\n\n");
	}
	for (size_t i = 0; i < cpu_count(export->capture); i++) {
		const struct ftd_cpu *cpu = &cpu_at(export->capture, i)->about;

		if (!cpu->has_stats || !equal(export_instance(export, i), instance))
			continue;
		open_option(dat, OPTION_CPUSTAT, "CPU: ");
		fprintf(export->out, "%u\n", cpu->number);
		export_stats(export, i);
		close_option(dat, "");
	}
}

/* The side files for which the format has no place. */
static void put_files(struct dat_writer *dat, const char *instance)
{
	static const enum side sides[] = { SIDE_CAPTURE_FORMAT, SIDE_MODULES, SIDE_CONFIG,
		                           SIDE_VARIABLES,      SIDE_TRACER,  SIDE_WALL_CLOCK,
		                           SIDE_TASK_NAMES,     SIDE_GAPS,    SIDE_KMSG,
		                           SIDE_TASKS,          SIDE_PANIC };
	struct exporter *export = &dat->export;

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		size_t start = tell(dat);

		if (sides[i] == SIDE_TRACER && !*instance)
			continue;
		open_option(dat, OPTION_VERSION, TRACEDAT_FILE);
		if (*instance)
			fprintf(export->out, "instances/%s/", instance);
		fprintf(export->out, "%s\n", side_names[sides[i]]);
		if (export_side(export, instance, sides[i]))
			close_option(dat, "");
		else
			export->draft.count = start;
	}
}

static void put_options(struct dat_writer *dat)
{
	struct exporter *export = &dat->export;
	const char *instance;

	put_string(dat, "options  ");
	for (size_t i = 0; (instance = export->buffers[i]); i++) {
		if (i) {
			open_option(dat, OPTION_BUFFER, "");
			dat->buffer_options[i] = dat->block_start;
			put_number(dat, 8, 0);
			close_option(dat, instance);
		}
		put_stats(dat, instance);
		put_files(dat, instance);
	}
	if (export_has_release(export)) {
		open_option(dat, OPTION_UNAME, "Linux (none) ");
		export_release(export);
		close_option(dat, "");
	}
	/* The times are real times already; an offset of 0 keeps that known. */
	if (export->capture->contents.time_map.to_real_time) {
		open_option(dat, OPTION_DATE, "0x0");
		close_option(dat, "");
	}
	if (export->usage.types.count) {
		open_option(dat, OPTION_VERSION, TRACEDAT_FILE TRACEDAT_BTF_PATH "\n");
		export_btf(export);
		close_option(dat, "");
	}
	open_option(dat, OPTION_VERSION, TRACEDAT_WRITER FTD_VERSION "\n" TRACEDAT_TRACER_KEY " ");
	export_side(export, "", SIDE_TRACER);
	export_side(export, "", SIDE_DYNAMIC_EVENTS);
	fputs(TRACEDAT_TGIDS_LINE, export->out);
	export_side(export, "", SIDE_TGIDS);
	close_option(dat, "");
	open_option(dat, OPTION_TRACECLOCK, "");
	close_option(dat, ""); /* trace-cmd takes it for a string, and may crash without the NUL */
	put_number(dat, 2, OPTION_DONE);
}

/* Where each CPU's pages lie, if the header ends at `end`. */
static void put_tables(struct dat_writer *dat, size_t end)
{
	const struct ftd_capture *capture = dat->export.capture;
	const char *instance;

	for (size_t buffer = 0; (instance = dat->export.buffers[buffer]); buffer++) {
		if (buffer)
			patch(dat, dat->buffer_options[buffer], 8, tell(dat));
		put_string(dat, "flyrecord");
		size_t table = tell(dat);

		for (uint32_t cpu = 0; cpu < capture->contents.possible_cpus; cpu++) {
			put_number(dat, 8, end);
			put_number(dat, 8, 0);
		}
		for (size_t i = 0; i < cpu_count(capture); i++) {
			size_t row =
				table + (size_t)TABLE_ROW_SIZE * cpu_at(capture, i)->about.number;

			if (!equal(export_instance(&dat->export, i), instance))
				continue;
			patch(dat, row, 8, end + dat->starts[i]);
			patch(dat, row + 8, 8, dat->starts[i + 1] - dat->starts[i]);
		}
		put_side(dat, 8, instance, SIDE_CLOCK);
	}
}

static void put_header(struct dat_writer *dat)
{
	const struct machine *machine = &dat->export.capture->facts->machine;

	put_string(dat, TRACEDAT_MAGIC "6");
	put_number(dat, 1, machine->big_endian);
	put_number(dat, 1, machine->long_size);
	put_number(dat, 4, machine->page_size);
	put_formats(dat);
	put_side(dat, 4, "", SIDE_KALLSYMS);
	put_side(dat, 4, "", SIDE_PRINTK_FORMATS);
	put_side(dat, 8, "", SIDE_CMDLINES);
	put_number(dat, 4, dat->export.capture->contents.possible_cpus);
	put_options(dat);
	size_t tables = tell(dat);

	/* The pages come after the tables that point to them, so those are first only measured. */
	put_tables(dat, 0);
	size_t end = roundup(tell(dat), machine->page_size);

	dat->export.draft.count = tables;
	put_tables(dat, end);
	for (size_t at = tell(dat); at < end; at++)
		put_number(dat, 1, 0);
}

/* ---- The pages ---- */

static bool flush(struct dat_writer *dat, struct ftd_error *error)
{
	struct view bytes;
	bool ok = packer_pack(&dat->packer, &dat->pending, NULL, &bytes, error) &&
	          sink_write(&dat->export.job->sink, bytes, error);

	text_clear(&dat->pending);
	return ok;
}

static bool put_next(void *context, size_t index UNUSED, uint64_t offset UNUSED, struct view bytes,
                     struct ftd_error *error)
{
	struct dat_writer *dat = context;

	for (size_t done = 0, part; done < bytes.size; done += part) {
		part = MIN(bytes.size - done, FRAME_SIZE - text_size(&dat->pending));
		text_put(&dat->pending, bytes.data + done, part);
		if (text_size(&dat->pending) == FRAME_SIZE && !flush(dat, error))
			return false;
	}
	return true;
}

static bool put_in_place(void *context, size_t index, uint64_t offset, struct view bytes,
                         struct ftd_error *error)
{
	const struct dat_writer *dat = context;

	return sink_write_at(&dat->export.job->sink,
	                     dat->export.draft.count + dat->starts[index] + offset, bytes, error);
}

static void free_writer(struct dat_writer *dat)
{
	export_free(&dat->export);
	text_free(&dat->pending);
	packer_free(&dat->packer);
	free(dat->starts);
}

bool write_dat(struct write_job *job)
{
	const struct ftd_capture *capture = job->capture;
	size_t count = cpu_count(capture);
	CLEANUP(free_writer)
	struct dat_writer dat = {
		.export = { .job = job, .passes = 2, .is_whole = true },
		.starts = calloc(count + 1, sizeof(*dat.starts)),
	};

	/* All symbols and listed strings go in. Only types and a dump's strings must be found. */
	dat.export.notes_lookups = capture->facts->btf.path || capture->contents.read_string;
	if (!dat.starts || !text_init(&dat.pending, FRAME_SIZE))
		return error_no_memory(&job->error);
	if (!export_init(&dat.export) || !export_pack(&dat.export, NULL, false))
		return false;
	for (size_t i = 0; i < count; i++)
		dat.starts[i + 1] = dat.export.is_blank ? capture->facts->machine.page_size
		                                        : dat.starts[i] + dat.export.cpus[i].size;
	put_header(&dat);
	struct view header = export_draft(&dat.export);

	if (job->error.code)
		return false;
	if (!sink_can_seek(&job->sink) || job->options.compress)
		return packer_init(&dat.packer, &job->options, &job->error) &&
		       put_next(&dat, 0, 0, header, &job->error) &&
		       export_pack(&dat.export, put_next, true) && flush(&dat, &job->error);
	sink_reserve(&job->sink, header.size + dat.starts[count]);
	return sink_write_at(&job->sink, 0, header, &job->error) &&
	       export_pack(&dat.export, put_in_place, false);
}
