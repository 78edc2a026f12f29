#include "stream/record_bitmap.h"

struct record_bitmap *record_bitmap_new(size_t lane_count)
{
	struct record_bitmap *bitmap =
		calloc(1, sizeof(*bitmap) + lane_count * sizeof(bitmap->lanes[0]));

	if (bitmap)
		bitmap->lane_count = lane_count;
	return bitmap;
}

void record_bitmap_free(struct record_bitmap *bitmap)
{
	for (size_t i = 0; bitmap && i < bitmap->lane_count; i++)
		free(bitmap->lanes[i].words);
	free(bitmap);
}

bool record_bitmap_add(struct record_bitmap *bitmap, size_t lane, uint64_t ordinal)
{
	struct lane_bits *own = &bitmap->lanes[lane];
	size_t at = (size_t)(ordinal / 64);

	if (at >= own->count) {
		size_t count = at + at / 2 + 8;
		uint64_t *words = reallocarray(own->words, count, sizeof(*words));

		if (!words)
			return false;
		memset(words + own->count, 0, (count - own->count) * sizeof(*words));
		*own = (struct lane_bits){ words, count };
	}
	own->words[at] |= 1ULL << ordinal % 64;
	return true;
}
