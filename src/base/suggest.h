/* "Did you mean": keeps the nearest of the names that it is shown. Only `wanted` need be set. */
#pragma once

#include "base/bytes.h"

struct suggestion {
	struct view wanted;
	char best[128];
	size_t distance;
};

void suggest(struct suggestion *suggestion, const char *name);
