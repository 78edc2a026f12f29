#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

struct path format_path(const char *format, ...)
{
	struct path path;

	PRINT_ARGUMENTS(path.text, sizeof(path.text), format);
	return path;
}

bool cannot_open(const char *path, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", path);
}

bool read_at(int fd, const char *path, void *buffer, size_t size, uint64_t offset,
             struct ftd_error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done)));

		if (got < 0)
			return error_errno(error, FTD_ERR_INPUT, "%s: cannot read", path);
		if (!got)
			return error_set(
				error, FTD_ERR_INPUT,
				"%s: the file shrank while it was being read; decode it once nothing writes to it",
				path);
		done += (size_t)got;
	}
	return true;
}

bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		/* Whoever shares a pipe with us may have made it non-blocking. */
		if (wrote < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (wrote < 0)
			return false;
		else
			done += (size_t)wrote;
	}
	return true;
}

const char *next_name(DIR *folder)
{
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		if (entry->d_name[0] != '.')
			return entry->d_name;
	}
	return NULL;
}

DIR *open_listing(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		close_descriptor(&fd);
	return listing;
}

bool make_folders(int root, const char *name, mode_t mode)
{
	for (const char *end = name; (end = strchr(end + 1, '/'));) {
		struct path folder = format_path("%.*s", (int)(end - name), name);

		if (mkdirat(root, folder.text, mode) != 0 && errno != EEXIST)
			return false;
	}
	return true;
}

void remove_contents(int parent, const char *name)
{
	AUTO_CLOSEDIR DIR *listing = open_listing(parent, name);

	for (const char *entry; (entry = next_name(listing));) {
		if (unlinkat(dirfd(listing), entry, 0) != 0 && errno == EISDIR) {
			remove_contents(dirfd(listing), entry);
			unlinkat(dirfd(listing), entry, AT_REMOVEDIR);
		}
	}
}
