#include "text/repeats.h"

#define SLOTS (1U << BODY_SLOT_BITS)

bool repeats_init(struct repeats *repeats)
{
	*repeats = (struct repeats){ .notes = malloc(MAX_LINE_NOTES * sizeof(*repeats->notes)),
		                     .slots = malloc(SLOTS * sizeof(*repeats->slots)) };
	if (!repeats->notes || !repeats->slots)
		return false;
	repeats->notes[0] = (struct line_note){ .key.size = UINT32_MAX };
	repeats->end = repeats->notes + MAX_LINE_NOTES;
	repeats_clear(repeats);
	return true;
}

void repeats_free(struct repeats *repeats)
{
	free(repeats->notes);
	free(repeats->slots);
}

void repeats_clear(struct repeats *repeats)
{
	if (!repeats->end)
		return;
	memset(repeats->slots, 0, SLOTS * sizeof(*repeats->slots));
	repeats->expected = repeats->notes;
	repeats->next = repeats->notes + 1;
}
