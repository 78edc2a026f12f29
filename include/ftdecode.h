/*
 * libftdecode: decodes saved Linux ftrace buffers.
 *
 * Open a capture, then read its records in time order (ftd_reader_new, ftd_for_each), write them
 * out in one call (ftd_write), or ask a question of them (ftd_answer). A selection narrows each.
 *
 * Errors: a function that can fail returns false or NULL and fills the struct ftd_error that it
 * was given, which may be NULL. The library never prints and never exits. A message names a
 * member of an options struct as C would, in backquotes: `.kallsyms`.
 *
 * Threads: a capture and a selection may be used by many threads at once. A reader belongs to one
 * thread at a time.
 *
 * Lifetimes: events, fields and the strings that describe a capture live until ftd_close. Free
 * selections and readers before their capture.
 *
 * Options: each options struct starts with its own size, so that it can grow. Zero is the default
 * of every other member, and NULL stands for all defaults. FTD_OPTS fills in the size:
 *
 *	FTD_OPTS(ftd_open_options, options, .instance = "wifi");
 *
 * A call fails with FTD_ERR_USAGE if the size is not set, or if a flag or a member that this
 * version does not know is not zero.
 */
#ifndef FTDECODE_H
#define FTDECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define FTD_VERSION "0.3.0"

/* FTD_OPTS(type, name, members...) declares a struct that starts with its size. */
#define FTD_OPTS(type, ...) FTD_DECLARE_SIZED(type, __VA_ARGS__, )
#define FTD_DECLARE_SIZED(type, name, ...) struct type name = { .size = sizeof(name), __VA_ARGS__ }

/* The version of the library that is loaded. */
const char *ftd_version(void);

/* ---- Errors ---- */

enum ftd_code {
	FTD_OK,
	FTD_ERR_USAGE,     /* a wrong option, or a name that the capture does not have */
	FTD_ERR_INPUT,     /* the capture is missing, unreadable or unusable */
	FTD_ERR_LIMIT,     /* the capture is past a stated limit */
	FTD_ERR_DAMAGE,    /* strict decoding met damage */
	FTD_ERR_OUTPUT,    /* the output could not be written */
	FTD_ERR_CLOSED,    /* the output is a pipe that its reader closed */
	FTD_ERR_CANCELLED, /* a callback asked to stop */
	FTD_ERR_MEMORY,
};

struct ftd_error {
	enum ftd_code code;
	char message[1024]; /* one line: the file, the place, the cause and what to do */
};

/* ---- Captures ---- */

struct ftd_capture;

enum ftd_endian {
	FTD_ENDIAN_INFER,
	FTD_ENDIAN_LITTLE,
	FTD_ENDIAN_BIG,
};

/* `done` runs from 0 to 1. Calls come one at a time, from any thread. Return false to cancel. */
typedef bool ftd_progress_fn(double done, void *context);

enum ftd_open_flag {
	FTD_OPEN_ALL_INSTANCES = 1 << 0, /* merge the top-level buffer and every instance */
	FTD_OPEN_SNAPSHOT = 1 << 1,      /* a crash dump's snapshot buffer */
	/* The records will be read once, in order, so those from a live pipe need not be kept. */
	FTD_OPEN_READ_ONCE = 1 << 2,
	/* Of text, keep only the fields, which is faster. Lines then print from those. */
	FTD_OPEN_FIELDS_ONLY = 1 << 3,
	/* Formats with no pages will do: an events/ folder, any folder in it, or one format. */
	FTD_OPEN_FORMATS_ALONE = 1 << 4,
	/* The kernel's log stands among the records, as the event log:kmsg with no CPU or task. */
	FTD_OPEN_WITH_LOG = 1 << 5,
	/* Of text, events may have no fields, which is faster still, and enough to count them. */
	FTD_OPEN_NO_FIELDS = 1 << 6,
};

/* Each member supplies or overrides what would be found in the capture. */
struct ftd_open_options {
	size_t size;
	const char *cpu_dir;        /* the folder of per-CPU files */
	const char *formats;        /* the events/ folder */
	const char *instance;       /* the name of a tracing instance */
	const char *cmdlines;       /* a saved_cmdlines file */
	const char *printk_formats; /* a printk_formats file */
	const char *kallsyms;       /* a copy of /proc/kallsyms, or a System.map */
	const char *btf;   /* a copy of /sys/kernel/btf or of its vmlinux, or an ELF vmlinux */
	const char *clock; /* a name from trace_clock */
	const char *kernel_version; /* such as "6.1" */
	enum ftd_endian endian;
	uint32_t page_size; /* of a ring buffer page, in bytes */
	unsigned threads;   /* for opening and for ftd_write_info; 0 as in ftd_write_options */
	const char *const *instances; /* more instances to merge by time; the list ends in NULL */
	unsigned long flags;          /* ftd_open_flag values */
	ftd_progress_fn *progress;    /* called while a dump or an archive is opened */
	void *context;
	const char *log; /* a saved dmesg, console log or /dev/kmsg; implies FTD_OPEN_WITH_LOG */
	/* libtraceevent's plugins, by name ("futex") or path; the list ends in NULL. They are code,
	 * and run here. */
	const char *const *plugins;
};

