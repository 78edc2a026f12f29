/* Reads the headers of a trace.dat, version 6 or 7. The pages stay where they are. */
#include "capture/tracedat.h"

#include <stdio.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "capture/cursor.h"
#include "capture/source.h"

#define SECTION_COMPRESSED 1
#define MAX_OPTION_SECTIONS 4096
#define MAX_OVERLAP 4

struct dat {
	struct source *source;
	struct cursor file;
	unsigned version;
	const char *wanted;      /* the instance to read; "" for the top level */
	bool found;              /* it is in the file */
	uint64_t instance_at;    /* where version 6 lists its CPUs */
	const char *stats_owner; /* the instance that the next stats are about */
	struct map stats;
	uint64_t unpacked; /* bytes of sections so far */
	uint64_t claimed;  /* bytes of the file that CPUs have taken so far */
	bool has_clock;
};

struct cpu_stats {
	uint64_t key; /* the CPU */
	struct span text;
};

static struct span sized_text(struct cursor *cursor, uint32_t size_of_size, size_t limit)
{
	return cursor_bytes(cursor, cursor_uint(cursor, size_of_size), limit);
}

static void read_formats(struct dat *dat, struct cursor *cursor, const char *system)
{
	for (uint64_t left = cursor_uint(cursor, 4); left && cursor_ok(cursor); left--) {
		struct source_format format = { system, dat->source->path,
			                        sized_text(cursor, 8, MAX_FORMAT_SIZE) };

		if (cursor_ok(cursor))
			source_add_format(dat->source, format, cursor->error);
	}
}

static void read_kallsyms(struct dat *dat, struct cursor *cursor)
{
	if (cursor->memory) {
		dat->source->sides[SIDE_KALLSYMS] = sized_text(cursor, 4, MAX_SECTION_SIZE);
		return;
	}
	struct cursor part = cursor_part(cursor, cursor_uint(cursor, 4));

	dat->source->kallsyms = *cursor->file;
	dat->source->kallsyms.offset = part.at;
	dat->source->kallsyms.size = part.end - part.at;
	if (part.end - part.at > MAX_SECTION_SIZE)
		cursor_fail(&part, FTD_ERR_LIMIT, "kallsyms is past the size limit");
}

/* Version 6 has these parts one after the other, and version 7 has each in a section. */
static void read_part(struct dat *dat, struct cursor *cursor, enum tracedat_option part)
{
	struct span *sides = dat->source->sides;

	switch (part) {
	case OPTION_HEADER_INFO:
		for (enum side side = SIDE_HEADER_PAGE; side <= SIDE_HEADER_EVENT; side++) {
			if (!equal(cursor_string(cursor), side_names[side]))
				cursor_fail(
					cursor, FTD_ERR_INPUT,
					"header_page is not where it should be; copy the file again");
			sides[side] = sized_text(cursor, 8, MAX_FORMAT_SIZE);
		}
		break;
	case OPTION_FTRACE_EVENTS:
		read_formats(dat, cursor, "ftrace");
		break;
	case OPTION_EVENT_FORMATS:
		for (uint64_t left = cursor_uint(cursor, 4); left && cursor_ok(cursor); left--)
			read_formats(dat, cursor, cursor_string(cursor));
		break;
	case OPTION_KALLSYMS:
		read_kallsyms(dat, cursor);
		break;
	case OPTION_PRINTK:
		sides[SIDE_PRINTK_FORMATS] = sized_text(cursor, 4, MAX_SECTION_SIZE);
		break;
	default:
		sides[SIDE_CMDLINES] = sized_text(cursor, 8, MAX_SECTION_SIZE);
	}
}

static struct cursor seek_to(const struct dat *dat, uint64_t offset)
{
	struct cursor cursor = dat->file;

	cursor.at = 0;
	cursor_skip(&cursor, offset);
	return cursor;
}

static struct cursor open_section(struct dat *dat, uint64_t offset, enum tracedat_option id)
{
	struct cursor cursor = seek_to(dat, offset);

	if (cursor_uint(&cursor, 2) != id)
		cursor_fail(&cursor, FTD_ERR_INPUT,
		            "a section is not where it should be; copy the file again");
	bool compressed = cursor_uint(&cursor, 2) & SECTION_COMPRESSED;

	cursor_skip(&cursor, 4);
	uint64_t size = cursor_uint(&cursor, 8), packed_size = 0;

