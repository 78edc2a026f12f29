#include "analysis/spans/roster.h"

static size_t bucket_of(const struct roster *roster, uint64_t key)
{
	return (size_t)(scatter(key ^ key >> 32) >> 32) & (roster->bucket_count - 1);
}

struct link *roster_find(const struct roster *roster, uint64_t key)
{
	struct link *link = roster->count ? roster->buckets[bucket_of(roster, key)] : NULL;

	while (link && link->key != key)
		link = link->next;
	return link;
}

static void insert(struct roster *roster, struct link *link)
{
	struct link **bucket = &roster->buckets[bucket_of(roster, link->key)];

	link->next = *bucket;
	*bucket = link;
	roster->count++;
}

static bool grow(struct roster *roster)
{
	struct roster larger = { .bucket_count = MAX(2 * roster->bucket_count, 64) };

	larger.buckets = calloc(larger.bucket_count, sizeof(struct link *));
	if (!larger.buckets)
		return false;
	for (struct link *link = roster_next(roster, NULL), *next; link; link = next) {
		next = roster_next(roster, link);
		insert(&larger, link);
	}
	free(roster->buckets);
	*roster = larger;
	return true;
}

bool roster_add(struct roster *roster, struct link *link)
{
	if (roster->count == roster->bucket_count && !grow(roster))
		return false;
	insert(roster, link);
	return true;
}

void roster_remove(struct roster *roster, const struct link *link)
{
	struct link **at = &roster->buckets[bucket_of(roster, link->key)];

	while (*at != link)
		at = &(*at)->next;
	*at = link->next;
	roster->count--;
}

struct link *roster_next(const struct roster *roster, const struct link *link)
{
	if (link && link->next)
		return link->next;
	for (size_t i = link ? bucket_of(roster, link->key) + 1 : 0; i < roster->bucket_count;
	     i++) {
		if (roster->buckets[i])
			return roster->buckets[i];
	}
	return NULL;
}

void roster_free(struct roster *roster)
{
	free(roster->buckets);
	*roster = (struct roster){ 0 };
}
