#include "input/tracedat/tracedat.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "contents/buffers.h"
#include "input/exported.h"

#define MAX_OPTION_SECTIONS 4096

bool tracedat_recognises(struct view first_bytes)
{
	return take_prefix(&first_bytes, TRACEDAT_MAGIC);
}

/* NULL unless it is wanted. */
static struct contents_buffer *add_buffer(struct dat_reader *dat, const char *name)
{
	if (!cursor_ok(&dat->file) || contents_find_buffer(dat->contents, view_of(name)))
		return NULL;
	struct contents_buffer *buffer =
		contents_add_buffer(dat->contents, name, false, dat->file.error);

	if (!buffer || !buffer->is_wanted)
		return NULL;
	for (size_t i = 0; i < dat->sides.count; i++) {
		const struct dat_side *side = &dat->sides.items[i];

		if (view_is(side->buffer, name))
			buffer->sides[side->side] = side->text;
	}
	return buffer;
}

static void read_buffer6(struct dat_reader *dat, const char *name, uint64_t offset, uint64_t cpus)
{
	struct contents_buffer *buffer = add_buffer(dat, name);

	if (!buffer)
		return;
	struct cursor cursor = dat_seek(dat, offset);

	if (!equal(cursor_string(&cursor), "flyrecord"))
		cursor_fail(
			&cursor, FTD_ERR_INPUT,
			"no raw pages follow; if this is a latency trace, read its text with 'trace-cmd report'");
	for (uint64_t cpu = 0; cpu < cpus && cursor_ok(&cursor); cpu++)
		dat_read_cpu(dat, &cursor, buffer->name, cpu, false);
	/* Some writers set the option and leave the clock out. */
	uint64_t size = dat->has_clock && cursor.end - cursor.at >= 8 ? cursor_uint(&cursor, 8) : 0;

	if (size && size <= MIN(MIN_PAGE_SIZE, cursor.end - cursor.at))
		buffer->sides[SIDE_CLOCK] = cursor_bytes(&cursor, size, MIN_PAGE_SIZE);
}

static void read_version6(struct dat_reader *dat, struct cursor *cursor)
{
	for (enum tracedat_option part = OPTION_HEADER_INFO; part <= OPTION_CMDLINES; part++)
		dat_read_part(dat, cursor, part);
	uint64_t cpus = cursor_uint(cursor, 4), top = cursor->at;

	if (equal(cursor_string(cursor), "options  ")) {
		dat_read_options(dat, cursor);
		top = cursor->at;
	}
	if (!cursor_ok(cursor) || !exported_read_format(dat->contents, cursor->error))
		return;
	read_buffer6(dat, "", top, cpus);
	for (size_t i = 0; i < dat->buffers.count; i++)
		read_buffer6(dat, dat->buffers.items[i].name, dat->buffers.items[i].offset, cpus);
}

static void read_buffer7(struct dat_reader *dat, struct dat_buffer *option)
{
	struct contents_buffer *buffer = add_buffer(dat, option->name);
	struct cursor *rest = &option->rest;

	if (!buffer)
		return;
	struct cursor section = dat_seek(dat, MIN(option->offset, dat->file.end - 4) + 2);
	bool compressed = cursor_uint(&section, 2) & SECTION_COMPRESSED;

	buffer->sides[SIDE_CLOCK] = view_of(cursor_string(rest));
	buffer->page_size = (uint32_t)cursor_uint(rest, 4);
	for (uint64_t left = cursor_uint(rest, 4); left && cursor_ok(rest); left--)
		dat_read_cpu(dat, rest, buffer->name, cursor_uint(rest, 4), compressed);
}

static void read_version7(struct dat_reader *dat, struct cursor *cursor)
{
	const char *compression = cursor_string(cursor);

	dat->codec = equal(compression, "zlib") ? CODEC_ZLIB : CODEC_ZSTD;
	if (!equal(compression, "none") && !equal(compression, "zstd") &&
	    !equal(compression, "zlib"))
		cursor_fail(
			cursor, FTD_ERR_INPUT,
			"the compression is neither zstd nor zlib; run 'trace-cmd convert --compression zstd' on it");
	cursor_string(cursor);
	uint64_t next = cursor_uint(cursor, 8);

	for (unsigned count = 0; next && cursor_ok(cursor); count++) {
		struct cursor section = dat_open_section(dat, next, OPTION_DONE);

		if (count == MAX_OPTION_SECTIONS)
			cursor_fail(&section, FTD_ERR_INPUT,
			            "the options run in a circle; copy the file again");
		next = dat_read_options(dat, &section);
	}
	if (!cursor_ok(cursor) || !exported_read_format(dat->contents, cursor->error))
		return;
	for (size_t i = 0; i < dat->buffers.count; i++)
		read_buffer7(dat, &dat->buffers.items[i]);
}

static bool read_start(struct dat_reader *dat, struct cursor *cursor)
{
	cursor_skip(cursor, TRACEDAT_LABEL_SIZE);
	const char *version = cursor_string(cursor);

	if (!equal(version, "6") && !equal(version, "7"))
		return cursor_fail(
			cursor, FTD_ERR_INPUT,
			"only versions 6 and 7 are known; run 'trace-cmd convert' on it");
	dat->version = (unsigned)(version[0] - '0');
	cursor->big_endian = cursor_uint(cursor, 1);
	dat->contents->endian = cursor->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	dat->contents->long_size = (uint32_t)cursor_uint(cursor, 1);
	dat->contents->page_size = (uint32_t)cursor_uint(cursor, 4);
	dat->file = *cursor;
	return cursor_ok(cursor);
}

bool tracedat_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct cursor cursor = {
		.file = file, .end = file->size, .arena = &contents->arena, .error = error
	};
	struct dat_reader dat = { .contents = contents, .stats_owner = view_of("") };

	if (read_start(&dat, &cursor))
		(dat.version == 6 ? read_version6 : read_version7)(&dat, &cursor);
	free(dat.buffers.items);
	free(dat.sides.items);
	map_free(&dat.stats);
	return cursor_ok(&cursor);
}
