/*
 * Archives and compressed files, through libarchive. Their bytes go into nameless scratch space and
 * their names into a list in memory, so no name in an archive ever reaches the file system.
 * The contents own both.
 */
#pragma once

#include "contents/contents.h"

/* The part of the progress of opening that a step stands for. With a size of 0, it shows none. */
struct share {
	double start, size;
};

/* Enough to tell any container by. */
#define FIRST_BYTES 512
#define PIECE_SIZE 65536 /* of what is copied to scratch space */

#define COMPRESSED_SUFFIXES 5
extern const char *const compressed_suffixes[COMPRESSED_SUFFIXES];

struct view without_compressed_suffix(const char *name);
bool is_compressed(struct view first_bytes);
/* True of a compressed file too, which may hold an archive. */
bool archive_recognises(struct view first_bytes);

/*
 * Makes an archive a folder of the tree, at its own path.
 * If `packed` is merely one compressed file, that is unpacked
 * into `single` instead, whose path is otherwise NULL. What is cut short gives what it has.
 */
bool archive_unpack(struct contents *contents, const struct raw_file *packed,
                    struct raw_file *single, struct ftd_error *error);

/*
 * Below `folder`: a folder with per-CPU files, or a file that `is_container` accepts; failing
 * those, another archive. NULL, with the error, if there is none or more than one.
 */
const char *archive_find_capture(struct contents *contents, const char *folder,
                                 bool (*is_container)(struct view first_bytes),
                                 struct ftd_error *error);

/* If `file` is compressed, it becomes what it holds. */
bool unpack_if_compressed(struct contents *contents, struct raw_file *file, struct share share,
                          struct ftd_error *error);

/* `buffer` has room for FIRST_BYTES. */
bool read_first_bytes(const struct raw_file *file, char *buffer, struct view *first_bytes,
                      struct ftd_error *error);