/*
 * Opens a saved folder, a trace.dat, a crash dump, a perf.data, a hitrace file, a trace as text, or
 * an archive of one of these. "-" stands for standard input. `path` may be NULL when
 * options->cpu_dir is set.
 */
struct ftd_capture *ftd_open(const char *path, const struct ftd_open_options *options,
                             struct ftd_error *error);
void ftd_close(struct ftd_capture *capture);

/* The traced machine. */
struct ftd_machine {
	const char *release; /* as uname -r prints it; "" if unknown */
	const char *clock;
	const char *tracer;
	bool clock_is_ns; /* else times are plain counts */
	bool big_endian;
	uint32_t long_size;
	uint32_t page_size;
	const char *architecture; /* as uname -m prints it; "" if unknown */
};

const struct ftd_machine *ftd_machine_of(const struct ftd_capture *capture);

/*
 * Converts a time in the clock's units to nanoseconds since 1970, as FTD_TEXT_WALL_CLOCK does. It
 * fails, with the reason, if nothing in the capture ties its clock to real time.
 */
bool ftd_wall_clock(const struct ftd_capture *capture, uint64_t time, uint64_t *real_time,
                    struct ftd_error *error);

/* What a crash dump says about the machine's end. */
struct ftd_crash {
	uint64_t real_time;  /* in nanoseconds since 1970; 0 if unknown */
	const char *message; /* of the panic; "" if there is none */
	int32_t cpu;         /* that panicked; -1 if unknown */
};

/* NULL unless the capture is a crash dump, or an export that holds the end of one. */
const struct ftd_crash *ftd_crash_of(const struct ftd_capture *capture);

/*
 * Things to tell the user that do not stop decoding, by index from 0; NULL after the last.
 * Reading and writing can add more, so ask again afterwards.
 */
const char *ftd_warning(const struct ftd_capture *capture, size_t index);

struct ftd_symbol {
	size_t size; /* set by the caller */
	uint64_t address, length;
	const char *name, *module;         /* these do not end in a NUL */
	size_t name_length, module_length; /* the kernel's own symbols have no module */
};

/* The symbol that holds an address, and the first that has a name. False if there is none. */
bool ftd_symbol_at(const struct ftd_capture *capture, uint64_t address, struct ftd_symbol *symbol);
bool ftd_symbol_find(const struct ftd_capture *capture, const char *name,
                     struct ftd_symbol *symbol);

/* A CPU, and the kernel's own counters for it from per_cpu/cpuN/stats. */
struct ftd_cpu {
	uint32_t number;
	uint64_t bytes; /* of raw pages */
	bool has_stats; /* else the counters are 0 */
	uint64_t entries;
	uint64_t overrun;        /* overwritten by newer records */
	uint64_t commit_overrun; /* lost to nested writers that filled the buffer */
	uint64_t dropped;        /* refused because the buffer was full */
	const char *instance;    /* "" for the top level; NULL unless several buffers are merged */
};

size_t ftd_cpu_count(const struct ftd_capture *capture);
/* In order of CPU number, and then of instance; NULL after the last. */
const struct ftd_cpu *ftd_cpu_at(const struct ftd_capture *capture, size_t index);

/* ---- Events and their fields ---- */

struct ftd_event;
struct ftd_field;

size_t ftd_event_count(const struct ftd_capture *capture);
/* In order of system and name; NULL after the last. */
const struct ftd_event *ftd_event_at(const struct ftd_capture *capture, size_t index);
/* Finds "sched_switch" or "sched:sched_switch"; NULL if there is none. */
const struct ftd_event *ftd_event_find(const struct ftd_capture *capture, const char *name);
const char *ftd_event_system(const struct ftd_event *event);
const char *ftd_event_name(const struct ftd_event *event);
uint32_t ftd_event_id(const struct ftd_event *event);
/* Why the event prints as field=value pairs; NULL if it prints as the kernel does. */
const char *ftd_event_problem(const struct ftd_event *event);

enum ftd_field_kind {
	FTD_FIELD_INTEGER, /* read with ftd_field_int or ftd_field_uint; pointers too */
	FTD_FIELD_STRING,  /* read with ftd_field_string */
	FTD_FIELD_ARRAY,   /* read with ftd_field_length and ftd_field_element */
};

