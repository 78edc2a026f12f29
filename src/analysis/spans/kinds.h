/* The kinds of span. Each is one row of the table in kinds.c. */
#pragma once

#include "base/error.h"

#define KIND(name) FTD_SPAN_BIT(FTD_SPAN_##name)
#define MAX_SPAN_KINDS 32 /* a set of them is a uint32_t of FTD_SPAN_BIT values */

struct span_kind {
	enum ftd_span_kind id;
	/* What `latency` calls it, its spans, and their groups. NULL if it is not offered there. */
	const char *name, *plural, *group, *groups;
	const char *events;      /* to enable, in words; NULL if the user names them */
	uint32_t includes;       /* other kinds that `latency` counts with it */
	bool is_task_state;      /* a run, a wait or a sleep */
	bool has_id, has_result; /* these members of its spans are worth showing */
};

/* In the order in which `latency` lists them. */
extern const struct span_kind span_kinds[];
extern const size_t span_kind_count;

const struct span_kind *span_kind_of(enum ftd_span_kind id);
/* FTD_SPAN_BIT values */
uint32_t span_kinds_all(void);
