/*
 * Plain file access for saving. Files in tracefs and procfs report a size of 0, so these read until
 * the end instead of asking. A function that fails leaves the cause in errno. The caller owns
 * each descriptor and listing.
 */
#pragma once

#include "base/file.h"
#include "base/lines.h"

int save_open_folder(int parent, const char *name);
int save_open_file(int parent, const char *name);

/*
 * Reads a short file into `text` with one read(). The kernel composes such a file anew for each
 * read, so a second one could add the tail of another version. Its data is NULL on failure.
 */
struct view save_read_short(int parent, const char *name, char *text, size_t capacity);

/* Reads a whole file into a string that the caller frees. */
char *save_read_whole(int parent, const char *name);

/* Closes `fd` and says whether that worked, since network file systems report a full disk there. */
bool save_close_written(int *fd);

DIR *save_list(int parent, const char *name);