/* The event's own fields, without the common_ ones; NULL after the last. */
size_t ftd_field_count(const struct ftd_event *event);
const struct ftd_field *ftd_field_at(const struct ftd_event *event, size_t index);
/* Finds any field, common_ ones too; NULL if there is none or `event` is NULL. Look it up once. */
const struct ftd_field *ftd_field_find(const struct ftd_event *event, const char *name);
const char *ftd_field_name(const struct ftd_field *field);
const char *ftd_field_type(const struct ftd_field *field); /* as the format declares it */
enum ftd_field_kind ftd_field_kind_of(const struct ftd_field *field);
bool ftd_field_is_signed(const struct ftd_field *field);
/* Its place in ftd_record_bytes, as the format declares it. A dynamic field's locator lies there.
 */
uint32_t ftd_field_offset(const struct ftd_field *field);
uint32_t ftd_field_size(const struct ftd_field *field);

/* ---- Selections ---- */

struct ftd_selection;

/* A record is selected if it passes every member that is set. Lists are separated by commas. */
struct ftd_selection_options {
	size_t size;
	const char *events; /* as in set_event: "sched:*,!sched_stat_runtime" */
	const char *match;  /* an extended regex on names; with a colon, on "system:name" */
	const char *cpus;   /* "0-3,8" */
	const char *pids;   /* "1,40-44" */
	const char *comms;  /* task names or shell patterns: "bash,kworker*" */
	const char *where;  /* the kernel's filter syntax: "next_pid != 0" */
	const char *since;  /* a time as the text prints it under `text_flags`: "12.5" */
	const char *until;
	const char *last;   /* a length of time ("2s", "50ms") or a number of records ("1000") */
	bool common_window; /* only the span of time in which every CPU has data */
	const char *under;  /* in a call graph, only this function and the calls inside it */
	const char *min_duration; /* only the calls, or the spans, that took this long: "50us" */
	uint64_t first_time,
		last_time;      /* as ftd_record_time has them; a last_time of 0 is no bound */
	uint32_t before, after; /* also this many records around each selected one, as in grep */
	uint64_t text_flags;    /* ftd_text_flag values */
	const char *grep;       /* an extended regex on the line, as it prints under `text_flags` */
};

struct ftd_selection *ftd_selection_new(const struct ftd_capture *capture,
                                        const struct ftd_selection_options *options,
                                        struct ftd_error *error);
void ftd_selection_free(struct ftd_selection *selection);

/* ---- Records ---- */

struct ftd_record;

enum ftd_record_kind {
	FTD_RECORD_EVENT,
	FTD_RECORD_LOSS,   /* records are missing on this CPU here; see ftd_record_loss */
	FTD_RECORD_DAMAGE, /* the capture is damaged here */
};

enum ftd_loss {
	FTD_LOSS_NONE,
	FTD_LOSS_MARKED,      /* before this time; the buffer itself marks the place */
	FTD_LOSS_OVERWRITTEN, /* before the CPU's first record, as its counters say */
	FTD_LOSS_DROPPED,     /* the buffer was full and refused them; at the CPU's last record */
	FTD_LOSS_UNSAVED,     /* the counters count them, but the copy lacks them; likewise */
};

enum ftd_damage {
	FTD_DAMAGE_NONE,
	FTD_DAMAGE_CUT_PAGE,      /* the file ends inside a page */
	FTD_DAMAGE_SHORT_PAGE,    /* bytes are missing: the next page starts early */
	FTD_DAMAGE_GARBAGE,       /* bytes that are no page */
	FTD_DAMAGE_BAD_COMMIT,    /* a page claims more data than fits in it */
	FTD_DAMAGE_BAD_LENGTH,    /* a record runs past its page's data */
	FTD_DAMAGE_WILD_TIME,     /* a page's times are far from its neighbours' */
	FTD_DAMAGE_UNKNOWN_EVENT, /* no usable format has the record's ID */
	FTD_DAMAGE_SHORT_RECORD,  /* a record is shorter than its format */
	FTD_DAMAGE_LONG_RECORD,   /* a record is much longer than its format allows */
	FTD_DAMAGE_BAD_DATA_LOC,  /* a dynamic field points outside its record */
	FTD_DAMAGE_UNREADABLE,    /* a CPU's file cannot be read */
	FTD_DAMAGE_MISSING_PAGE,  /* a crash dump lacks a page of the buffer */
	FTD_DAMAGE_UNCOMMITTED,   /* a record was being written when the machine stopped */
};

