/*
 * The form that perf gives a file (tools/perf/Documentation/perf.data-file-format.txt): a header,
 * the events, the records, and last the features. The header says where each lies.
 */
#include "contents/files.h"
#include "input/perf/features.h"
#include "input/perf/recording.h"

#define SECTION_SIZE 16 /* an offset and a size */
#define MAX_TABLE_SIZE ((uint64_t)FEATURE_LIMIT * SECTION_SIZE)
#define MAX_ATTRIBUTES_SIZE 4096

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

static void read_ids(struct survey *survey, struct cursor ids)
{
	char some[4096];

	for (size_t size; (size = (size_t)MIN(sizeof(some), ids.end - ids.at));) {
		if (!cursor_read(&ids, some, size))
			return;
		if (!perf_events_add_ids(&survey->events, (struct view){ some, size }))
			error_no_memory(ids.error);
	}
}

/* Each event's attributes are followed by the section that has its IDs. */
static void read_events(struct survey *survey, const struct cursor *file, struct section section,
                        uint64_t size)
{
	struct cursor all = enter(file, section);
	char attributes[MAX_ATTRIBUTES_SIZE];
	uint64_t id_bytes = 0;

	if (size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || size > sizeof(attributes) ||
	    !is_inside(file, section) || section.size < size || section.size / size > MAX_FORMATS)
		cursor_fail(&all, FTD_ERR_INPUT,
		            "the list of events is cut short or damaged; copy the file again");
	while (cursor_ok(&all) && all.end - all.at >= size) {
		struct view read = { attributes, (size_t)size - SECTION_SIZE };

		if (cursor_read(&all, attributes, read.size) &&
		    !perf_events_add(&survey->events, read))
			error_no_memory(all.error);
		struct section ids = read_section(&all);

		/* A damaged list costs only that event's samples. */
		if (cursor_ok(&all) && is_inside(file, ids) && ids.size <= file->end - id_bytes) {
			id_bytes += ids.size;
			read_ids(survey, enter(file, ids));
		}
	}
}

struct feature_set {
	uint8_t bits[FEATURE_LIMIT / 8];
	size_t flip; /* of a byte's index, where the bits lie in big-endian words */
};

static bool has_feature(const struct feature_set *set, unsigned feature)
{
	return set->bits[feature / 8 ^ set->flip] >> feature % 8 & 1;
}

/* They are an array of longs, of a size that the file does not give. All have the host's name. */
static struct feature_set read_feature_set(struct cursor *header)
{
	struct feature_set set = { .flip = header->big_endian ? 7 : 0 };

	cursor_read(header, set.bits, sizeof(set.bits));
	if (header->big_endian && !has_feature(&set, FEATURE_HOSTNAME))
		set.flip = 3;
	return set;
}

static uint64_t table_size(const struct feature_set *set)
{
	uint64_t size = 0;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		size += has_feature(set, feature) ? SECTION_SIZE : 0;
	return size;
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
static uint64_t find_table(const struct cursor *file, const struct feature_set *set,
                           uint64_t promised)
{
	if (offset_at(file, promised) - promised - table_size(set) <= MAX_TABLE_SIZE)
		return promised;
	uint64_t found = perf_find_tracing_data(file);

	for (uint64_t size = table_size(set); size <= MIN(found, MAX_TABLE_SIZE);
	     size += SECTION_SIZE) {
		if (offset_at(file, found - size) == promised + size)
			return found - size;
	}
	return 0;
}

static void read_features(struct survey *survey, const struct cursor *file,
                          const struct feature_set *set, uint64_t table_at, uint64_t promised)
{
	struct cursor table = enter(file, (struct section){ table_at, table_size(set) });

	for (unsigned feature = 0; feature < FEATURE_LIMIT && cursor_ok(file); feature++) {
		if (!has_feature(set, feature) || table.end - table.at < SECTION_SIZE)
			continue;
		struct section section = read_section(&table);

		section.offset += table_at - promised;
		survey_feature(survey, feature, enter(file, section));
	}
}

/* With --threads, each of perf's threads writes its samples to a file of its own: data.0 and up. */
static void read_thread_files(struct recording *recording, const char *path)
{
	struct survey *survey = &recording->survey;
	struct raw_file file;

	for (unsigned i = 0; i < MAX_CPUS && survey_ok(survey); i++) {
		const char *name = arena_printf(&survey->contents->arena, "%s.%u", path, i);

		if (!name)
			error_no_memory(&survey->error);
		else if (i && tree_kind(survey->contents, name) != TREE_FILE)
			break;
		else if (contents_open_raw(survey->contents, name, &file, &survey->error))
			recording_read_file(recording, &file, 0, file.size, file.cut);
	}
}

void perf_read_file(struct recording *recording, struct cursor *header)
{
	struct survey *survey = &recording->survey;
	struct contents *contents = survey->contents;
	uint64_t attributes_size = cursor_uint(header, 8);
	struct section events = read_section(header), data = read_section(header);

	cursor_skip(header, SECTION_SIZE);
	struct feature_set set = read_feature_set(header);

	if (cursor_ok(header))
		read_events(survey, header, events, attributes_size);
	if (!cursor_ok(header))
		return;
	/* perf fills in the size last. Without it, the records go on to the end of the file. */
	uint64_t promised = data.offset + data.size;
	uint64_t table_at = data.size ? find_table(header, &set, promised) : 0;
	bool lacks_table = data.size && !table_at && header->end - promised < 8;
	uint64_t end = table_at ? table_at : lacks_table ? promised : header->end;

	if (table_at)
		read_features(survey, header, &set, table_at, promised);
	survey->lacks_end = !data.size;
	if (!data.size && contents->formats.count)
		contents_warn(contents,
		              "%s was never finished, so it lacks what perf had yet to write",
		              contents->path);
	if (cursor_ok(header))
		recording_read_file(recording, header->file, MIN(data.offset, end), end,
		                    !table_at && promised > end);
	/* Whole records may be gone, which leaves no other trace. */
	if (table_at && table_at < promised && !survey->flaws)
		survey_flaw(survey, (struct flaw){ FTD_DAMAGE_SHORT_PAGE, table_at, 0 });
	if (has_feature(&set, FEATURE_DIR_FORMAT))
		read_thread_files(recording, header->file->path);
}
