#include "base/suggest.h"

#define MAX_NAME 128

static size_t edit_distance(struct view a, struct view b)
{
	size_t row[MAX_NAME + 1];

	a.size = MIN(a.size, MAX_NAME);
	for (size_t i = 0; i <= a.size; i++)
		row[i] = i;
	for (size_t j = 0; j < b.size; j++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= a.size; i++) {
			size_t replaced = diagonal + (a.data[i - 1] != b.data[j]);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[a.size];
}

void suggest(struct suggestion *suggestion, const char *name)
{
	size_t distance = edit_distance(suggestion->wanted, view_of(name));

	if (!suggestion->best[0] || distance < suggestion->distance) {
		snprintf(suggestion->best, sizeof(suggestion->best), "%s", name);
		suggestion->distance = distance;
	}
}
