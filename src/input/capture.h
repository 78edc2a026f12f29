/* An opened capture: where its bytes are, what its side files say, and its events. */
#pragma once

#include "event/catalog.h"
#include "ring/scanner.h"

struct ftd_capture {
	struct contents contents;
	/* These two fill themselves in as they are used, under their own locks. */
	struct facts *facts;
	struct catalog *catalog;
	struct ring ring;
	struct ftd_machine machine;
	bool is_call_graph;
	bool has_records; /* some on the first pages fit their formats */
};

static inline size_t cpu_count(const struct ftd_capture *capture)
{
	return capture->contents.cpus.count;
}

static inline const struct contents_cpu *cpu_at(const struct ftd_capture *capture, size_t index)
{
	return &capture->contents.cpus.items[index];
}

#define FOREIGN_FORMATS                                                                            \
	"they are from another kernel or boot; use the events/ saved with these pages"

/* Looks at the first pages: for call-graph records, and for formats that are not theirs. */
bool sample_records(struct ftd_capture *capture, struct ftd_error *error);

/* From the first and last pages alone. A span with first > last is empty. */
struct period {
	uint64_t first, last;
};

#define EMPTY_PERIOD ((struct period){ UINT64_MAX, 0 })

/* `whole` covers every CPU's records, and `common` is where all CPUs that have records overlap. */
bool find_time_spans(const struct ftd_capture *capture, struct period *whole, struct period *common,
                     struct ftd_error *error);
