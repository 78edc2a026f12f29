/*
 * Groups records by keys, and counts each group. A key is a field as it prints, or something that
 * every record has, such as its CPU. Memory follows the number of groups.
 *
 * A count belongs to one thread. It borrows its selection and its renderer.
 */
#pragma once

#include "analysis/spread.h"
#include "base/dictionary.h"
#include "stream/selection.h"
#include "text/line.h"

#define MAX_COUNT_KEYS 8

/* A field's values, without their signs. */
struct field_values {
	struct spread negative, others;
};

struct count_group {
	struct term term; /* read it with take_key() */
	uint64_t count;
	struct field_values *values; /* NULL unless statistics are asked for */
	uint64_t sum;                /* without its sign */
	bool is_negative;
};

struct count_key {
	const char *name;
	/* NULL for a field. */
	void (*print)(const struct ftd_record *record, struct text *out);
};

struct count {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection;
	struct renderer *renderer;
	struct count_key keys[MAX_COUNT_KEYS];
	size_t key_count;
	bool needs_names;          /* of tasks */
	const char *sum, *stats;   /* the fields' names, or NULL */
	struct bound_keys *events; /* by index */
	struct text key;
	struct dictionary groups;   /* of struct count_group */
	uint64_t counted, left_out; /* records, with and without the fields */
	uint64_t last_group;        /* the term's key of the one that the last record joined */
	struct ftd_error error;     /* the first failure of count_add() */
};

/* On failure too, the caller calls count_free(), which also takes a zeroed count. */
bool count_init(struct count *count, const struct ftd_selection *selection,
                const struct ftd_question *question, struct renderer *renderer,
                struct ftd_error *error);
void count_free(struct count *count);

/* Takes any kind of record. False once it has failed. */
bool count_add(struct count *count, const struct ftd_record *record);
/* Sorts the groups, the largest first. Fails if every record was left out. */
bool count_finish(struct count *count, struct ftd_error *error);
/* Of the field in `stats`, without its sign. 0 percent gives the least. */
uint64_t count_percentile(const struct count_group *group, unsigned percent, bool *is_negative);
/* Takes the next key's text from a group's. */
struct view take_key(struct view *keys);
