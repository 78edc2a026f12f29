/*
 * The files that a capture's reader sees: those on disk, and the members of archives that have been
 * unpacked. An archive at "report.zip" then is a folder, and "report.zip/kallsyms" a file in it.
 *
 * The contents own each descriptor and text, and remember each file, so that no output replaces it.
 * Paths and lists live as long as the contents. As with contents_keep, they are empty if memory
 * runs out, and need no check.
 */
#pragma once

#include "contents/contents.h"

/* A file of an archive, unpacked into scratch space. */
struct tree_member {
	/* Its path is the archive's, and then its own. A folder's ends in '/'. */
	struct raw_file file;
	bool is_link;          /* or anything else that has no bytes, but for a folder */
	const char *hard_link; /* the path of the member that has them, until that is found */
	size_t arrival;
};

enum tree_kind {
	TREE_NOTHING,
	TREE_FILE, /* a pipe or a device too */
	TREE_FOLDER,
	TREE_BROKEN, /* something that cannot be reached, such as a dead link */
};

enum tree_kind tree_kind(const struct contents *contents, const char *path);

static inline bool tree_has_folder(const struct contents *contents, const char *path)
{
	return tree_kind(contents, path) == TREE_FOLDER;
}

const char *tree_join(struct contents *contents, const char *folder, const char *name);
/* The same place, whatever the current folder is later. */
const char *tree_absolute(struct contents *contents, const char *path);

struct listing {
	const char **names; /* in order, without those that start with a dot */
	size_t count;
};

/* What is no folder lists as empty. So does one that cannot be listed, with the error. */
struct listing tree_list(struct contents *contents, const char *folder, struct ftd_error *error);
/* The path of the first thing in `folder` whose name is wanted; NULL if there is none. */
const char *tree_find(struct contents *contents, const char *folder,
                      bool (*is_wanted)(const char *name));

/* Call it after adding members. Of those that share a path, the last to arrive is kept. */
void tree_sort_members(struct contents *contents);
/* NULL unless `path` is a file or a link in an archive. */
struct tree_member *tree_member(const struct contents *contents, const char *path);
bool tree_is_unpacked(const struct contents *contents, const char *folder);

/* Opens a regular file as a range of bytes, and keeps it open if descriptors are plentiful. */
bool contents_open_raw(struct contents *contents, const char *path, struct raw_file *file,
                       struct ftd_error *error);
/* Most descriptors are left to the program that calls us. */
bool contents_can_keep_descriptor(const struct contents *contents);
/* The contents will close `fd`, also if this fails. */
bool contents_keep_descriptor(struct contents *contents, int fd, struct ftd_error *error);
/* All of a file of at most `limit` bytes, with a NUL after it. Empty after the contents's error. */
struct view contents_read_bytes(struct contents *contents, const struct raw_file *file,
                                size_t limit);
/* Likewise, and undoes what Windows does to text. */
struct view contents_read_text(struct contents *contents, const struct raw_file *file,
                               size_t limit);
/* Refuses text in UTF-16, by how it starts. */
bool contents_check_encoding(const char *path, struct view start, struct ftd_error *error);
bool contents_check_size(const struct raw_file *file, size_t limit, struct ftd_error *error);

/* Whether it is a part of a running kernel, and no saved copy. */
bool is_in_tracefs(const char *path);
