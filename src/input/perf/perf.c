#include "input/perf/perf.h"

#include "input/folder/folder.h"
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

static bool check_events(struct recording *recording)
{
	static const char bare[] =
		"tracepoints were recorded without their fields, times or CPUs; record with -R";
	static const char none[] =
		"perf recorded no tracepoints; name some, as in perf record -e 'sched:*', or use perf report";
	struct contents *contents = recording->contents;
	bool has_usable = false, has_bare = false;

	FOR_EACH(const struct perf_event, event, &recording->events.all) {
		has_usable |= event->is_usable;
		has_bare |= event->is_tracepoint && !event->is_usable;
	}
	if (!recording->events.all.count)
		return error_set(&recording->error, FTD_ERR_INPUT,
		                 "%s ends before it names an event; did perf record fail?",
		                 contents->path);
	if (!has_usable)
		return error_set(&recording->error, FTD_ERR_INPUT, "%s: %s", contents->path,
		                 has_bare ? bare : none);
	if (has_bare)
		contents_warn(contents, "%s: some %s", contents->path, bare);
	if (contents->formats.count)
		return true;
	return error_set(
		&recording->error, FTD_ERR_INPUT,
		"%s has no formats, as when perf is killed or the file is cut short; give `.formats` a copy of /sys/kernel/tracing/events from the traced boot",
		contents->path);
}

/*
 * perf starts one CPU after another, and stops them likewise. If it recorded itself doing so, a
 * CPU's first and last records are those moments. A CPU that is silent for much longer was idle.
 */
static void note_staggered_cpus(struct recording *recording)
{
	static const uint64_t edges[] = { 0, UINT64_MAX };
	struct contents *contents = recording->contents;
	const struct cpu_plan *plans = recording->plan.cpus.items;
	uint64_t first = PERF_END_OF_TIME, latest = recording->latest;

	for (size_t i = 0; i < contents->cpus.count; i++)
		first = plans[i].first_time ? MIN(first, plans[i].first_time) : first;
	for (size_t i = 0; i < contents->cpus.count; i++) {
		if (!plans[i].first_time)
			continue;
		bool starts_late =
			plans[i].first_time > first && plans[i].first_time - first < MAX_STAGGER_NS;
		bool stops_early =
			plans[i].last < latest && latest - plans[i].last < MAX_STAGGER_NS;

		if (stops_early && (!contents->first_stop || plans[i].last < contents->first_stop))
			contents->first_stop = plans[i].last;
		contents->cpus.items[i].gaps = starts_late ? edges : edges + 1;
		contents->cpus.items[i].gap_count = (size_t)starts_late + stops_early;
	}
}

static void add_cpus(struct recording *recording)
{
	struct contents *contents = recording->contents;
	uint32_t count = MAX(contents->possible_cpus, (uint32_t)recording->plan.cpus.count);

	for (uint32_t i = 0; i < count; i++) {
		const struct cpu_plan *plan = plan_cpu(&recording->plan, i);
		struct contents_cpu *cpu = contents_add_cpu(contents, i, &recording->error);

		if (!plan || !cpu)
			return;
		cpu->kind = &perf_source_kind;
		cpu->origin = recording;
		cpu->pages.size = contents->is_live ? 0 : plan->bytes;
	}
	if (recording->shows_perf && !recording->events.follows_tasks && !contents->is_live)
		note_staggered_cpus(recording);
}

static int32_t find_tgid(void *context, int32_t pid)
{
	struct recording *recording = context;

	pthread_mutex_lock(&recording->lock);
	int32_t tgid = perf_names_tgid(&recording->names, pid);

	pthread_mutex_unlock(&recording->lock);
	return tgid;
}

static bool finish(struct recording *recording, struct ftd_error *error)
{
	struct contents *contents = recording->contents;

	if (recording->error.code || !check_events(recording))
		return error_copy(error, &recording->error);
	recording->is_open = true;
	contents->is_live = recording->pipe >= 0;
	contents->endian = recording->events.big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	/* Exports put the records on pages, which must hold the largest. */
	contents->page_size = contents->is_live ? UINT16_MAX + 1 : MIN_PAGE_SIZE;
	while (!contents->is_live && contents->page_size < recording->largest + PAGE_OVERHEAD)
		contents->page_size *= 2;
	contents->lacks_pages = true;
	contents->record_padding = RECORD_PADDING;
	contents->find_tgid = contents->is_live ? find_tgid : NULL;
	contents->tgid_context = recording;
	contents->sides[SIDE_TRACER] = view_of("nop");
	perf_finish_features(recording);
	add_cpus(recording);
	perf_names_settle(&recording->names, 1, SIZE_MAX);
	perf_names_describe(&recording->names, contents);
	return error_check(&recording->error, error);
}

static void release(void *object)
{
	struct recording *recording = object;

	stream_free(recording->stream);
	free(recording->events.all.items);
	map_free(&recording->events.ids);
	perf_names_free(&recording->names);
	plan_free(&recording->plan);
	free(recording->files.items);
}

/* A saved capture has the kernel's version beside its formats. */
static void read_given_formats(struct contents *contents, const char *folder)
{
	format_files_read(contents, folder);
	folder = contents->formats_path;
	sides_read(contents, contents->sides, SIDE_HEADER_PAGE,
	           find_plain_or_compressed(contents, folder, "header_page"));
	sides_read(contents, contents->sides, SIDE_VERSION,
	           find_plain_or_compressed(contents, folder, "../version"));
}

static struct recording *start(struct contents *contents, const char *magic, int pipe,
                               struct ftd_error *error)
{
	const struct ftd_open_options *options = contents->options;
	struct recording *recording = contents_new(contents, sizeof(*recording), release, error);

	if (options->formats)
		read_given_formats(contents, options->formats);
	if (!recording || !error_check(&contents->error, error))
		return NULL;
	*recording = (struct recording){
		.contents = contents,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.events.big_endian = is_big_endian(magic),
		.names.error = &recording->error,
		.plan = { .contents = contents, .error = &recording->error },
		.pipe = pipe,
		.is_read_once = options->flags & FTD_OPEN_READ_ONCE,
		.names_tasks = !options->cmdlines,
		.previous_cpu = PERF_ANY_CPU,
	};
	return recording;
}

bool perf_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct cursor header = { .file = file, .end = file->size, .error = error };
	char first_bytes[PIPE_HEADER_SIZE];

	if (!cursor_read(&header, first_bytes, sizeof(first_bytes)))
		return false;
	struct recording *recording = start(contents, first_bytes, -1, error);

	if (!recording)
		return false;
	header.big_endian = recording->events.big_endian;
	header.error = &recording->error;
	if (perf_streams((struct view){ first_bytes, sizeof(first_bytes) }))
		stream_read_file(recording, file, PIPE_HEADER_SIZE, file->size, file->cut);
	else
		perf_read_file(recording, &header);
	survey_end(recording);
	return finish(recording, error);
}

bool perf_read_pipe(struct contents *contents, struct view first_bytes, int fd,
                    struct ftd_error *error)
{
	struct recording *recording = start(contents, first_bytes.data, fd, error);

	if (!recording)
		return false;
	stream_start_pipe(recording, first_bytes, PIPE_HEADER_SIZE);
	/* A perf too old to say how many CPUs there are must be read to its end. */
	pthread_mutex_lock(&recording->lock);
	while (!recording->error.code && recording->pipe >= 0 &&
	       !(recording->has_started && contents->possible_cpus) &&
	       contents_progress(contents, 0, &recording->error))
		stream_read_pipe(recording);
	pthread_mutex_unlock(&recording->lock);
	return finish(recording, error);
}
