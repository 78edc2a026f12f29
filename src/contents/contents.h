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

#include "base/bounds.h"
#include "base/dictionary.h"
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
	SIDE_CAPTURE_FORMAT, /* of an export; see input/exported.h */
	SIDE_TASK_NAMES,     /* likewise */
	SIDE_GAPS,           /* likewise */
	SIDE_TASKS,          /* see kernel/tasks.h. Read these two through facts_late_side */
	SIDE_KMSG,           /* see kernel/log.h */
	SIDE_PANIC,          /* of an export of a dump */
	SIDE_COUNT,
};

struct facts;

/* The clock of a call graph in text that has no times: it counts lines. */
#define LINE_CLOCK "line"

/* As each is called in a folder. */
extern const char *const side_names[SIDE_COUNT];

struct contents_cpu {
	struct ftd_cpu about;
	struct view stats;
	uint64_t overwritten_at, dropped_at; /* the times of those marks, if a cut says; else 0 */
	/* Its path is for messages, and its size for progress, whatever the kind of source. */
	struct raw_file pages;
	uint32_t page_size; /* as the container says of this CPU's buffer; 0 if it does not say */
	/* What the container knows to be wrong among the pages, in order of offset. */
	const struct flaw *flaws;
	size_t flaw_count;
	/* Silent gaps (source.h), as offsets in order: 0 is before its first record, UINT64_MAX
	 * after its last. */
	const uint64_t *gaps;
	size_t gap_count;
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
	bool is_wanted;   /* its CPUs are among the contents's */
	uint64_t records; /* UINT64_MAX if the container does not say */
	/* Of one that is wanted: what may differ between buffers, such as the clock. */
	uint32_t page_size;
	struct view sides[SIDE_COUNT];
};

/* Raw BTF, for a container that has it in memory. */
struct contents_btf {
	const char *module; /* "vmlinux" for the kernel's own, which comes first */
	struct view bytes;
};

struct contents_format {
	const char *system;
	struct view text;
};

/* A trace.dat may ask for its times to be converted: (time * multiplier >> shift) + offset. */
struct time_map {
	uint32_t multiplier, shift; /* 0: no scaling */
	uint64_t offset;
	bool to_real_time;
};

/* Frees something that a container's reader needs for as long as the capture is open. */
struct cleanup {
	void (*release)(void *object);
	void *object;
};

struct contents {
	struct arena arena;
	const char *path, *formats_path; /* for messages */
	LIST(struct contents_cpu) cpus;  /* in order of number, and then of instance */
	LIST(struct contents_format) formats;
	struct view sides[SIDE_COUNT]; /* data is NULL if it is missing */
	struct raw_file kallsyms;      /* large, so left on disk if it can be */
	const char *btf_path;          /* absolute */
	LIST(struct contents_btf) btf; /* used if there is no btf_path */
	unsigned threads;              /* as in ftd_open_options */
	uint32_t possible_cpus; /* one more than the highest CPU number that the machine had */

	/* What the container says; the pages have the last word. 0 if it does not say. */
	enum ftd_endian endian;
	uint32_t long_size, page_size;
	struct time_map time_map;
	const char *architecture; /* as uname -m prints it */
	const char *legend;       /* of text: the lines that name its columns */
	uint32_t record_padding;  /* how many bytes it may have added to the end of each record */
	bool lacks_pages;         /* it stores records in some other way */
	bool has_relative_times;  /* they count from the first record */
	bool is_live;             /* its records are still arriving, through a pipe */
	uint64_t first_stop; /* when the first CPU's recording ended, if others went on; else 0 */
	const struct ftd_crash *crash;
	atomic_uint_fast64_t other_samples;
	/*
	 * Copies the string at an address in the traced kernel's read-only data, and ends it with a
	 * NUL. False if there is none there. Threads call it at the same time.
	 */
	bool (*read_string)(void *context, uint64_t address, char *buffer, size_t size);
	void *string_context;
	/* Makes a side file that costs too much to make unasked. Any thread may call it. */
	bool (*write_late_side)(void *context, enum side side, struct facts *facts,
	                        struct view *text, struct ftd_error *error);
	void *late_context;
	/* A task's thread group, in a live capture; 0 if unknown. Any thread may call it. */
	int32_t (*find_tgid)(void *context, int32_t pid);
	void *tgid_context;
	bool log_is_named; /* the user gave it, so it is of the traced boot */