/* Such as "cut-page". */
const char *ftd_damage_name(enum ftd_damage damage);

#define FTD_LOST_UNCOUNTED UINT64_MAX
#define FTD_NO_CPU 65535 /* the CPU of a message of the log, for which ftd_cpu_at gives NULL */

enum ftd_record_kind ftd_record_kind_of(const struct ftd_record *record);
uint64_t ftd_record_time(const struct ftd_record *record); /* in the clock's units */
uint32_t ftd_record_cpu(const struct ftd_record *record);
int32_t ftd_record_pid(const struct ftd_record *record);
const char *ftd_record_comm(const struct ftd_record *record); /* "<...>" if unknown */
/* NULL for a loss and for damage. */
const struct ftd_event *ftd_record_event(const struct ftd_record *record);
/* How many records a loss stands for, or FTD_LOST_UNCOUNTED; 0 for other kinds. */
uint64_t ftd_record_lost(const struct ftd_record *record);
enum ftd_loss ftd_record_loss(const struct ftd_record *record);
enum ftd_damage ftd_record_damage(const struct ftd_record *record);
/* Its CPU's index for ftd_cpu_at, which tells the instance. */
size_t ftd_record_cpu_index(const struct ftd_record *record);
/* As the kernel wrote them, in its byte order. A damaged record has bytes too; else NULL. */
const void *ftd_record_bytes(const struct ftd_record *record, size_t *size);

/* A copy that outlives the reader, but not the capture. NULL if memory runs out. */
struct ftd_record *ftd_record_copy(const struct ftd_record *record);
void ftd_record_free(struct ftd_record *copy);

/* A field that is NULL, that the call cannot read, or that is another event's gives 0 or NULL. */
int64_t ftd_field_int(const struct ftd_field *field, const struct ftd_record *record);
/* The field's own bits, never sign-extended. */
uint64_t ftd_field_uint(const struct ftd_field *field, const struct ftd_record *record);
/*
 * The string's `*length` bytes, which need not end in a NUL. It also reads an array of bytes, and
 * follows an integer field that points to a string in printk_formats.
 */
const char *ftd_field_string(const struct ftd_field *field, const struct ftd_record *record,
                             size_t *length);
/* In elements; a string's are its bytes, the NUL and what follows it too. */
size_t ftd_field_length(const struct ftd_field *field, const struct ftd_record *record);
/* Sign-extended if the field is signed. */
uint64_t ftd_field_element(const struct ftd_field *field, const struct ftd_record *record,
                           size_t index);

/* ---- Reading ---- */

struct ftd_reader;

/* Reads all CPUs merged by time. `selection` may be NULL, and must outlive the reader. */
struct ftd_reader *ftd_reader_new(const struct ftd_capture *capture,
                                  const struct ftd_selection *selection, struct ftd_error *error);
void ftd_reader_free(struct ftd_reader *reader);

/*
 * The next record, or NULL at the end and after an error. It is valid until the next call of
 * ftd_next, ftd_peek, ftd_seek or ftd_rewind on this reader.
 */
const struct ftd_record *ftd_next(struct ftd_reader *reader);
/* The record that ftd_next would return, without moving on. */
const struct ftd_record *ftd_peek(struct ftd_reader *reader);
/* Moves, forwards or backwards, to the first selected record at or after `time`. */
void ftd_seek(struct ftd_reader *reader, uint64_t time);
void ftd_rewind(struct ftd_reader *reader);
/* Why the records ended early; NULL if they did not. */
const struct ftd_error *ftd_reader_error(const struct ftd_reader *reader);

enum ftd_text_flag {
	FTD_TEXT_NS = 1 << 0,            /* times to the nanosecond */
	FTD_TEXT_RELATIVE = 1 << 1,      /* times from the capture's first record */
	FTD_TEXT_WALL_CLOCK = 1 << 2,    /* ISO 8601 times */
	FTD_TEXT_TGID = 1 << 3,          /* a column of thread group IDs */
	FTD_TEXT_NO_FLAGS = 1 << 4,      /* no column of interrupt and preemption flags */
	FTD_TEXT_FIELDS = 1 << 5,        /* field=value pairs instead of the print fmt */
	FTD_TEXT_GRAPH_COLUMNS = 1 << 6, /* time and task columns in a call graph */
	FTD_TEXT_ESCAPE = 1 << 7,        /* control bytes as \xNN, for a terminal */
	FTD_TEXT_NO_COLUMNS = 1 << 8,    /* only what follows the time; ftd_write ignores it */
	FTD_TEXT_AS_PRINTED = 1 << 9,    /* fields' values as the text shows them: "R+", not 256 */
	FTD_TEXT_COLOR = 1 << 10,        /* ANSI colours for losses, damage and the worst rows */
	/* The kernel's trace_options of these names. */
	FTD_TEXT_SYM_OFFSET = 1 << 11,
	FTD_TEXT_SYM_ADDR = 1 << 12,
	FTD_TEXT_NOPRINT_PARENT = 1 << 13,
	FTD_TEXT_FUNCGRAPH_TAIL = 1 << 14,
	FTD_TEXT_FUNCGRAPH_ABSTIME = 1 << 15,
	FTD_TEXT_FUNCGRAPH_PROC = 1 << 16,
	FTD_TEXT_FUNCGRAPH_RETVAL = 1 << 17,
	FTD_TEXT_FUNCGRAPH_RETVAL_HEX = 1 << 18,
	FTD_TEXT_FUNCGRAPH_RETADDR = 1 << 19,
};

