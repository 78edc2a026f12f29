/* Reads the headers of a trace.dat, version 6 or 7. The pages stay where they are. */
#include "input/tracedat/tracedat.h"
#include "base/bounds.h"
#include "input/tracedat/reader.h"

#define MAX_OPTION_SECTIONS 4096

static void read_version6(struct dat_reader *dat, struct cursor *cursor)
{
	for (enum tracedat_option part = OPTION_HEADER_INFO; part <= OPTION_CMDLINES; part++)
		dat_read_part(dat, cursor, part);
	uint64_t cpus = cursor_uint(cursor, 4);
	const char *label = cursor_string(cursor);

	if (equal(label, "options  ")) {
		dat_read_options(dat, cursor);
		label = cursor_string(cursor);
	}
	if (*dat->wanted && !dat->found)
		return;
	if (*dat->wanted) {
		*cursor = dat_seek(dat, dat->instance_at);
		label = cursor_string(cursor);
	}
	if (!equal(label, "flyrecord"))
		cursor_fail(
			cursor, FTD_ERR_INPUT,
			"no raw pages follow; if this is a latency trace, read its text with 'trace-cmd report'");
	dat->found = true;
	for (uint64_t cpu = 0; cpu < cpus && cursor_ok(cursor); cpu++)
		dat_read_cpu(dat, cursor, cpu, false);
	/* Some writers set the option and leave the clock out. */
	uint64_t size =
		dat->has_clock && cursor->end - cursor->at >= 8 ? cursor_uint(cursor, 8) : 0;

	if (size && size <= MIN(MIN_PAGE_SIZE, cursor->end - cursor->at))
		dat->contents->sides[SIDE_CLOCK] = cursor_bytes(cursor, size, MIN_PAGE_SIZE);
}

static void read_version7(struct dat_reader *dat, struct cursor *cursor)
{
	const char *compression = cursor_string(cursor);

	if (!equal(compression, "none") && !equal(compression, "zstd"))
		cursor_fail(
			cursor, FTD_ERR_INPUT,
			"the compression is not zstd; run 'trace-cmd convert --compression zstd' on it");
	cursor_string(cursor);
	uint64_t next = cursor_uint(cursor, 8);

	for (unsigned count = 0; next && cursor_ok(cursor); count++) {
		struct cursor section = dat_open_section(dat, next, OPTION_DONE);

		if (count == MAX_OPTION_SECTIONS)
			cursor_fail(&section, FTD_ERR_INPUT,
			            "the options run in a circle; copy the file again");
		next = dat_read_options(dat, &section);
	}
}

static bool read_start(struct dat_reader *dat, struct cursor *cursor)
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
	dat->contents->endian = cursor->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	dat->contents->long_size = (uint32_t)cursor_uint(cursor, 1);
	dat->contents->page_size = (uint32_t)cursor_uint(cursor, 4);
	dat->file = *cursor;
	return cursor_ok(cursor);
}

static void finish(struct dat_reader *dat, struct ftd_error *failure)
{
	struct contents *contents = dat->contents;

	for (size_t i = 0; i < contents->cpus.count; i++) {
		struct contents_cpu *cpu = &contents->cpus.items[i];
		struct cpu_stats *stats = map_find(&dat->stats, cpu->about.number, sizeof(*stats));

		if (stats)
			cpu->stats = stats->text;
	}
	if (!*dat->wanted)
		contents_mention_instances(contents, failure);
	else if (!dat->found)
		contents_lacks_instance(contents, dat->wanted, failure);
}

bool tracedat_read(struct contents *contents, const char *path, const char *instance,
                   struct ftd_error *error)
{
	struct ftd_error failure = { 0 };
	struct raw_file file;

	if (!contents_open_raw(contents, path, &file, error))
		return false;
	struct cursor cursor = {
		.file = &file, .end = file.size, .arena = &contents->arena, .error = &failure
	};
	struct dat_reader dat = { .contents = contents,
		                  .wanted = instance ? instance : "",
		                  .stats_owner = "" };

	if (read_start(&dat, &cursor))
		(dat.version == 6 ? read_version6 : read_version7)(&dat, &cursor);
	if (!failure.code)
		finish(&dat, &failure);
	map_free(&dat.stats);
	return !failure.code || error_copy(error, &failure);
}
