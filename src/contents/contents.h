/*
 * What a container holds. A folder, a trace.dat, a crash dump and a perf.data all come down to this
 * one description: records for each CPU, the text of each format, and side files. A container's
 * reader (input/) fills it in, and nothing here is interpreted.
 *
 * The capture owns it, and its arena holds all that it points to. Once the capture is open, it
 * changes only through contents_warn and contents_out_of_memory, which any thread may call.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/list.h"
#include "contents/source.h"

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
	SIDE_LAST_BOOT,
	SIDE_VARIABLES, /* lines of "NAME 0xVALUE": kernel variables that never change after boot */
	SIDE_COUNT,
};

/* As each is called in a folder. */
extern const char *const side_names[SIDE_COUNT];

struct contents_cpu {
	struct ftd_cpu about;
	struct span stats;
	/* Its path is for messages, and its size for progress, whatever the kind of source. */
	struct raw_file pages;
	/* What the container knows to be wrong among the pages, in order of offset. */
	const struct flaw *flaws;
	size_t flaw_count;
	/* A container that leaves these NULL has ring buffer pages. */
	const struct source_kind *kind;
	void *origin;
};

/* NULL, with the error in `io`, if memory runs out. */
struct source *source_open(const struct contents_cpu *cpu, struct raw_io *io, size_t read_ahead);

/* A buffer that the container holds, whether it is being decoded or not. */
struct contents_buffer {
	const char *name; /* "" for the top level */
	bool is_snapshot;
	uint64_t records; /* UINT64_MAX if the container does not say */
};

/* Raw BTF, for a container that has it in memory. */
struct contents_btf {
	const char *module; /* "vmlinux" for the kernel's own, which comes first */
	struct span bytes;
};

/* Something that a container's reader needs for as long as the capture is open. */
struct contents_keepsake {
	void (*release)(void *object);
	void *object;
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
	LIST(struct contents_cpu) cpus;  /* in order of number */
	LIST(struct contents_format) formats;
	struct span sides[SIDE_COUNT]; /* data is NULL if it is missing */
	struct raw_file kallsyms;      /* large, so left on disk if it can be */
	const char *btf_path;
	LIST(struct contents_btf) btf; /* used if there is no btf_path */
	unsigned threads;              /* as in ftd_open_options */
	uint32_t possible_cpus; /* one more than the highest CPU number that the machine had */

	/* What the container says; the pages have the last word. 0 if it does not say. */
	enum ftd_endian endian;
	uint32_t long_size, page_size;
	struct time_map time_map;
	const char *architecture; /* as uname -m prints it */
	uint32_t record_padding;  /* how many bytes it may have added to the end of each record */
	bool is_live;             /* its records are still arriving, through a pipe */
	const struct ftd_crash *crash;
	atomic_uint_fast64_t other_samples;
	/*
	 * Copies the string at an address in the traced kernel's read-only data, and ends it with a
	 * NUL. False if there is none there. Threads call it at the same time.
	 */
	bool (*read_string)(void *context, uint64_t address, char *buffer, size_t size);
	void *string_context;

	LIST(struct contents_buffer) buffers;
	char instances[200];         /* for messages: their names, each after a space */
	LIST(struct file_id) inputs; /* so that output never replaces one */
	LIST(int) descriptors;
	LIST(struct contents_keepsake) keepsakes;

	pthread_mutex_t lock; /* guards the warnings */
	LIST(char *) warnings;
	atomic_bool out_of_memory;
};

void contents_free(struct contents *contents);
bool contents_has_input(const struct contents *contents, const struct stat *file);
/* A warning that has been given already is left out. */
PRINTF_LIKE(2) void contents_warn(struct contents *contents, const char *format, ...);
const char *contents_warning(struct contents *contents, size_t index);

/*
 * For work that is done on first use, deep under a caller that cannot fail. What it made may be
 * wrong, so from then on every call that reads the capture ends in FTD_ERR_MEMORY.
 */
static inline void contents_out_of_memory(struct contents *contents)
{
	contents->out_of_memory = true;
}

static inline bool contents_check_memory(const struct contents *contents, struct ftd_error *error)
{
	return !contents->out_of_memory || error_no_memory(error);
}

/* For the readers of each kind of container. */

/* Calls `release` when the contents are freed, or at once if it fails. */
bool contents_keep(struct contents *contents, void (*release)(void *object), void *object,
                   struct ftd_error *error);
/* Puts the CPUs in order, and reads their counters. */
bool contents_finish_cpus(struct contents *contents, struct ftd_error *error);
/* Reads the side files that the options name, in place of the container's own. */
bool contents_read_named(struct contents *contents, const struct ftd_open_options *options,
                         struct ftd_error *error);

/* A path in the contents's memory. NULL if `folder` is NULL, or memory runs out. */
const char *contents_join(struct contents *contents, const char *folder, const char *name);
/* Opens a regular file as a run of bytes, and keeps it open if descriptors are plentiful. */
bool contents_open_raw(struct contents *contents, const char *path, struct raw_file *file,
                       struct ftd_error *error);
/* Reads a text file of at most `limit` bytes. If it does not exist, `text` is left alone. */
bool contents_read_text(struct contents *contents, const char *path, size_t limit,
                        struct span *text, struct ftd_error *error);
bool contents_read_side(struct contents *contents, enum side side, const char *path,
                        struct ftd_error *error);
struct contents_cpu *contents_add_cpu(struct contents *contents, uint64_t number,
                                      struct ftd_error *error);
bool contents_add_format(struct contents *contents, struct contents_format format,
                         struct ftd_error *error);
/* Takes over the formats that another thread has read into `other`. */
bool contents_take_formats(struct contents *contents, struct contents *other,
                           struct ftd_error *error);
void contents_add_instance(struct contents *contents, const char *name);
/* These name the instances: when the top level was read, and when `wanted` is not among them. */
bool contents_mention_instances(struct contents *contents, struct ftd_error *error);
bool contents_lacks_instance(const struct contents *contents, const char *wanted,
                             struct ftd_error *error);
