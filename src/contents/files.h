/*
 * Opening and reading the files of the tree (contents/tree.h). The contents own each descriptor and
 * text, and remember each file, so that no output replaces it.
 */
#pragma once

#include "contents/tree.h"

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

bool contents_add_input(struct contents *contents, const struct stat *file,
                        struct ftd_error *error);
bool contents_has_input(const struct contents *contents, const struct stat *file);
