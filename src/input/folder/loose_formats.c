/* Formats that are no part of a capture, as a driver's author has them before any recording. */
#include "base/bounds.h"
#include "base/lines.h"
#include "contents/files.h"
#include "contents/tree.h"
#include "input/folder/folder.h"

#define DEPTH 2 /* of folders between events/ and a format */

/* The name two folders up, as in SYSTEM/EVENT/format. A file by itself does not tell. */
static const char *system_of(struct contents *contents, const char *path)
{
	char real[PATH_MAX];
	struct view rest = view_of(realpath(path, real) ? real : path), name = { 0 };
	struct view event = { 0 }, system = { 0 };

	while (take_until(&rest, '/', &name) && rest.size) {
		system = event;
		event = name;
	}
	return view_is(name, "format") && system.size ? contents_copy(contents, system) : "unknown";
}

bool loose_format_read(struct contents *contents, const struct raw_file *file,
                       struct ftd_error *error)
{
	struct contents_format format = { .system = system_of(contents, file->path) };

	if (!format.system)
		return error_no_memory(error);
	return contents_read_text(contents, file, MAX_FORMAT_SIZE, &format.text, error) &&
	       contents_add_format(contents, format, error);
}

static bool read_below(struct contents *contents, const char *folder, int depth,
                       struct ftd_error *error)
{
	const char *own = tree_join(contents, folder, "format");
	struct listing inside = { 0 };
	struct raw_file file;

	if (tree_kind(contents, own) == TREE_FILE)
		return contents_open_raw(contents, own, &file, error) &&
		       loose_format_read(contents, &file, error);
	if (depth && !tree_list(contents, folder, &inside, error))
		return false;
	for (size_t i = 0; i < inside.count; i++) {
		if (!read_below(contents, tree_join(contents, folder, inside.names[i]), depth - 1,
		                error))
			return false;
	}
	return true;
}

bool loose_formats_read(struct contents *contents, const char *folder, struct ftd_error *error)
{
	return read_below(contents, folder, DEPTH, error);
}
