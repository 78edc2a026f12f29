/*
 * A record, a loss or damage as one JSON object, for JSON Lines and for `info`. Nothing is kept
 * between calls but what the caller's renderer remembers.
 */
#pragma once

#include "text/line.h"

void render_json(struct renderer *renderer, const struct ftd_record *record, struct text *out);

/* A time as JSON and CSV give it: in the clock's units, from the columns' origin. */
HOT_INLINE void put_clock_time(const struct columns *columns, uint64_t time, struct text *out)
{
	if (UNLIKELY(time < columns->origin))
		text_signed(out, (int64_t)(time - columns->origin));
	else
		text_commit(out, put_decimal(out->at, time - columns->origin));
}
