/* The parts of a trace.dat that hold the capture: formats, side files and each CPU's pages. */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/tracedat/tracedat.h"

#define MAX_OVERLAP 4

static struct view sized_text(struct cursor *cursor, uint32_t size_of_size, size_t limit)
{
	return cursor_bytes(cursor, cursor_uint(cursor, size_of_size), limit);
}

static void read_formats(struct dat_reader *dat, struct cursor *cursor, const char *system)
{
	for (uint64_t left = cursor_uint(cursor, 4); left && cursor_ok(cursor); left--) {
		struct contents_format format = { system, sized_text(cursor, 8, MAX_FORMAT_SIZE) };

		if (cursor_ok(cursor))
			contents_add_format(dat->contents, format, cursor->error);
	}
}

/* It is megabytes long, so it stays where it is: in the file, or in its unpacked section. */
static void read_kallsyms(struct dat_reader *dat, struct cursor *cursor)
{
	struct cursor part = cursor_part(cursor, cursor_uint(cursor, 4));

	if (cursor->memory) {
		dat->contents->sides[SIDE_KALLSYMS] =
			(struct view){ cursor->memory + part.at, (size_t)(part.end - part.at) };
		return;
	}
	dat->contents->kallsyms = *cursor->file;
	dat->contents->kallsyms.offset = part.at;
	dat->contents->kallsyms.size = part.end - part.at;
	if (part.end - part.at > MAX_SECTION_SIZE)
		cursor_fail(&part, FTD_ERR_LIMIT, "kallsyms is past the size limit");
}

void dat_read_part(struct dat_reader *dat, struct cursor *cursor, enum tracedat_option part)
{
	struct view *sides = dat->contents->sides;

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

struct cursor dat_seek(const struct dat_reader *dat, uint64_t offset)
{
	struct cursor cursor = dat->file;

	cursor.at = 0;
	cursor_skip(&cursor, offset);
	return cursor;
}

struct cursor dat_open_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id)
{
	struct cursor cursor = dat_seek(dat, offset);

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
	struct view packed = cursor_bytes(&cursor, packed_size, MAX_SECTION_SIZE);
	char *unpacked = arena_alloc(cursor.arena, (size_t)size + 1);
	CLEANUP(raw_io_free) struct raw_io io = { 0 };

	if (!unpacked || !raw_unpack(&io, dat->codec, packed, unpacked, (size_t)size)) {
		if (!unpacked || io.error.code)
			error_no_memory(cursor.error);
		cursor_fail(&cursor, FTD_ERR_INPUT,
		            "a compressed section is damaged; copy the file again");
	}
	cursor.memory = unpacked;
	cursor.at = 0;
	cursor.end = size;
	return cursor;
}

/* Walks the chunks' headers. A file that is cut short keeps the chunks that it has whole. */
static void index_chunks(struct dat_reader *dat, struct raw_file *pages)
{
	struct cursor cursor = dat_seek(dat, pages->offset);
	uint64_t count = cursor.end - cursor.at >= 4 ? cursor_uint(&cursor, 4) : 0;
	LIST(struct raw_chunk) chunks = { 0 };

	for (pages->size = 0; chunks.count < count && cursor.end - cursor.at >= 8;) {
		struct raw_chunk chunk = { .start = pages->size, .offset = cursor.at + 8 };

		chunk.packed_size = (uint32_t)cursor_uint(&cursor, 4);
		chunk.size = (uint32_t)cursor_uint(&cursor, 4);
		if (!chunk.size || !chunk.packed_size || chunk.packed_size > cursor.end - cursor.at)
			break;
		if (MAX(chunk.size, chunk.packed_size) > MAX_CHUNK_SIZE)
			cursor_fail(&cursor, FTD_ERR_LIMIT,
			            "a chunk of pages is past the limit of 16 MiB");
		if (!cursor_skip(&cursor, chunk.packed_size) ||
		    !LIST_PUSH(&chunks, cursor.error, chunk))
			break;
		pages->size += chunk.size;
		dat->claimed += 8 + chunk.packed_size;
	}
	pages->cut = chunks.count < count || !count;
	pages->chunk_count = chunks.count;
	pages->codec = dat->codec;
	pages->chunks = (const void *)arena_copy(
		cursor.arena,
		(struct view){ (char *)chunks.items, chunks.count * sizeof(*chunks.items) });
	free(chunks.items);
	if (!pages->chunks)
		error_no_memory(cursor.error);
}

uint64_t dat_stats_key(struct view instance, uint64_t cpu)
{
	return view_hash(instance) * MAX_CPUS + cpu;
}

void dat_read_cpu(struct dat_reader *dat, struct cursor *cursor, const char *instance,
                  uint64_t number, bool compressed)
{
	uint64_t offset = cursor_uint(cursor, 8), size = cursor_uint(cursor, 8);
	struct contents_cpu *cpu =
		cursor_ok(cursor) ? contents_add_cpu(dat->contents, number, cursor->error) : NULL;

	if (!cpu)
		return;
	const struct dat_stats *stats =
		map_find(&dat->stats, dat_stats_key(view_of(instance), number), sizeof(*stats));

	if (stats)
		cpu->stats = stats->text;
	cpu->about.instance = instance;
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
