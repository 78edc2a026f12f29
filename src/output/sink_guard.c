/*
 * Keeps output away from the capture. Its parts are the files that were read, and in its folder
 * those that another run might read: other instances, other formats and other side files.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/lines.h"
#include "contents/files.h"
#include "input/archive/unpack.h"
#include "input/folder/folder.h"
#include "output/sink.h"

/* instances/NAME/events/SYSTEM/EVENT/format is the deepest part. Links may lead in circles. */
#define MAX_DEPTH 6

struct search {
	const struct stat *wanted;
	struct stat formats; /* the folder that is searched by itself, if at all; else zeroed */
	bool found, out_of_memory;
};

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_part_file(const char *name)
{
	static const char *const names[] = { "trace_pipe_raw", "snapshot_raw", "stats", "format",
		                             "trace_options" };
	const struct view stem = without_compressed_suffix(name);
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(names) + SIDE_COUNT; i++) {
		if (view_is(stem, i < SIDE_COUNT ? side_names[i] : names[i - SIDE_COUNT]))
			return true;
	}
	return parse_cpu_name(name, &number);
}

static bool is_part_folder(const char *name)
{
	return matches_any("per_cpu traces events formats instances btf", name) ||
	       is_part_file(name);
}

/* In btf/, every file is a part. */
static void search_folder(struct search *search, int parent, const char *folder, unsigned depth,
                          bool is_btf)
{
	int fd = openat(parent, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	struct stat status;
	const char *name;

	search->out_of_memory |= !listing && errno == ENOMEM;
	if (!listing)
		close_descriptor(&fd);
	while (!search->found && (name = next_name(listing))) {
		if ((!depth && !is_btf && !is_part_folder(name)) ||
		    fstatat(fd, name, &status, 0) != 0)
			continue;
		if (!S_ISDIR(status.st_mode))
			search->found =
				is_same(&status, search->wanted) && (is_btf || is_part_file(name));
		else if (depth < MAX_DEPTH && !is_btf && !is_same(&status, &search->formats))
			search_folder(search, fd, name, depth + 1, equal(name, "btf"));
	}
}

static bool has_format_of_size(const struct contents *contents, off_t size)
{
	for (size_t i = 0; i < contents->inputs.format_sizes.count; i++) {
		if (contents->inputs.format_sizes.items[i] == (uint64_t)size)
			return true;
	}
	return false;
}

bool sink_guard(const struct sink *sink, const struct contents *contents, struct ftd_error *error)
{
	const struct stat *file = &sink->status;

	if (!sink->exists)
		return true;
	struct search search = { .wanted = file };
	struct stat btf;

	for (size_t i = 0; i < contents->inputs.files.count; i++)
		search.found |= is_same(&contents->inputs.files.items[i], file);
	if (S_ISREG(file->st_mode)) {
		if (contents->inputs.formats_folder)
			stat(contents->inputs.formats_folder, &search.formats);
		if (contents->inputs.formats_folder && has_format_of_size(contents, file->st_size))
			search_folder(&search, AT_FDCWD, contents->inputs.formats_folder, 1, false);
		for (size_t i = 0; i < contents->inputs.folders.count; i++)
			search_folder(&search, AT_FDCWD, contents->inputs.folders.items[i], 0,
			              false);
		if (contents->btf_path && stat(contents->btf_path, &btf) == 0) {
			search.found |= is_same(&btf, file);
			search_folder(&search, AT_FDCWD, contents->btf_path, 0, true);
		}
	}
	if (search.out_of_memory)
		return error_no_memory(error);
	if (!search.found)
		return true;
	return error_set(error, FTD_ERR_OUTPUT, "%s is a part of the capture; write somewhere else",
	                 sink->name);
}
