/*
 * Epochs of the clock. A clock that restarts, as some do after a suspend, does so on every CPU, but
 * a CPU that was idle or whose buffer wrapped has records in only some of the epochs. So each CPU
 * counts its own, and they are then lined up by their times.
 */
#pragma once

#include "base/list.h"
#include "stream/cpu_position.h"

#define MAX_EPOCHS 64 /* in a list; past that, the last place holds the last epoch */

struct epoch {
	uint64_t number;
	struct period times;
};

/* In order of number. Its owner frees `items`. */
struct epoch_list {
	struct epoch *items;
	size_t count, capacity;
};

/* Widens the epoch of that number, or adds it. False if memory runs out. */
bool epochs_add(struct epoch_list *epochs, uint64_t number, struct period times);

/* Gives each of a CPU's epochs the number of the epoch in `pattern` that it fits best. */
void epochs_align(struct epoch_list *epochs, const struct epoch_list *pattern);

static inline uint64_t epoch_number(const struct epoch_list *epochs, uint64_t own_epoch)
{
	return own_epoch < epochs->count && epochs->count < MAX_EPOCHS
	               ? epochs->items[own_epoch].number
	               : own_epoch;
}

/* NULL if there is none. */
static inline const struct epoch *last_epoch(const struct epoch_list *epochs)
{
	return epochs->count ? &epochs->items[epochs->count - 1] : NULL;
}
