/* One CPU's selected records in its own order: checked, named, with losses and damage in place. */
#pragma once

#include "event/expr/node.h"
#include "stream/names.h"
#include "stream/selection.h"

#define KEY_DONE (UINT64_MAX - 1) /* above every record's */

/* What a lane needs to know about an event ID. It is worked out when the ID first appears. */
struct id_rule {
	const struct ftd_event *event;
	const struct node *filter;
	uint32_t min_size, size_range; /* a record of a size in this range needs no more checks */
	bool known, selected;
	bool needs_name; /* to tell whether a record is selected */
};

/* What the lanes of one thread share. */
struct lanes {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	struct raw_io io;
	struct id_rule *rules; /* by ID */
	struct switch_fields switch_fields;
	struct evaluator evaluator; /* for the filter */
	struct arena arena;
	bool big_endian;
	bool picky;   /* the selection looks at more than the event */
	bool unnamed; /* the caller has no use for task names */
};

bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection);
void lanes_free(struct lanes *lanes);

enum lane_phase {
	PHASE_PAGE,
	PHASE_WILD,
	PHASE_LOSS,
	PHASE_RECORDS,
	PHASE_DAMAGE
};

struct lane {
	struct ftd_record head;
	/*
	 * Its place in the merge: the latest time on this CPU so far, selected or not. Where time
	 * steps back this gives the kernel's order, and a selection never changes that order.
	 */
	uint64_t key;
	const struct entry *entry, *entries_end;
	bool comm_is_settled; /* head.comm is the name of head.pid, wherever it appears */
	bool comm_is_selected;
	uint64_t latest_key; /* that this page may give: a wild one is held to its place */
	enum lane_phase phase;
	uint64_t end, skip, least_key;
	struct lanes *shared;
	struct stretch stretch;
	struct scanner scanner;
	struct scout scout;
};

/* `company` is how many lanes will be read side by side, and so must share memory. */
void lane_init(struct lane *lane, struct lanes *shared, size_t index, size_t company);
void lane_free(struct lane *lane);
/* Starts again, at the first selected record whose key is at least `time`. Then advance. */
void lane_seek(struct lane *lane, uint64_t time);
/* Puts the next record in `head`. At the end or after a failure: false, and KEY_DONE. */
bool lane_advance(struct lane *lane);
/* Names the task in `head`, for a caller that asked for none. */
void lane_name_task(struct lane *lane);
