/*
 * The values that a line shows. For the events that answers use, a table (known_events.c) has the
 * ways in which a line is spelled, as patterns that give each value a name and a type. Whatever the
 * line has after the pattern is read as name=value, and such a value has every type that it could
 * be.
 *
 * A pattern reads like a print fmt. Each % takes a value, of the type that its letter has in
 * shown_kinds. The field is named in braces, as in %{pid}d, or else by the word before it.
 *
 * A line is read many bytes at a time, so it must have READ_SLACK.
 */
#pragma once

#include "base/arena.h"
#include "input/text/scan.h"

#define MAX_VALUES 48
#define MAX_SPELLINGS 6

/* A field has the first type that all of its values have. */
enum shown_type {
	SHOWN_INT,
	SHOWN_SIGNED,
	SHOWN_UNSIGNED,
	SHOWN_HEX,
	SHOWN_PREFIXED_HEX,
	SHOWN_POINTER,
	SHOWN_RESULT, /* of a system call, in hex */
	SHOWN_DEVICE,
	SHOWN_HEX_DEVICE,
	SHOWN_TASK_STATE,
	SHOWN_SOFTIRQ,
	SHOWN_BOOL,
	SHOWN_HANDLED,
	SHOWN_LOCK_FLAGS,
	SHOWN_LOCK_TYPE,
	SHOWN_TIMER_CONTEXT,
	SHOWN_SCSI_RESULT,
	SHOWN_ADDRESS,     /* that a function was given */
	SHOWN_FUNCTION,    /* its name, without any offset */
	SHOWN_CALL_SITE,   /* with the offset */
	SHOWN_KERNEL_TEXT, /* a string that the kernel's record has the address of */
	SHOWN_ARGUMENTS,   /* six longs */
	SHOWN_STACK,       /* its text is an array of addresses */
	SHOWN_COMM,
	SHOWN_STRING, /* every value can be one */
	SHOWN_TYPES,
};

#define TYPES(type) (1U << (type) | 1U << SHOWN_STRING)

struct text_value {
	struct view name, text;
	uint64_t number;
	uint32_t types;
};

struct value_word {
	const char *text;
	uint64_t number;
};

struct shown_kind {
	char letter;             /* after the % in a pattern */
	uint8_t size;            /* in a record; a string's locator takes 4 */
	const char *declaration; /* in a format file. Here and below, @ is the field's name */
	const char *conversion, *arguments; /* in a print fmt */
	const struct value_word *words;
};

extern const struct shown_kind shown_kinds[SHOWN_TYPES];

struct known_event {
	const char *system;
	const char *names; /* for fnmatch(), with its extensions */
	const char *spellings[MAX_SPELLINGS];
};

/* An event gets the first row that has its name. */
extern const struct known_event known_events[];
extern const size_t known_event_count;
/* These come first in the table. Their lines do not name them. */
extern const size_t nameless_event_count;

/* A literal and then a value. The last of a pattern has no name, and no value. */
struct pattern_step {
	struct view literal, name;
	enum shown_type type;
};

struct patterns {
	const struct known_event *event;
	const struct pattern_step *spellings[MAX_SPELLINGS];
};

/* What a line shows of an event. */
struct sighting {
	const struct pattern_step *spelling; /* NULL if none fits */
	struct view rest;                    /* what follows that */
	unsigned tries;                      /* of places where its strings could end */
	size_t count;
	size_t typed_count; /* the values that come first, and are not from name=value */
	struct text_value values[MAX_VALUES];
};

/* Takes "name+0x12/0x40 [module] <address>", and keeps the first part or two. */
bool take_symbol(struct view *rest, bool keeps_offset, struct view *symbol);
/* Takes a SHOWN_ARGUMENTS, and stores it as a record has it. */
bool take_arguments(struct view *rest, uint8_t arguments[48]);

/* One for each known event, in the arena. NULL if memory runs out. */
const struct patterns *patterns_compile(struct arena *arena);
/* NULL if the table does not have the event. A name with a wildcard needs `body` to match too. */
const struct patterns *patterns_find(const struct patterns *all, const char *name,
                                     struct view body);
/* Fills in the sighting, also if no spelling fits or `patterns` is NULL. */
bool patterns_match(const struct patterns *patterns, struct view body, struct sighting *sighting);
/* Whether a body that does not match starts as it should, so that it was cut or garbled. */
bool patterns_begin(const struct patterns *patterns, struct view body);

/* pairs.c: adds "name=value" and "name 12" from the rest. A system call's numbers are in hex. */
void add_pairs(struct sighting *sighting, struct view event_name);
