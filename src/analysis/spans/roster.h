/*
 * A hash table of things that come and go, such as tasks and requests. Each holds its own link, so
 * it keeps its address and stays its maker's to free. A zeroed roster is empty.
 */
#pragma once

#include "base/list.h"

struct link {
	uint64_t key;
	struct link *next;
};

struct roster {
	struct link **buckets;
	size_t count, bucket_count;
};

/* The struct that holds a link, which may be NULL. */
#define OWNER_OF(pointer, type) ((type *)link_owner(pointer, offsetof(type, link)))

static inline void *link_owner(struct link *link, size_t offset)
{
	return link ? (char *)link - offset : NULL;
}

struct link *roster_find(const struct roster *roster, uint64_t key);
/* Its key must be new. False if memory runs out. */
bool roster_add(struct roster *roster, struct link *link);
void roster_remove(struct roster *roster, const struct link *link);
/* The first link, or the one that follows `link`; NULL after the last. */
struct link *roster_next(const struct roster *roster, const struct link *link);
void roster_free(struct roster *roster);
