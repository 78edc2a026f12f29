/*
 * Shows a flattened dump to libkdumpfile, which reads only plain ones, without copying it all. The
 * stage is a sparse file in memory, as long as the plain dump would be. Bytes are put in their
 * place just before the library wants them, and cleared away when they add up.
 *
 * Its owner closes it, and keeps the file for as long. One thread uses it at a time.
 */
#pragma once

#include "input/dump/file.h"

struct stage {
	const struct dump_file *file;
	int fd;          /* -1 until it is open */
	uint64_t filled; /* bytes, since it was cleared */
	uint8_t *block;
	size_t block_size;
};

bool stage_open(struct stage *stage, const struct dump_file *file, struct ftd_error *error);
void stage_close(struct stage *stage);
bool stage_put(struct stage *stage, struct extent extent, struct ftd_error *error);
/* Call it only when nothing that was put is still to be read. */
bool stage_tidy(struct stage *stage, struct ftd_error *error);