	if (compressed) {
		packed_size = cursor_uint(&cursor, 4);
		size = cursor_uint(&cursor, 4);
	}
	dat->unpacked += MIN(size, UINT32_MAX) + packed_size;
	if (dat->unpacked > MAX_SECTION_SIZE)
		cursor_fail(&cursor, FTD_ERR_LIMIT, "the sections are past the limit of 256 MiB");
	if (!compressed || !cursor_ok(&cursor))
		return cursor_part(&cursor, size);
	struct span packed = cursor_bytes(&cursor, packed_size, MAX_SECTION_SIZE);
	char *unpacked = arena_alloc(cursor.arena, (size_t)size);

	if (!unpacked)
		error_no_memory(cursor.error);
	else if (ZSTD_decompress(unpacked, (size_t)size, packed.data, packed.size) != size)
		cursor_fail(&cursor, FTD_ERR_INPUT,
		            "a compressed section is damaged; copy the file again");
	cursor.memory = unpacked;
	cursor.at = 0;
	cursor.end = size;
	return cursor;
}

/* Walks the chunks' headers. A file that is cut short keeps the chunks that it has whole. */
static void index_chunks(struct dat *dat, struct raw_file *pages)
{
	struct cursor cursor = seek_to(dat, pages->offset);
	uint64_t count = cursor.end - cursor.at >= 4 ? cursor_uint(&cursor, 4) : 0;
	LIST(struct raw_chunk) chunks = { 0 };

	for (pages->size = 0; chunks.count < count && cursor.end - cursor.at >= 8;) {
		struct raw_chunk chunk = { .start = pages->size, .offset = cursor.at + 8 }, *slot;

		chunk.packed_size = (uint32_t)cursor_uint(&cursor, 4);
		chunk.size = (uint32_t)cursor_uint(&cursor, 4);
		if (!chunk.size || !chunk.packed_size || chunk.packed_size > cursor.end - cursor.at)
			break;
		if (MAX(chunk.size, chunk.packed_size) > MAX_CHUNK_SIZE)
			cursor_fail(&cursor, FTD_ERR_LIMIT,
			            "a chunk of pages is past the limit of 16 MiB");
		if (!cursor_skip(&cursor, chunk.packed_size) || !(slot = LIST_ADD(&chunks)))
			break;
		*slot = chunk;
		pages->size += chunk.size;
		dat->claimed += 8 + chunk.packed_size;
	}
	pages->cut = chunks.count < count || !count;
	pages->chunk_count = chunks.count;
	pages->chunks = (const void *)arena_copy(
		cursor.arena,
		(struct span){ (char *)chunks.items, chunks.count * sizeof(*chunks.items) });
	free(chunks.items);
	if (!pages->chunks)
		error_no_memory(cursor.error);
}

static void read_cpu(struct dat *dat, struct cursor *cursor, uint64_t number, bool compressed)
{
	uint64_t offset = cursor_uint(cursor, 8), size = cursor_uint(cursor, 8);
	struct source_cpu *cpu =
		cursor_ok(cursor) ? source_add_cpu(dat->source, number, cursor->error) : NULL;

	if (!cpu)
		return;
	cpu->pages = *dat->file.file;
	cpu->pages.offset = MIN(offset, dat->file.end);
	cpu->pages.size = MIN(size, dat->file.end - cpu->pages.offset);
	cpu->pages.cut = cpu->pages.size < size;
	if (compressed && size)
		index_chunks(dat, &cpu->pages);
	else
		dat->claimed += cpu->pages.size;
	/* One damaged size may take in the other CPUs, but thousands would multiply the work. */
	if (dat->claimed / MAX_OVERLAP > dat->file.end)
		cursor_fail(cursor, FTD_ERR_INPUT, "the CPUs' pages overlap; copy the file again");
}

static void read_buffer_option(struct dat *dat, struct cursor *option)
{
	uint64_t offset = cursor_uint(option, 8);
	const char *name = cursor_string(option);

	if (*name)
		source_add_instance(dat->source, name);
	if (!equal(name, dat->wanted) || dat->found)
		return;
	dat->found = true;
	dat->instance_at = offset;
	if (dat->version == 6)
		return;
	struct cursor section = seek_to(dat, MIN(offset, dat->file.end - 4) + 2);
	bool compressed = cursor_uint(&section, 2) & SECTION_COMPRESSED;

	dat->source->sides[SIDE_CLOCK] = span_of(cursor_string(option));
	dat->source->page_size = (uint32_t)cursor_uint(option, 4);
	for (uint64_t left = cursor_uint(option, 4); left && cursor_ok(option); left--)
		read_cpu(dat, option, cursor_uint(option, 4), compressed);
}

