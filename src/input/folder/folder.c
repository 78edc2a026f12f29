#include "input/folder/folder.h"

#include <errno.h>

#include "contents/buffers.h"
#include "contents/tree.h"
#include "input/buffers.h"
#include "input/exported.h"
#include "input/sides.h"

#define MAX_ROOTS 3

struct folder {
	struct contents *contents;
	struct ftd_error *error;
	const char *top;  /* holds the per_cpu/ and the settings of the buffer that was named */
	const char *cpus; /* that buffer's per-CPU files */
	/* The folders that may hold the side files that buffers share, nearest first. */
	const char *roots[MAX_ROOTS];
	size_t root_count;
};

/* Goes by the name where it can: a folder that is a link has its side files beside the link. */
static const char *parent_of(struct contents *contents, const char *folder)
{
	if (!folder)
		return NULL;
	struct view path = view_of(folder);

	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	if (!path.size || path.data[path.size - 1] == '.')
		return tree_join(contents, folder, "..");
	while (path.size && path.data[path.size - 1] != '/')
		path.size--;
	return path.size ? contents_copy(contents, path) : ".";
}

static bool is_named(struct contents *contents, const char *folder, const char *name)
{
	char real[PATH_MAX];

	if (folder && tree_is_unpacked(contents, folder)) {
		const char *parent = parent_of(contents, folder);

		return parent && starts_with(folder + strlen(parent), name) &&
		       strcspn(folder + strlen(parent), "/") == strlen(name);
	}
	if (folder && realpath(folder, real))
		return equal(strrchr(real, '/') + 1, name);
	if (errno == ENOMEM)
		contents_out_of_memory(contents);
	return false;
}

/* NULL if there is no such folder. */
static const char *inner(struct contents *contents, const char *folder, const char *name)
{
	const char *path = tree_join(contents, folder, name);

	return tree_has_folder(contents, path) ? path : NULL;
}

static const char *cpus_in(struct contents *contents, const char *folder)
{
	const char *found = inner(contents, folder, "per_cpu");

	if (!found)
		found = inner(contents, folder, "traces");
	return found ? found : folder;
}

/* Whether `path` holds per-CPU files alone, so that the rest lies beside it. */
static bool is_cpu_folder(struct contents *contents, const char *path, bool named_as_such)
{
	if (inner(contents, path, "per_cpu"))
		return false;
	bool has_the_name =
		is_named(contents, path, "per_cpu") || is_named(contents, path, "traces");
	bool has_events = inner(contents, path, "events");

	if (!named_as_such)
		return has_the_name && !has_events;
	return has_the_name || (!has_events && !find_plain_or_compressed(
						       contents, path, side_names[SIDE_CMDLINES]));
}

static bool add_root(struct folder *folder, const char *path)
{
	const char *absolute = tree_absolute(folder->contents, path);

	if (!absolute)
		return error_no_memory(folder->error);
	folder->roots[folder->root_count++] = path;
	return LIST_PUSH(&folder->contents->inputs.folders, folder->error, absolute);
}

static bool find_places(struct folder *folder, const char *path)
{
	struct contents *contents = folder->contents;
	const char *given = contents->options->cpu_dir;

	if (given && !(given = contents_copy(contents, view_of(given))))
		return error_no_memory(folder->error);
	folder->top = path ? path : given;
	folder->cpus = cpus_in(contents, given ? given : path);
	if (tree_kind(contents, folder->cpus) != TREE_FOLDER)
		return error_set(folder->error, FTD_ERR_INPUT, "%s: no such %s", folder->cpus,
		                 given ? "folder; name the one with the per-CPU files"
		                       : "file or folder; name the saved capture");
	if (is_cpu_folder(contents, folder->top, !path))
		folder->top = parent_of(contents, folder->top);
	const char *parent = parent_of(contents, folder->top);

	return add_root(folder, folder->top) && (!is_named(contents, parent, "instances") ||
	                                         add_root(folder, parent_of(contents, parent)));
}

static bool read_shared_side(struct folder *folder, enum side side, const char *formats)
{
	struct contents *contents = folder->contents;
	const char *path = side <= SIDE_HEADER_EVENT
	                           ? find_plain_or_compressed(contents, formats, side_names[side])
	                           : NULL;

	for (size_t i = 0; !path && i < folder->root_count; i++)
		path = find_plain_or_compressed(contents, folder->roots[i], side_names[side]);
	return !path || sides_read(contents, contents->sides, side, path, folder->error);
}

