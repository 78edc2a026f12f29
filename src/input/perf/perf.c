#include "input/perf/perf.h"

#include "base/bounds.h"
#include "contents/files.h"
#include "input/folder/format_files.h"
#include "input/perf/features.h"
#include "input/perf/source.h"
#include "input/perf/tracing_data.h"
#include "input/sides.h"

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2", if it is little-endian */
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16 /* an offset and a size */
#define MAX_TABLE_SIZE ((uint64_t)FEATURE_LIMIT * SECTION_SIZE)
#define MAX_ATTRIBUTES_SIZE 4096
#define RECORD_PADDING 4 /* perf pads each so that it ends on 8 bytes after a size of 4 */
#define PAGE_OVERHEAD 16 /* beyond a sample's own header: a page's, a time extend and a count */

struct section {
	uint64_t offset, size;
};

static bool is_big_endian(const char *magic)
{
	return load64(magic, true) == MAGIC;
}

bool perf_recognises(struct span first_bytes)
{
	return first_bytes.size >= 8 &&
	       load64(first_bytes.data, is_big_endian(first_bytes.data)) == MAGIC;
}

bool perf_streams(struct span first_bytes)
{
	return perf_recognises(first_bytes) && first_bytes.size >= PIPE_HEADER_SIZE &&
	       load64(first_bytes.data + 8, is_big_endian(first_bytes.data)) == PIPE_HEADER_SIZE;
}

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
		if (!perf_events_add_ids(&survey->events, (struct span){ some, size }))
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
		struct span read = { attributes, (size_t)size - SECTION_SIZE };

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

