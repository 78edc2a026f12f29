/*
 * libFuzzer's entry points. The targets differ in their seeds and in the parts of a bundle that
 * they change; the Makefile names the one to build in TARGET.
 */
#include "base/lines.h"
#include "big_blocks.h"
#include "bundle.h"
#include "exercise.h"

#ifndef TARGET
#define TARGET "pages"
#endif

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

/* How often a part is changed. The first row whose words are in its name counts. */
static const struct {
	const char *target, *words;
	unsigned weight;
} weights[] = {
	{ "pages", "trace_pipe_raw", 8 },
	{ "pages", "choices", 4 },
	{ "pages", "--", 2 },
	{ "formats", "/format", 12 },
	{ "formats", "trace_pipe_raw", 3 },
	{ "formats", "--where", 4 },
	{ "formats", "choices", 1 },
	{ "sides", "/format", 0 },
	{ "sides", "trace_pipe_raw", 2 },
	{ "sides", "btf/", 24 },
	{ "sides", "kallsyms", 8 },
	{ "sides", "printk_formats", 8 },
	{ "sides", "", 1 },
	{ "tracedat", "trace_dat", 16 },
	{ "tracedat", "", 1 },
};

static unsigned weight_of(const struct part *part)
{
	for (size_t i = 0; i < ARRAY_SIZE(weights); i++) {
		if (equal(weights[i].target, TARGET) && strstr(part->name, weights[i].words))
			return weights[i].weight << (part->content.size > 32) * 2;
	}
	return 0;
}

static bool pick_part(const uint8_t *data, size_t size, unsigned *seed, struct part *picked)
{
	struct view rest = { (const char *)data, size };
	struct part part;
	unsigned total = 0;

	while (bundle_take(&rest, &part)) {
		unsigned weight = weight_of(&part);

		total += weight;
		if (weight && (unsigned)rand_r(seed) % total < weight)
			*picked = part;
	}
	return total;
}

static bool is_binary(const struct part *part)
{
	return strstr(part->name, "trace_pipe_raw") || equal(part->name, "trace_dat") ||
	       starts_with(part->name, "btf/");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct part part;

	if (!pick_part(data, size, &seed, &part))
		return LLVMFuzzerMutate(data, size, max_size);
	uint8_t *start = data + (part.content.data - (const char *)data);
	size_t length = part.content.size;

	/* Binary parts are full of offsets, so most changes to them move nothing. */
	if (length && is_binary(&part) && rand_r(&seed) % 8) {
		size_t skip = (size_t)rand_r(&seed) % length;

		LLVMFuzzerMutate(start + skip, MIN(length - skip, 32), MIN(length - skip, 32));
		return size;
	}
	size_t tail = size - (size_t)(start - data) - length, room = length + max_size - size;

	if (!room || size > max_size)
		return LLVMFuzzerMutate(data, MIN(size, max_size), max_size);
	memmove(start + room, start + length, tail);
	size_t changed = LLVMFuzzerMutate(start, length, room);

	memmove(start + changed, start + room, tail);
	return size - length + changed;
}

/* Gives a part the tail of another input's part. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
	struct part own = { .content = view_of("") }, foreign = own;

	if (!pick_part(data, size, &seed, &own) || !pick_part(other, other_size, &seed, &foreign))
		return 0;
	struct view graft =
		view_after(foreign.content, (size_t)rand_r(&seed) % (foreign.content.size + 1));
	size_t end = (size_t)(own.content.data - (const char *)data) + own.content.size;
	size_t kept = end - (size_t)rand_r(&seed) % (own.content.size + 1);

	if (kept + graft.size + size - end > max_size)
		return 0;
	memcpy(mempcpy(mempcpy(out, data, kept), graft.data, graft.size), data + end, size - end);
	return kept + graft.size + size - end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise((struct view){ (const char *)data, size });
	REQUIRE(big_blocks_are_free());
	return 0;
}
