/* Files and folders. */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "base/error.h"

/* One that had to be cut to fit is still too long to open, and so names no other file. */
struct path {
	char text[PATH_MAX + 1];
};

PRINTF_LIKE(1) struct path format_path(const char *format, ...);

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

/* These take a name in an open folder. The first two set errno if they fail. */
DIR *open_listing(int parent, const char *name);
bool make_folders(int root, const char *name, mode_t mode); /* those that `name` lies in */
void remove_contents(int parent, const char *name);
