/*
 * The tests that a record must pass by itself: that it fits its format, and that the selection
 * wants its event, its task and its fields. What each event ID needs is worked out when it first
 * appears. A filter belongs to one thread, and borrows the capture and the selection.
 */
#pragma once

#include "event/expr/node.h"
#include "stream/selection.h"

struct id_rule {
	const struct ftd_event *event;
	const struct node *filter;
	uint32_t min_size, size_range; /* a record of a size in this range needs no more checks */
	bool known;
	bool selected;   /* some of its records may pass by themselves */
	bool needs_name; /* to tell whether a record is selected */
	bool has_pid;
	bool is_stack;
	uint8_t stack_choice;
};

struct record_filter {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	struct id_rule *rules;                 /* by ID; the last is for all that are higher */
	size_t last_rule;
	struct evaluator evaluator; /* for the filter */
	struct arena arena;
};

enum verdict_on_record {
	NOT_SEEN,
	ACCEPTED,
	REJECTED,
};

/* What a filter remembers of one CPU. A zeroed one is at the start. */
struct filter_memory {
	/* How the last record in each context fared: an interrupt may come before its stack trace.
	 */
	uint8_t owners[16];
	bool only_follows;    /* the last that was tested is a stack trace that cannot pass alone */
	char comm[COMM_SIZE]; /* the last name that was tested */
	uint8_t comm_verdict;
};

/* From the bits of common_flags for softirq, hardirq and NMI. */
HOT_INLINE uint8_t *owner_verdict(struct filter_memory *memory, const uint8_t *record)
{
	return &memory->owners[record[COMMON_FLAGS_OFFSET] >> 3 & 0xb];
}

/* False if memory runs out. On failure too, call record_filter_free. */
bool record_filter_init(struct record_filter *filter, const struct ftd_capture *capture,
                        const struct ftd_selection *selection);
void record_filter_free(struct record_filter *filter);

HOT_INLINE struct id_rule *record_filter_rule(const struct record_filter *filter, size_t id)
{
	return &filter->rules[MIN(id, filter->last_rule)];
}

/* For a record whose size is not in its rule's range. A failure goes to `error`. */
enum ftd_damage record_filter_check(struct record_filter *filter, struct id_rule *rule,
                                    const uint8_t *record, uint32_t size, struct ftd_error *error);
/* The record must be named if its rule says so. */
bool record_filter_passes(struct record_filter *filter, const struct id_rule *rule,
                          const struct ftd_record *record, uint64_t ordinal,
                          struct filter_memory *memory);
/* Only the tests of its event and its fields, for a record that was read with no selection. */
bool record_filter_passes_fields(struct record_filter *filter, const struct ftd_record *record,
                                 struct ftd_error *error);

/* Once all is read: warns if the filter has a field that none of the selected records had. */
void selection_warn_of_filter(const struct ftd_selection *selection);
