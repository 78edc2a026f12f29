/*
 * An event's shape is the fields that its lines have shown so far. It only ever widens: it gains
 * fields, and their types grow more general. It lays out records, and ends as a format file.
 */
#pragma once

#include "input/text/patterns.h"

struct shape_field {
	struct view name;
	uint32_t types;
	uint16_t offset;
	bool is_from_pattern;
};

struct shape {
	uint16_t id;
	uint16_t size; /* of a record, without its strings */
	const char *system;
	const struct patterns *patterns;     /* NULL if the table does not have the event */
	const struct pattern_step *spelling; /* the first that a line has matched */
	bool is_typed;                       /* by a pattern, or by the reader's own code */
	bool has_records;
	size_t count, typed_count;
	struct shape_field fields[MAX_VALUES];
};

enum fit {
	FIT_AS_IT_IS,
	FIT_IF_WIDENED,
	FIT_NEVER, /* the line lacks what the event's pattern has */
};

/* Finds the value for each field, or NULL. */
enum fit shape_fit(const struct shape *shape, const struct sighting *sighting,
                   const struct text_value *by_field[MAX_VALUES]);
/*
 * Names are copied to the arena. It sets `is_stale` if the records that were made before are now
 * wrong. False if memory runs out.
 */
bool shape_widen(struct shape *shape, const struct sighting *sighting, struct arena *arena,
                 bool *is_stale);

static inline enum shown_type field_type(const struct shape_field *field)
{
	return (enum shown_type)__builtin_ctz(field->types);
}

/* The text of its format file. */
void shape_print_format(const struct shape *shape, const char *name, bool has_flags,
                        struct text *out);
