#include "analysis/spread.h"

#include "base/list.h"

#define MAX_EXACT 512
#define BUCKET_BITS 6
#define BUCKETS (1U << BUCKET_BITS)
#define OCTAVES (64 - BUCKET_BITS + 1) /* the first holds the values below BUCKETS */
/* In a bucket's count: not all of its values are its least one, as round sizes would be. */
#define INEXACT (1ULL << 63)

static bool count_in_bucket(uint64_t **octaves, uint64_t value, uint64_t count)
{
	unsigned octave = value < BUCKETS ? 0 : 64 - BUCKET_BITS - (unsigned)__builtin_clzll(value);
	uint64_t *buckets = octaves[octave];

	if (!buckets && !(buckets = octaves[octave] = calloc(BUCKETS, sizeof(uint64_t))))
		return false;
	unsigned shift = octave ? octave - 1 : 0;
	uint64_t *bucket = &buckets[(value >> shift) % BUCKETS];

	*bucket = (*bucket + count) | (value >> shift << shift != value ? INEXACT : 0);
	return true;
}

static uint64_t value_of_bucket(const struct spread *spread, unsigned octave, uint64_t bucket)
{
	if (!octave)
		return bucket;
	uint64_t width = 1ULL << (octave - 1);

	return (BUCKETS + bucket) * width +
	       (spread->octaves[octave][bucket] & INEXACT ? width / 2 : 0);
}

static void free_octaves(uint64_t **octaves)
{
	for (size_t i = 0; octaves && i < OCTAVES; i++)
		free(octaves[i]);
	free(octaves);
}

static bool move_to_buckets(struct spread *spread, uint64_t value)
{
	uint64_t **octaves = calloc(OCTAVES, sizeof(*octaves));
	bool ok = octaves && count_in_bucket(octaves, value, 1);

	for (size_t i = 0; ok && i < MAX_EXACT; i++)
		ok = count_in_bucket(octaves, spread->values[i], 1);
	if (!ok) {
		free_octaves(octaves);
		return false;
	}
	free(spread->values);
	spread->octaves = octaves;
	return true;
}

/* The first two values are the least and the most, so need no other place. */
static bool keep_value(struct spread *spread, uint64_t value)
{
	size_t count = (size_t)spread->count;

	if (count < 2)
		return true;
	if (!(count & (count - 1))) {
		uint64_t *values = reallocarray(spread->values, 2 * count, sizeof(*values));

		if (!values)
			return false;
		spread->values = values;
	}
	if (count == 2) {
		spread->values[0] = spread->least;
		spread->values[1] = spread->most;
	}
	spread->values[count] = value;
	return true;
}

bool spread_add(struct spread *spread, uint64_t value)
{
	if (!(spread->count > MAX_EXACT    ? count_in_bucket(spread->octaves, value, 1)
	      : spread->count == MAX_EXACT ? move_to_buckets(spread, value)
	                                   : keep_value(spread, value)))
		return false;
	spread->least = spread->count++ ? MIN(spread->least, value) : value;
	spread->most = MAX(spread->most, value);
	spread->total += MIN(value, UINT64_MAX - spread->total);
	spread->squares += (double)value * (double)value;
	return true;
}

static bool add_buckets(struct spread *spread, const struct spread *other)
{
	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		for (unsigned bucket = 0; other->octaves[octave] && bucket < BUCKETS; bucket++) {
			if (!count_in_bucket(spread->octaves,
			                     value_of_bucket(other, octave, bucket),
			                     other->octaves[octave][bucket] & ~INEXACT))
				return false;
		}
	}
	spread->count += other->count;
	spread->squares += other->squares;
	spread->total += MIN(other->total, UINT64_MAX - spread->total);
	spread->least = MIN(spread->least, other->least);
	spread->most = MAX(spread->most, other->most);
	return true;
}

bool spread_take(struct spread *spread, struct spread *other)
{
	struct spread fewer = other->count > spread->count ? *spread : *other;
	bool ok = true;

	if (other->count > spread->count)
		*spread = *other;
	*other = (struct spread){ 0 };
	if (fewer.count > MAX_EXACT)
		ok = add_buckets(spread, &fewer);
	for (size_t i = 0; ok && fewer.count <= MAX_EXACT && i < fewer.count; i++)
		ok = spread_add(spread, fewer.count > 2 ? fewer.values[i]
		                        : i             ? fewer.most
		                                        : fewer.least);
	spread_free(&fewer);
	return ok;
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t spread_at(struct spread *spread, uint64_t rank)
{
	uint64_t seen = 0;

	if (rank <= 1 || rank == spread->count)
		return rank <= 1 ? spread->least : spread->most;
	if (spread->count <= MAX_EXACT) {
		qsort(spread->values, (size_t)spread->count, sizeof(uint64_t), compare_values);
		return spread->values[rank - 1];
	}
	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		for (unsigned bucket = 0; spread->octaves[octave] && bucket < BUCKETS; bucket++) {
			seen += spread->octaves[octave][bucket] & ~INEXACT;
			if (seen >= rank)
				return MIN(
					MAX(value_of_bucket(spread, octave, bucket), spread->least),
					spread->most);
		}
	}
	return spread->most;
}

void spread_free(struct spread *spread)
{
	if (spread->count > MAX_EXACT)
		free_octaves(spread->octaves);
	else
		free(spread->values);
}
