/*
 * Private space on disk, for input that must be unpacked or that arrives through a pipe. It is a
 * file in TMPDIR that never has a name, so nothing is left behind, however the process ends. Blocks
 * of zeros take no room in it.
 *
 * The contents own the descriptor, and close it when they are freed.
 */
#pragma once

#include "contents/contents.h"

/* Starts an empty file. `name` stands for it in messages, and must last as long as the contents. */
bool scratch_open(struct contents *contents, const char *name, struct raw_file *file,
                  struct ftd_error *error);
/* Writes at any offset where nothing was written before. The size grows to fit. */
bool scratch_write(struct raw_file *file, uint64_t start, struct view bytes,
                   struct ftd_error *error);
/* Makes the file as long as its size says. Call it after writing, before anything is read. */
bool scratch_finish(const struct raw_file *file, struct ftd_error *error);
/* Gives back the room of the bytes before `end`, where the file system can. */
void scratch_discard(const struct raw_file *file, uint64_t end);

/* Whether the capture may unpack to `total` bytes. */
bool quota_check(const struct contents *contents, uint64_t total, struct ftd_error *error);
/* Counts `size` more bytes, and checks the sum. */
bool quota_claim(struct contents *contents, uint64_t size, struct ftd_error *error);