	LIST(struct contents_buffer) buffers;
	bool merges_all;      /* every buffer is wanted, unless the options name some */
	bool stats_are_stale; /* they are of the capture that this one was cut from */
	uint32_t damaged;     /* places outside the CPUs' bytes, each with a warning */

	/* The rest says nothing of the trace. */
	const struct ftd_open_options *options; /* only while the container is being read */
	struct ftd_error error; /* the first failure in that; the steps after it do nothing */
	unsigned nesting;       /* of archives and compression, so far */
	/* The files that are open or unpacked (contents/files.h). */
	struct {
		LIST(struct tree_member) members; /* in order of path */
		struct raw_file spool;            /* scratch space that small members share */
		LIST(int) descriptors;
	} tree;
	/* Bytes so far, for the limits on unpacking (contents/scratch.h). */
	struct {
		uint64_t packed, unpacked;
	} quota;
	/* What was read, so that no output replaces a part of the capture (output/sink_guard.c). */
	struct {
		LIST(struct stat) files;
		LIST(const char *) folders; /* absolute */
		const char *formats_folder; /* likewise */
		LIST(size_t) format_sizes; /* of its files, which are too many to note one by one */
	} inputs;
	struct dictionary warnings; /* of bare terms */
	pthread_mutex_t warnings_lock;
	LIST(struct cleanup) cleanups;
	atomic_bool out_of_memory;
};

void contents_free(struct contents *contents);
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
	if (contents->out_of_memory)
		return error_no_memory(error);
	return true;
}

/* For the readers of each kind of container. */

/* Sets the contents's error, unless there is one already. Returns false. */
#define contents_fail(contents, ...)                                                               \
	error_set((contents)->error.code ? NULL : &(contents)->error, __VA_ARGS__)
/* Zeroed memory that lasts as long as the contents, which then call `release`, if any, on it. */
void *contents_new(struct contents *contents, size_t size, void (*release)(void *object),
                   struct ftd_error *error);
/* Tells the caller of ftd_open how far it has got. False if the caller cancels. */
bool contents_progress(const struct contents *contents, double done, struct ftd_error *error);
/*
 * These need no check. If memory runs out they give an empty text, and the call that is opening the
 * capture ends in FTD_ERR_MEMORY, whatever else fails after that. A NUL follows the copy.
 */
struct view contents_keep(struct contents *contents, struct view text);
const char *contents_or_empty(struct contents *contents, const char *text);
#define contents_printf(contents, ...)                                                             \
	contents_or_empty(contents, arena_printf(&(contents)->arena, __VA_ARGS__))

struct contents_cpu *contents_add_cpu(struct contents *contents, uint64_t number,
                                      struct ftd_error *error);
bool contents_add_format(struct contents *contents, struct contents_format format,
                         struct ftd_error *error);

/*
 * A kernel has a top-level buffer, instances, and a snapshot of each. A container's reader tells of
 * every buffer that it holds, learns here which ones the caller wants, and adds the CPUs of those,
 * each with `about.instance` set to its buffer's name.
 *
 * `name` is "" for the top level, and is copied. The buffer moves at the next call.
 */
struct contents_buffer *contents_add_buffer(struct contents *contents, const char *name,
                                            bool is_snapshot, struct ftd_error *error);
/* NULL if there is none. It is never a snapshot. */
struct contents_buffer *contents_find_buffer(const struct contents *contents, struct view name);
/* The wanted buffer that a CPU belongs to; NULL if the container has told of none. */
const struct contents_buffer *contents_buffer_of(const struct contents *contents,
                                                 const struct contents_cpu *cpu);
/* The names that the options ask for, by index from 0; NULL after the last. */
const char *wanted_instance(const struct ftd_open_options *options, size_t index);
/* Whether each buffer has a side file of this kind to itself. */
bool side_is_per_buffer(enum side side);
