/* Finds the capture among an unpacked archive's members, however deep it was packed. */

#include "base/lines.h"
#include "contents/files.h"
#include "input/archive/unpack.h"
#include "input/folder/folder.h"
#include "input/text/text.h"

/* Only those of the best rank that is there count. */
enum rank {
	RANK_CAPTURE,
	RANK_BARE_PAGES, /* files such as cpu0, with no formats beside them */
	RANK_ARCHIVE,
	RANK_TEXT,
};

struct candidate {
	enum rank rank;
	const char *path; /* a folder's ends in '/' */
};

struct search {
	struct contents *contents;
	size_t skip; /* how much of each path names the archive */
	LIST(struct candidate) candidates;
};

/* Takes the last part off a path, if it is `name` or that is NULL, and lies inside the archive. */
static bool take_last(const struct search *search, struct view *path, const char *name)
{
	const char *slash = memrchr(path->data + search->skip, '/', path->size - search->skip);

	if (!slash || (name && !view_is(view_after(*path, (size_t)(slash + 1 - path->data)), name)))
		return false;
	path->size = (size_t)(slash - path->data);
	return true;
}

/* The capture that a per-CPU file belongs to. False for any other file. */
static bool find_folder(const struct search *search, const char *member, struct candidate *found)
{
	struct contents *contents = search->contents;
	struct view path = view_of(member);
	char name[NAME_MAX + 1];
	uint64_t number;

	if (starts_with(strrchr(member, '/'), "/trace_pipe_raw"))
		take_last(search, &path, NULL);
	size_t end = path.size;

	if (!take_last(search, &path, NULL))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)(end - path.size - 1), member + path.size + 1);
	if (!parse_cpu_name(name, &number))
		return false;
	bool is_flat = !take_last(search, &path, "per_cpu") && !take_last(search, &path, "traces");
	struct view top = path;

	if (take_last(search, &top, NULL) && take_last(search, &top, "instances"))
		path = top;
	found->path = contents_keep(contents, (struct view){ path.data, path.size + 1 }).data;
	if (is_flat && !tree_has_folder(contents, tree_join(contents, found->path, "events")) &&
	    !tree_has_folder(contents, tree_join(contents, found->path, "formats")))
		found->rank = RANK_BARE_PAGES;
	return true;
}

/* Formats, which are many; side files that may be packed; what macOS adds; what has no name. */
static bool is_never_a_capture(const char *path)
{
	return ends_with(path, "/format") || ends_with(path, "/config.gz") ||
	       strstr(path, "/kallsyms.") || strstr(path, "/._") || equal(path, "/");
}

static bool consider(struct search *search, const struct tree_member *member,
                     bool (*is_container)(struct view first_bytes), struct ftd_error *error)
{
	const struct raw_file *file = &member->file;
	struct candidate found = { RANK_CAPTURE, file->path };
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if ((!file->size && !member->is_link) || is_never_a_capture(file->path + search->skip))
		return true;
	if (!find_folder(search, file->path, &found)) {
		if (!read_first_bytes(file, buffer, &first_bytes, error))
			return false;
		if (!is_container(first_bytes))
			found.rank = archive_recognises(first_bytes) ? RANK_ARCHIVE : RANK_TEXT;
		if (found.rank == RANK_TEXT && !text_recognises(first_bytes))
			return true;
	}
	return LIST_PUSH(&search->candidates, error, found);
}

static int by_rank_and_path(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->path, b->path);
}

static struct view without_slash(const char *path)
{
	return (struct view){ path, strlen(path) - ends_with(path, "/") };
}

/* What lies inside a capture's folder is a part of that capture. */
static const char *choose(struct search *search, const char *archive, struct ftd_error *error)
{
	const struct candidate *all = search->candidates.items;
	const char *last = NULL;
	char names[600] = "";
	size_t count = 0;

	LIST_SORT(&search->candidates, by_rank_and_path);
	for (size_t i = 0; all && i < search->candidates.count && all[i].rank == all->rank; i++) {
		size_t used = strlen(names);
		bool holds_trace = true;

		/* Side files are text too, so texts are searched only if there is nothing else. */
		if (all->rank == RANK_TEXT &&
		    !text_holds_trace(&tree_member(search->contents, all[i].path)->file,
		                      &holds_trace, error))
			return NULL;
		if (!holds_trace ||
		    (last && ends_with(last, "/") && starts_with(all[i].path, last)))
			continue;
		last = all[i].path;
		count++;
		snprintf(names + used, sizeof(names) - used, " %.*s", (int)without_slash(last).size,
		         last);
	}
	if (count > 1)
		error_set(error, FTD_ERR_INPUT, "%s holds %zu captures; name one of:%s", archive,
		          count, names);
	else if (!count)
		error_set(
			error, FTD_ERR_INPUT,
			"%s holds no per-CPU pages, trace.dat, perf.data, crash dump or trace in text; note that tar reads tracefs's own files as empty",
			archive);
	return count == 1 ? contents_keep(search->contents, without_slash(last)).data : NULL;
}

const char *archive_find_capture(struct contents *contents, const char *folder,
                                 bool (*is_container)(struct view first_bytes),
                                 struct ftd_error *error)
{
	struct search search = { .contents = contents, .skip = without_slash(folder).size };
	bool ok = true;

	FOR_EACH(const struct tree_member, member, &contents->tree.members) {
		if (starts_with(member->file.path, folder) && member->file.path[search.skip] == '/')
			ok = ok && consider(&search, member, is_container, error);
	}
	const char *path = ok ? choose(&search, folder, error) : NULL;

	free(search.candidates.items);
	return path;
}
