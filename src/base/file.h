/* Files and folders. */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "base/error.h"

/* For an input. Sets the error from errno, and returns false. */
bool cannot_open(const char *path, struct ftd_error *error);

/* Reads exactly `size` bytes. A file that ends before that has shrunk since it was opened. */
bool read_at(int fd, const char *path, void *buffer, size_t size, uint64_t offset,
             struct ftd_error *error);

/* Sets errno if it fails. */
bool write_all(int fd, const void *bytes, size_t size);

static inline bool is_folder(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static inline bool is_file(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

#define AUTO_CLOSEDIR CLEANUP(close_folder)

static inline void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* The next name that does not start with a dot; NULL at the end, or if `folder` is NULL. */
const char *next_name(DIR *folder);
