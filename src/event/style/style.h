/*
 * How an event prints: its line as a program, and each of its fields by itself. A style is compiled
 * when its event is first printed. It lies in the catalog's arena and never changes, so threads
 * share it.
 */
#pragma once

#include "event/program.h"

/* From the worst way to show a field to the best. */
enum piece_rank {
	PIECE_PART,       /* something worked out from it; it counts only if it is all there is */
	PIECE_NAMED_PART, /* the name of some of its bits */
	PIECE_WHOLE,      /* its value */
	PIECE_LABELLED,   /* what follows its name */
	PIECE_NAMED,      /* the name of its value */
};

/*
 * A run of the line's conversions that draw on one field alone, with the punctuation between them,
 * such as "R+" or "254,16".
 */
struct piece {
	const struct program *program;
	enum piece_rank rank;
	const struct spec *number; /* its conversion, if it is one number; else NULL */
	struct piece *next;
};

/* What a field's value means, as far as its type and its use in the print fmt tell. */
enum role {
	ROLE_NUMBER, /* or an array of them */
	ROLE_ADDRESS,
	ROLE_DEVICE,
	ROLE_STRING,
	ROLE_NAMED,   /* text that `program` makes, such as a string from printk_formats */
	ROLE_SYMBOL,  /* likewise, the name of an address */
	ROLE_SYMBOLS, /* an array of them */
};

struct field_style {
	const struct ftd_field *field;
	enum role role;
	const struct program *program;
	struct piece *pieces; /* of the line that show it, the best first; may be NULL */
	struct view json_label, text_label; /* what goes before the value; with READ_SLACK */
};

struct style {
	const struct program *line; /* what follows the columns; NULL if there is a problem */
	const char *problem;
	bool is_by_plugin;          /* which prints in the place of `line` */
	const struct program *bare; /* in a call graph, if not `line`: a message, or a function */
	const struct program *function;   /* the name alone, of a call graph's record */
	const struct field_style *fields; /* one for each of the layout's */
	size_t common_count, field_count;
	struct view json_names;   /* the members "system" and "event" */
	struct view quoted_name;  /* the end of those */
	bool has_task, has_flags; /* as its layout says */
	uint8_t unshown_size;     /* how many of a record's first bytes only its columns show */
	/* On PREEMPT_RT; else their offsets are 0. */
	struct integer_place lazy_count, migrate_count;
	bool repeats;                 /* func_repeats, whose line ends with a time */
	const struct used_fact *used; /* by compiling it */
	/*
	 * Only the steps that can look up a symbol, a string or a type. Running them notes what a
	 * record draws on at far less cost than printing it. Their text means nothing. May be NULL.
	 */
	const struct program *lookups;
	const struct program *uncertain; /* likewise, those of its line that can print a <?...> */
};

/* Notes the facts that compiling the style drew on. */
void usage_add_style(struct usage *usage, const struct style *style);

part_maker make_style;

/* Never NULL. */
HOT_INLINE const struct style *event_style(const struct ftd_event *event)
{
	return event_part(event, PART_STYLE, make_style);
}

/* NULL if memory ran out. */
static inline const struct field_style *field_style(const struct ftd_field *field)
{
	const struct style *style = event_style(field->event);

	return style->fields ? &style->fields[field - event_layout(field->event)->fields] : NULL;
}

/* The record's own fields: " name=value name=value", or the members of a JSON object. */
void print_fields(struct evaluator *evaluator, const struct style *style, bool json,
                  bool as_printed, struct text *out);
/* One value, with no quotes. */
void print_field(struct evaluator *evaluator, const struct field_style *style, bool as_printed,
                 struct text *out);

/*
 * libtraceevent's plugins (plugins.c). An event that one has a handler for, or whose print fmt
 * calls a function that one supplies, is printed by libtraceevent, as in trace-cmd. The catalog
 * owns them.
 */

/* `names` ends in NULL, or is NULL. On failure too, call plugins_free. */
bool plugins_load(struct catalog *catalog, const char *const *names, struct ftd_error *error);
void plugins_free(struct plugins *plugins);

/* Whether a plugin prints the event. Ask once, and say if its print fmt may call a function. */
bool plugins_claim(const struct ftd_event *event, bool may_call);
/* The event's name, its text and a newline. */
void plugins_print(const struct ftd_event *event, struct view record, uint64_t time, uint32_t cpu,
                   struct text *out);

/* For style.c. This gives each of the layout's fields a style; `line` may be NULL. */
const struct field_style *style_fields(struct builder *builder, const struct program *line,
                                       bool is_own_line);
/* Sets the programs that say what the kernel's C code prints, for an event that has such code. */
void compile_own_formats(struct builder *builder, struct style *style);
/* Our format for a field whose value is text that the kernel's code makes; else NULL. */
const char *own_field_format(const struct ftd_field *field);
