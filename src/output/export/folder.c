/* A new capture folder that holds the selection, and only the formats and facts that it uses. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

#include "base/file.h"
#include "input/fit/kernel_guess.h"
#include "output/export/sides.h"

/* Names in it are at most NAME_MAX bytes each. */
struct path {
	char text[4 * NAME_MAX];
};

struct folder {
	struct exporter export;
	struct write_job *job;
	int root; /* it is filled under a hidden name */
	/* All that is in it, oldest first, so that removing it needs no memory. */
	LIST(const char *) made;
	struct arena arena;
	FILE *file; /* the one being written */
};

static bool cannot_write(const struct folder *folder, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_OUTPUT, "cannot write %s", folder->job->options.path);
}

static bool close_file(struct folder *folder)
{
	struct ftd_error *error = &folder->job->error;
	FILE *file = folder->file;

	folder->file = NULL;
	if (!file)
		return true;
	bool is_written = fflush(file) == 0 && !ferror(file);

	folder->job->summary.bytes += (uint64_t)ftello(file);
	if (fclose(file) != 0 || !is_written)
		return cannot_write(folder, error);
	return true;
}

static bool will_make(struct folder *folder, const char *path)
{
	const char *copy = arena_copy(&folder->arena, view_of(path));

	return copy ? LIST_PUSH(&folder->made, &folder->job->error, copy)
	            : error_no_memory(&folder->job->error);
}

/* Closes the file before, and makes the folders on the way to this one. */
static bool start_file(struct folder *folder, struct path file)
{
	struct ftd_error *error = &folder->job->error;
	char *path = file.text;

	if (!close_file(folder))
		return false;
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (faccessat(folder->root, path, F_OK, 0) == 0)
			continue;
		if (!will_make(folder, path))
			return false;
		if (mkdirat(folder->root, path, 0777) != 0)
			return cannot_write(folder, error);
	}
	if (!will_make(folder, path))
		return false;
	int fd = openat(folder->root, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	folder->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (folder->file)
		return true;
	cannot_write(folder, error);
	close_descriptor(&fd);
	return false;
}

PRINTF_LIKE(2) static struct path path_in(const char *instance, const char *format, ...)
{
	struct path path;
	int size =
		*instance ? snprintf(path.text, sizeof(path.text), "instances/%s/", instance) : 0;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text + size, sizeof(path.text) - (size_t)size, format, args);
	va_end(args);
	return path;
}

static struct path cpu_file(const struct folder *folder, size_t index, const char *name)
{
	return path_in(export_instance(&folder->export, index), "per_cpu/cpu%u/%s",
	               cpu_at(folder->job->capture, index)->about.number, name);
}

static bool put_pages(void *context, size_t index, uint64_t offset, struct view pages,
                      struct ftd_error *error)
{
	const struct folder *folder = context;
	struct path path = cpu_file(folder, index, "trace_pipe_raw");
	int fd = openat(folder->root, path.text, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return cannot_write(folder, error);
	bool is_written = write_at(fd, pages, offset);

	if (close(fd) != 0 || !is_written)
		return cannot_write(folder, error);
	return true;
}

static bool write_cpus(struct folder *folder)
{
	const struct ftd_capture *capture = folder->job->capture;

	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!start_file(folder, cpu_file(folder, i, "trace_pipe_raw")))
			return false;
	}
	if (!close_file(folder) || !export_pack(&folder->export, put_pages, folder, false))
		return false;
	for (size_t i = 0; i < cpu_count(capture); i++) {
		folder->job->summary.bytes += export_size(&folder->export, i);
		if (!cpu_at(capture, i)->about.has_stats)
			continue;
		if (!start_file(folder, cpu_file(folder, i, "stats")))
			return false;
		export_stats(&folder->export, i, folder->file);
	}
	return true;
}

static void keep_event(struct exporter *export, const char *system, const char *name)
{
	const struct ftd_event *event = catalog_find(export->capture->catalog, system, name);

	if (event)
		export->events[event->index] = true;
}

