/*
 * Who holds each lock. File locks and mmap_lock have events that say so. Taking any other lock
 * leaves no record unless tasks contend, so of those only the last takers are known.
 */
#include "analysis/why/analysis.h"

#define TAKERS 5
#define MAX_LOCKS 32768

struct known_lock {
	uint64_t key;
	struct lock_taker {
		struct suspect is; /* pid 0 if the slot is free */
		struct lock_range range;
	} takers[TAKERS]; /* the latest first */
	bool is_condition;
};

static struct known_lock *get_lock(struct why *why, uint64_t key)
{
	/* Forgetting a holder can cost an answer, but never makes a wrong one. */
	if (UNLIKELY(why->locks.count >= MAX_LOCKS))
		map_free(&why->locks);
	return allocated(why, map_add(&why->locks, key, sizeof(struct known_lock)));
}

static bool overlaps(struct lock_range a, struct lock_range b)
{
	return a.first <= b.last && b.first <= a.last;
}

static bool conflicts(struct lock_range a, struct lock_range b)
{
	return overlaps(a, b) && !(a.is_shared && b.is_shared);
}

void lock_take(struct why *why, uint64_t key, int32_t pid, const struct lock_range *held)
{
	struct lock_range range = held ? *held : (struct lock_range){ 0 };
	struct known_lock *lock = get_lock(why, key);
	struct lock_taker kept[TAKERS] = { { { pid, held ? BASIS_HOLDER : BASIS_LAST_TAKER },
		                             range } };
	size_t count = 1;

	if (!lock)
		return;
	for (const struct lock_taker *old = lock->takers; old < lock->takers + TAKERS; old++) {
		bool is_over = old->is.pid == pid ? overlaps(old->range, range)
		                                  : held && conflicts(old->range, range);

		if (old->is.pid && !is_over && count < TAKERS)
			kept[count++] = *old;
	}
	memcpy(lock->takers, kept, sizeof(kept));
}

void lock_release(struct why *why, uint64_t key, int32_t pid, struct lock_range range)
{
	struct known_lock *lock = map_find(&why->locks, key, sizeof(*lock));
	bool is_held = false;

	if (!lock)
		return;
	for (struct lock_taker *taker = lock->takers; taker < lock->takers + TAKERS; taker++) {
		if (taker->is.pid == pid && overlaps(taker->range, range))
			taker->is.pid = 0;
		is_held |= taker->is.pid != 0;
	}
	if (!is_held)
		map_remove(&why->locks, key, sizeof(*lock));
}

bool lock_note_futex(struct why *why, uint64_t key, bool looks_like_lock)
{
	struct known_lock *lock = get_lock(why, key);

	if (!lock)
		return false;
	lock->is_condition |= !looks_like_lock;
	return !lock->is_condition;
}

void lock_add_holders(const struct why *why, const struct watched_task *task, struct wait *wait)
{
	const struct known_lock *lock = map_find(&why->locks, wait->site.lock, sizeof(*lock));

	for (size_t i = 0; lock && i < TAKERS; i++) {
		const struct lock_taker *taker = &lock->takers[i];
		const struct watched_task *other = watched_find(why, taker->is.pid);

		if (!other || other == task)
			continue;
		if (taker->is.basis == BASIS_HOLDER
		            ? conflicts(taker->range, detail_of(task)->range)
		            : !is_asleep(other->wait.state) || other->wait.site.lock != lock->key)
			suspect_add(wait, taker->is.pid, taker->is.basis);
	}
}
