/*
 * An opened capture: what its container holds, what its side files say, and its events. It does not
 * change once it is open, but for the parts that fill themselves in under their own locks, so
 * threads may share it. Everything above borrows from it, and must go before it does.
 */
#pragma once

#include "event/catalog.h"
#include "ring/ring.h"

struct ftd_capture {
	struct contents contents;
	/* These two fill themselves in as they are used, under their own locks. */
	struct facts *facts;
	struct catalog *catalog;
	struct index *index; /* stream/index.h; ftd_open makes it */
	struct ring ring;
	struct ftd_machine machine;
	const struct log_lane *log;  /* input/log/log.h; NULL unless the log is among the records */
	struct contents_cpu log_cpu; /* what stands for a CPU in its lane */
	bool is_call_graph;
	bool is_text;     /* its records were made from lines, and its addresses from names */
	bool has_records; /* some on the first pages fit their formats */
};

/* `capture` starts zeroed. On failure too, call capture_free. */
bool capture_open(struct ftd_capture *capture, const char *path,
                  const struct ftd_open_options *options, struct ftd_error *error);
void capture_free(struct ftd_capture *capture);
/* Its first step, in containers.c. */
bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error);

static inline size_t cpu_count(const struct ftd_capture *capture)
{
	return capture->contents.cpus.count;
}

/* The CPUs, and after them the log. */
static inline size_t lane_count(const struct ftd_capture *capture)
{
	return cpu_count(capture) + (capture->log != NULL);
}

/* By the index of its lane. */
static inline const struct contents_cpu *cpu_at(const struct ftd_capture *capture, size_t index)
{
	return index < cpu_count(capture) ? &capture->contents.cpus.items[index]
	                                  : &capture->log_cpu;
}

/* The capture is shared as const, but warnings and failures may still be added to this. */
static inline struct contents *capture_contents(const struct ftd_capture *capture)
{
	return (struct contents *)&capture->contents;
}
