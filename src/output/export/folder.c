/* A new capture folder that holds the selection, and only the formats and facts that it uses. */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "input/fit/fit.h"
#include "output/export/export.h"

struct folder {
	struct exporter export; /* first, since it is the context of put_pages() */
	int root;               /* it is filled under a hidden name */
	atomic_uint_fast64_t bytes;
};

static struct path path_in(const char *instance, const char *folder, const char *name)
{
	if (*instance)
		return format_path("instances/%s/%s%s", instance, folder, name);
	return format_path("%s%s", folder, name);
}

static struct path cpu_file(const struct exporter *export, size_t index, const char *name)
{
	struct path folder =
		format_path("per_cpu/cpu%u/", cpu_at(export->capture, index)->about.number);

	return path_in(export_instance(export, index), folder.text, name);
}

static bool cannot_write(const struct write_job *job, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_OUTPUT, "cannot write %s", job->options.path);
}

/* At offset 0 it starts the file, and makes the folders on the way. Any thread may call it. */
static bool write_file(struct folder *folder, struct path path, uint64_t offset, struct view bytes,
                       struct ftd_error *error)
{
	if (!offset && !make_folders(folder->root, path.text, 0777))
		return cannot_write(folder->export.job, error);
	int fd = openat(folder->root, path.text,
	                O_WRONLY | O_CLOEXEC | (offset ? 0 : O_CREAT | O_TRUNC), 0666);
	bool is_written = fd >= 0 && write_at(fd, bytes, offset);

	folder->bytes += bytes.size;
	if (fd < 0 || close(fd) != 0 || !is_written)
		return cannot_write(folder->export.job, error);
	return true;
}

/* Moves the draft into a file, unless the job has failed. */
static void write_draft(struct folder *folder, struct path path)
{
	struct view bytes = export_draft(&folder->export);

	if (!folder->export.job->error.code)
		write_file(folder, path, 0, bytes, &folder->export.job->error);
	folder->export.draft.count = 0;
}

static bool put_pages(void *context, size_t index, uint64_t offset, struct view pages,
                      struct ftd_error *error)
{
	struct folder *folder = context;

	return write_file(folder, cpu_file(&folder->export, index, "trace_pipe_raw"), offset, pages,
	                  error);
}

static void keep_event(struct exporter *export, const char *system, const char *name)
{
	const struct ftd_event *event = catalog_find(export->capture->catalog, system, name);

	if (event)
		export->events[event->index].is_kept = true;
}

/* Some formats decide how other events print, or pair. */
static void keep_telling_formats(struct exporter *export)
{
	const struct catalog *catalog = export->capture->catalog;
	bool any = false;

	FOR_EACH_EVENT(event, catalog) {
		if (!export->capture->facts->machine.version && event_tells_age(event))
			export->events[event->index].is_kept = true;
		if (!export->events[event->index].is_kept)
			continue;
		any = true;
		if (event->class == EVENT_SYSCALL_ENTER)
			keep_event(export, "syscalls", "sys_enter_write");
		if (equal(event->name, "sched_wakeup") && export->job->selection)
			keep_event(export, "sched", "sched_waking");
		if (event->class == EVENT_SYNTHETIC && event_mentions(event, "gfp_t"))
			keep_event(export, "kmem", "kmalloc");
	}
	if (!any)
		export->events[catalog_any_event(catalog)->index].is_kept = true;
}

static bool fill(struct folder *folder, struct write_job *job)
{
	const struct catalog *catalog = job->capture->catalog;
	struct exporter *export = &folder->export;

	if (!export_init(export))
		return false;
	for (size_t i = 0; i < cpu_count(job->capture); i++)
		write_draft(folder, cpu_file(export, i, "trace_pipe_raw"));
	if (job->error.code || !export_pack(export, put_pages, false))
		return false;
	for (size_t i = 0; i < cpu_count(job->capture); i++) {
		if (!cpu_at(job->capture, i)->about.has_stats)
			continue;
		export_stats(export, i);
		write_draft(folder, cpu_file(export, i, "stats"));
	}
	keep_telling_formats(export);
	FOR_EACH_EVENT(event, catalog) {
		if (!export->events[event->index].is_kept)
			continue;
		put_view(export->out, event->format->text);
		write_draft(folder, format_path("events/%s/%s/format", event->system, event->name));
	}
	for (const char **instance = export->buffers; *instance; instance++) {
		for (enum side side = SIDE_COUNT; side--;) {
			const char *place = side <= SIDE_HEADER_EVENT ? "events/" : "";

			if (export_side(export, *instance, side))
				write_draft(folder, path_in(*instance, place, side_names[side]));
		}
	}
	if (export->usage.types.count) {
		export_btf(export);
		write_draft(folder, format_path("btf/vmlinux"));
	}
	return !job->error.code && job_check_outcome(job) && job_report_progress(job, 1);
}

static bool check_unused(const char *path, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *existing = opendir(path);

	if (!existing && errno == ENOMEM)
		return error_no_memory(error);
	if (is_file(path) || next_name(existing))
		return error_set(
			error, FTD_ERR_OUTPUT,
			"%s exists already, and a capture is never replaced; name a new folder",
			path);
	return true;
}

bool write_folder(struct write_job *job)
{
	AUTO_FREE char *path = strdup(job->options.path);
	struct folder folder = { .export = { .job = job, .passes = 1, .notes_lookups = true } };

	for (size_t size = path ? strlen(path) : 0; size > 1 && path[size - 1] == '/';)
		path[--size] = '\0';
	AUTO_FREE char *hidden = path ? temporary_name(path) : NULL;

	if (!hidden)
		return error_no_memory(&job->error);
	if (!check_unused(path, &job->error))
		return false;
	/* Private, since it holds kernel addresses. */
	if (mkdir(hidden, 0700) != 0)
		return cannot_write(job, &job->error);
	AUTO_CLOSE int root = folder.root = open(hidden, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool ok = root >= 0 ? fill(&folder, job) : cannot_write(job, &job->error);

	if (ok && rename(hidden, path) != 0)
		ok = cannot_write(job, &job->error);
	job->summary.bytes = folder.bytes;
	export_free(&folder.export);
	if (!ok) {
		remove_contents(AT_FDCWD, hidden);
		rmdir(hidden);
	}
	return ok;
}
