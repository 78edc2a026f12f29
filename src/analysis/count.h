/*
 * Groups records by keys, and counts each group. A key is a field as it prints, or something that
 * every record has, such as its CPU. Memory follows the number of groups.
 *
 * A count belongs to one thread. It borrows its selection and its renderer.
 */
#pragma once

#include "analysis/spread.h"
#include "stream/selection.h"
#include "text/line.h"

#define MAX_COUNT_KEYS 8

/* It holds any integer of 64 bits, signed or not. */
struct signed_number {
	uint64_t size;
	bool is_negative;
};

struct count_group {
	struct term term; /* read it with take_key() */
	uint64_t count;
	/* Without their signs. */
	struct field_values {
		struct spread negative, others;
	} * values; /* NULL unless statistics are asked for */
	struct signed_number sum;
};

struct count_key {
	const char *name;
	enum key_kind {
		KEY_EVENT,
		KEY_SYSTEM,
		KEY_CPU,
		KEY_PID,
		KEY_COMM,
		KEY_FIELD,
		KEY_LABEL
	} kind;
};

struct count {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection;
	struct renderer *renderer;
	struct count_key keys[MAX_COUNT_KEYS];
	size_t key_count;
	bool needs_names;          /* of tasks */
	const char *label;         /* for KEY_LABEL: the caller sets it for each record */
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
/* Of the field in `stats`. 0 percent gives the least. */
struct signed_number count_percentile(const struct count_group *group, unsigned percent);
/* Takes the next key's text from a group's. */
struct view take_key(struct view *keys);
