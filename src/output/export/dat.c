/* A version 6 trace.dat. Its header gives each CPU's size, so the pages are packed twice. */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/tracedat/constants.h"
#include "output/export/export.h"
#include "output/packer.h"

#define BUFFER_SIZE ((size_t)2 << 20)

struct dat_writer {
	struct exporter export;
	const struct ftd_capture *capture;
	uint64_t *sizes; /* by CPU number */
	FILE *head;
	struct text pending;
	struct packer packer;
};

static bool count_page(void *size, const uint8_t *page, size_t page_size)
{
	(void)page;
	*(uint64_t *)size += page_size;
	return true;
}

static bool flush(struct dat_writer *dat)
{
	struct write_job *job = dat->export.job;
	struct span bytes;
	bool ok = packer_pack(&dat->packer, &dat->pending, &bytes, &job->error) &&
	          sink_write(&job->sink, bytes, &job->error);

	text_clear(&dat->pending);
	return ok;
}

static bool put_bytes(void *context, const uint8_t *bytes, size_t size)
{
	struct dat_writer *dat = context;

	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, BUFFER_SIZE - text_size(&dat->pending));
		text_put(&dat->pending, bytes + done, part);
		if (text_size(&dat->pending) == BUFFER_SIZE && !flush(dat))
			return false;
	}
	return true;
}

static void put_number(const struct dat_writer *dat, uint32_t size, uint64_t value)
{
	uint8_t bytes[8];

	store_uint(bytes, size, dat->capture->facts->machine.big_endian, value);
	fwrite(bytes, 1, size, dat->head);
}

static void put_string(const struct dat_writer *dat, const char *string)
{
	fwrite(string, 1, strlen(string) + 1, dat->head);
}

/* Something that is written after its size. */
struct block {
	off_t start;
	uint32_t size_of_size;
};

static struct block open_block(const struct dat_writer *dat, uint32_t size_of_size)
{
	put_number(dat, size_of_size, 0);
	return (struct block){ ftello(dat->head), size_of_size };
}

static void close_block(const struct dat_writer *dat, struct block block)
{
	off_t end = ftello(dat->head);

	fseeko(dat->head, block.start - block.size_of_size, SEEK_SET);
	put_number(dat, block.size_of_size, (uint64_t)(end - block.start));
	fseeko(dat->head, end, SEEK_SET);
}

static void put_block(const struct dat_writer *dat, uint32_t size_of_size, struct span bytes)
{
	put_number(dat, size_of_size, bytes.size);
	put_span(dat->head, bytes);
}

static void put_system(const struct dat_writer *dat, const char *system)
{
	const struct catalog *catalog = dat->capture->catalog;
	size_t first = 0, end;

	while (first < catalog->count && !equal(catalog->events[first].system, system))
		first++;
	for (end = first; end < catalog->count && equal(catalog->events[end].system, system);)
		end++;
	put_number(dat, 4, end - first);
	for (size_t i = first; i < end; i++)
		put_block(dat, 8, catalog->events[i].format->text);
}

static bool opens_system(const struct catalog *catalog, size_t index)
{
	const char *system = catalog->events[index].system;

	return !equal(system, "ftrace") &&
	       (!index || !equal(catalog->events[index - 1].system, system));
}

static void put_formats(const struct dat_writer *dat)
{
	const struct catalog *catalog = dat->capture->catalog;
	uint32_t systems = 0;

	put_string(dat, side_names[SIDE_HEADER_PAGE]);
	struct block block = open_block(dat, 8);

	export_header_page(&dat->export, dat->head);
	close_block(dat, block);
	put_string(dat, side_names[SIDE_HEADER_EVENT]);
	put_block(dat, 8, dat->capture->contents.sides[SIDE_HEADER_EVENT]);
	put_system(dat, "ftrace");
	for (size_t i = 0; i < catalog->count; i++)
		systems += opens_system(catalog, i);
	put_number(dat, 4, systems);
	for (size_t i = 0; i < catalog->count; i++) {
		if (opens_system(catalog, i)) {
			put_string(dat, catalog->events[i].system);
			put_system(dat, catalog->events[i].system);
		}
	}
}

static struct block open_option(const struct dat_writer *dat, enum tracedat_option id)
{
	put_number(dat, 2, id);
	return open_block(dat, 4);
}

static void close_text_option(const struct dat_writer *dat, struct block option)
{
	fputc('\0', dat->head);
	close_block(dat, option);
}