/* Some formats decide how other events print, or pair. */
static void keep_telling_formats(struct exporter *export)
{
	const struct catalog *catalog = export->capture->catalog;
	bool any = false;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (!export->capture->facts->machine.version && event_tells_age(event))
			export->events[i] = true;
		if (!export->events[i])
			continue;
		any = true;
		if (event->class == EVENT_SYSCALL_ENTER)
			keep_event(export, "syscalls", "sys_enter_write");
		if (equal(event->name, "sched_wakeup") && export->job->selection)
			keep_event(export, "sched", "sched_waking");
		if (event->class == EVENT_SYNTHETIC && event_mentions(event, "gfp_t"))
			keep_event(export, "kmem", "kmalloc");
	}
	export->events[catalog_any_event(catalog)->index] |= !any;
}

static bool write_formats(struct folder *folder)
{
	const struct catalog *catalog = folder->job->capture->catalog;

	keep_telling_formats(&folder->export);
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (!folder->export.events[i])
			continue;
		if (!start_file(folder,
		                path_in("", "events/%s/%s/format", event->system, event->name)))
			return false;
		put_view(folder->file, event->format->text);
	}
	return true;
}

static bool write_sides(struct folder *folder, const char *instance)
{
	struct exporter *export = &folder->export;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!export_has_side(export, instance, side) ||
		    (side == SIDE_MODULES && !export->usage.symbols.count))
			continue;
		if (!start_file(folder, path_in(instance, "%s%s",
		                                side <= SIDE_HEADER_EVENT ? "events/" : "",
		                                side_names[side])))
			return false;
		export_side(export, instance, side, false, folder->file);
	}
	return true;
}

static bool write_btf(struct folder *folder)
{
	struct usage *usage = &folder->export.usage;

	if (!usage->types.count)
		return true;
	if (!start_file(folder, path_in("", "btf/vmlinux")))
		return false;
	if (!export_btf(usage, folder->job->capture->facts->machine.big_endian, folder->file))
		return error_no_memory(&folder->job->error);
	return true;
}

static bool fill(struct folder *folder)
{
	struct write_job *job = folder->job;
	const char *instance;
	bool ok = export_init(&folder->export, job, 1, true) && write_cpus(folder) &&
	          write_formats(folder);

	for (size_t i = 0; ok && (instance = export_buffer(&folder->export, i)); i++)
		ok = write_sides(folder, instance);
	return ok && write_btf(folder) && close_file(folder) && job_check_outcome(job) &&
	       job_report_progress(job, 1);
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

static void remove_made(const struct folder *folder, const char *hidden)
{
	for (size_t i = folder->made.count; i--;) {
		if (unlinkat(folder->root, folder->made.items[i], 0) != 0)
			unlinkat(folder->root, folder->made.items[i], AT_REMOVEDIR);
	}
	rmdir(hidden);
}

bool write_folder(struct write_job *job)
{
	AUTO_FREE char *path = strdup(job->options.path);
	struct folder folder = { .job = job };

	for (size_t size = path ? strlen(path) : 0; size > 1 && path[size - 1] == '/';)
		path[--size] = '\0';
	AUTO_FREE char *hidden = path ? temporary_name(path) : NULL;

	if (!hidden)
		return error_no_memory(&job->error);
	if (!check_unused(path, &job->error))
		return false;
	/* Private, since it holds kernel addresses. */
	if (mkdir(hidden, 0700) != 0)
		return cannot_write(&folder, &job->error);
	folder.root = open(hidden, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool ok = folder.root >= 0 ? fill(&folder) : cannot_write(&folder, &job->error);

	if (ok && rename(hidden, path) != 0)
		ok = cannot_write(&folder, &job->error);
	if (folder.file)
		fclose(folder.file);
	if (!ok)
		remove_made(&folder, hidden);
	close_descriptor(&folder.root);
	export_free(&folder.export);
	arena_free(&folder.arena);
	free(folder.made.items);
	return ok;
}
