/* What a trace.dat and a capture folder share: the selection as pages again, and its side files. */
#pragma once

#include <stdio.h>

#include "output/export/page_writer.h"
#include "output/job.h"
#include "stream/lane.h"
#include "text/line.h"

struct exporter {
	struct write_job *job;
	struct lanes lanes;
	uint8_t *page;
	uint64_t bytes_read, bytes_to_read; /* for progress */

	/* What the records that were surveyed use. */
	bool *events; /* by index */
	struct map tasks;
	struct renderer *renderer; /* if set, records are rendered to note their use of the facts */
	struct text line;
	bool has_pages;
};

/* `passes` is how many times each CPU will be packed. On failure too, call export_free. */
bool export_init(struct exporter *export, struct write_job *job, unsigned passes);
void export_free(struct exporter *export);

/* Packs a CPU's selected records. A survey also counts them, and notes what they use. */
bool export_cpu(struct exporter *export, size_t index, bool survey, page_fn *emit, void *context);

/* Side files. With `used_only`, they keep to the tasks that have records. */
void export_header_page(const struct exporter *export, FILE *out);
void export_cmdlines(const struct exporter *export, bool used_only, FILE *out);
void export_tgids(const struct exporter *export, FILE *out);
void export_release(const struct exporter *export, FILE *out);
const char *export_clock(const struct exporter *export);

static inline void put_span(FILE *out, struct span span)
{
	if (span.size)
		fwrite(span.data, 1, span.size, out);
}

/* btf_writer.c: BTF with just these types. False if memory runs out. */
bool export_btf(const struct usage *usage, bool big_endian, FILE *out);
