#include "input/perf/perf.h"

#include "base/bounds.h"
#include "input/folder/folder.h"
#include "input/perf/features.h"
#include "input/perf/recording.h"
#include "input/sides.h"

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2", if it is little-endian */
#define PIPE_HEADER_SIZE 16
#define RECORD_PADDING 4 /* perf pads each so that it ends on 8 bytes after a size of 4 */
#define PAGE_OVERHEAD 16 /* beyond a sample's own header: a page's, a time extend and a count */
#define MAX_STAGGER_NS 250000000 /* perf starts, or stops, all CPUs within this time */

static bool is_big_endian(const char *magic)
{
	return load64(magic, true) == MAGIC;
}

bool perf_recognises(struct view first_bytes)
{
	return first_bytes.size >= 8 &&
	       load64(first_bytes.data, is_big_endian(first_bytes.data)) == MAGIC;
}

bool perf_streams(struct view first_bytes)
{
	return perf_recognises(first_bytes) && first_bytes.size >= PIPE_HEADER_SIZE &&
	       load64(first_bytes.data + 8, is_big_endian(first_bytes.data)) == PIPE_HEADER_SIZE;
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
	static const char none[] =
		"perf recorded no tracepoints; name some, as in perf record -e 'sched:*', or use perf report";
	struct contents *contents = survey->contents;
	bool has_bare = has_event(&survey->events, false);

	if (!survey->events.all.count)
		return error_set(&survey->error, FTD_ERR_INPUT,
		                 "%s ends before it names an event; did perf record fail?",
		                 contents->path);
	if (!has_event(&survey->events, true))
		return error_set(&survey->error, FTD_ERR_INPUT, "%s: %s", contents->path,
		                 has_bare ? bare : none);
	if (has_bare)
		contents_warn(contents, "%s: some %s", contents->path, bare);
	if (contents->formats.count)
		return true;
	return error_set(
		&survey->error, FTD_ERR_INPUT,
		"%s has no formats, as when perf is killed or the file is cut short; give `.formats` a copy of /sys/kernel/tracing/events from the traced boot",
		contents->path);
}

/*
 * perf starts one CPU after another, and stops them likewise. If it recorded itself doing so, a
 * CPU's first and last records are those moments. A CPU that is silent for much longer was idle.
 */
static void note_staggered_cpus(struct survey *survey)
{
	static const uint64_t edges[] = { 0, UINT64_MAX };
	struct contents *contents = survey->contents;
	const struct cpu_plan *plans = survey->plan.cpus.items;
	uint64_t first = PERF_END_OF_TIME;
	bool shows_perf = false;

	for (size_t i = 0; i < survey->events.all.count; i++)
		shows_perf |= survey->events.all.items[i].shows_perf;
	if (!shows_perf || survey->events.follows_tasks || contents->is_live)
		return;
	for (uint32_t i = 0; i < survey->cpu_limit; i++)
		first = plans[i].first_time ? MIN(first, plans[i].first_time) : first;
	for (uint32_t i = 0; i < survey->cpu_limit; i++) {
		struct contents_cpu *cpu = &contents->cpus.items[i];

		if (!plans[i].first_time)
			continue;
		bool starts_late =
			plans[i].first_time > first && plans[i].first_time - first < MAX_STAGGER_NS;
		bool stops_early = plans[i].last < survey->latest &&
		                   survey->latest - plans[i].last < MAX_STAGGER_NS;

		if (stops_early && (!contents->first_stop || plans[i].last < contents->first_stop))
			contents->first_stop = plans[i].last;
		cpu->gaps = starts_late ? edges : edges + 1;
		cpu->gap_count = (size_t)starts_late + stops_early;
	}
}

