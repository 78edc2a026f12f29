/*
 * A dump's bytes, each at its proper offset. A plain dump has them so. The flattened form, which
 * makedumpfile writes to a pipe and QEMU always, is a series of pieces that each say where they
 * belong, and is read here through an index of them. Files of bare memory are pieces too, each at
 * its physical address.
 *
 * Its owner frees the pieces, and keeps the raw files and the error for as long.
 */
#pragma once

#include "base/list.h"
#include "contents/raw.h"
#include "kernel/elf.h"

#define FLATTENED_MAGIC "makedumpfile"

struct dump_piece {
	const struct raw_file *raw;
	struct file_part proper;
	uint64_t end; /* of `proper` */
	uint64_t stored_at;
};

struct dump_file {
	const char *path;
	struct ftd_error *error; /* is set if the file cannot be read */
	bool is_cut;             /* it is flattened, and has no end mark */
	uint64_t size, stored_size;
	LIST(struct dump_piece) pieces; /* in order, and none overlaps another */
};

/* These add to a file that has only its path and error so far. */
bool dump_file_open(struct dump_file *file, const struct raw_file *raw);
bool dump_file_add_piece(struct dump_file *file, const struct raw_file *raw,
                         struct file_part proper, uint64_t stored_at);
/* Puts the pieces in order. False if any overlapped. */
bool dump_file_sort(struct dump_file *file);
/* False unless all the bytes are there. Those that are not read as zeros. `buffer` may be NULL. */
bool dump_file_read(const struct dump_file *file, struct file_part extent, void *buffer);
