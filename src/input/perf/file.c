/*
 * The form that perf gives a file (tools/perf/Documentation/perf.data-file-format.txt): a header,
 * the events, the records, and last the features. The header says where each lies.
 */
#include "contents/files.h"
#include "input/perf/recording.h"
#include "input/tracedat/tracedat.h"

#define SECTION_SIZE 16 /* an offset and a size */
#define MAX_TABLE_SIZE ((uint64_t)FEATURE_LIMIT * SECTION_SIZE)
#define MAX_ATTRIBUTES_SIZE 4096
#define SEARCH_SIZE 16384

struct section {
	uint64_t offset, size;
};

static struct section read_section(struct cursor *cursor)
{
	uint64_t offset = cursor_uint(cursor, 8);

	return (struct section){ offset, cursor_uint(cursor, 8) };
}

static bool is_inside(const struct cursor *file, struct section section)
{
	return section.offset <= file->end && section.size <= file->end - section.offset;
}

/* As much of the section as the file has. */
static struct cursor enter(const struct cursor *file, struct section section)
{
	struct cursor part = *file;

	part.at = MIN(section.offset, file->end);
	part.end = part.at + MIN(section.size, file->end - part.at);
	return part;
}

/* Each event's attributes are followed by the section that has its IDs. */
static void read_events(struct perf_events *events, struct cursor file, struct section section,
                        uint64_t size)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	uint64_t id_bytes = 0;

	file.arena = &arena;
	struct cursor all = enter(&file, section);

	if (size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || size > MAX_ATTRIBUTES_SIZE ||
	    !is_inside(&file, section) || section.size < size || section.size / size > MAX_FORMATS)
		cursor_fail(&all, FTD_ERR_INPUT,
		            "the list of events is cut short or damaged; copy the file again");
	while (cursor_ok(&all) && all.end - all.at >= size) {
		struct view attributes = cursor_bytes(&all, size - SECTION_SIZE, SIZE_MAX);
		struct section ids = read_section(&all);

		/* A damaged list costs only that event's samples. */
		if (!is_inside(&file, ids) || ids.size > MIN(file.end - id_bytes, MAX_SECTION_SIZE))
			ids.size = 0;
		struct cursor list = enter(&file, ids);

		id_bytes += ids.size;
		perf_events_add(events, attributes, cursor_bytes(&list, ids.size, SIZE_MAX),
		                file.error);
		arena_free(&arena);
	}
}

/*
 * Lists the features that the file has, and returns how many. Their bits are in an array of longs,
 * of a size that the file does not give. All have the host's name.
 */
static size_t list_features(struct cursor *header, uint8_t *features)
{
	uint8_t bits[FEATURE_LIMIT / 8];
	size_t count = 0, flip = 0; /* of a byte's index, where the bits lie in big-endian words */

	cursor_read(header, bits, sizeof(bits));
	if (header->big_endian)
		flip = bits[7] >> FEATURE_HOSTNAME & 1 ? 7 : 3;
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (bits[feature / 8 ^ flip] >> feature % 8 & 1)
			features[count++] = (uint8_t)feature;
	}
	return count;
}

/* Where the formats start, by their magic and looking from the end. 0 if they are not there. */
static uint64_t find_tracing_data(struct cursor file)
{
	char bytes[SEARCH_SIZE + TRACEDAT_LABEL_SIZE];

	for (uint64_t start = file.end; start && cursor_ok(&file);) {
		file.at = start -= MIN(start, SEARCH_SIZE);
		size_t size = (size_t)MIN(sizeof(bytes), file.end - start);

		cursor_read(&file, bytes, size);
		const char *found = memmem(bytes, size, TRACEDAT_MAGIC, TRACEDAT_LABEL_SIZE);

		if (found)
			return start + (uint64_t)(found - bytes);
	}
	return 0;
}

/* 0 if the file has none there. */
static uint64_t offset_at(const struct cursor *file, uint64_t at)
{
	struct cursor entry = enter(file, (struct section){ at, 8 });

	return entry.end - entry.at == 8 ? cursor_uint(&entry, 8) : 0;
}

/*
 * A table of the features' sections follows the records, with room to spare, and the first section
 * follows that. Where the file has gained or lost bytes, that section is found by its magic.
 * Returns 0 if there is no table.
 */
static uint64_t find_table(const struct cursor *file, uint64_t table_size, uint64_t promised)
{
	if (offset_at(file, promised) - promised - table_size <= MAX_TABLE_SIZE)
		return promised;
	uint64_t found = find_tracing_data(*file);

	for (uint64_t size = table_size; size <= MIN(found, MAX_TABLE_SIZE); size += SECTION_SIZE) {
		if (offset_at(file, found - size) == promised + size)
			return found - size;
	}
	return 0;
}

/* With --threads, each of perf's threads writes its samples to a file of its own: data.0 and up. */
static void read_thread_files(struct recording *recording, const char *path)
{
	struct raw_file file;

	for (unsigned i = 0; i < MAX_CPUS && !recording->error.code; i++) {
		const char *name = contents_printf(recording->contents, "%s.%u", path, i);

		if (i && tree_kind(recording->contents, name) != TREE_FILE)
			break;
		if (contents_open_raw(recording->contents, name, &file, &recording->error))
			stream_read_file(recording, &file, 0, file.size, file.cut);
	}
}

void perf_read_file(struct recording *recording, struct cursor *header)
{
	struct contents *contents = recording->contents;
	uint64_t attributes_size = cursor_uint(header, 8);
	struct section events = read_section(header), data = read_section(header);
	uint8_t features[FEATURE_LIMIT];

	cursor_skip(header, SECTION_SIZE);
	size_t count = list_features(header, features);

	read_events(&recording->events, *header, events, attributes_size);
	/* perf fills in the size last. Without it, the records go on to the end of the file. */
	uint64_t promised = data.offset + data.size, table_size = count * SECTION_SIZE;
	uint64_t table_at = data.size ? find_table(header, table_size, promised) : 0;
	bool lacks_table = data.size && !table_at && header->end - promised < 8;
	uint64_t end = table_at ? table_at : lacks_table ? promised : header->end;
	struct cursor table =
		enter(header, (struct section){ table_at, table_at ? table_size : 0 });

	for (size_t i = 0; cursor_ok(header) && table.end - table.at >= SECTION_SIZE; i++) {
		struct section section = read_section(&table);

		section.offset += table_at - promised;
		perf_read_feature(recording, features[i], enter(header, section));
	}
	recording->lacks_end = !data.size;
	if (!data.size && contents->formats.count)
		contents_warn(contents,
		              "%s was never finished, so it lacks what perf had yet to write",
		              contents->path);
	stream_read_file(recording, header->file, MIN(data.offset, end), end,
	                 !table_at && promised > end);
	/* Whole records may be gone, which leaves no other trace. */
	if (table_at && table_at < promised && !recording->flaws)
		survey_flaw(recording, (struct flaw){ FTD_DAMAGE_SHORT_PAGE, table_at, 0 });
	if (memchr(features, FEATURE_DIR_FORMAT, count))
		read_thread_files(recording, header->file->path);
}
