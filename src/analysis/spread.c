#include "analysis/spread.h"

#include "base/list.h"

#define MAX_EXACT 512
#define BUCKET_BITS 6
#define BUCKETS (1U << BUCKET_BITS) /* for each power of two */
/* In a bucket's count: not all of its values are its least one, as round sizes would be. */
#define INEXACT (1ULL << 63)

static bool has_buckets(const struct spread *spread)
{
	return spread->count > MAX_EXACT;
}

/* How many low bits of a value its bucket does not tell. */
static unsigned dropped_bits(uint64_t value)
{
	return 63 - BUCKET_BITS - (unsigned)__builtin_clzll(value | BUCKETS);
}

static size_t bucket_of(uint64_t value)
{
	return (size_t)dropped_bits(value) * BUCKETS + (size_t)(value >> dropped_bits(value));
}

/* A spread has the buckets of the powers of two from its least value to its most. */
static size_t first_bucket(const struct spread *spread)
{
	return bucket_of(spread->least) / BUCKETS * BUCKETS;
}

/* How many words it has. The first two values are the least and the most, so need none. */
HOT_INLINE size_t room_of(const struct spread *spread)
{
	if (has_buckets(spread))
		return (size_t)align_up(bucket_of(spread->most) + 1, BUCKETS) -
		       first_bucket(spread);
	return spread->count <= 2 ? 0 : (size_t)1 << (64 - __builtin_clzll(spread->count - 1));
}

/* The value that a word stands for. */
HOT_INLINE uint64_t value_at(const struct spread *spread, size_t at)
{
	if (spread->count <= 2)
		return at ? spread->most : spread->least;
	if (!has_buckets(spread))
		return spread->words[at];
	size_t bucket = first_bucket(spread) + at, shift = MAX(bucket / BUCKETS, 1) - 1;
	uint64_t width = 1ULL << shift;

	return (bucket - shift * BUCKETS) * width + (spread->words[at] & INEXACT ? width / 2 : 0);
}

/* Puts the values of a part in the words of a whole, after `earlier` others. */
HOT_INLINE void put_values(struct spread *whole, uint64_t earlier, const struct spread *part)
{
	size_t words = has_buckets(part) ? room_of(part) : (size_t)part->count;

	for (size_t at = 0; whole->count > 2 && at < words; at++) {
		uint64_t value = value_at(part, at);

		if (!has_buckets(whole)) {
			whole->words[earlier + at] = value;
			continue;
		}
		uint64_t *bucket = &whole->words[bucket_of(value) - first_bucket(whole)];

		*bucket += has_buckets(part) ? part->words[at] & ~INEXACT : 1;
		*bucket |= value & ((1ULL << dropped_bits(value)) - 1) ? INEXACT : 0;
	}
}

/* Gives a sum new words, with the values of its first part. */
OUT_OF_LINE static bool make_room(struct spread *sum, const struct spread *part)
{
	sum->words = calloc(MAX(room_of(sum), 1), sizeof(*sum->words));
	if (!sum->words)
		return false;
	put_values(sum, 0, part);
	free(part->words);
	return true;
}

HOT_INLINE bool merge(struct spread *spread, const struct spread *other)
{
	struct spread sum = {
		.count = spread->count + other->count,
		.total = spread->total + MIN(other->total, UINT64_MAX - spread->total),
		.least = spread->count ? MIN(spread->least, other->least) : other->least,
		.most = MAX(spread->most, other->most),
		.squares = spread->squares + other->squares,
		.words = spread->words
	};
	bool is_within =
		has_buckets(spread) && sum.least == spread->least && sum.most == spread->most;

	if (!is_within &&
	    (room_of(&sum) != room_of(spread) || has_buckets(&sum) != has_buckets(spread)) &&
	    !make_room(&sum, spread))
		return false;
	put_values(&sum, spread->count, other);
	*spread = sum;
	return true;
}

bool spread_add(struct spread *spread, uint64_t value)
{
	return merge(spread, &(struct spread){ 1, value, value, value,
	                                       (double)value * (double)value, NULL });
}

bool spread_take(struct spread *spread, struct spread *other)
{
	bool ok = !other->count || merge(spread, other);

	spread_free(other);
	*other = (struct spread){ 0 };
	return ok;
}

uint64_t spread_at(struct spread *spread, uint64_t rank)
{
	size_t at = 0;

	if (rank <= 1 || rank >= spread->count)
		return rank <= 1 ? spread->least : spread->most;
	if (!has_buckets(spread)) {
		qsort(spread->words, (size_t)spread->count, sizeof(uint64_t), compare_keys);
		return spread->words[rank - 1];
	}
	for (uint64_t seen = 0; (seen += spread->words[at] & ~INEXACT) < rank;)
		at++;
	return MIN(MAX(value_at(spread, at), spread->least), spread->most);
}

void spread_free(struct spread *spread)
{
	free(spread->words);
}
