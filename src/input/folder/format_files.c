/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time. So threads list the systems, and then share out their events.
 */
#include "input/folder/format_files.h"

#include <fcntl.h>

#include "base/bounds.h"
#include "base/threads.h"
#include "contents/files.h"

#define SYSTEMS_PER_THREAD 16
#define EVENTS_PER_SHARE 32 /* syscalls/ alone has nearly half of them */

struct system {
	const char *folder;
	struct listing events;
	struct contents_format *formats; /* one for each event; with no text if it has no file */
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
	struct ftd_error error;
};

static bool list_system(struct format_reader *reader, struct system *system, const char *name)
{
	struct contents *contents = &reader->found;

	system->folder = tree_join(contents, contents->formats_path, name);
	if (!tree_list(contents, system->folder, &system->events, &reader->error))
		return false;
	system->formats =
		arena_alloc(&contents->arena, system->events.count * sizeof(*system->formats));
	for (size_t i = 0; system->formats && i < system->events.count; i++)
		system->formats[i].system = name;
	system->is_listed = system->formats != NULL;
	return system->formats || error_no_memory(&reader->error);
}

static void list_systems(struct format_reader *reader)
{
	struct systems *systems = reader->systems;

	for (size_t i; !systems->failed && (i = systems->listed++) < systems->listing.count;) {
		if (!list_system(reader, &systems->items[i], systems->listing.names[i]))
			systems->failed = true;
	}
}

static bool read_share(struct format_reader *reader, const struct system *system, size_t first)
{
	struct contents *contents = &reader->found;
	/* Walking the whole path again would be a third of the cost of each file. */
	AUTO_CLOSE int fd = open(system->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	size_t found = 0;

	for (size_t i = first; i < MIN(first + EVENTS_PER_SHARE, system->events.count); i++) {
		struct contents_format *format = &system->formats[i];
		const char *name = tree_join(contents, system->events.names[i], "format");

		format->path = tree_join(contents, system->folder, name);
		if (!contents_read_small_at(contents, fd < 0 ? AT_FDCWD : fd,
		                            fd < 0 ? format->path : name, format->path,
		                            MAX_FORMAT_SIZE, &format->text, &reader->error))
			return false;
		found += format->text.data != NULL;
	}
	return (reader->systems->formats_found += found) <= MAX_FORMATS;
}

/* A system that is still being listed is left to the thread that lists it. */
static void *read_systems(void *argument)
{
	struct format_reader *reader = argument;
	struct systems *systems = reader->systems;

	list_systems(reader);
	for (size_t i = 0, first; !systems->failed && i < systems->listing.count;) {
		struct system *system = &systems->items[i];

		if (!system->is_listed ||
		    (first = atomic_fetch_add(&system->taken, EVENTS_PER_SHARE)) >=
		            system->events.count)
			i++;
		else if (!read_share(reader, system, first))
			systems->failed = true;
	}
	return NULL;
}

static bool take_inputs(struct contents *contents, const struct contents *found,
                        struct ftd_error *error)
{
	for (size_t i = 0; i < found->inputs.count; i++) {
		struct file_id *slot = LIST_ADD(&contents->inputs);

		if (!slot)
			return error_no_memory(error);
		*slot = found->inputs.items[i];
	}
	return true;
}

static bool take_formats(struct contents *contents, const struct system *system,
                         struct ftd_error *error)
{
	for (size_t i = 0; i < system->events.count; i++) {
		if (system->formats[i].text.data &&
		    !contents_add_format(contents, system->formats[i], error))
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
		readers[i].found.formats_path = contents->formats_path;
		readers[i].found.members = contents->members;
	}
	threads_run(read_systems, readers, count, sizeof(*readers));
	for (struct format_reader *reader = readers; reader < readers + count; reader++) {
		ok = ok && (reader->error.code ? error_copy(error, &reader->error)
		                               : take_inputs(contents, &reader->found, error));
		arena_take(&contents->arena, &reader->found.arena);
		reader->found.members.items = NULL;
		contents_free(&reader->found);
	}
	for (size_t i = 0; ok && i < systems->listing.count; i++)
		ok = take_formats(contents, &systems->items[i], error);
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
	contents->formats_path = contents_copy(contents, span_of(folder));
	contents->formats_folder = tree_absolute(contents, contents->formats_path);
	return tree_list(contents, contents->formats_path, &systems.listing, error) &&
	       read_listed(contents, &systems, error);
}
