/*
 * How an event prints: its line as a program, and each of its fields by itself. A style is compiled
 * when its event is first printed. It lies in the catalog's arena and never changes, so threads
 * share it.
 */
#pragma once

#include "event/style/field_styles.h"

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
	bool repeats;                /* func_repeats, whose line ends with a time */
	const struct btf_ref *types; /* what compiling it drew on; see struct usage */
	const uint64_t *symbols;
	size_t type_count, symbol_count;
};

/* Notes the facts that compiling the style drew on. */
void usage_add_style(struct usage *usage, const struct style *style);

part_maker make_style;

/* Never NULL. */
HOT_INLINE const struct style *event_style(const struct ftd_event *event)
{
	return event_part(event, PART_STYLE, make_style);
}

part_maker make_lookups;

/*
 * Only the steps that can look up a symbol, a string or a type. Running them notes what a record
 * draws on at far less cost than printing it; their text means nothing. Never NULL.
 */
HOT_INLINE const struct program *event_lookups(const struct ftd_event *event)
{
	return event_part(event, PART_LOOKUPS, make_lookups);
}

part_maker make_uncertain;

/* Likewise, only the steps of its line that can print a <?...>. */
HOT_INLINE const struct program *event_uncertain(const struct ftd_event *event)
{
	return event_part(event, PART_UNCERTAIN, make_uncertain);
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
