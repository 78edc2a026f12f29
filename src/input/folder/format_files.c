/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time, so threads share out the systems.
 */
#include <errno.h>
#include <stdatomic.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/threads.h"
#include "input/folder/format_files.h"

#define SYSTEMS_PER_THREAD 16

struct systems {
	LIST(const char *) names;
	atomic_size_t next;
};

struct format_reader {
	struct systems *systems;
	struct contents found; /* this thread's own, until all are done */
	struct ftd_error error;
};

static bool read_system(struct contents *contents, const char *system, struct ftd_error *error)
{
	const char *folder = contents_join(contents, contents->formats_path, system), *name;

	if (!folder)
		return error_no_memory(error);
	AUTO_CLOSEDIR DIR *listing = opendir(folder);

	if (!listing && errno != ENOTDIR && errno != ENOENT)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot list", folder);
	while ((name = next_name(listing))) {
		struct contents_format format = {
			.system = system,
			.path = arena_printf(&contents->arena, "%s/%s/format", folder, name),
		};

		if (!contents_read_text(contents, format.path, MAX_FORMAT_SIZE, &format.text,
		                        error) ||
		    (format.text.data && !contents_add_format(contents, format, error)))
			return false;
	}
	return true;
}

static void *read_systems(void *argument)
{
	struct format_reader *reader = argument;
	struct systems *systems = reader->systems;

	for (size_t i; (i = systems->next++) < systems->names.count;) {
		if (!read_system(&reader->found, systems->names.items[i], &reader->error))
			systems->next = systems->names.count;
	}
	return NULL;
}

static bool read_listed(struct contents *contents, struct systems *systems, struct ftd_error *error)
{
	size_t count = threads_count(contents->threads, systems->names.count, SYSTEMS_PER_THREAD);
	AUTO_FREE struct format_reader *readers = calloc(count, sizeof(*readers));
	bool ok = true;

	if (!readers)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		readers[i].systems = systems;
		readers[i].found.formats_path = contents->formats_path;
	}
	threads_run(read_systems, readers, count, sizeof(*readers));
	for (struct format_reader *reader = readers; reader < readers + count; reader++) {
		ok = ok &&
		     (reader->error.code ? error_copy(error, &reader->error)
		                         : contents_take_formats(contents, &reader->found, error));
		contents_free(&reader->found);
	}
	return ok;
}

static bool list_systems(struct contents *contents, struct systems *systems,
                         struct ftd_error *error)
{
	const char *folder = contents->formats_path, *name;
	AUTO_CLOSEDIR DIR *listing = opendir(folder);

	if (!listing && errno == ENOENT)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s: no such folder; --formats takes the saved events/ folder",
		                 folder);
	if (!listing)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot list the formats", folder);
	while ((name = next_name(listing))) {
		const char **slot = LIST_ADD(&systems->names);

		if (!slot || !(*slot = arena_copy(&contents->arena, span_of(name))))
			return error_no_memory(error);
	}
	return true;
}

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error)
{
	struct systems systems = { 0 };

	contents->formats_path = arena_copy(&contents->arena, span_of(folder));
	if (!contents->formats_path)
		return error_no_memory(error);
	bool ok = list_systems(contents, &systems, error) && read_listed(contents, &systems, error);

	free(systems.names.items);
	return ok;
}