static bool add_cpus(struct recording *recording)
{
	struct survey *survey = &recording->survey;
	struct contents *contents = survey->contents;

	survey->cpu_limit = MAX(survey->cpu_limit, (uint32_t)MAX(survey->plan.cpus.count, 1));
	if (!plan_cpu(&survey->plan, survey->cpu_limit - 1, &survey->error))
		return error_no_memory(&survey->error);
	for (uint32_t i = 0; i < survey->cpu_limit; i++) {
		struct contents_cpu *cpu = contents_add_cpu(contents, i, &survey->error);

		if (!cpu)
			return false;
		cpu->kind = &perf_source_kind;
		cpu->origin = recording;
		cpu->pages.size = contents->is_live ? 0 : survey->plan.cpus.items[i].bytes;
	}
	note_staggered_cpus(survey);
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

static bool finish(struct recording *recording, struct ftd_error *error)
{
	struct survey *survey = &recording->survey;
	struct contents *contents = survey->contents;

	contents->is_live = recording->pipe >= 0;
	contents->endian = survey->events.big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->page_size =
		page_size_for(contents->is_live ? UINT16_MAX - PAGE_OVERHEAD : survey->largest);
	contents->lacks_pages = true;
	contents->record_padding = RECORD_PADDING;
	if (contents->is_live) {
		contents->find_tgid = recording_find_tgid;
		contents->tgid_context = recording;
	}
	contents->sides[SIDE_TRACER] = view_of("nop");
	survey->is_open = true;
	if (survey_ok(survey) && check_events(survey) &&
	    perf_finish_features(contents, &survey->events, contents->options->kernel_version,
	                         &survey->error) &&
	    add_cpus(recording) &&
	    !(perf_names_settle(&survey->names, 1) &&
	      perf_names_describe(&survey->names, contents)))
		error_no_memory(&survey->error);
	return error_check(&survey->error, error);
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
                               struct ftd_error *error)
{
	struct recording *recording = recording_new(contents, is_big_endian(magic), error);

	if (!recording || (contents->options->formats &&
	                   !read_given_formats(contents, contents->options->formats, error)))
		return NULL;
	recording->names_tasks = !contents->options->cmdlines;
	return recording;
}

bool perf_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct cursor header = { .file = file, .end = file->size, .error = error };
	char first_bytes[PIPE_HEADER_SIZE];

	if (!cursor_read(&header, first_bytes, sizeof(first_bytes)))
		return false;
	struct recording *recording = start(contents, first_bytes, error);

	if (!recording)
		return false;
	header.big_endian = recording->survey.events.big_endian;
	header.error = &recording->survey.error;
	if (perf_streams((struct view){ first_bytes, sizeof(first_bytes) }))
		recording_read_file(recording, file, PIPE_HEADER_SIZE, file->size, file->cut);
	else
		perf_read_file(recording, &header);
	if (survey_ok(&recording->survey))
		survey_end(&recording->survey);
	return finish(recording, error);
}

bool perf_read_pipe(struct contents *contents, struct view first_bytes, int fd,
                    struct ftd_error *error)
{
	struct recording *recording = start(contents, first_bytes.data, error);

	if (!recording)
		return false;
	struct survey *survey = &recording->survey;
	size_t room;

	recording->pipe = fd;
	recording->is_read_once = contents->options->flags & FTD_OPEN_READ_ONCE;
	survey->is_live = true;
	if (stream_init(&recording->stream, survey, NULL, IN_SPOOL, PIPE_HEADER_SIZE) &&
	    spool_add(&survey->spool, NULL, 0, &survey->error)) {
		memcpy(stream_room(&recording->stream, &room), first_bytes.data + PIPE_HEADER_SIZE,
		       first_bytes.size - PIPE_HEADER_SIZE);
		stream_add(&recording->stream, first_bytes.size - PIPE_HEADER_SIZE);
	}
	/* A perf too old to say how many CPUs there are must be read to its end. */
	pthread_mutex_lock(&recording->lock);
	while (survey_ok(survey) && recording->pipe >= 0 &&
	       !(survey->has_started && survey->cpu_limit) &&
	       contents_progress(contents, 0, &survey->error))
		recording_read_pipe(recording);
	pthread_mutex_unlock(&recording->lock);
	return finish(recording, error);
}