/*
 * The record as the kernel's text, columns and newline included; NULL on error. `flags` are
 * ftd_text_flag values. The text ends in a NUL and is valid until this reader renders again.
 * Call-graph records need their neighbours to be drawn as a graph, so only ftd_write does that.
 */
const char *ftd_render(struct ftd_reader *reader, const struct ftd_record *record, unsigned flags,
                       struct ftd_error *error);
/* Likewise, one of the record's fields as its text shows it: "R+", "TIMER", "127.0.0.1". */
const char *ftd_render_field(struct ftd_reader *reader, const struct ftd_field *field,
                             const struct ftd_record *record, struct ftd_error *error);

/* Returns false to stop, which is no error. */
typedef bool ftd_record_fn(const struct ftd_record *record, void *context);

bool ftd_for_each(const struct ftd_capture *capture, const struct ftd_selection *selection,
                  ftd_record_fn *visit, void *context, struct ftd_error *error);

/* ---- Writing ---- */

enum ftd_output {
	FTD_OUTPUT_TEXT,
	FTD_OUTPUT_JSON,     /* JSON Lines */
	FTD_OUTPUT_TIMELINE, /* Trace Event JSON */
	FTD_OUTPUT_DAT,      /* trace.dat, version 6 */
	FTD_OUTPUT_CAPTURE,  /* a new capture folder; needs a path */
	FTD_OUTPUT_CSV,
	FTD_OUTPUT_PERFETTO, /* Perfetto's protobuf */
	FTD_OUTPUT_FOLDED,   /* a profile's folded stacks */
	FTD_OUTPUT_FLAME,    /* a profile's flame graph, as SVG */
};

/* Takes the next bytes of output. Calls come in order, from any thread. Return false to cancel. */
typedef bool ftd_write_fn(const void *bytes, size_t size, void *context);

struct ftd_write_options {
	size_t size;
	enum ftd_output output;
	const char *path; /* appears whole or not at all; a device or a pipe is written in place */
	int fd;           /* used if there is no path; 0 stands for standard output */
	bool keep_existing;  /* fail rather than replace a file at `path` */
	bool compress;       /* with zstd */
	bool strict;         /* fail at the first damage */
	int level;           /* zstd's; 0 stands for 1 */
	unsigned threads;    /* 0 stands for the cores that it may use, up to 16 */
	unsigned text_flags; /* ftd_text_flag values */
	ftd_progress_fn *progress;
	void *context;       /* for `progress` and `write` */
	ftd_write_fn *write; /* used instead of `fd` */
};

/* Why a value prints as <?...>, and what would supply it. */
enum ftd_unknown {
	FTD_UNKNOWN_SYMBOL = 1 << 0,   /* kallsyms */
	FTD_UNKNOWN_STRING = 1 << 1,   /* printk_formats */
	FTD_UNKNOWN_TYPE = 1 << 2,     /* or an enumerator: BTF */
	FTD_UNKNOWN_CONFIG = 1 << 3,   /* the capture's config, or its dynamic_events */
	FTD_UNKNOWN_FUNCTION = 1 << 4, /* a driver's code, which this library lacks */
	FTD_UNKNOWN_VARIABLE = 1 << 5, /* such as vmemmap_base: a crash dump */
	FTD_UNKNOWN_OTHER = 1 << 6,    /* nothing: it was never in the buffer */
};

