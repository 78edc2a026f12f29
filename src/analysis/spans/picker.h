/*
 * What a selection makes of records that were read without it, and of spans. A picker borrows the
 * selection, which may be NULL, and must not be moved.
 */
#pragma once

#include "ftdecode.h"
#include "stream/lane.h"

struct picker {
	const struct ftd_selection *selection;
	bool tests_records; /* a span needs a record that passes */
	/* Lanes that read with the selection, a little behind or ahead of those that read all. */
	struct lanes shared;
	struct lane *shadows;
};

/* False if memory runs out. On failure too, call picker_free. */
bool picker_init(struct picker *picker, const struct ftd_capture *capture,
                 const struct ftd_selection *selection);
void picker_free(struct picker *picker);

/* Whether a record passes the selection's events and filter. Ask only if `tests_records`. */
bool picker_passes(struct picker *picker, const struct ftd_record *record, uint64_t ordinal);
/* Whether a reader with the selection would give a record. Ask in each lane's order. */
bool picker_has_record(struct picker *picker, const struct ftd_record *record, uint64_t ordinal);
bool picker_has_cpu(const struct picker *picker, uint32_t number);
bool picker_has_task(const struct picker *picker, int32_t pid, const char *comm);
/* The times that the selection can have records at. */
struct period picker_period(const struct picker *picker);
