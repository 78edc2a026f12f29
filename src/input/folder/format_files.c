/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time. So threads list the systems, and then share out their events.
 */
#include "input/folder/format_files.h"

#include <errno.h>
#include <fcntl.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/threads.h"
#include "contents/files.h"

#define SYSTEMS_PER_THREAD 16
#define EVENTS_PER_SHARE 32 /* syscalls/ alone has nearly half of them */

struct format_file {
	struct view text; /* its data is NULL if there is no such file */
	size_t size;      /* on disk */
};

struct system {
	const char *folder;
	struct listing events;
	struct format_file *files; /* one for each event */
};

/* The events of a system that one thread reads in one go. */
struct share {
	const struct system *system;
	size_t first;
};

struct systems {
	struct contents *contents;
	struct listing listing;
	struct system *items;
	LIST(struct share) shares;
	atomic_size_t formats_found;
};

struct format_reader {
	struct contents found; /* this thread's own, until all are done; it borrows the members */
	struct ftd_error *error;
	char *room; /* for a format, and a byte more */
};

static bool start_reader(struct loop_thread *thread)
{
	const struct systems *systems = thread->loop->shared;
	struct format_reader *reader = thread->state;

	reader->error = &thread->error;
	reader->found.formats_path = systems->contents->formats_path;
	reader->found.members = systems->contents->members;
	reader->room = malloc(MAX_FORMAT_SIZE + 1);
	if (!reader->room)
		return error_no_memory(&thread->error);
	return true;
}

static bool keep_readings(struct loop_thread *thread)
{
	const struct systems *systems = thread->loop->shared;
	struct format_reader *reader = thread->state;

	arena_take(&systems->contents->arena, &reader->found.arena);
	return true;
}

static void free_reader(void *state)
{
	struct format_reader *reader = state;

	reader->found.members.items = NULL;
	contents_free(&reader->found);
	free(reader->room);
}

static bool list_system(struct loop_thread *thread)
{
	const struct systems *systems = thread->loop->shared;
	struct system *system = &systems->items[thread->item];
	struct contents *contents = &((struct format_reader *)thread->state)->found;

	system->folder =
		tree_join(contents, contents->formats_path, systems->listing.names[thread->item]);
	if (!tree_list(contents, system->folder, &system->events, &thread->error))
		return false;
	system->files =
		arena_alloc(&contents->arena, system->events.count * sizeof(*system->files));
	if (!system->files)
		return error_no_memory(&thread->error);
	return true;
}

/* One read tells its size and its kind. A stat as well would take an eighth longer. */
static bool read_from_disk(struct format_reader *reader, const struct system *system, int folder,
                           size_t index)
{
	struct format_file *file = &system->files[index];
	/* The kernel has taken or given each of its two parts, so they fit. */
	char path[2 * (size_t)PATH_MAX + sizeof("//format")];
	char *name = stpcpy(stpcpy(path, system->folder), "/");

	stpcpy(stpcpy(name, system->events.names[index]), "/format");
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size =
		fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, reader->room, MAX_FORMAT_SIZE + 1, 0));

	if (size < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ESPIPE ||
		       cannot_open(path, reader->error);
	struct view bytes = { reader->room, file->size = (size_t)size };

	if (!contents_check_size(&(struct raw_file){ .path = path, .size = bytes.size },
	                         MAX_FORMAT_SIZE, reader->error) ||
	    !contents_check_encoding(path, bytes, reader->error))
		return false;
	bytes.size = clean_text(reader->room, bytes.size);
	file->text = (struct view){ arena_copy(&reader->found.arena, bytes), bytes.size };
	return file->text.data || error_no_memory(reader->error);
}

static bool read_from_archive(struct format_reader *reader, const struct system *system,
                              size_t index)
{
	struct contents *contents = &reader->found;
	const char *event = tree_join(contents, system->folder, system->events.names[index]);

	return contents_read_small(contents, tree_join(contents, event, "format"), MAX_FORMAT_SIZE,
	                           &system->files[index].text, reader->error);
}

/* Reads nothing once there are too many formats, which take_formats() then reports. */
static bool read_share(struct loop_thread *thread)
{
	struct systems *systems = thread->loop->shared;
	struct format_reader *reader = thread->state;
	const struct system *system = systems->shares.items[thread->item].system;
	size_t first = systems->shares.items[thread->item].first;

	if (systems->formats_found > MAX_FORMATS)
		return true;
	bool is_unpacked = tree_is_unpacked(&reader->found, system->folder);
	/* Walking the whole path again would be a third of the cost of each file. */
	AUTO_CLOSE int folder =
		is_unpacked ? -1 : open(system->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	size_t found = 0;

	if (folder < 0 && !is_unpacked)
		return cannot_open(system->folder, reader->error);
	for (size_t i = first; i < MIN(first + EVENTS_PER_SHARE, system->events.count); i++) {
		if (is_unpacked ? !read_from_archive(reader, system, i)
		                : !read_from_disk(reader, system, folder, i))
			return false;
		found += system->files[i].text.data != NULL;
	}
	systems->formats_found += found;
	return true;
}

static bool take_formats(struct contents *contents, const struct system *system, const char *name,
                         struct ftd_error *error)
{
	for (size_t i = 0; i < system->events.count; i++) {
		const struct format_file *file = &system->files[i];

		if (!file->text.data)
			continue;
		size_t *size = LIST_ADD(&contents->format_sizes);

		if (!size)
			return error_no_memory(error);
		*size = file->size;
		if (!contents_add_format(contents, (struct contents_format){ name, file->text },
		                         error))
			return false;
	}
	return true;
}

static bool add_shares(struct systems *systems, const struct system *system)
{
	for (size_t first = 0; first < system->events.count; first += EVENTS_PER_SHARE) {
		struct share *share = LIST_ADD(&systems->shares);

		if (!share)
			return false;
		*share = (struct share){ system, first };
	}
	return true;
}

static bool read_listed(struct contents *contents, struct systems *systems, struct ftd_error *error)
{
	size_t count = systems->listing.count;
	struct parallel_loop loop = {
		.items = count,
		.threads = threads_count(contents->threads, count, SYSTEMS_PER_THREAD),
		.state_size = sizeof(struct format_reader),
		.shared = systems,
		.start = start_reader,
		.run = list_system,
		.gather = keep_readings,
		.free_state = free_reader,
	};

	systems->items = arena_alloc(&contents->arena, count * sizeof(*systems->items));
	if (!systems->items)
		return error_no_memory(error);
	if (!parallel_loop_run(&loop, error))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!add_shares(systems, &systems->items[i]))
			return error_no_memory(error);
	}
	loop.items = systems->shares.count;
	loop.run = read_share;
	bool ok = parallel_loop_run(&loop, error);

	for (size_t i = 0; ok && i < count; i++)
		ok = take_formats(contents, &systems->items[i], systems->listing.names[i], error);
	return ok;
}

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error)
{
	struct systems systems = { .contents = contents };

	if (!tree_has_folder(contents, folder))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no such folder; " OPTION(formats) " takes the saved events/ folder",
			folder);
	if (is_in_tracefs(folder))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a part of the running kernel; copy it with 'cp -r', or use 'ftdecode save'",
			folder);
	contents->formats_path = contents_copy(contents, view_of(folder));
	contents->formats_folder = tree_absolute(contents, contents->formats_path);
	bool ok = tree_list(contents, contents->formats_path, &systems.listing, error) &&
	          read_listed(contents, &systems, error);

	free(systems.shares.items);
	return ok;
}
