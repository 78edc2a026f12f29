/*
 * What only our own exports hold; docs/exports.md describes it for users. capture_format gives the
 * version and the events that were cut; gaps, where records are missing and where the clock
 * restarted; task_names, the names that saved_cmdlines cannot, since one pid may have several;
 * panic, what a dump said of the machine's end.
 * What is made of them lives in the contents.
 */
#pragma once

#include "contents/contents.h"

#define CAPTURE_FORMAT_VERSION 3
#define VERSION_KEY "version:"
#define MERGED_KEY "merged:"
#define CUT_KEY "cut by "

/* How a selection left out some of an event's records. Each leaves less to go by than the last. */
enum event_cut {
	CUT_NONE,
	CUT_BY_PLACE,  /* at most those of other times and CPUs */
	CUT_BY_TASK,   /* those of other tasks too */
	CUT_BY_FIELDS, /* any or all */
	CUT_COUNT,
};

/* They start the lines of capture_format that end in "system:name". */
extern const char *const cut_keys[CUT_COUNT];

/* A line of the file gaps, or of task_names. */
struct cpu_note {
	uint64_t cpu, offset;
	enum note_kind {
		NOTE_GAP,   /* records may be missing before this offset */
		NOTE_EPOCH, /* the pages from here on are of that epoch of the clock */
		NOTE_WILD,  /* this page's times were wild in the whole */
		NOTE_NAME,  /* from here on, that task has that name on this CPU */
	} kind;
	uint64_t pid;
	union {
		char comm[COMM_SIZE];
		uint64_t epoch;
	};
};

typedef LIST(struct cpu_note) note_list;

/* As gaps spells them. */
extern const char *const note_names[NOTE_NAME];

/* Lines of a cut's stats: the times of the marks that its first and last records no longer give. */
#define OVERWRITTEN_AT_KEY "overwritten at:"
#define DROPPED_AT_KEY "dropped at:"

/* The lines of the file panic. The message comes last, and may have several. */
#define PANIC_CPU_KEY "cpu:"
#define PANIC_TIME_KEY "real time:"
#define PANIC_MESSAGE_KEY "message:"

/* Refuses a later version. Call it before any buffer is added. */
bool exported_read_format(struct contents *contents, struct ftd_error *error);
/* Applies task_names and gaps to the CPUs, which must have their kinds. */
bool exported_attach(struct contents *contents, bool big_endian, struct ftd_error *error);
/* Sets the contents's `crash`. Call it last: until then, that means a dump. */
bool exported_read_panic(struct contents *contents, struct ftd_error *error);
/* The most that was cut from an event, or with no `name` from any of that system. */
enum event_cut exported_cut(const struct contents *contents, const char *system, const char *name);
