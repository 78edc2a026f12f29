#include "stream/picks.h"

struct picks *picks_new(size_t lane_count)
{
	struct picks *picks = calloc(1, sizeof(*picks) + lane_count * sizeof(picks->lanes[0]));

	if (picks)
		picks->lane_count = lane_count;
	return picks;
}

void picks_free(struct picks *picks)
{
	for (size_t i = 0; picks && i < picks->lane_count; i++)
		free(picks->lanes[i].words);
	free(picks);
}

bool picks_add(struct picks *picks, size_t lane, uint64_t ordinal)
{
	struct lane_picks *own = &picks->lanes[lane];
	size_t at = (size_t)(ordinal / 64);

	if (at >= own->count) {
		size_t count = at + at / 2 + 8;
		uint64_t *words = reallocarray(own->words, count, sizeof(*words));

		if (!words)
			return false;
		memset(words + own->count, 0, (count - own->count) * sizeof(*words));
		*own = (struct lane_picks){ words, count };
	}
	own->words[at] |= 1ULL << ordinal % 64;
	return true;
}