struct ftd_summary {
	size_t size; /* set by the caller */
	uint64_t records;
	uint64_t first_time, last_time;
	uint32_t cpus;             /* that had records */
	uint64_t lost;             /* the sum of the counts that losses stored */
	uint64_t uncounted_losses; /* losses that stored no count */
	uint64_t damaged;          /* places */
	uint64_t fallbacks;        /* records that had to print as field=value pairs */
	uint64_t bytes;            /* written */
	/* From the kernel's counters for the selected CPUs, whatever else is selected. */
	uint64_t overwritten; /* `lost` counts those of them that the pages do */
	uint64_t dropped;
	uint64_t unsaved;        /* records that the counters count, and the copy lacks */
	uint64_t other_samples;  /* of a perf.data: those that are no tracepoints */
	uint64_t unknown;        /* records whose text, JSON or CSV holds a <?...> */
	uint64_t unknown_causes; /* ftd_unknown values */
	uint64_t messages;       /* of the log; they count in none of the above but `bytes` */
};

/*
 * Writes the selection, or all of the capture. `summary` may be NULL. The bytes do not depend on
 * the number of threads. A caller that writes to a pipe should ignore SIGPIPE.
 */
bool ftd_write(const struct ftd_capture *capture, const struct ftd_selection *selection,
               const struct ftd_write_options *options, struct ftd_summary *summary,
               struct ftd_error *error);

struct ftd_info_options {
	size_t size;
	int fd; /* 0 stands for standard output */
	bool json;
	const char *events; /* list these formats instead, spelled as in a selection; "*" for all */
	const struct ftd_selection *selection; /* describe only this */
	ftd_write_fn *write;                   /* used instead of `fd` */
	void *context;
	unsigned long text_flags; /* ftd_text_flag values */
	ftd_progress_fn *progress;
};

/* Writes what the capture holds, what was lost and what is damaged. `summary` may be NULL. */
bool ftd_write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                    struct ftd_summary *summary, struct ftd_error *error);

/* ---- Spans: pairs of records ---- */

enum ftd_span_kind {
	FTD_SPAN_RUN,       /* a task on a CPU, from switch to switch; idle tasks too */
	FTD_SPAN_WAKEUP,    /* from a task's waking to the switch to it */
	FTD_SPAN_PREEMPTED, /* from a switch away in state R or R+ to the switch back */
	FTD_SPAN_BLOCKED,   /* from a switch away in state D to the task's waking */
	FTD_SPAN_SLEEP,     /* likewise, in any other state */
	FTD_SPAN_SYSCALL,
	FTD_SPAN_IRQ,    /* a device's interrupt handler */
	FTD_SPAN_VECTOR, /* an interrupt of the CPU's own, such as its timer or an IPI */
	FTD_SPAN_SOFTIRQ,
	FTD_SPAN_TIMER,   /* the function of a timer or an hrtimer */
	FTD_SPAN_WORK,    /* the function of a work item */
	FTD_SPAN_BLOCK,   /* a block request, from its last issue to its completion */
	FTD_SPAN_MARKER,  /* from "B|pid|name" to "E" in trace_marker */
	FTD_SPAN_CALL,    /* of the function graph */
	FTD_SPAN_CUSTOM,  /* between two events of your choice */
	FTD_SPAN_LOCK,    /* a task's wait for a kernel lock */
	FTD_SPAN_RECLAIM, /* a task reclaims or compacts memory */
	FTD_SPAN_ALLOC,   /* the life of an object from kmalloc or a slab cache */
	/* Requests, each from its submission to its completion */
	FTD_SPAN_RPC,
	FTD_SPAN_URB,
	FTD_SPAN_NVME,
	FTD_SPAN_SCSI,
	FTD_SPAN_URING,
	FTD_SPAN_KVM,   /* from a guest's exit to its next entry */
	FTD_SPAN_FENCE, /* from a DMA fence's emission to its signal */
	/* One record of that tracer holds the duration */
	FTD_SPAN_TIMERLAT,
	FTD_SPAN_OSNOISE, /* it covers a sample, and its duration is the longest noise in that */
	FTD_SPAN_HWLAT,
};

#define FTD_SPAN_BIT(kind) (1U << (kind))

/* Only a whole span is a measurement. The others end where they were last known to be open. */
enum ftd_span_fate {
	FTD_SPAN_WHOLE,
	FTD_SPAN_OPEN,     /* the trace ends first */
	FTD_SPAN_VOID,     /* it crosses a loss or damage on a CPU that it depends on */
	FTD_SPAN_NO_BEGIN, /* only its end is in the trace */
	FTD_SPAN_NO_END,   /* later records show that it is over, but not when it ended */
	FTD_SPAN_EXITED,   /* its task exited first */
};