static void read_features(struct contents *contents, const struct cursor *file,
                          const struct feature_set *set, uint64_t table_at, uint64_t promised)
{
	struct cursor table = enter(file, (struct section){ table_at, table_size(set) });

	for (unsigned feature = 0; feature < FEATURE_LIMIT && cursor_ok(file); feature++) {
		if (!has_feature(set, feature) || table.end - table.at < SECTION_SIZE)
			continue;
		struct section section = read_section(&table);

		section.offset += table_at - promised;
		if (feature != FEATURE_TRACING_DATA || !contents->formats.count)
			perf_read_feature(contents, feature, enter(file, section));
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

static void read_file_form(struct recording *recording, struct cursor *header)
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
		read_features(contents, header, &set, table_at, promised);
	if (!data.size && contents->formats.count)
		contents_warn(contents,
		              "%s was never finished, so it lacks what perf had yet to write",
		              contents->path);
	survey->cpu_limit = contents->possible_cpus;
	if (cursor_ok(header))
		recording_read_file(recording, header->file, MIN(data.offset, end), end,
		                    !table_at && promised > end);
	/* Whole records may be gone, which leaves no other trace. */
	if (table_at && table_at < promised && !survey->has_flaws)
		survey_flaw(survey, (struct flaw){ FTD_DAMAGE_SHORT_PAGE, table_at, 0 });
	if (has_feature(&set, FEATURE_DIR_FORMAT))
		read_thread_files(recording, header->file->path);
}

static bool has_event(const struct perf_events *events, bool is_usable)
{
	for (size_t i = 0; i < events->all.count; i++) {
		if (events->all.items[i].is_tracepoint &&
		    events->all.items[i].is_usable == is_usable)
			return true;
	}
	return false;
}

static bool check_events(struct survey *survey)
{
	static const char bare[] =
		"tracepoints were recorded without their fields, times or CPUs; record with -R";
	struct contents *contents = survey->contents;
	bool has_bare = has_event(&survey->events, false);

	if (!survey->events.all.count)
		return error_set(&survey->error, FTD_ERR_INPUT,
		                 "%s ends before it names an event; did perf record fail?",
		                 contents->path);
	if (!has_event(&survey->events, true))
		return error_set(
			&survey->error, FTD_ERR_INPUT, "%s: %s", contents->path,
			has_bare
				? bare
				: "perf recorded no tracepoints; name some, as in perf record -e 'sched:*', or use perf report");
	if (has_bare)
		contents_warn(contents, "%s: some %s", contents->path, bare);
	return contents->formats.count ||
	       error_set(
		       &survey->error, FTD_ERR_INPUT,
		       "%s has no formats, as when perf is killed or the file is cut short; give " OPTION(
			       formats) " a copy of /sys/kernel/tracing/events from the traced boot",
		       contents->path);
}

static bool add_cpus(struct recording *recording)
{
	struct survey *survey = &recording->survey;
	struct contents *contents = survey->contents;

	survey->cpu_limit = MAX(survey->cpu_limit, (uint32_t)MAX(survey->plan.cpus.count, 1));
	struct perf_origin *origins =
		arena_alloc(&contents->arena, survey->cpu_limit * sizeof(*origins));

	if (!origins || !plan_cpu(&survey->plan, survey->cpu_limit - 1, &survey->error))
		return error_no_memory(&survey->error);
	for (uint32_t i = 0; i < survey->cpu_limit; i++) {
		struct contents_cpu *cpu = contents_add_cpu(contents, i, &survey->error);

		if (!cpu)
			return false;
		origins[i] = (struct perf_origin){ recording, i };
		cpu->kind = &perf_source_kind;
		cpu->origin = &origins[i];
		cpu->pages.size = contents->is_live ? 0 : survey->plan.cpus.items[i].bytes;
	}
	return true;
}

/* Exports put the records on pages, which must hold the largest. */
static uint32_t page_size_for(uint32_t largest)
{
	uint32_t size = MIN_PAGE_SIZE;

	while (size < largest + PAGE_OVERHEAD)
		size *= 2;
	return size;
}

static bool finish(struct recording *recording, const struct ftd_open_options *options,
                   struct ftd_error *error)
{
	struct survey *survey = &recording->survey;
	struct contents *contents = survey->contents;

	contents->is_live = recording->pipe >= 0;
	contents->endian = survey->events.big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->page_size =
		page_size_for(contents->is_live ? UINT16_MAX - PAGE_OVERHEAD : survey->largest);
	contents->record_padding = RECORD_PADDING;
	if (contents->is_live) {
		contents->find_tgid = recording_find_tgid;
		contents->tgid_context = recording;
	}
	contents->sides[SIDE_TRACER] = span_of("nop");
	survey->is_open = true;
	if (survey_ok(survey) && check_events(survey) &&
	    perf_finish_features(contents, &survey->events, options->kernel_version,
	                         &survey->error) &&
	    add_cpus(recording) &&
	    !(perf_names_settle(&survey->names, 1) &&
	      perf_names_describe(&survey->names, contents)))
		error_no_memory(&survey->error);
	return survey_ok(survey) || error_copy(error, &survey->error);
}

/* A saved capture has the kernel's version beside its formats. */
static bool read_given_formats(struct contents *contents, const char *folder,
                               struct ftd_error *error)
{
	static const struct {
		enum side side;
		const char *name;
	} sides[] = { { SIDE_HEADER_PAGE, "header_page" }, { SIDE_VERSION, "../version" } };

	if (!format_files_read(contents, folder, error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const char *path =
			find_plain_or_compressed(contents, contents->formats_path, sides[i].name);

		if (path && !sides_read(contents, contents->sides, sides[i].side, path, error))
			return false;
	}
	return true;
}

static struct recording *start(struct contents *contents, const char *magic,
                               const struct ftd_open_options *options, struct ftd_error *error)
{
	struct recording *recording = recording_new(contents, is_big_endian(magic), error);

	if (!recording ||
	    (options->formats && !read_given_formats(contents, options->formats, error)))
		return NULL;
	recording->names_tasks = !options->cmdlines;
	return recording;
}

bool perf_read(struct contents *contents, const struct raw_file *file,
               const struct ftd_open_options *options, struct ftd_error *error)
{
	struct ftd_error failure = { 0 };
	struct cursor header = { .file = file, .end = file->size, .error = &failure };
	char first_bytes[PIPE_HEADER_SIZE];

	if (!cursor_read(&header, first_bytes, sizeof(first_bytes)))
		return error_copy(error, &failure);
	struct recording *recording = start(contents, first_bytes, options, error);

	if (!recording)
		return false;
	header.big_endian = recording->survey.events.big_endian;
	header.error = &recording->survey.error;
	if (perf_streams((struct span){ first_bytes, sizeof(first_bytes) }))
		recording_read_file(recording, file, PIPE_HEADER_SIZE, file->size, file->cut);
	else
		read_file_form(recording, &header);
	if (survey_ok(&recording->survey))
		survey_end(&recording->survey);
	return finish(recording, options, error);
}

bool perf_read_pipe(struct contents *contents, struct span first_bytes, int fd,
                    const struct ftd_open_options *options, struct ftd_error *error)
{
	struct recording *recording = start(contents, first_bytes.data, options, error);

	if (!recording)
		return false;
	struct survey *survey = &recording->survey;
	size_t room;

	recording->pipe = fd;
	survey->is_live = true;
	if (stream_init(&recording->stream, survey, NULL, IN_SPOOL, PIPE_HEADER_SIZE) &&
	    spool_add(&survey->spool, NULL, 0, &survey->error)) {
		memcpy(stream_room(&recording->stream, &room), first_bytes.data + PIPE_HEADER_SIZE,
		       first_bytes.size - PIPE_HEADER_SIZE);
		stream_add(&recording->stream, first_bytes.size - PIPE_HEADER_SIZE);
	}
	/* A perf too old to say how many CPUs there are must be heard out. */
	pthread_mutex_lock(&recording->lock);
	while (survey_ok(survey) && recording->pipe >= 0 &&
	       !(survey->has_started && survey->cpu_limit) &&
	       contents_progress(contents, 0, &survey->error))
		recording_read_pipe(recording);
	pthread_mutex_unlock(&recording->lock);
	return finish(recording, options, error);
}
