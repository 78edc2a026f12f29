#include "event/program.h"

#define CACHE_SLOT_BITS 15
#define CACHE_SLOTS (1U << CACHE_SLOT_BITS)
#define CACHE_UNIT 16
#define CACHE_SIZE ((size_t)UINT16_MAX * CACHE_UNIT)
#define MAX_CACHED_TEXT 4096
#define ENTRY_SIZE(text_size) align_up(offsetof(struct cached_text, text) + (text_size), CACHE_UNIT)

/*
 * What a step printed for one value of its field. They lie end to end in order of arrival, so those
 * that are used together share cache lines. The first is left zeroed, for the free slots.
 */
struct cached_text {
	uint64_t key;
	const struct step *step;
	uint16_t size;
	uint16_t unknown; /* the causes of its <?...> */
	char text[];      /* with READ_SLACK */
};

bool evaluator_init(struct evaluator *evaluator, struct facts *facts)
{
	struct text_cache *cache = &evaluator->cache;

	*evaluator = (struct evaluator){ .lookup.facts = facts };
	cache->slots = calloc(CACHE_SLOTS, sizeof(*cache->slots));
	return cache->slots && text_init(&cache->store, CACHE_SIZE) &&
	       text_init(&evaluator->scratch, SCRATCH_SIZE);
}

void evaluator_free(struct evaluator *evaluator)
{
	text_free(&evaluator->scratch);
	text_free(&evaluator->shown);
	text_free(&evaluator->cache.store);
	free(evaluator->cache.slots);
}

HOT_INLINE struct cached_text *cache_entry(const struct text_cache *cache, const uint16_t *slot)
{
	return (void *)(cache->store.start + (size_t)*slot * CACHE_UNIT);
}

/* The slot that has it, or the free one where it belongs. */
HOT_INLINE uint16_t *cache_slot(const struct text_cache *cache, const struct step *step,
                                uint64_t key)
{
	uint64_t hash = scatter(key ^ (uint64_t)(uintptr_t)step << 24);

	for (uint64_t at = hash >> (64 - CACHE_SLOT_BITS);; at = (at + 1) % CACHE_SLOTS) {
		const struct cached_text *entry = cache_entry(cache, &cache->slots[at]);

		if (LIKELY(entry->key == key && entry->step == step) || !entry->step)
			return &cache->slots[at];
	}
}

static void cache_add(struct text_cache *cache, const struct cached_text *head, const char *text)
{
	struct text *store = &cache->store;

	if (cache->count == CACHE_SLOTS / 2 ||
	    text_size(store) + ENTRY_SIZE(head->size) > CACHE_SIZE) {
		memset(cache->slots, 0, CACHE_SLOTS * sizeof(*cache->slots));
		cache->count = 0;
	}
	if (!cache->count++)
		store->at = store->start + ENTRY_SIZE(0);
	uint16_t *slot = cache_slot(cache, head->step, head->key);

	*slot = (uint16_t)(text_size(store) / CACHE_UNIT);
	*cache_entry(cache, slot) = *head;
	memcpy(cache_entry(cache, slot)->text, text, head->size);
	store->at += ENTRY_SIZE(head->size);
}

/* If a '*' width or precision is unknown, that is printed instead. */
static void convert(const struct step *step, struct evaluator *evaluator, struct text *out)
{
	const struct spec *spec = &step->spec;
	struct spec with_amounts;

	if (UNLIKELY(step->width || step->precision)) {
		struct value width =
			step->width ? evaluate(evaluator, step->width) : number_value(0);
		struct value precision =
			step->precision ? evaluate(evaluator, step->precision) : width;

		if (width.kind != VALUE_NUMBER || precision.kind != VALUE_NUMBER) {
			print_unknown(&evaluator->lookup, out,
			              not_a_number(width.kind != VALUE_NUMBER ? width : precision));
			return;
		}
		with_amounts = *spec;
		spec_set_amounts(&with_amounts, (int32_t)width.bits, (int32_t)precision.bits);
		spec = &with_amounts;
	}
	print_value(&evaluator->lookup, out, spec, evaluate(evaluator, step->value));
}

static void convert_and_remember(const struct step *step, struct evaluator *evaluator,
                                 struct text *out, uint64_t key)
{
	const char *start = out->at;
	unsigned unknown_before = evaluator->lookup.unknown;

	evaluator->lookup.unknown = 0;
	for (uint32_t i = 0; i < step->count; i++) {
		if (i)
			text_put(out, step[i].literal.data, step[i].literal.size);
		convert(&step[i], evaluator, out);
	}
	struct cached_text head = { key, step, (uint16_t)(out->at - start),
		                    (uint16_t)evaluator->lookup.unknown };

	/* In trace_seq_printf(), `out` is the scratch buffer, which a look-up writes to as well. */
	if (out != &evaluator->scratch && !out->overflowed && !evaluator->scratch.overflowed &&
	    out->at - start <= MAX_CACHED_TEXT)
		cache_add(&evaluator->cache, &head, start);
	evaluator->lookup.unknown |= unknown_before;
}

/* `line` is a copy of `out` that no function outside this one sees, so it stays in registers. */
void program_run(const struct program *program, struct evaluator *evaluator, struct text *out)
{
	const uint8_t *record = evaluator->record;
	struct text line = *out;

	for (const struct step *step = program->steps;; step++) {
		uint64_t bits = load64(record + step->offset, false) & step->mask;
		uint32_t offset = step->offset;

		text_put_padded(&line, step->literal.data, step->literal.size);
		switch (step->shape) {
		case STEP_END:
			*out = line;
			return;
		case STEP_DECIMAL:
			if (bits > step->most)
				break;
			text_commit(&line, put_decimal_padded(line.at, bits, step->count));
			continue;
		case STEP_HEX:
			if (bits > step->most)
				break;
			text_commit(&line, put_hex_fixed(line.at, bits,
			                                 MAX(hex_length(bits), step->count)));
			continue;
		case STEP_LOCATED_STRING:
			offset = MIN(load16(record + offset, false), evaluator->size);
			__attribute__((fallthrough));
		case STEP_STRING:
			text_put_string(&line, record + offset, evaluator->size - offset);
			continue;
		case STEP_REMEMBERED: {
			const struct cached_text *entry = cache_entry(
				&evaluator->cache, cache_slot(&evaluator->cache, step, bits));

			if (LIKELY(entry->step)) {
				text_put_padded(&line, entry->text, entry->size);
				evaluator->lookup.unknown |= entry->unknown;
			} else {
				*out = line;
				convert_and_remember(step, evaluator, out, bits);
				line = *out;
			}
			step += step->count - 1;
			continue;
		}
		case STEP_GENERAL:
			break;
		default:
			__builtin_unreachable();
		}
		*out = line;
		convert(step, evaluator, out);
		line = *out;
	}
}
