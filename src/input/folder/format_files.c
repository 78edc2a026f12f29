/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time, so threads share out the systems.
 */
#include "input/folder/format_files.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/threads.h"
#include "contents/files.h"

#define SYSTEMS_PER_THREAD 16

struct systems {
	struct listing listing;
	atomic_size_t next;
};

struct format_reader {
	struct systems *systems;
	struct contents found; /* this thread's own, until all are done; it borrows the members */
	struct ftd_error error;
};

static bool read_system(struct contents *contents, const char *system, struct ftd_error *error)
{
	const char *folder = tree_join(contents, contents->formats_path, system);
	struct listing events;

	if (!tree_list(contents, folder, &events, error))
		return false;
	/* Walking the whole path again would be a third of the cost of each file. */
	AUTO_CLOSE int fd = events.count ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	for (size_t i = 0; i < events.count; i++) {
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "%s/format", events.names[i]);
		struct contents_format format = { system,
			                          tree_join(contents, folder, name),
			                          { 0 } };

		if (!contents_read_small_at(contents, fd < 0 ? AT_FDCWD : fd,
		                            fd < 0 ? format.path : name, format.path,
		                            MAX_FORMAT_SIZE, &format.text, error) ||
		    (format.text.data && !contents_add_format(contents, format, error)))
			return false;
	}
	return true;
}

static void *read_systems(void *argument)
{
	struct format_reader *reader = argument;
	struct systems *systems = reader->systems;

	for (size_t i; (i = systems->next++) < systems->listing.count;) {
		if (!read_system(&reader->found, systems->listing.names[i], &reader->error))
			systems->next = systems->listing.count;
	}
	return NULL;
}

static bool take_formats(struct contents *contents, struct contents *found, struct ftd_error *error)
{
	arena_take(&contents->arena, &found->arena);
	for (size_t i = 0; i < found->formats.count; i++) {
		if (!contents_add_format(contents, found->formats.items[i], error))
			return false;
	}
	for (size_t i = 0; i < found->inputs.count; i++) {
		struct file_id *slot = LIST_ADD(&contents->inputs);

		if (!slot)
			return error_no_memory(error);
		*slot = found->inputs.items[i];
	}
	return true;
}

static bool read_listed(struct contents *contents, struct systems *systems, struct ftd_error *error)
{
	size_t count = threads_count(contents->threads, systems->listing.count, SYSTEMS_PER_THREAD);
	AUTO_FREE struct format_reader *readers = calloc(count, sizeof(*readers));
	bool ok = true;

	if (!readers)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		readers[i].systems = systems;
		readers[i].found.formats_path = contents->formats_path;
		readers[i].found.members = contents->members;
	}
	threads_run(read_systems, readers, count, sizeof(*readers));
	for (struct format_reader *reader = readers; reader < readers + count; reader++) {
		ok = ok && (reader->error.code ? error_copy(error, &reader->error)
		                               : take_formats(contents, &reader->found, error));
		reader->found.members.items = NULL;
		contents_free(&reader->found);
	}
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
