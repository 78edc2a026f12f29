/*
 * What an export must remember of the records that it lacks, so that no span is measured in it that
 * the whole does not have. input/exported.h reads it back.
 */
#pragma once

#include "input/exported.h"
#include "output/export/page_writer.h"
#include "stream/lane.h"

/* Follows one CPU as it is packed. Its functions fail with the error in the writer. */
struct gap_tracker {
	const struct lane *lane;
	struct page_writer *writer;
	note_list *notes; /* NULL after the survey */
	uint64_t epoch;
	bool is_wild;     /* the open page's times are */
	bool has_context; /* the selection has, and so leaves out whole stretches of time */
};

/* Whether the lane's head needs gaps_before_head. */
HOT_INLINE bool gaps_concern_head(const struct gap_tracker *gaps)
{
	const struct lane *lane = gaps->lane;

	return lane->head.kind != FTD_RECORD_EVENT || lane->epoch != gaps->epoch ||
	       lane->head.wild || gaps->is_wild || gaps->has_context;
}

/* Before the head is packed, and after if `is_wild` is then set. */
bool gaps_before_head(struct gap_tracker *gaps);
bool gaps_after_wild_head(struct gap_tracker *gaps);
/* After the CPU's last record. */
bool gaps_finish(struct gap_tracker *gaps);

/* Raises `cuts`, which is by index, to how the selection cut each event that the lanes met. */
void gaps_note_cuts(const struct lanes *lanes, uint8_t *cuts);
