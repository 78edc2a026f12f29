#include "input/tracedat/tracedat.h"

#include "base/lines.h"
#include "input/exported.h"

#define MAX_OPTION_SECTIONS 4096
#define MAX_OVERLAP 4

/* Options come in any order, so those about one buffer wait here for the last. */
struct buffer_option {
	const char *name;
	uint64_t offset;
	struct cursor rest; /* of the option, which in version 7 lists the CPUs */
};

struct buffer_text {
	uint64_t key; /* from text_key() */
	struct view text;
};

/* All that it finds lives in the contents. A failure sticks in the cursor. */
struct dat_reader {
	struct contents *contents;
	struct cursor file;
	bool is_version7, has_clock;
	enum codec codec;
	LIST(struct buffer_option) buffers;
	struct map texts;        /* each buffer's side files, and the stats of its CPUs */
	struct view stats_owner; /* the instance that the next stats are about */
	uint64_t unpacked;       /* bytes of sections so far */
	uint64_t claimed;        /* bytes of the file that CPUs have taken so far */
};

/* `which` is a side, or SIDE_COUNT plus the number of a CPU. */
static uint64_t text_key(struct view buffer, uint64_t which)
{
	return view_hash(buffer) * (SIDE_COUNT + MAX_CPUS) + which;
}

static void keep_text(struct dat_reader *dat, struct view buffer, uint64_t which, struct view text)
{
	struct buffer_text *kept = map_add(&dat->texts, text_key(buffer, which), sizeof(*kept));

	if (allocated(kept, dat->file.error))
		kept->text = text;
}

static struct view kept_text(const struct dat_reader *dat, const char *buffer, uint64_t which)
{
	const struct buffer_text *kept =
		map_find(&dat->texts, text_key(view_of(buffer), which), sizeof(*kept));

	return kept ? kept->text : (struct view){ 0 };
}

static struct cursor seek(const struct dat_reader *dat, uint64_t offset)
{
	struct cursor cursor = dat->file;

	cursor.at = 0;
	cursor_skip(&cursor, offset);
	return cursor;
}

/* A cursor over the contents of a section, unpacked if need be. */
static struct cursor open_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id)
{
	struct cursor cursor = seek(dat, offset);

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
	uint64_t total = dat->unpacked + MIN(size, UINT32_MAX) + packed_size;

	if (total > MAX_SECTION_SIZE)
		cursor_fail(&cursor, FTD_ERR_LIMIT, "the sections are past the limit of 256 MiB");
	else
		dat->unpacked = total;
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

/* ---- Options ---- */

static void read_stats_option(struct dat_reader *dat, struct view text)
{
	struct view owner = value_after(text, "Buffer:"), rest = text, line;

	if (owner.data)
		dat->stats_owner = owner;
	if (value_after(text, "CPU:").data && take_line(&rest, &line))
		keep_text(dat, dat->stats_owner,
		          SIDE_COUNT + MIN(number_after(text, "CPU:"), MAX_CPUS), rest);
}

static void add_btf(struct dat_reader *dat, struct view bytes)
{
	if (!dat->contents->btf.count)
		LIST_PUSH(&dat->contents->btf, dat->file.error,
		          (struct contents_btf){ "vmlinux", bytes });
}

static void read_file_option(struct dat_reader *dat, struct view text)
{
	struct view path, buffer = view_of("");

	if (!take_line(&text, &path) ||
	    (take_prefix(&path, "instances/") && !take_until(&path, '/', &buffer)))
		return;
	if (view_is(path, TRACEDAT_BTF_PATH))
		add_btf(dat, text);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!view_is(path, side_names[side]))
			continue;
		if (side_is_per_buffer(side))
			keep_text(dat, buffer, side, view_of(text.data));
		else
			dat->contents->sides[side] = view_of(text.data);
	}
}

/* The pages are worth having without these, so damage to them is only a warning. */
static void read_extra_section(struct dat_reader *dat, uint64_t offset, enum tracedat_option id)
{
	struct ftd_error failure = { 0 }, *error = dat->file.error;

	dat->file.error = &failure;
	struct cursor section = open_section(dat, offset, id);
	uint64_t size = section.end - section.at;
	struct view bytes = section.memory ? (struct view){ section.memory, (size_t)size }
	                                   : cursor_bytes(&section, size, MAX_SECTION_SIZE);

	dat->file.error = error;
	if (failure.code == FTD_ERR_MEMORY)
		error_copy(error, &failure);
	else if (failure.code)
		contents_warn(dat->contents, "%s is not used: %s",
		              id == OPTION_BTF ? "the BTF" : "the list of modules",
		              failure.message);
	else if (id == OPTION_MODULES)
		dat->contents->sides[SIDE_MODULES] = bytes;
	else
		add_btf(dat, bytes);
}

