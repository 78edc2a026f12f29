/*
 * The few steps of an event's programs that can look up a symbol, a string or a type. Running them
 * notes what a record draws on at far less cost than printing it. They are gathered on first use,
 * into the catalog's arena.
 */
#pragma once

#include "event/style/style.h"

part_maker make_lookups;

/* Never NULL. What it prints means nothing. */
HOT_INLINE const struct program *event_lookups(const struct ftd_event *event)
{
	return event_part(event, PART_LOOKUPS, make_lookups);
}
