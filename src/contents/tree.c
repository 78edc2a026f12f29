#include "contents/tree.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/lines.h"

/* Among the members, the first whose path is not before `path`. */
static size_t lower_bound(const struct contents *contents, const char *path)
{
	size_t low = 0, high = contents->tree.members.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(contents->tree.members.items[middle].file.path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct tree_member *tree_member(const struct contents *contents, const char *path)
{
	size_t index = lower_bound(contents, path);

	if (index == contents->tree.members.count || ends_with(path, "/"))
		return NULL;
	struct tree_member *member = &contents->tree.members.items[index];

	return equal(member->file.path, path) ? member : NULL;
}

/* The members below a folder, and how long the part of their paths is that names it. */
struct range {
	size_t first, end, skip;
};

static struct range members_below(const struct contents *contents, const char *folder)
{
	char prefix[PATH_MAX + 2];

	if (!contents->tree.members.count)
		return (struct range){ 0 };
	int size = snprintf(prefix, sizeof(prefix), "%.*s%s", PATH_MAX, folder,
	                    ends_with(folder, "/") ? "" : "/");
	struct range range = { .first = lower_bound(contents, prefix), .skip = (size_t)size };

	prefix[size - 1] = '/' + 1;
	range.end = lower_bound(contents, prefix);
	return range;
}

bool tree_is_unpacked(const struct contents *contents, const char *folder)
{
	struct range range = members_below(contents, folder);

	/* The folders on the way to an archive have its members below them too. */
	return range.first < range.end && !is_folder(folder);
}

static int by_path_and_arrival(const void *left, const void *right)
{
	const struct tree_member *a = left, *b = right;
	int order = strcmp(a->file.path, b->file.path);

	return order ? order : COMPARE(a->arrival, b->arrival);
}

void tree_sort_members(struct contents *contents)
{
	struct tree_member *members = contents->tree.members.items;
	size_t kept = 0;

	LIST_SORT(&contents->tree.members, by_path_and_arrival);
	for (size_t i = 0; i < contents->tree.members.count; i++) {
		if (kept && equal(members[kept - 1].file.path, members[i].file.path))
			kept--;
		members[kept++] = members[i];
	}
	contents->tree.members.count = kept;
}

enum tree_kind tree_kind(const struct contents *contents, const char *path)
{
	struct stat status;

	if (!path)
		return TREE_NOTHING;
	if (tree_is_unpacked(contents, path))
		return TREE_FOLDER;
	const struct tree_member *member = tree_member(contents, path);

	if (member)
		return member->is_link ? TREE_BROKEN : TREE_FILE;
	if (lstat(path, &status) != 0)
		return errno == ENOENT || errno == ENOTDIR ? TREE_NOTHING : TREE_BROKEN;
	if (S_ISLNK(status.st_mode) && stat(path, &status) != 0)
		return TREE_BROKEN;
	return S_ISDIR(status.st_mode) ? TREE_FOLDER : TREE_FILE;
}

const char *tree_join(struct contents *contents, const char *folder, const char *name)
{
	char *path = folder && name
	                     ? arena_alloc(&contents->arena, strlen(folder) + strlen(name) + 2)
	                     : NULL;

	if (path)
		stpcpy(stpcpy(stpcpy(path, folder), ends_with(folder, "/") ? "" : "/"), name);
	else
		contents_out_of_memory(contents);
	return path;
}

const char *tree_absolute(struct contents *contents, const char *path)
{
	char current[PATH_MAX];

	if (!path || path[0] == '/' || !getcwd(current, sizeof(current)))
		return path;
	return tree_join(contents, current, path);
}

typedef LIST(const char *) name_list;

static bool add_name(struct contents *contents, name_list *names, struct view name,
                     struct ftd_error *error)
{
	if (!name.size || name.data[0] == '.' ||
	    (names->count && view_is(name, names->items[names->count - 1])))
		return true;
	const char *copy = contents_copy(contents, name);

	return copy ? LIST_PUSH(names, error, copy) : error_no_memory(error);
}

static bool list_names(struct contents *contents, const char *folder, name_list *names,
                       struct ftd_error *error)
{
	bool is_unpacked = tree_is_unpacked(contents, folder);
	struct range range = members_below(contents, folder);
	AUTO_CLOSEDIR DIR *stream = is_unpacked ? NULL : opendir(folder);

	if (!is_unpacked && !stream && errno != ENOENT && errno != ENOTDIR)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot list", folder);
	for (const char *name; (name = next_name(stream));) {
		if (!add_name(contents, names, view_of(name), error))
			return false;
	}
	for (size_t i = range.first; is_unpacked && i < range.end; i++) {
		const char *rest = contents->tree.members.items[i].file.path + range.skip;

		if (!add_name(contents, names, (struct view){ rest, strcspn(rest, "/") }, error))
			return false;
	}
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool tree_list(struct contents *contents, const char *folder, struct listing *listing,
               struct ftd_error *error)
{
	name_list names = { 0 };

	*listing = (struct listing){ 0 };
	if (!folder)
		return error_no_memory(error);
	bool ok = list_names(contents, folder, &names, error);

	LIST_SORT(&names, by_name);
	listing->names = (const char **)contents_copy(
		contents, (struct view){ (char *)names.items, names.count * sizeof(*names.items) });
	listing->count = ok && listing->names ? names.count : 0;
	free(names.items);
	return listing->names ? ok : error_no_memory(error);
}

const char *tree_find(struct contents *contents, const char *folder,
                      bool (*is_wanted)(const char *name))
{
	struct ftd_error error = { 0 };
	struct listing listing;

	if (!tree_list(contents, folder, &listing, &error) && error.code == FTD_ERR_MEMORY)
		contents_out_of_memory(contents);
	for (size_t i = 0; i < listing.count; i++) {
		if (is_wanted(listing.names[i]))
			return tree_join(contents, folder, listing.names[i]);
	}
	return NULL;
}