static void read_writer_option(struct dat_reader *dat, struct view text)
{
	struct contents *contents = dat->contents;
	struct view line;

	if (take_prefix(&text, TRACEDAT_FILE)) {
		text.size -= text.size && !text.data[text.size - 1];
		read_file_option(dat, text);
		return;
	}
	text = view_of(text.data);
	if (!take_prefix(&text, TRACEDAT_WRITER))
		return;
	contents->stats_are_stale = starts_with(text.data, "0.1.");
	keep_text(dat, view_of(""), SIDE_TRACER, value_after(text, TRACEDAT_TRACER_KEY));
	const char *tgids = strstr(text.data, TRACEDAT_TGIDS_LINE);

	if (tgids) {
		contents->sides[SIDE_TGIDS] = view_of(tgids + strlen(TRACEDAT_TGIDS_LINE));
		text.size = (size_t)(tgids - text.data);
	}
	/* They follow the lines with the writer's version and the tracer. */
	take_line(&text, &line);
	take_line(&text, &line);
	contents->sides[SIDE_DYNAMIC_EVENTS] = text;
}

static struct view option_bytes(struct cursor *option)
{
	return cursor_bytes(option, option->end - option->at, MAX_SECTION_SIZE);
}

static struct view option_text(struct cursor *option)
{
	return view_of(option_bytes(option).data);
}

static void read_option(struct dat_reader *dat, enum tracedat_option id, struct cursor *option)
{
	struct contents *contents = dat->contents;
	struct view text, buffer;
	uint64_t number;

	switch (id) {
	case OPTION_DATE:
		contents->time_map.offset += 1000 * strtoull(option_text(option).data, NULL, 0);
		contents->time_map.to_real_time = true;
		break;
	case OPTION_OFFSET:
		contents->time_map.offset += strtoull(option_text(option).data, NULL, 0);
		break;
	case OPTION_TIME_SHIFT:
		contents_warn(contents,
		              "%s: times are on the guest's own clock, not shifted to the host's",
		              contents->path);
		break;
	case OPTION_TSC2NSEC:
		contents->time_map.multiplier = (uint32_t)cursor_uint(option, 4);
		contents->time_map.shift = (uint32_t)cursor_uint(option, 4) & 63;
		break;
	case OPTION_CPUSTAT:
		read_stats_option(dat, option_text(option));
		break;
	case OPTION_BUFFER:
		number = cursor_uint(option, 8);
		const char *name = cursor_string(option);

		LIST_PUSH(&dat->buffers, option->error,
		          (struct buffer_option){ name, number, *option });
		break;
	case OPTION_TRACECLOCK:
		dat->has_clock = true;
		break;
	case OPTION_UNAME:
		contents->sides[SIDE_VERSION] = option_text(option);
		break;
	case OPTION_VERSION:
		read_writer_option(dat, option_bytes(option));
		break;
	case OPTION_LAST_BOOT:
		/* It starts with the instance's name and a colon. */
		text = option_text(option);
		if (take_until(&text, ':', &buffer))
			keep_text(dat, buffer, SIDE_LAST_BOOT, text);
		break;
	case OPTION_BTF:
	case OPTION_MODULES:
		read_extra_section(dat, cursor_uint(option, 8), id);
		break;
	case OPTION_CPUCOUNT:
		/* gpuvis keeps its thread groups under this ID, as text. */
		if (option->end - option->at != 4) {
			contents->sides[SIDE_TGIDS] = option_text(option);
		} else {
			number = cursor_uint(option, 4);
			contents->possible_cpus =
				MAX(contents->possible_cpus, (uint32_t)MIN(number, MAX_CPUS));
		}
		break;
	default:
		if (dat->is_version7 && id >= OPTION_HEADER_INFO && id <= OPTION_CMDLINES) {
			struct cursor section = open_section(dat, cursor_uint(option, 8), id);

			tracedat_read_part(dat->contents, &section, id);
		}
	}
}

/* Returns where version 7 has more options, or 0. */
static uint64_t read_options(struct dat_reader *dat, struct cursor *cursor)
{
	while (cursor_ok(cursor)) {
		enum tracedat_option id = (enum tracedat_option)cursor_uint(cursor, 2);

		if (id == OPTION_DONE && !dat->is_version7)
			break;
		struct cursor option = cursor_part(cursor, cursor_uint(cursor, 4));

		if (id == OPTION_DONE)
			return cursor_uint(&option, 8);
		read_option(dat, id, &option);
	}
	return 0;
}

/* ---- Buffers ---- */

/* Adds the CPU whose offset and size are at the cursor. */
static void read_cpu(struct dat_reader *dat, struct cursor *cursor, const char *instance,
                     uint64_t number, bool compressed)
{
	uint64_t offset = cursor_uint(cursor, 8), size = cursor_uint(cursor, 8);
	struct contents_cpu *cpu =
		cursor_ok(cursor) ? contents_add_cpu(dat->contents, number, cursor->error) : NULL;

	if (!cpu)
		return;
	cpu->stats = kept_text(dat, instance, SIDE_COUNT + number);
	cpu->about.instance = instance;
	cpu->pages = *dat->file.file;
	offset = MIN(offset, dat->file.end);
	cpu->pages.offset += offset;
	cpu->pages.size = MIN(size, dat->file.end - offset);
	cpu->pages.cut = cpu->pages.size < size;
	cpu->pages.codec = dat->codec;
	if (compressed && size)
		dat->claimed +=
			tracedat_index_chunks(dat->contents, seek(dat, offset), &cpu->pages);
	else
		dat->claimed += cpu->pages.size;
	/* One damaged size may take in the other CPUs, but thousands would multiply the work. */
	if (dat->claimed / MAX_OVERLAP > dat->file.end)
		cursor_fail(cursor, FTD_ERR_INPUT, "the CPUs' pages overlap; copy the file again");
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
	for (enum side side = 0; side < SIDE_COUNT; side++)
		buffer->sides[side] = kept_text(dat, name, side);
	return buffer;
}

