/* Each event's format file, and dynamic_events, written into the contents. */
#pragma once

#include "input/dump/walk.h"

/* It fails if it finds no format at all. */
bool formats_write(struct walk *walk);