/* The library makes these, and may add members at the end. */
struct ftd_span {
	enum ftd_span_kind kind;
	enum ftd_span_fate fate;
	uint64_t start, end; /* in the clock's units */
	/* end - start; of a call that was seen to end, on a clock in ns, the kernel's figure */
	uint64_t duration;
	uint32_t cpu; /* where it began; of a wait that ended, where the task then ran */
	int32_t pid;  /* the task that ran, waited, called or was interrupted */
	char comm[16];
	/* Its group in `latency`: a system call, handler, function, call site and so on; or "". */
	const char *name;
	/*
	 * The address of a function, lock, object or request; a system call's or an interrupt's
	 * number; a sector; or a key. For a run, a wait or a sleep, a number that tells its task
	 * from others that had the same pid.
	 */
	uint64_t id;
	int64_t result; /* what a system call returned, or a request's status */
	int32_t waker;  /* of a wake-up: the task that was on the waking CPU; else -1 */
	int32_t depth;  /* of a call, as the kernel counts; of a marker or an interrupt, from 0 */
	/* The call, marker or interrupt around it; of a preempted task's wake-up, that wait. */
	const struct ftd_span *parent;
	uint64_t children; /* the sum of the durations of the whole spans whose parent it is */
	uint64_t off_cpu;  /* the part of it for which its task is known to have been off the CPU */
	uint64_t bytes;    /* of an allocation */
};

struct ftd_span_options {
	size_t size;
	uint32_t kinds;          /* FTD_SPAN_BIT values; 0 stands for all */
	bool partial;            /* also give the spans that are not whole */
	const char *begin, *end; /* the events of FTD_SPAN_CUSTOM */
	const char *key; /* what pairs those, as "FIELD" or "FIELD=FIELD"; commas join several */
};

struct ftd_span_reader;

/*
 * Gives each span once its fate is known, which as a rule is at its end. The selection picks spans,
 * not records: those of its tasks and CPUs that reach into its period and, if it names events or
 * has a filter, whose first or last record passes that. It may be NULL, and must outlive the
 * reader.
 */
struct ftd_span_reader *ftd_span_reader_new(const struct ftd_capture *capture,
                                            const struct ftd_selection *selection,
                                            const struct ftd_span_options *options,
                                            struct ftd_error *error);
void ftd_span_reader_free(struct ftd_span_reader *reader);
/* NULL at the end and after an error. It is valid, with its name and parents, until the next call.
 */
const struct ftd_span *ftd_span_reader_next(struct ftd_span_reader *reader);
/* NULL unless reading has failed. */
const struct ftd_error *ftd_span_reader_error(const struct ftd_span_reader *reader);

/* The span is valid during the call. Returns false to stop, which is no error. */
typedef bool ftd_span_fn(const struct ftd_span *span, void *context);

/* Calls `visit` for each span that a span reader gives. */
bool ftd_for_each_span(const struct ftd_capture *capture, const struct ftd_selection *selection,
                       const struct ftd_span_options *options, ftd_span_fn *visit, void *context,
                       struct ftd_error *error);

/* ---- Findings: what went wrong ---- */

/* The library makes these structs, and may add members at the end. */

/* One task of a chain. */
struct ftd_link {
	const struct ftd_link *next; /* the task that it waits for; NULL for the last */
	int32_t pid;
	const char *comm;
	const char *state; /* such as "blocked", "runnable" or "stopped" */
	uint64_t since;
	const char *waits_in; /* its stack, the innermost first, or its system call; may be NULL */
	const char *link;     /* how we know whom it waits for: "proven", "likely", or NULL */
};

/* Something that happened around a finding, such as a signal. */
struct ftd_notable {
	const struct ftd_notable *next;
	uint64_t time;
	int32_t pid; /* of the task that did it; 0 if there is none */
	const char *comm, *what;
};

struct ftd_finding {
	const char *kind;    /* such as "deadlock", "starved" or "leak" */
	const char *summary; /* plain sentences, with newlines between them */
	uint64_t since, until;
	bool is_open;                      /* it had not ended when the trace did */
	const struct ftd_link *chain;      /* from the furthest victim to the cause; may be NULL */
	const struct ftd_notable *notable; /* may be NULL */
};

/* The finding is valid during the call. Returns false to stop, which is no error. */
typedef bool ftd_finding_fn(const struct ftd_finding *finding, void *context);

/*
 * Gives the findings, the gravest first; a healthy trace has none. The selection picks those that
 * reach into its period, and have one of its tasks in their chain.
 */
bool ftd_for_each_finding(const struct ftd_capture *capture, const struct ftd_selection *selection,
                          ftd_finding_fn *visit, void *context, struct ftd_error *error);

/* A part of a task's time. While it sleeps, the parts are those of the task that then wakes it. */
struct ftd_path_part {
	int32_t pid;
	char comm[16];
	const char
		*state; /* "running", "runnable", "blocked", "sleeping", "stopped" or "unknown" */
	uint64_t start, duration;
	int32_t behind; /* if it is runnable, the task that had the CPU longest; else 0 */
	char behind_comm[16];
};

