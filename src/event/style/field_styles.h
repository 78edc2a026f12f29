/*
 * How each of an event's fields prints by itself, worked out from its type and from how the event's
 * line uses it. These lie in the builder's arena and never change.
 */
#pragma once

#include "event/style/pieces.h"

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
	const struct piece *pieces; /* of the line that show it, the best first; may be NULL */
	struct view json_label, text_label; /* what goes before the value; with READ_SLACK */
};

/* One for each of the layout's fields. `line` may be NULL. NULL if memory runs out. */
const struct field_style *style_fields(struct builder *builder, const struct program *line,
                                       bool is_own_line);
