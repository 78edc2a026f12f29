#include "contents/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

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
	char *path = arena_alloc(&contents->arena, strlen(folder) + strlen(name) + 2);

	if (path && *folder)
		stpcpy(stpcpy(stpcpy(path, folder), ends_with(folder, "/") ? "" : "/"), name);
	return contents_or_empty(contents, path);
}

const char *tree_absolute(struct contents *contents, const char *path)
{
	char current[PATH_MAX];

	if (path[0] == '/' || !getcwd(current, sizeof(current)))
		return path;
	return tree_join(contents, current, path);
}

typedef LIST(const char *) name_list;

static void add_name(struct contents *contents, name_list *names, struct view name)
{
	if (name.size && name.data[0] != '.' &&
	    !(names->count && view_is(name, names->items[names->count - 1])) &&
	    !LIST_PUSH(names, NULL, contents_keep(contents, name).data))
		contents_out_of_memory(contents);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct listing tree_list(struct contents *contents, const char *folder, struct ftd_error *error)
{
	bool is_unpacked = tree_is_unpacked(contents, folder);
	struct range range = members_below(contents, folder);
	AUTO_CLOSEDIR DIR *stream = is_unpacked ? NULL : opendir(folder);
	name_list names = { 0 };

	if (!is_unpacked && !stream && errno == ENOMEM)
		contents_out_of_memory(contents);
	else if (!is_unpacked && !stream && errno != ENOENT && errno != ENOTDIR &&
	         !contents->error.code)
		error_errno(error, FTD_ERR_INPUT, "%s: cannot list", folder);
	for (const char *name; (name = next_name(stream));)
		add_name(contents, &names, view_of(name));
	for (size_t i = range.first; is_unpacked && i < range.end; i++) {
		const char *rest = contents->tree.members.items[i].file.path + range.skip;

		add_name(contents, &names, (struct view){ rest, strcspn(rest, "/") });
	}
	LIST_SORT(&names, by_name);
	struct view kept = contents_keep(
		contents, (struct view){ (char *)names.items, names.count * sizeof(*names.items) });

	free(names.items);
	return (struct listing){ (const char **)kept.data, kept.size / sizeof(*names.items) };
}

const char *tree_find(struct contents *contents, const char *folder,
                      bool (*is_wanted)(const char *name))
{
	struct listing listing = tree_list(contents, folder, NULL);

	for (size_t i = 0; i < listing.count; i++) {
		if (is_wanted(listing.names[i]))
			return tree_join(contents, folder, listing.names[i]);
	}
	return NULL;
}

bool contents_keep_descriptor(struct contents *contents, int fd, struct ftd_error *error)
{
	if (LIST_PUSH(&contents->tree.descriptors, error, fd))
		return true;
	close(fd);
	return false;
}

bool is_in_tracefs(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 &&
	       (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC);
}

bool contents_can_keep_descriptor(const struct contents *contents)
{
	struct rlimit limit;

	return !contents->tree.descriptors.count ||
	       (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	        contents->tree.descriptors.count < limit.rlim_cur / 4);
}

bool contents_open_raw(struct contents *contents, const char *path, struct raw_file *file,
                       struct ftd_error *error)
{
	const struct tree_member *member = tree_member(contents, path);
	struct stat status;

	if (member && member->is_link)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a link, and links in an archive are not followed; pack it with 'tar -h'",
			path);
	if (member) {
		*file = member->file;
		return true;
	}
	if (stat(path, &status) != 0)
		return cannot_open(path, error);
	if (!status.st_size && is_in_tracefs(path))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a live buffer, and reading would empty it; run 'ftdecode save DIR' and decode DIR",
			path);
	if (S_ISDIR(status.st_mode))
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is a folder, where a file should be; copy it again", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is a pipe or a device; save its contents to a file first",
		                 path);
	*file = (struct raw_file){ .path = path, .fd = -1, .size = (uint64_t)status.st_size };
	if (file->size && contents_can_keep_descriptor(contents)) {
		file->fd = open(path, O_RDONLY | O_CLOEXEC);
		if (file->fd < 0)
			return cannot_open(path, error);
		if (!contents_keep_descriptor(contents, file->fd, error))
			return false;
	} else {
		file->absolute_path = tree_absolute(contents, path);
	}
	return LIST_PUSH(&contents->inputs.files, error, status);
}

bool contents_check_size(const struct raw_file *file, size_t limit, struct ftd_error *error)
{
	if (file->size <= limit)
		return true;
	return error_set(error, FTD_ERR_LIMIT,
	                 "%s is larger than the limit of %zu MiB; is it the right file?",
	                 file->path, limit >> 20);
}

struct view contents_read_bytes(struct contents *contents, const struct raw_file *file,
                                size_t limit)
{
	struct ftd_error *error = &contents->error;

	if (error->code || !contents_check_size(file, limit, error))
		return view_of("");
	size_t size = (size_t)file->size;
	char *data = contents_new(contents, size + 1, NULL, error);

	return data && raw_read_once(file, 0, data, size, error) ? (struct view){ data, size }
	                                                         : view_of("");
}

bool contents_check_encoding(const char *path, struct view start, struct ftd_error *error)
{
	const char *at = start.data;
	/* Without a byte order mark, every other byte of ASCII is a NUL. */
	bool is_utf16 = (start.size >= 4 && !at[0] != !at[1] && !at[2] != !at[3]) ||
	                take_prefix(&start, UTF16_MARK) || take_prefix(&start, "\xfe\xff");

	if (!is_utf16)
		return true;
	return error_set(
		error, FTD_ERR_INPUT,
		"%s is in UTF-16, as PowerShell's '>' writes; convert it with 'iconv -f utf-16 -t utf-8'",
		path);
}

struct view contents_read_text(struct contents *contents, const struct raw_file *file, size_t limit)
{
	struct view text = contents_read_bytes(contents, file, limit);

	if (text.size && contents_check_encoding(file->path, text, &contents->error))
		text.size = clean_text((char *)text.data, text.size);
	return text;
}