/* The part is valid during the call. Returns false to stop, which is no error. */
typedef bool ftd_path_fn(const struct ftd_path_part *part, void *context);

/* Gives the parts of a task's time in order, with no gap. Only the selection's period counts. */
bool ftd_for_each_path_part(const struct ftd_capture *capture,
                            const struct ftd_selection *selection, int32_t pid, ftd_path_fn *visit,
                            void *context, struct ftd_error *error);

/* ---- Answers ---- */

enum ftd_topic {
	FTD_ASK_STATE,   /* what each CPU and task was doing */
	FTD_ASK_LATENCY, /* how long spans of one kind took */
	FTD_ASK_PROFILE, /* where the kernel's time went */
	FTD_ASK_COUNT,   /* records, grouped by their fields */
	FTD_ASK_WHY,     /* what went wrong; if one pid is selected, also where its time went */
	FTD_ASK_DIFF,    /* what changed since a good capture */
};

struct ftd_question {
	size_t size;
	enum ftd_topic topic;
	uint32_t top; /* rows of a table; 0 stands for one screen of text, or all of JSON or CSV */
	const char *at;   /* state: a time, spelled as a selection's; NULL for the end */
	const char *kind; /* latency: "wakeup", "syscall" and so on; NULL for a line on each */
	const char *begin, *end; /* latency: events that make a kind of your own */
	const char *key;         /* latency: what pairs those, as "FIELD" or "FIELD=FIELD" */
	const char
		*by; /* count: fields as they print, or event, cpu, pid, comm: "call_site,comm" */
	const char *sum;   /* count: a field to add up */
	const char *stats; /* count: a field to give the minimum, median, p99 and maximum of */
	const struct ftd_capture *good; /* diff: what the call's own capture is compared with */
	const struct ftd_selection *good_selection; /* diff: may be NULL */
	struct ftd_summary *good_summary;           /* diff: is filled in, unless it is NULL */
	/* latency: 1 for the spans that never ended. `by`, `sum` and `stats` read their first
	 * records. */
	uint64_t open;
};

/*
 * Writes the answer as text, JSON or CSV; a profile also as folded stacks or a flame graph. The
 * selection picks results: one task's waits are measured, though another task woke it. It fails
 * with FTD_ERR_INPUT, naming the events to enable, if the capture cannot answer.
 */
bool ftd_answer(const struct ftd_capture *capture, const struct ftd_selection *selection,
                const struct ftd_question *question, const struct ftd_write_options *options,
                struct ftd_summary *summary, struct ftd_error *error);

/* The figures of a change in one capture. Times are in the clock's units, and 0 if it has none. */
struct ftd_change_side {
	uint64_t value; /* of the change's measure */
	uint64_t count, total, median;
};

/* The library makes these, and may add members at the end. */
struct ftd_change {
	const char
		*what; /* a kind of latency, or "cpu", "function", "off-cpu", "calls" or "event" */
	const char *name;    /* of the group, task, function or event */
	const char *error;   /* such as "ENOENT", if the count is of failures; else NULL */
	const char *measure; /* "count", "total", "median", or "share", in percent of one CPU */
	struct ftd_change_side before, after;
};

/* The change is valid during the call. Returns false to stop, which is no error. */
typedef bool ftd_change_fn(const struct ftd_change *change, void *context);

/* Calls `visit` for each change of FTD_ASK_DIFF, the gravest first. A selection may be NULL. */
bool ftd_for_each_change(const struct ftd_capture *good, const struct ftd_selection *good_selection,
                         const struct ftd_capture *bad, const struct ftd_selection *bad_selection,
                         ftd_change_fn *visit, void *context, struct ftd_error *error);

/* ---- Saving, on the traced machine ---- */

/* Asked several times a second, on the calling thread. Returns true to finish. */
typedef bool ftd_stop_fn(void *context);

struct ftd_save_options {
	size_t size;
	const char *tracefs;  /* where it is mounted; found if NULL */
	const char *instance; /* the top-level buffer if NULL */
	bool snapshot;        /* save the snapshot buffer */
	bool follow;          /* keep draining until `stop` says so or `duration_ms` is over */
	uint64_t duration_ms; /* 0 stands for no limit */
	ftd_stop_fn *stop;
	void *context;
};

struct ftd_save_summary {
	size_t size; /* set by the caller */
	uint32_t cpus;
	uint64_t bytes;    /* of raw pages */
	uint64_t lost;     /* records that the kernel overwrote or dropped */
	char warning[512]; /* what could not be saved, and what that costs; "" if nothing */
};

/* Moves the live buffers into the new folder `path`. `summary` may be NULL. */
bool ftd_save(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