static bool read_shared_sides(struct folder *folder, const char *formats)
{
	struct contents *contents = folder->contents;
	const char *btf = NULL;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!side_is_per_buffer(side) && side != SIDE_CAPTURE_FORMAT &&
		    !read_shared_side(folder, side, formats))
			return false;
	}
	for (size_t i = 0; !btf && i < folder->root_count; i++)
		btf = inner(contents, folder->roots[i], "btf");
	return !btf || contents->options->btf || sides_read_btf(contents, btf, folder->error);
}

static bool read_buffer(struct folder *folder, const char *name, const char *place,
                        const char *cpus)
{
	struct contents *contents = folder->contents;
	struct contents_buffer *buffer = contents_add_buffer(contents, name, false, folder->error);

	if (!buffer || !buffer->is_wanted)
		return buffer;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *path =
			side_is_per_buffer(side)
				? find_plain_or_compressed(contents, place, side_names[side])
				: NULL;

		if (path && !sides_read(contents, buffer->sides, side, path, folder->error))
			return false;
	}
	return cpu_files_read(contents, cpus, buffer->name, folder->error);
}

static bool read_buffers(struct folder *folder)
{
	struct contents *contents = folder->contents;
	const char *instances = tree_join(contents, folder->top, "instances");
	struct listing listing;
	bool ok = read_buffer(folder, "", folder->top, folder->cpus) &&
	          tree_list(contents, instances, &listing, folder->error);

	for (size_t i = 0; ok && i < listing.count; i++) {
		const char *place = inner(contents, instances, listing.names[i]);

		ok = !place || !cpu_files_are_in(contents, place) ||
		     read_buffer(folder, listing.names[i], place, cpus_in(contents, place));
	}
	if (!ok || !buffers_check_wanted(contents, folder->error))
		return false;
	if (contents->cpus.count || contents->options->flags & FTD_OPEN_FORMATS_ALONE)
		return true;
	return error_set(
		folder->error, FTD_ERR_INPUT,
		"%s holds no per-CPU pages; name the folder that has per_cpu/, cpuN/trace_pipe_raw or cpuN files",
		folder->cpus);
}

static bool read_own_formats(struct folder *folder, const char *root)
{
	static const char *const names[] = { "events", "formats" };
	struct contents *contents = folder->contents;

	for (size_t i = 0; i < ARRAY_SIZE(names) && !contents->formats.count; i++) {
		const char *path = inner(contents, root, names[i]);

		if (path && !format_files_read(contents, path, folder->error))
			return false;
	}
	return true;
}

static bool read_formats(struct folder *folder)
{
	struct contents *contents = folder->contents;
	const char *given = contents->options->formats;
	bool ok = true;

	if (given) {
		const char *events = inner(contents, given, "events");

		ok = format_files_read(contents, events ? events : given, folder->error) &&
		     add_root(folder, parent_of(contents, contents->formats_path));
	}
	/* The top level has formats that an instance lacks, such as ftrace/, so it goes first. */
	for (size_t i = folder->root_count; !given && ok && i--;)
		ok = read_own_formats(folder, folder->roots[i]);
	for (size_t i = 0; !given && ok && i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];
		const char *instances = tree_join(contents, folder->top, "instances");

		if (buffer->is_wanted && *buffer->name)
			ok = read_own_formats(folder, tree_join(contents, instances, buffer->name));
	}
	if (ok && !given && !contents->formats.count && !contents->cpus.count)
		ok = loose_formats_read(contents, folder->top, folder->error);
	if (!ok || contents->formats.count)
		return ok;
	return error_set(
		folder->error, FTD_ERR_INPUT,
		"%s holds no SYSTEM/EVENT/format files; save events/ from the traced machine and name it with `.formats`",
		given ? given : folder->top);
}

/* What 0.1.0 exported has no version, but its trace_clock lists one clock, and a kernel's all. */
static bool is_first_export(const struct contents *contents)
{
	const struct view *own = contents->buffers.items[0].sides;

	return !contents->sides[SIDE_CAPTURE_FORMAT].data && own[SIDE_CLOCK].size &&
	       own[SIDE_CLOCK].data[0] == '[' && !strchr(own[SIDE_CLOCK].data, ' ') &&
	       own[SIDE_TRACER].size && !own[SIDE_SUBBUF_SIZE].data;
}

bool folder_read(struct contents *contents, const char *path, struct ftd_error *error)
{
	struct folder folder = { .contents = contents, .error = error };

	if (!find_places(&folder, path) || !read_shared_side(&folder, SIDE_CAPTURE_FORMAT, NULL) ||
	    !exported_read_format(contents, error) || !read_buffers(&folder) ||
	    !read_formats(&folder))
		return false;
	contents->stats_are_stale = is_first_export(contents);
	return read_shared_sides(&folder, contents->formats_path);
}
