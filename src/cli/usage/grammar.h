/*
 * What can be typed: one table of commands and one of options. Parsing, help, suggestions,
 * completion and the flags in messages all come from them, so a new option is one row.
 *
 * The tables are constant. Nothing in this folder calls the library, so that ftdecode-save can
 * link it with libc alone.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ftdecode.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define MAX_FLAGS 96

/* Where options are stored. Its strings and lists last until the process ends. */
struct arguments {
	const struct command *command;
	const char *path;      /* the capture, or the folder to save into */
	const char *good_path; /* diff's first capture */
	char *banks;           /* the path, if it was joined from several FILE@ADDRESS */
	struct ftd_open_options open;
	struct ftd_selection_options selection;
	struct ftd_write_options write;
	struct ftd_question question;
	struct ftd_save_options save;
	const char *listed_events; /* info --events */
	const char *kind, *endian, *color;
	bool json, quiet, wants_help, wants_version;
	unsigned groups;       /* of the options that were given */
	bool given[MAX_FLAGS]; /* by row of the table of options */
};

/* Options come in groups, and a command takes whole groups. */
enum group {
	GROUP_HELP = 1 << 0,
	GROUP_INPUT = 1 << 1,
	GROUP_SELECT = 1 << 2,
	GROUP_CONTEXT = 1 << 3,
	GROUP_CALLS = 1 << 4,
	GROUP_TIMES = 1 << 5,
	GROUP_COLUMNS = 1 << 6,
	GROUP_FILE = 1 << 7,
	GROUP_REPORT = 1 << 8,
	GROUP_QUIET = 1 << 9,
	GROUP_TABLE = 1 << 10,
	GROUP_INFO = 1 << 11,
	GROUP_STATE = 1 << 12,
	GROUP_LATENCY = 1 << 13,
	GROUP_COUNT = 1 << 14,
	GROUP_SAVE = 1 << 15,
};

#define SELECTING_GROUPS (GROUP_SELECT | GROUP_CONTEXT | GROUP_CALLS)

enum command_action {
	ACTION_DECODE,
	ACTION_INFO,
	ACTION_ANSWER,
	ACTION_SAVE,
	ACTION_HELP,
};

struct command {
	const char *name; /* "" for decoding, which needs no word */
	enum command_action action;
	enum ftd_topic topic;
	unsigned groups;
	unsigned own_groups; /* those that its help spells out */
	const char *outputs; /* the words that --to takes, with spaces between them */
	const char *kinds;   /* likewise, those that may stand before the capture */
	const char *help;    /* what comes before its options */
	const char *statuses;
};

/* How an option's value is stored. */
enum storage {
	STORE_TRUE,     /* bool */
	STORE_BIT,      /* unsigned */
	STORE_LONG_BIT, /* unsigned long */
	STORE_SWITCHES, /* unsigned: each of `words` sets one of `bits`; its opposite clears it */
	STORE_STRING,   /* may be given once */
	STORE_LAST,     /* a string; the last one counts */
	STORE_OPTIONAL, /* a string; "*" if there is none */
	STORE_LIST,     /* a string; repeats are joined with commas */
	STORE_ARRAY,    /* strings, then NULL */
	STORE_NUMBER,   /* of 32 bits */
	STORE_AROUND,   /* a number, as the selection's `before` and `after` */
	STORE_DURATION, /* uint64_t, in milliseconds */
};

/* What a value names, which is what completion offers. */
enum noun {
	NOUN_OTHER,
	NOUN_CHOICE, /* one of `words` */
	NOUN_WORD,   /* often one of `words` */
	NOUN_OUTPUT, /* one of the command's `outputs` */
	NOUN_FILE,
	NOUN_FOLDER,
	NOUN_EVENT,
	NOUN_FIELD, /* or one of `words` */
};

struct flag {
	const char *name;
	const char *value; /* as help calls it; NULL if it takes none */
	enum group group;
	enum storage storage;
	size_t offset;      /* in struct arguments */
	const char *member; /* what the library's messages call it */
	const char *help;
	char letter;
	enum noun noun;
	const char *words;
	unsigned bit;
	const unsigned *bits;
	long least, most;
	const char *wanted; /* what a wrong value should have been */
};

/* Each ends in a row with no name. */
extern const struct command commands[];
extern const struct flag flags[];
