/* hitrace ties its clock to real time by writing the time of day as a marker. */
#include "input/hitrace/hitrace.h"

#include "base/lines.h"

#define MARKER "trace_event_clock_sync: realtime_ts="
#define NS_PER_MILLISECOND 1000000

bool hitrace_may_tie_clock(const struct contents *contents, const uint8_t *page, size_t size)
{
	return !contents->sides[SIDE_WALL_CLOCK].data && memmem(page, size, MARKER, strlen(MARKER));
}

bool hitrace_tie_clock(struct contents *contents, const uint8_t *bytes, const struct entry *entries,
                       uint32_t count, struct ftd_error *error)
{
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		struct view record = { (const char *)bytes + entry->offset, entry->size };
		const char *found = memmem(record.data, record.size, MARKER, strlen(MARKER));
		uint64_t milliseconds;

		if (!found)
			continue;
		record = view_after(record, (size_t)(found - record.data) + strlen(MARKER));
		if (!take_number(&record, 10, &milliseconds))
			continue;
		const char *tie =
			arena_printf(&contents->arena, "%ju %ju\n", (uintmax_t)entry->time,
		                     (uintmax_t)milliseconds * NS_PER_MILLISECOND);

		if (!tie)
			return error_no_memory(error);
		contents->sides[SIDE_WALL_CLOCK] = view_of(tie);
		return true;
	}
	return true;
}
