#include "stream/selection.h"

#include "base/c_locale.h"

struct record_bitmap *record_bitmap_new(struct ftd_selection *selection)
{
	size_t count = lane_count(selection->capture);
	struct record_bitmap *bitmap =
		arena_alloc(&selection->arena, sizeof(*bitmap) + count * sizeof(bitmap->lanes[0]));

	if (!bitmap)
		return NULL;
	*bitmap = (struct record_bitmap){ selection->bitmaps, count };
	return selection->bitmaps = bitmap;
}

bool record_bitmap_add(struct record_bitmap *bitmap, size_t lane, uint64_t ordinal)
{
	while (bitmap->lanes[lane].count <= ordinal / 64) {
		if (!LIST_ADD(&bitmap->lanes[lane]))
			return false;
	}
	bitmap->lanes[lane].items[ordinal / 64] |= 1ULL << ordinal % 64;
	return true;
}

void selection_free(struct ftd_selection *selection)
{
	for (struct record_bitmap *bitmap = selection->bitmaps; bitmap; bitmap = bitmap->older) {
		for (size_t i = 0; i < bitmap->lane_count; i++)
			free(bitmap->lanes[i].items);
	}
	free(selection->pids.ranges.items);
	free(selection->comms.items);
	arena_free(&selection->arena);
}

bool selection_has_comm(const struct ftd_selection *selection, const char *comm)
{
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (equal(selection->comms.items[i], comm) ||
		    match_glob(selection->comms.items[i], comm) == 0)
			return true;
	}
	return !selection->comms.count;
}