static void put_options(const struct dat_writer *dat)
{
	const struct ftd_capture *capture = dat->capture;
	struct block option;

	put_string(dat, "options  ");
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!cpu_at(capture, i)->about.has_stats)
			continue;
		option = open_option(dat, OPTION_CPUSTAT);
		fprintf(dat->head, "CPU: %u\n", cpu_at(capture, i)->about.number);
		put_span(dat->head, cpu_at(capture, i)->stats);
		close_text_option(dat, option);
	}
	if (capture->facts->machine.version) {
		option = open_option(dat, OPTION_UNAME);
		fputs("Linux (none) ", dat->head);
		export_release(&dat->export, dat->head);
		close_text_option(dat, option);
	}
	/* The times are real times already; an offset of 0 keeps that known. */
	if (capture->contents.time_map.to_real_time) {
		option = open_option(dat, OPTION_DATE);
		fputs("0x0", dat->head);
		close_text_option(dat, option);
	}
	option = open_option(dat, OPTION_VERSION);
	fprintf(dat->head, TRACEDAT_WRITER FTD_VERSION "\n" TRACEDAT_TRACER_KEY " %s\n",
	        capture->facts->tracer);
	put_span(dat->head, capture->contents.sides[SIDE_DYNAMIC_EVENTS]);
	fputs(TRACEDAT_TGIDS_LINE, dat->head);
	export_tgids(&dat->export, dat->head);
	close_text_option(dat, option);
	close_block(dat, open_option(dat, OPTION_TRACECLOCK));
	put_number(dat, 2, OPTION_DONE);
}

static void put_cpu_table(const struct dat_writer *dat)
{
	const struct facts *facts = dat->capture->facts;
	uint64_t cpus = dat->capture->contents.possible_cpus;
	char clock[64];

	snprintf(clock, sizeof(clock), "[%.40s]\n", export_clock(&dat->export));
	put_string(dat, "flyrecord");
	uint64_t start = align_up((uint64_t)ftello(dat->head) + 16 * cpus + 8 + strlen(clock),
	                          facts->machine.page_size);

	for (uint64_t cpu = 0, offset = start; cpu < cpus; offset += dat->sizes[cpu++]) {
		put_number(dat, 8, offset);
		put_number(dat, 8, dat->sizes[cpu]);
	}
	put_block(dat, 8, span_of(clock));
	for (uint64_t at = (uint64_t)ftello(dat->head); at < start; at++)
		fputc('\0', dat->head);
}

static void put_head(const struct dat_writer *dat)
{
	const struct machine *machine = &dat->capture->facts->machine;
	const struct symbol_table *symbols = symbols_table(&dat->capture->facts->symbols);

	put_string(dat, TRACEDAT_MAGIC "6");
	put_number(dat, 1, machine->big_endian);
	put_number(dat, 1, machine->long_size);
	put_number(dat, 4, machine->page_size);
	put_formats(dat);
	put_block(dat, 4, symbols ? symbols->text : span_of(""));
	put_block(dat, 4, dat->capture->contents.sides[SIDE_PRINTK_FORMATS]);
	struct block block = open_block(dat, 8);

	export_cmdlines(&dat->export, false, dat->head);
	close_block(dat, block);
	put_number(dat, 4, dat->capture->contents.possible_cpus);
	put_options(dat);
	put_cpu_table(dat);
}

static bool write_head(struct dat_writer *dat)
{
	AUTO_FREE char *bytes = NULL;
	size_t size = 0;

	dat->head = open_memstream(&bytes, &size);
	if (!dat->head)
		return error_no_memory(&dat->export.job->error);
	put_head(dat);
	bool failed = ferror(dat->head);

	if (fclose(dat->head) != 0 || failed)
		return error_no_memory(&dat->export.job->error);
	return put_bytes(dat, (uint8_t *)bytes, size);
}

static bool write_all_parts(struct dat_writer *dat)
{
	const struct ftd_capture *capture = dat->capture;
	struct write_job *job = dat->export.job;

	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!export_cpu(&dat->export, i, true, count_page,
		                &dat->sizes[cpu_at(capture, i)->about.number]))
			return false;
	}
	if (!packer_init(&dat->packer, &job->options, &job->error) || !write_head(dat))
		return false;
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!export_cpu(&dat->export, i, false, put_bytes, dat))
			return false;
	}
	return flush(dat);
}

bool write_dat(struct write_job *job)
{
	AUTO_FREE uint64_t *sizes = calloc(MAX_CPUS, sizeof(*sizes));
	struct dat_writer dat = { .capture = job->capture, .sizes = sizes };
	bool ok = export_init(&dat.export, job, 2) &&
	          (sizes && text_init(&dat.pending, BUFFER_SIZE) ? write_all_parts(&dat)
	                                                         : error_no_memory(&job->error));

	export_free(&dat.export);
	text_free(&dat.pending);
	packer_free(&dat.packer);
	return ok;
}
