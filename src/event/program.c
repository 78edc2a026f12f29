#include "event/program.h"

/* Takes a '*' width or precision. False if it is unknown, which is then printed instead. */
static bool apply(struct evaluator *evaluator, const struct node *node, struct spec *spec,
                  void (*set)(struct spec *spec, uint64_t argument), struct text *out)
{
	if (!node)
		return true;
	struct value amount = evaluate(evaluator, node);

	if (amount.kind == VALUE_NUMBER)
		set(spec, amount.bits);
	else
		print_unknown(&evaluator->lookup, out, not_a_number(amount));
	return amount.kind == VALUE_NUMBER;
}

static void convert(const struct step *step, struct evaluator *evaluator, struct text *out)
{
	const struct spec *spec = &step->spec;
	struct spec with_amounts;

	if (UNLIKELY(step->width || step->precision)) {
		with_amounts = *spec;
		spec = &with_amounts;
		if (!apply(evaluator, step->width, &with_amounts, spec_set_width, out) ||
		    !apply(evaluator, step->precision, &with_amounts, spec_set_precision, out))
			return;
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
	/* In trace_seq_printf(), `out` is the scratch buffer, which a look-up writes to as well. */
	if (out != &evaluator->scratch && !out->overflowed && !evaluator->scratch.overflowed)
		text_cache_add(&evaluator->cache, step, key,
		               (struct view){ start, (size_t)(out->at - start) },
		               evaluator->lookup.unknown);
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
			const struct cached_text *entry =
				text_cache_find(&evaluator->cache, step, bits);

			if (LIKELY(entry->owner)) {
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
