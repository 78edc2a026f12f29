#include "ring/page.h"

/* A stamp lacks the top bits of a large time; see rb_fix_abs_ts(). */
static uint64_t complete_stamp(uint64_t stamp, uint64_t time)
{
	uint64_t top = time >> STAMP_BITS << STAMP_BITS;

	if (!top)
		return stamp;
	stamp |= top;
	return stamp < time ? stamp + (1ULL << STAMP_BITS) : stamp;
}

HOT_INLINE void walk(const uint8_t *bytes, uint32_t at, uint32_t limit, bool big_endian,
                     struct page *page, struct entry *entries)
{
	struct entry *entry = entries;
	uint64_t time = page->time;

	page->others = 0;
	while (at + 4 <= limit) {
		uint32_t header = load32(bytes + at, big_endian);
		uint32_t type_len = big_endian ? header >> DELTA_BITS : header & 31;
		uint32_t delta = big_endian ? header & ((1U << DELTA_BITS) - 1) : header >> 5;
		uint32_t room = limit - at - 4;

		if (LIKELY(type_len - 1 < TYPE_LEN_MAX_DATA)) {
			if (UNLIKELY(4 * type_len > room))
				break;
			time += delta;
			*entry++ = (struct entry){ time, at + 4, 4 * type_len };
			at += 4 + 4 * type_len;
			continue;
		}
		if (type_len == TYPE_LEN_PADDING && !delta) {
			at = page->end;
			break;
		}
		if (room < 4)
			break;
		uint32_t word = load32(bytes + at + 4, big_endian);

		page->others += type_len != TYPE_LEN_LONG;
		if (type_len >= TYPE_LEN_EXTEND) {
			uint64_t value = (uint64_t)word << DELTA_BITS | delta, before = time;

			time = type_len == TYPE_LEN_EXTEND ? time + value
			                                   : complete_stamp(value, time);
			if (time < before)
				page->step_back = MAX(page->step_back, before - time);
			at += 8;
			continue;
		}
		if (word < 4 || word > room || word % 4)
			break;
		/* The kernel gives a discarded record the delta 1 where it had none. */
		time += type_len == TYPE_LEN_PADDING && delta == 1 ? 0 : delta;
		if (type_len == TYPE_LEN_LONG)
			*entry++ = (struct entry){ time, at + 8, word - 4 };
		at += 4 + word;
	}
	page->count = (uint32_t)(entry - entries);
	page->last_time = page->count ? entry[-1].time : page->time;
	page->stop = at;
}

void page_walk(const struct machine *machine, const uint8_t *bytes, size_t size, struct page *page,
               struct entry *entries)
{
	uint32_t limit = (uint32_t)MIN(size, page->end);

	page->step_back = 0;
	if (machine->big_endian)
		walk(bytes, page_header_size(machine), limit, true, page, entries);
	else
		walk(bytes, page_header_size(machine), limit, false, page, entries);
	/* Some kernels commit the rest of a page without marking it as padding. */
	if (UNLIKELY(page->stop < page->end) && page->count && limit == page->end &&
	    all_zero(bytes + page->stop, page->end - page->stop))
		page->stop = page->end;
	page->lost = FTD_LOST_UNCOUNTED;
	if (page->has_lost_count && page->end + machine->long_size <= MIN(size, machine->page_size))
		page->lost = load_long(machine, bytes + page->end);
}

uint32_t page_count_known(const struct machine *machine, const uint8_t *bytes,
                          const struct page *page, const struct entry *entries,
                          const struct id_set *ids)
{
	uint32_t known = 0;

	for (uint32_t i = 0; i < page->count; i++) {
		uint16_t id = load16(bytes + entries[i].offset, machine->big_endian);

		known += ids->bits[id / 8] >> id % 8 & 1;
	}
	return known;
}
