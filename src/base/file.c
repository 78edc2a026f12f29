#include "base/file.h"

#include <errno.h>
#include <poll.h>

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
