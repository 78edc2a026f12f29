#include "input/archive/find.h"

#include <stdio.h>

#include "base/lines.h"
#include "input/archive/unpack.h"
#include "input/folder/cpu_files.h"

#define ARCHIVE_RANK UINT16_MAX /* after any depth */

struct search {
	size_t skip; /* how much of each path names the archive */
	size_t rank; /* of the best so far; the lowest wins */
	size_t count;
	struct span best, last;
	char names[400]; /* each after a space */
};

static void consider(struct search *search, struct span path, size_t rank)
{
	for (size_t i = search->skip; i < path.size; i++)
		rank += path.data[i] == '/' ? 2 : 0;
	if (rank > search->rank || (rank == search->rank && span_equal(path, search->last)))
		return;
	if (rank < search->rank)
		*search = (struct search){ .skip = search->skip, .rank = rank, .best = path };
	size_t used = strlen(search->names);

	search->count++;
	search->last = path;
	snprintf(search->names + used, sizeof(search->names) - used, " %.*s", (int)path.size,
	         path.data);
}

/* Takes the last part off a path, if it is `name` or that is NULL, and lies inside the archive. */
static bool take_last(const struct search *search, struct span *path, const char *name)
{
	const char *slash = memrchr(path->data + search->skip, '/', path->size - search->skip);

	if (!slash || (name && !span_is(span_after(*path, (size_t)(slash + 1 - path->data)), name)))
		return false;
	path->size = (size_t)(slash - path->data);
	return true;
}

/* The top of the capture that a per-CPU file belongs to. Its data is NULL for any other file. */
static struct span folder_of(const struct search *search, const char *member)
{
	struct span path = span_of(member);
	char name[NAME_MAX + 1];
	uint64_t number;

	if (starts_with(strrchr(member, '/'), "/trace_pipe_raw"))
		take_last(search, &path, NULL);
	size_t end = path.size;

	if (!take_last(search, &path, NULL))
		return (struct span){ 0 };
	snprintf(name, sizeof(name), "%.*s", (int)(end - path.size - 1), member + path.size + 1);
	if (!parse_cpu_name(name, &number))
		return (struct span){ 0 };
	if (!take_last(search, &path, "per_cpu"))
		take_last(search, &path, "traces");
	struct span top = path;

	return take_last(search, &top, NULL) && take_last(search, &top, "instances") ? top : path;
}

/* Packed files that a capture may lie beside, or that macOS adds. */
static bool is_bystander(const char *path)
{
	return ends_with(path, "/config.gz") || strstr(path, "/kallsyms.") || strstr(path, "/._");
}

const char *archive_find_capture(struct contents *contents, const char *archive,
                                 bool (*is_container)(struct span first_bytes),
                                 struct ftd_error *error)
{
	struct search search = { .skip = strlen(archive), .rank = SIZE_MAX };
	char buffer[FIRST_BYTES];
	struct span first_bytes;

	for (size_t i = 0; i < contents->members.count; i++) {
		const struct raw_file *file = &contents->members.items[i].file;

		if (!starts_with(file->path, archive) || file->path[search.skip] != '/' ||
		    !file->size || is_bystander(file->path + search.skip))
			continue;
		struct span folder = folder_of(&search, file->path);

		if (folder.data) {
			consider(&search, folder, 2);
			continue;
		}
		if (ends_with(file->path, "/format"))
			continue;
		if (!read_first_bytes(file, buffer, &first_bytes, error))
			return NULL;
		/* A file in a capture's folder comes after that folder. */
		if (is_container(first_bytes))
			consider(&search, span_of(file->path), 1);
		else if (archive_recognises(first_bytes))
			consider(&search, span_of(file->path), ARCHIVE_RANK);
	}
	if (search.count > 1)
		error_set(error, FTD_ERR_INPUT, "%s holds %zu captures; name one of:%s", archive,
		          search.count, search.names);
	else if (!search.count)
		error_set(
			error, FTD_ERR_INPUT,
			"%s holds no per-CPU pages, trace.dat, perf.data or crash dump; note that tar reads tracefs's own files as empty",
			archive);
	return search.count == 1 ? contents_copy(contents, search.best) : NULL;
}
