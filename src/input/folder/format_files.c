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
	atomic_bool is_listed;
	atomic_size_t taken; /* of the events */
};

struct systems {
	struct listing listing;
	struct system *items;
	atomic_size_t listed, formats_found;
	atomic_bool failed;
};

struct format_reader {
	struct systems *systems;
	struct contents found; /* this thread's own, until all are done; it borrows the members */
	char *room;            /* for a format, and a byte more */
	struct ftd_error error;
};

static bool list_system(struct format_reader *reader, struct system *system, const char *name)
{
	struct contents *contents = &reader->found;

	system->folder = tree_join(contents, contents->formats_path, name);
	if (!tree_list(contents, system->folder, &system->events, &reader->error))
		return false;
	system->files =
		arena_alloc(&contents->arena, system->events.count * sizeof(*system->files));
	system->is_listed = system->files != NULL;
	return system->files || error_no_memory(&reader->error);
}

static void list_systems(struct format_reader *reader)
{
	struct systems *systems = reader->systems;

	for (size_t i; !systems->failed && (i = systems->listed++) < systems->listing.count;) {
		if (!list_system(reader, &systems->items[i], systems->listing.names[i]))
			systems->failed = true;
	}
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
		       cannot_open(path, &reader->error);
	struct view bytes = { reader->room, file->size = (size_t)size };

	if (!contents_check_size(&(struct raw_file){ .path = path, .size = bytes.size },
	                         MAX_FORMAT_SIZE, &reader->error) ||
	    !contents_check_encoding(path, bytes, &reader->error))
		return false;
	bytes.size = clean_text(reader->room, bytes.size);
	file->text = (struct view){ arena_copy(&reader->found.arena, bytes), bytes.size };
	return file->text.data || error_no_memory(&reader->error);
}

static bool read_from_archive(struct format_reader *reader, const struct system *system,
                              size_t index)
{
	struct contents *contents = &reader->found;
	const char *event = tree_join(contents, system->folder, system->events.names[index]);

	return contents_read_small(contents, tree_join(contents, event, "format"), MAX_FORMAT_SIZE,
	                           &system->files[index].text, &reader->error);
}

/* False with no error once there are too many formats, which take_formats() then reports. */
static bool read_share(struct format_reader *reader, const struct system *system, size_t first)
{
	bool is_unpacked = tree_is_unpacked(&reader->found, system->folder);
	/* Walking the whole path again would be a third of the cost of each file. */
	AUTO_CLOSE int folder =
		is_unpacked ? -1 : open(system->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	size_t found = 0;

	if (folder < 0 && !is_unpacked)
		return cannot_open(system->folder, &reader->error);
	for (size_t i = first; i < MIN(first + EVENTS_PER_SHARE, system->events.count); i++) {
		if (is_unpacked ? !read_from_archive(reader, system, i)
		                : !read_from_disk(reader, system, folder, i))
			return false;
		found += system->files[i].text.data != NULL;
	}
	return atomic_fetch_add(&reader->systems->formats_found, found) + found <= MAX_FORMATS;
}

/* A system that is still being listed is left to the thread that lists it. */
static void *read_systems(void *argument)
{
	struct format_reader *reader = argument;
	struct systems *systems = reader->systems;

	list_systems(reader);
	for (size_t i = 0; i < systems->listing.count; i++) {
		struct system *system = &systems->items[i];

		while (system->is_listed && !systems->failed) {
			size_t first = atomic_fetch_add(&system->taken, EVENTS_PER_SHARE);

			if (first >= system->events.count)
				break;
			if (!read_share(reader, system, first))
				systems->failed = true;
		}
	}
	return NULL;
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

static bool read_listed(struct contents *contents, struct systems *systems, struct ftd_error *error)
{
	size_t count = threads_count(contents->threads, systems->listing.count, SYSTEMS_PER_THREAD);
	AUTO_FREE struct format_reader *readers = calloc(count, sizeof(*readers));
	bool ok = true;

	systems->items =
		arena_alloc(&contents->arena, systems->listing.count * sizeof(*systems->items));
	if (!readers || !systems->items)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		readers[i].systems = systems;
		readers[i].room = arena_alloc(&contents->arena, MAX_FORMAT_SIZE + 1);
		if (!readers[i].room)
			return error_no_memory(error);
		readers[i].found.formats_path = contents->formats_path;
		readers[i].found.members = contents->members;
	}
	threads_run(read_systems, readers, count, sizeof(*readers));
	for (struct format_reader *reader = readers; reader < readers + count; reader++) {
		ok = ok && (!reader->error.code || error_copy(error, &reader->error));
		arena_take(&contents->arena, &reader->found.arena);
		reader->found.members.items = NULL;
		contents_free(&reader->found);
	}
	for (size_t i = 0; ok && i < systems->listing.count; i++)
		ok = take_formats(contents, &systems->items[i], systems->listing.names[i], error);
	return ok;
}

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error)
{
	struct systems systems = { 0 };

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
	return tree_list(contents, contents->formats_path, &systems.listing, error) &&
	       read_listed(contents, &systems, error);
}