static void read_buffer6(struct dat_reader *dat, const char *name, uint64_t offset, uint64_t cpus)
{
	struct contents_buffer *buffer = add_buffer(dat, name);

	if (!buffer)
		return;
	struct cursor cursor = seek(dat, offset);

	if (!equal(cursor_string(&cursor), "flyrecord"))
		cursor_fail(
			&cursor, FTD_ERR_INPUT,
			"no raw pages follow; if this is a latency trace, read its text with 'trace-cmd report'");
	for (uint64_t cpu = 0; cpu < cpus && cursor_ok(&cursor); cpu++)
		read_cpu(dat, &cursor, buffer->name, cpu, false);
	/* Some writers set the option and leave the clock out. */
	uint64_t size = dat->has_clock && cursor.end - cursor.at >= 8 ? cursor_uint(&cursor, 8) : 0;

	if (size && size <= MIN(MIN_PAGE_SIZE, cursor.end - cursor.at))
		buffer->sides[SIDE_CLOCK] = cursor_bytes(&cursor, size, MIN_PAGE_SIZE);
}

static void read_buffer7(struct dat_reader *dat, struct buffer_option *option)
{
	struct contents_buffer *buffer = add_buffer(dat, option->name);
	struct cursor *rest = &option->rest;

	if (!buffer)
		return;
	struct cursor section = seek(dat, MIN(option->offset, dat->file.end - 4) + 2);
	bool compressed = cursor_uint(&section, 2) & SECTION_COMPRESSED;

	buffer->sides[SIDE_CLOCK] = view_of(cursor_string(rest));
	buffer->page_size = (uint32_t)cursor_uint(rest, 4);
	for (uint64_t left = cursor_uint(rest, 4); left && cursor_ok(rest); left--)
		read_cpu(dat, rest, buffer->name, cursor_uint(rest, 4), compressed);
}

/* ---- The file ---- */

static void read_version6(struct dat_reader *dat, struct cursor *cursor)
{
	for (enum tracedat_option part = OPTION_HEADER_INFO; part <= OPTION_CMDLINES; part++)
		tracedat_read_part(dat->contents, cursor, part);
	uint64_t cpus = cursor_uint(cursor, 4), top = cursor->at;

	if (equal(cursor_string(cursor), "options  ")) {
		read_options(dat, cursor);
		top = cursor->at;
	}
	if (!cursor_ok(cursor) || !exported_read_format(dat->contents, cursor->error))
		return;
	read_buffer6(dat, "", top, cpus);
	for (size_t i = 0; i < dat->buffers.count; i++)
		read_buffer6(dat, dat->buffers.items[i].name, dat->buffers.items[i].offset, cpus);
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
		struct cursor section = open_section(dat, next, OPTION_DONE);

		if (count == MAX_OPTION_SECTIONS)
			cursor_fail(&section, FTD_ERR_INPUT,
			            "the options run in a circle; copy the file again");
		next = read_options(dat, &section);
	}
	if (!cursor_ok(cursor) || !exported_read_format(dat->contents, cursor->error))
		return;
	for (size_t i = 0; i < dat->buffers.count; i++)
		read_buffer7(dat, &dat->buffers.items[i]);
}

bool tracedat_recognises(struct view first_bytes)
{
	return take_prefix(&first_bytes, TRACEDAT_MAGIC);
}

bool tracedat_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct dat_reader dat = {
		.contents = contents,
		.file = { .file = file,
		          .end = file->size,
		          .arena = &contents->arena,
		          .error = error },
		.stats_owner = view_of(""),
	};
	struct cursor *cursor = &dat.file;

	cursor_skip(cursor, TRACEDAT_LABEL_SIZE);
	const char *version = cursor_string(cursor);

	dat.is_version7 = equal(version, "7");
	if (!dat.is_version7 && !equal(version, "6"))
		return cursor_fail(
			cursor, FTD_ERR_INPUT,
			"only versions 6 and 7 are known; run 'trace-cmd convert' on it");
	cursor->big_endian = cursor_uint(cursor, 1);
	contents->endian = cursor->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->long_size = (uint32_t)cursor_uint(cursor, 1);
	contents->page_size = (uint32_t)cursor_uint(cursor, 4);
	(dat.is_version7 ? read_version7 : read_version6)(&dat, cursor);
	free(dat.buffers.items);
	map_free(&dat.texts);
	return cursor_ok(cursor);
}
