/* How an event prints. It is compiled when the event is first printed, and then shared. */
#pragma once

#include "event/program.h"

/* What a field's value means, as far as its type and its use in the print fmt tell. */
enum role {
	ROLE_NUMBER, /* or an array of them */
	ROLE_ADDRESS,
	ROLE_DEVICE,
	ROLE_STRING,
	ROLE_NAMED,   /* text that `program` makes: a symbol, or a string from printk_formats */
	ROLE_SYMBOLS, /* an array of them */
};

struct field_style {
	const struct ftd_field *field;
	enum role role;
	const struct program *program;
	struct span json_label, text_label; /* what goes before the value; with READ_SLACK */
};

struct style {
	const struct program *line; /* what follows the columns; NULL if there is a problem */
	const char *problem;
	const struct program *bare; /* in a call graph, if not `line`: a message, or a function */
	const struct program *function; /* the name alone, of a call graph's record */
	const struct field_style *fields;
	size_t field_count;
	struct span json_names;                             /* the members "system" and "event" */
	const struct ftd_field *lazy_count, *migrate_count; /* on PREEMPT_RT */
	bool repeats;                /* func_repeats, whose line ends with a time */
	const struct btf_ref *types; /* that compiling it took from BTF */
	size_t type_count;
};

const struct style *event_make_style(const struct ftd_event *event);

/* Never NULL. */
HOT_INLINE const struct style *event_style(const struct ftd_event *event)
{
	const struct style *style = atomic_load_explicit(&event->style, memory_order_acquire);

	return LIKELY(style) ? style : event_make_style(event);
}
