/*
 * What only our own exports hold; docs/exports.md describes it for users. capture_format gives the
 * version, and task_names the names that saved_cmdlines cannot, since one pid may have several.
 * What is made of them lives in the contents.
 */
#pragma once

#include "contents/contents.h"

#define CAPTURE_FORMAT_VERSION 2
#define VERSION_KEY "version:"
#define MERGED_KEY "merged:"

/* Lines of a cut's stats: the times of the marks that its first and last records no longer give. */
#define OVERWRITTEN_AT_KEY "overwritten at:"
#define DROPPED_AT_KEY "dropped at:"

/* A line of task_names: from this offset on, a task has this name on this CPU. */
struct naming {
	uint64_t cpu, pid, offset;
	char comm[COMM_SIZE];
};

typedef LIST(struct naming) naming_list;

/* Refuses a later version. Call it before any buffer is added. */
bool exported_read_format(struct contents *contents, struct ftd_error *error);
/* Wraps the source of each CPU that has lines in task_names. The CPUs must have their kinds. */
bool exported_serve_names(struct contents *contents, bool big_endian, struct ftd_error *error);