static void read_stats_option(struct dat *dat, struct span text)
{
	struct span owner = value_after(text, "Buffer:");

	if (owner.data)
		dat->stats_owner = arena_copy(&dat->source->arena, owner);
	if (!value_after(text, "CPU:").data || !dat->stats_owner ||
	    !equal(dat->stats_owner, dat->wanted))
		return;
	struct cpu_stats *stats = map_add(&dat->stats, number_after(text, "CPU:"), sizeof(*stats));

	if (stats) {
		take_line(&text, &owner);
		stats->text = text;
	}
}

static void read_writer_option(struct source *source, struct span text)
{
	struct span line;

	if (!take_prefix(&text, TRACEDAT_WRITER))
		return;
	source->sides[SIDE_TRACER] = value_after(text, TRACEDAT_TRACER_KEY);
	const char *tgids = strstr(text.data, TRACEDAT_TGIDS_LINE);

	if (tgids) {
		source->sides[SIDE_TGIDS] = span_of(tgids + strlen(TRACEDAT_TGIDS_LINE));
		text.size = (size_t)(tgids - text.data);
	}
	/* They follow the lines with the writer's version and the tracer. */
	take_line(&text, &line);
	take_line(&text, &line);
	source->sides[SIDE_DYNAMIC_EVENTS] = text;
}

static struct span option_text(struct cursor *option)
{
	return span_of(cursor_bytes(option, option->end - option->at, MAX_SECTION_SIZE).data);
}

static void read_option(struct dat *dat, enum tracedat_option id, struct cursor *option)
{
	struct source *source = dat->source;
	struct cursor section;

	switch (id) {
	case OPTION_DATE:
		source->time_map.offset += 1000 * strtoull(option_text(option).data, NULL, 0);
		source->time_map.to_real_time = true;
		break;
	case OPTION_OFFSET:
		source->time_map.offset += strtoull(option_text(option).data, NULL, 0);
		break;
	case OPTION_TIME_SHIFT:
		source_warn(source,
		            "%s: times are on the guest's own clock, not shifted to the host's",
		            source->path);
		break;
	case OPTION_TSC2NSEC:
		source->time_map.multiplier = (uint32_t)cursor_uint(option, 4);
		source->time_map.shift = (uint32_t)cursor_uint(option, 4) & 63;
		break;
	case OPTION_CPUSTAT:
		read_stats_option(dat, option_text(option));
		break;
	case OPTION_BUFFER:
		read_buffer_option(dat, option);
		break;
	case OPTION_TRACECLOCK:
		dat->has_clock = true;
		break;
	case OPTION_UNAME:
		source->sides[SIDE_VERSION] = option_text(option);
		break;
	case OPTION_VERSION:
		read_writer_option(source, option_text(option));
		break;
	case OPTION_CPUCOUNT:
		/* gpuvis keeps its thread groups under this ID, as text. */
		if (option->end - option->at != 4) {
			source->sides[SIDE_TGIDS] = option_text(option);
		} else {
			uint64_t count = cursor_uint(option, 4);

			source->possible_cpus =
				MAX(source->possible_cpus, (uint32_t)MIN(count, MAX_CPUS));
		}
		break;
	default:
		if (dat->version == 7 && id >= OPTION_HEADER_INFO && id <= OPTION_CMDLINES) {
			section = open_section(dat, cursor_uint(option, 8), id);
			read_part(dat, &section, id);
		}
	}
}

/* Returns where version 7 has more options, or 0. */
static uint64_t read_options(struct dat *dat, struct cursor *cursor)
{
	while (cursor_ok(cursor)) {
		enum tracedat_option id = (enum tracedat_option)cursor_uint(cursor, 2);

		if (id == OPTION_DONE && dat->version == 6)
			break;
		struct cursor option = cursor_part(cursor, cursor_uint(cursor, 4));

		if (id == OPTION_DONE)
			return cursor_uint(&option, 8);
		read_option(dat, id, &option);
	}
	return 0;
}

