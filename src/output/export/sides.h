/*
 * The side files of an export, as text. They are written from the facts and not copied, so they
 * hold for the traced boot whatever container they came from. All of these follow the survey, and
 * only borrow the exporter. `instance` names a buffer of the export; the shared files take "".
 */
#pragma once

#include "output/export/export.h"

/* The names of the export's buffers, by index from 0; NULL after the last. "" comes first. */
const char *export_buffer(const struct exporter *export, size_t index);
bool export_has_side(const struct exporter *export, const char *instance, enum side side);
/* With `whole`, it is not cut down to what the records use. */
void export_side(const struct exporter *export, const char *instance, enum side side, bool whole,
                 FILE *out);
/* The kernel's counters, made true of what was selected. The CPU must have some. */
void export_stats(const struct exporter *export, size_t index, FILE *out);
/* What follows "Linux version" or the host's name: the release, and the architecture. */
void export_release(const struct exporter *export, FILE *out);

/* btf_writer.c: BTF that has only the types in use, which it sorts. False if memory runs out. */
bool export_btf(struct usage *usage, bool big_endian, FILE *out);
/* dat_header.c: the CPUs' pages must come right after it, by index. False if memory runs out. */
bool dat_write_header(struct exporter *export, struct draft *draft);

static inline void put_view(FILE *out, struct view view)
{
	if (view.size)
		fwrite(view.data, 1, view.size, out);
}
