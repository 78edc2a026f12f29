#include "event/program.h"

#define MAX_MEMOS 16384

struct memo {
	uint64_t key; /* from the step and the value; given the step, it tells the value */
	const struct step *step;
	const char *text;
	size_t size;
};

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
		print_unknown(out, amount.kind == VALUE_UNKNOWN ? value_string(amount)
		                                                : span_of("address"));
	return amount.kind == VALUE_NUMBER;
}

static void convert_with_amounts(const struct step *step, struct evaluator *evaluator,
                                 struct text *out)
{
	struct spec spec = step->spec;

	if (apply(evaluator, step->width, &spec, spec_set_width, out) &&
	    apply(evaluator, step->precision, &spec, spec_set_precision, out))
		print_value(&evaluator->printer, out, &spec, evaluate(evaluator, step->value));
}

static void convert_and_remember(const struct step *step, struct evaluator *evaluator,
                                 struct text *out, uint64_t key)
{
	struct text *texts = &evaluator->memo_texts;
	const char *start = out->at;

	convert_with_amounts(step, evaluator, out);
	size_t size = (size_t)(out->at - start);

	if (evaluator->memos.count == MAX_MEMOS || texts->overflowed) {
		map_free(&evaluator->memos);
		text_clear(texts);
	}
	if (out->overflowed || evaluator->scratch.overflowed || !text_has_room(texts, size))
		return;
	struct memo *memo = map_add(&evaluator->memos, key, sizeof(*memo));

	if (memo)
		*memo = (struct memo){ key, step, texts->at, size };
	text_put(texts, start, size);
}

HOT_INLINE void recall(const struct step *step, struct evaluator *evaluator, struct text *out)
{
	uint64_t key = load_integer(step->memo_key, evaluator->record) + scatter((uintptr_t)step);
	const struct memo *memo = map_find(&evaluator->memos, key, sizeof(*memo));

	if (LIKELY(memo && memo->step == step))
		text_put_padded(out, memo->text, memo->size);
	else
		convert_and_remember(step, evaluator, out, key);
}

void program_run(const struct program *program, struct evaluator *evaluator, struct text *out)
{
	for (const struct step *step = program->steps;; step++) {
		text_put_padded(out, step->literal.data, step->literal.size);
		if (!step->value)
			return;
		/* In trace_seq_printf(), `out` is the scratch buffer that the look-up would write
		 * to. */
		if (step->memo_key && out != &evaluator->scratch)
			recall(step, evaluator, out);
		else if (UNLIKELY(step->width || step->precision))
			convert_with_amounts(step, evaluator, out);
		else
			print_value(&evaluator->printer, out, &step->spec,
			            evaluate(evaluator, step->value));
	}
}
