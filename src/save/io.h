/*
 * Plain file access for saving. Files in tracefs and procfs report a size of 0, so these read until
 * the end instead of asking. A function that fails leaves the cause in errno.
 */
#pragma once

#include "base/file.h"

int save_open_folder(int parent, const char *name);
int save_open_file(int parent, const char *name);

/*
 * Reads a short file into a string with one read(). The kernel composes such a file anew for each
 * read, so a second one could add the tail of another version.
 */
bool save_read_short(int parent, const char *name, char *text, size_t capacity);

/* Reads a whole file into a string that the caller frees. */
char *save_read_text(int parent, const char *name);

/* Closes `fd` and says whether that worked, since network file systems report a full disk there. */
bool save_close_written(int *fd);

DIR *save_list(int parent, const char *name);
/* The next entry other than "." and ".."; NULL after the last. */
const struct dirent *save_next_entry(DIR *listing);

/* Where the line after the one at `line` starts, or the end of the string. */
static inline const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	return *end ? end + 1 : end;
}

/* What follows `label` on the first line that starts with it; NULL if none does. */
const char *save_find_line(const char *text, const char *label);
