/*
 * Where a capture's bytes are. A folder and a trace.dat both come down to this one description:
 * raw pages for each CPU, the text of each format, and side files. Nothing here is interpreted.
 */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/list.h"
#include "contents/raw.h"

enum side {
	SIDE_HEADER_PAGE,
	SIDE_HEADER_EVENT,
	SIDE_CMDLINES,
	SIDE_TGIDS,
	SIDE_PRINTK_FORMATS,
	SIDE_KALLSYMS,
	SIDE_MODULES,
	SIDE_CLOCK,
	SIDE_TRACER,
	SIDE_SUBBUF_SIZE,
	SIDE_VERSION,
	SIDE_CONFIG,
	SIDE_DYNAMIC_EVENTS,
	SIDE_WALL_CLOCK,
	SIDE_COUNT,
};

/* As each is called in a folder. */
extern const char *const side_names[SIDE_COUNT];

struct contents_cpu {
	struct ftd_cpu about;
	struct raw_file pages;
	struct span stats;
};

struct contents_format {
	const char *system;
	const char *path; /* for messages */
	struct span text;
};

/* A trace.dat may ask for its times to be converted: (time * multiplier >> shift) + offset. */
struct time_map {
	uint32_t multiplier, shift; /* 0: no scaling */
	uint64_t offset;
	bool to_real_time;
};

struct file_id {
	dev_t device;
	ino_t inode;
};

struct contents {
	struct arena arena;
	const char *path, *formats_path; /* for messages */
	LIST(struct contents_cpu) cpus;    /* in order of number */
	LIST(struct contents_format) formats;
	struct span sides[SIDE_COUNT]; /* data is NULL if it is missing */
	struct raw_file kallsyms;      /* large, so left on disk if it can be */
	const char *btf_path;
	unsigned threads;       /* as in ftd_open_options */
	uint32_t possible_cpus; /* one more than the highest CPU number that the machine had */

	/* What the container says; the pages have the last word. 0 if it does not say. */
	enum ftd_endian endian;
	uint32_t long_size, page_size;
	struct time_map time_map;

	char instances[200];         /* for messages: their names, each after a space */
	LIST(struct file_id) inputs; /* so that output never replaces one */
	LIST(int) descriptors;
	LIST(const char *) warnings;
};

/* On failure too, the caller calls contents_free. */
bool contents_open(struct contents *contents, const char *path, const struct ftd_open_options *options,
                 struct ftd_error *error);
void contents_free(struct contents *contents);
bool contents_has_input(const struct contents *contents, const struct stat *file);
PRINTF_LIKE(2) void contents_warn(struct contents *contents, const char *format, ...);

/* For the readers of each kind of container. */

bool folder_read(struct contents *contents, const char *path, const struct ftd_open_options *options,
                 struct ftd_error *error);
bool tracedat_read(struct contents *contents, const char *path, const char *instance,
                   struct ftd_error *error);
bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error);

/* A path in the contents's memory. NULL if `folder` is NULL, or memory runs out. */
const char *contents_join(struct contents *contents, const char *folder, const char *name);
/* Opens a regular file as a run of bytes, and keeps it open if descriptors are plentiful. */
bool contents_open_raw(struct contents *contents, const char *path, struct raw_file *file,
                     struct ftd_error *error);
/* Reads a text file of at most `limit` bytes. If it does not exist, `text` is left alone. */
bool contents_read_text(struct contents *contents, const char *path, size_t limit, struct span *text,
                      struct ftd_error *error);
bool contents_read_side(struct contents *contents, enum side side, const char *path,
                      struct ftd_error *error);
struct contents_cpu *contents_add_cpu(struct contents *contents, uint64_t number, struct ftd_error *error);
bool contents_add_format(struct contents *contents, struct contents_format format, struct ftd_error *error);
/* Takes over the formats that another thread has read into `other`. */
bool contents_take_formats(struct contents *contents, struct contents *other, struct ftd_error *error);
void contents_add_instance(struct contents *contents, const char *name);
/* These name the instances: when the top level was read, and when `wanted` is not among them. */
bool contents_mention_instances(struct contents *contents, struct ftd_error *error);
bool contents_lacks_instance(const struct contents *contents, const char *wanted,
                           struct ftd_error *error);
