/*
 * What both programs do around a command: reading its line, help on it, one-line messages on
 * standard error, and signals. Wrong usage and help end the process there and then, since nothing
 * has been opened yet.
 *
 * What can be typed is one constant table of commands and one of options. Parsing, help,
 * suggestions, completion and the flags in messages all come from them, so a new option is one row.
 * Nothing in this folder calls the library, so that ftdecode-save can link it with libc alone.
 */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ftdecode.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTS(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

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

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_DAMAGED,
};

static inline bool is_same(const char *word, const char *other)
{
	return word && strcmp(word, other) == 0;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* parse.c */

/* argv[0] is the command's word, or the program's name. It returns only if there is work to do. */
struct arguments *read_command_line(const struct command *command, int argc, char **argv);
/* The command that `word` names, or else decoding. */
const struct command *command_named(const char *word);
/* The option of one of `groups` that `word` spells as --name, --name=value or -n; else NULL. */
const struct flag *flag_spelled(const char *word, unsigned groups);

/* values.c */

/* `value` must outlive `arguments`. */
void store_value(struct arguments *arguments, const struct flag *flag, const char *value);
/* Appends it after a comma. */
void add_to_list(char **list, const char *value);

/* messages.c */

/* Texts are returned by value, so that they can be arguments of say. What does not fit is cut. */
struct phrase {
	char text[4096];
};

PRINTS(1) struct phrase phrase_of(const char *format, ...);
PRINTS(2) void append(struct phrase *phrase, const char *format, ...);
struct phrase show_size(uint64_t bytes);
struct phrase show_flag(const struct flag *flag);          /* "-o", or else "--cpu" */
struct phrase show_command(const struct command *command); /* "ftdecode info" */
struct phrase show_choices(const char *words);             /* "text, json or csv" */

/* Steps through words that have spaces between them. Returns the length of the one at *at, or 0. */
size_t next_word(const char **at, size_t last_length);
bool has_word(const char *words, const char *word);

/* One line, after "ftdecode: ". Whatever could steer a terminal becomes '?'. */
#define say(...) say_line(phrase_of(__VA_ARGS__).text)
void say_line(const char *text);
/* These say one line, and exit: for wrong usage, and for a failure. */
#define refuse(...) say_and_exit(STATUS_USAGE, phrase_of(__VA_ARGS__).text)
#define fail(...) say_and_exit(STATUS_FAILED, phrase_of(__VA_ARGS__).text)
_Noreturn void say_and_exit(enum status status, const char *text);

/* These pass on the library's words, with the command's flags in place of members' names. */
void say_warning(const struct command *command, const char *warning);
enum status say_error(const struct command *command, const struct ftd_error *error);

/* mistakes.c */

/* `word` is as it was typed: "--sinse=5", "-x". */
_Noreturn void refuse_option(const struct command *command, const char *word);
/* The command that `word` is a slip for; NULL if none is near. */
const struct command *command_near(const char *word);

/* help.c */

void print_help(const struct command *command);
/* `subject` names a command or a section of options. */
void print_help_on(const char *subject);
/* The words that print_help_on takes. */
struct phrase help_subjects(void);
/* Ends a command whose whole work was to print. */
_Noreturn void exit_after_printing(void);

/* signals.c. Its state is the process's own, and any thread may ask for it. */

/* A closed pipe and a full quota then come back as errors, which are handled like any other. */
void ignore_write_signals(void);
/* Makes the signals that would end the process ask it to stop instead, so that it can tidy up. */
void catch_stop_signals(void);
/* Leaves the next Ctrl-C to the program that feeds this one, whose last records are then kept. */
void forgive_one_interrupt(void);
/* The signal that was caught; 0 if none. */
int stop_signal(void);
/* Ends the process as the caught signal would have, if there is one. */
void obey_stop_signal(void);
