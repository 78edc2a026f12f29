#include "contents/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/lines.h"

bool contents_add_input(struct contents *contents, const struct stat *file, struct ftd_error *error)
{
	return LIST_PUSH(&contents->inputs.files, error,
	                 (struct file_id){ file->st_dev, file->st_ino });
}

bool contents_has_input(const struct contents *contents, const struct stat *file)
{
	for (size_t i = 0; i < contents->inputs.files.count; i++) {
		if (contents->inputs.files.items[i].device == file->st_dev &&
		    contents->inputs.files.items[i].inode == file->st_ino)
			return true;
	}
	return false;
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
	return contents_add_input(contents, &status, error);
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