static void read_version6(struct dat *dat, struct cursor *cursor)
{
	for (enum tracedat_option part = OPTION_HEADER_INFO; part <= OPTION_CMDLINES; part++)
		read_part(dat, cursor, part);
	uint64_t cpus = cursor_uint(cursor, 4);
	const char *label = cursor_string(cursor);

	if (equal(label, "options  ")) {
		read_options(dat, cursor);
		label = cursor_string(cursor);
	}
	if (*dat->wanted && !dat->found)
		return;
	if (*dat->wanted) {
		*cursor = seek_to(dat, dat->instance_at);
		label = cursor_string(cursor);
	}
	if (!equal(label, "flyrecord"))
		cursor_fail(
			cursor, FTD_ERR_INPUT,
			"no raw pages follow; if this is a latency trace, read its text with 'trace-cmd report'");
	dat->found = true;
	for (uint64_t cpu = 0; cpu < cpus && cursor_ok(cursor); cpu++)
		read_cpu(dat, cursor, cpu, false);
	/* Some writers set the option and leave the clock out. */
	uint64_t size =
		dat->has_clock && cursor->end - cursor->at >= 8 ? cursor_uint(cursor, 8) : 0;

	if (size && size <= MIN(MIN_PAGE_SIZE, cursor->end - cursor->at))
		dat->source->sides[SIDE_CLOCK] = cursor_bytes(cursor, size, MIN_PAGE_SIZE);
}

static void read_version7(struct dat *dat, struct cursor *cursor)
{
	const char *compression = cursor_string(cursor);

	if (!equal(compression, "none") && !equal(compression, "zstd"))
		cursor_fail(
			cursor, FTD_ERR_INPUT,
			"the compression is not zstd; run 'trace-cmd convert --compression zstd' on it");
	cursor_string(cursor);
	uint64_t next = cursor_uint(cursor, 8);

	for (unsigned count = 0; next && cursor_ok(cursor); count++) {
		struct cursor section = open_section(dat, next, OPTION_DONE);

		if (count == MAX_OPTION_SECTIONS)
			cursor_fail(&section, FTD_ERR_INPUT,
			            "the options run in a circle; copy the file again");
		next = read_options(dat, &section);
	}
}

static bool read_start(struct dat *dat, struct cursor *cursor)
{
	char magic[TRACEDAT_LABEL_SIZE] = { 0 };

	cursor_read(cursor, magic, (size_t)MIN(sizeof(magic), cursor->end));
	if (memcmp(magic, TRACEDAT_MAGIC, sizeof(magic)) != 0)
		return error_set(
			cursor->error, FTD_ERR_INPUT, "%s %s", cursor->file->path,
			magic[0] == '#' || magic[0] == ' ' || memcmp(magic, "CPU:", 4) == 0
				? "is text, which needs no decoding; name the folder with per_cpu/*/trace_pipe_raw, or a trace.dat"
				: "is not a trace.dat; unpack it if it is an archive, and for raw pages name their folder");
	const char *version = cursor_string(cursor);

	if (!equal(version, "6") && !equal(version, "7"))
		return cursor_fail(
			cursor, FTD_ERR_INPUT,
			"only versions 6 and 7 are known; run 'trace-cmd convert' on it");
	dat->version = (unsigned)(version[0] - '0');
	cursor->big_endian = cursor_uint(cursor, 1);
	dat->source->endian = cursor->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	dat->source->long_size = (uint32_t)cursor_uint(cursor, 1);
	dat->source->page_size = (uint32_t)cursor_uint(cursor, 4);
	dat->file = *cursor;
	return cursor_ok(cursor);
}

static void finish(struct dat *dat, struct ftd_error *failure)
{
	struct source *source = dat->source;

	for (size_t i = 0; i < source->cpus.count; i++) {
		struct source_cpu *cpu = &source->cpus.items[i];
		struct cpu_stats *stats = map_find(&dat->stats, cpu->about.number, sizeof(*stats));

		if (stats)
			cpu->stats = stats->text;
	}
	if (!*dat->wanted)
		source_mention_instances(source, failure);
	else if (!dat->found)
		source_lacks_instance(source, dat->wanted, failure);
}

bool tracedat_read(struct source *source, const char *path, const char *instance,
                   struct ftd_error *error)
{
	struct ftd_error failure = { 0 };
	struct raw_file file;

	if (!source_open_raw(source, path, &file, error))
		return false;
	struct cursor cursor = {
		.file = &file, .end = file.size, .arena = &source->arena, .error = &failure
	};
	struct dat dat = { .source = source,
		           .wanted = instance ? instance : "",
		           .stats_owner = "" };

	if (read_start(&dat, &cursor))
		(dat.version == 6 ? read_version6 : read_version7)(&dat, &cursor);
	if (!failure.code)
		finish(&dat, &failure);
	map_free(&dat.stats);
	return !failure.code || error_copy(error, &failure);
}
