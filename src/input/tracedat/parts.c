/* The parts of a trace.dat that hold formats, side files and compressed pages. */
#include "input/tracedat/tracedat.h"

static struct view sized_text(struct cursor *cursor, uint32_t size_of_size, size_t limit)
{
	return cursor_bytes(cursor, cursor_uint(cursor, size_of_size), limit);
}

static void read_formats(struct contents *contents, struct cursor *cursor, const char *system)
{
	for (uint64_t left = cursor_uint(cursor, 4); left && cursor_ok(cursor); left--) {
		struct contents_format format = { system, sized_text(cursor, 8, MAX_FORMAT_SIZE) };

		if (cursor_ok(cursor))
			contents_add_format(contents, format, cursor->error);
	}
}

/* It is megabytes long, so it stays where it is: in the file, or in its unpacked section. */
static void read_kallsyms(struct contents *contents, struct cursor *cursor)
{
	struct cursor part = cursor_part(cursor, cursor_uint(cursor, 4));

	if (cursor->memory) {
		contents->sides[SIDE_KALLSYMS] =
			(struct view){ cursor->memory + part.at, (size_t)(part.end - part.at) };
		return;
	}
	if (part.end - part.at > MAX_SECTION_SIZE) {
		cursor_fail(&part, FTD_ERR_LIMIT, "kallsyms is past the size limit");
		return;
	}
	contents->kallsyms = *cursor->file;
	contents->kallsyms.offset += part.at;
	contents->kallsyms.size = part.end - part.at;
}

void tracedat_read_part(struct contents *contents, struct cursor *cursor, enum tracedat_option part)
{
	struct view *sides = contents->sides;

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
		read_formats(contents, cursor, "ftrace");
		break;
	case OPTION_EVENT_FORMATS:
		for (uint64_t left = cursor_uint(cursor, 4); left && cursor_ok(cursor); left--)
			read_formats(contents, cursor, cursor_string(cursor));
		break;
	case OPTION_KALLSYMS:
		read_kallsyms(contents, cursor);
		break;
	case OPTION_PRINTK:
		sides[SIDE_PRINTK_FORMATS] = sized_text(cursor, 4, MAX_SECTION_SIZE);
		break;
	default:
		sides[SIDE_CMDLINES] = sized_text(cursor, 8, MAX_SECTION_SIZE);
	}
}

/* Walks the chunks' headers. A file that is cut short keeps the chunks that it has whole. */
uint64_t tracedat_index_chunks(struct contents *contents, struct cursor cursor,
                               struct raw_file *pages)
{
	uint64_t count = cursor.end - cursor.at >= 4 ? cursor_uint(&cursor, 4) : 0, taken = 0;
	LIST(struct raw_chunk) *chunks =
		contents_new(contents, sizeof(*chunks), free_pointer, cursor.error);

	if (!chunks)
		return 0;
	for (pages->size = 0; chunks->count < count && cursor.end - cursor.at >= 8;) {
		struct raw_chunk chunk = { .start = pages->size,
			                   .offset = cursor.file->offset + cursor.at + 8 };

		chunk.packed_size = (uint32_t)cursor_uint(&cursor, 4);
		chunk.size = (uint32_t)cursor_uint(&cursor, 4);
		if (!chunk.size || !chunk.packed_size || chunk.packed_size > cursor.end - cursor.at)
			break;
		if (MAX(chunk.size, chunk.packed_size) > MAX_CHUNK_SIZE)
			cursor_fail(&cursor, FTD_ERR_LIMIT,
			            "a chunk of pages is past the limit of 16 MiB");
		if (!cursor_skip(&cursor, chunk.packed_size) ||
		    !LIST_PUSH(chunks, cursor.error, chunk))
			break;
		pages->size += chunk.size;
		taken += 8 + chunk.packed_size;
	}
	pages->cut = chunks->count < count || !count;
	pages->chunk_count = chunks->count;
	pages->chunks = chunks->items;
	return taken;
}
