/* Comparisons with a word or a pattern, and with a list of CPUs. */
#include "base/bounds.h"
#include "base/c_locale.h"
#include "stream/select/comparison.h"

struct word_test {
	const struct field_style *style; /* NULL for the task's name */
	struct view word;                /* with a NUL after it */
	bool is_pattern;
};

/* `part` lies in the evaluator's `shown`, so there is room for a NUL after it. */
static bool fits(const struct word_test *test, struct evaluator *evaluator, struct view part)
{
	if (!test->is_pattern)
		return view_equal(part, test->word);
	char *end = (char *)part.data + part.size, after = *end;

	*end = '\0';
	int result = match_glob(test->word.data, part.data);

	*end = after;
	if (result && result != FNM_NOMATCH)
		contents_out_of_memory(evaluator->lookup.facts->contents);
	return !result;
}

/* With or without a last newline, which does not show. */
static bool string_fits(const struct word_test *test, struct evaluator *evaluator,
                        struct value bytes)
{
	struct text *shown = &evaluator->shown;

	text_clear(shown);
	text_put_string(shown, bytes.bytes, bytes.size);
	struct view string = text_view(shown);

	return fits(test, evaluator, string) ||
	       (string.size-- && string.data[string.size] == '\n' && fits(test, evaluator, string));
}

/* Each of a field's strings, as it is stored. */
static bool any_string_fits(const struct word_test *test, struct evaluator *evaluator)
{
	const struct ftd_field *field = test->style->field;

	if (field->kind != FTD_FIELD_STRING && test->style->role != ROLE_STRING)
		return false;
	for (uint32_t i = 0; i < MAX(field->locators, 1); i++) {
		if (string_fits(test, evaluator,
		                field_bytes(field, evaluator->record, evaluator->size, i)))
			return true;
	}
	return false;
}

/* Whether every output shows the field just as it is stored. */
static bool is_plain_string(const struct field_style *style)
{
	const struct step *steps = style->pieces ? style->pieces->program->steps : NULL;

	return style->role == ROLE_STRING && style->field->locators <= 1 &&
	       (!steps || (!style->pieces->next && !steps[1].value &&
	                   (steps->shape == STEP_STRING || steps->shape == STEP_LOCATED_STRING)));
}

/* A symbol also goes by its name without its module, and without its offset. */
static bool symbol_fits(const struct word_test *test, struct evaluator *evaluator,
                        struct view symbol)
{
	for (const char *cut = " +"; !fits(test, evaluator, symbol); cut++) {
		if (!*cut)
			return false;
		take_until(&(struct view){ symbol.data, symbol.size }, *cut, &symbol);
	}
	return true;
}

/* A stack, which shows as {a,b}, also goes by any of its frames. */
static bool shown_fits(const struct word_test *test, struct evaluator *evaluator)
{
	struct view shown = text_view(&evaluator->shown), frame;

	if (test->style->role == ROLE_SYMBOL)
		return symbol_fits(test, evaluator, shown);
	if (fits(test, evaluator, shown))
		return true;
	if (test->style->role != ROLE_SYMBOLS || !take_prefix(&shown, "{") || !shown.size--)
		return false;
	while (take_until(&shown, ',', &frame)) {
		if (symbol_fits(test, evaluator, frame))
			return true;
	}
	return false;
}

static struct value run_word_test(const void *data, struct evaluator *evaluator)
{
	const struct word_test *test = data;
	const struct field_style *style = test->style;
	struct text *shown = &evaluator->shown;
	bool is_hidden = false;

	if (!shown->start && !text_init(shown, MAX_PAGE_SIZE)) {
		contents_out_of_memory(evaluator->lookup.facts->contents);
		return number_value(false);
	}
	if (!style)
		return number_value(string_fits(test, evaluator, evaluator->context[CONTEXT_COMM]));
	if (any_string_fits(test, evaluator))
		return number_value(true);
	if (is_plain_string(style))
		return number_value(false);
	for (const struct piece *piece = style->pieces;; piece = piece->next) {
		text_clear(shown);
		text_clear(&evaluator->scratch);
		if (piece)
			program_run(piece->program, evaluator, shown);
		else
			print_field(evaluator, style, false, shown);
		/* The word may be what the kernel printed where we print <?...>. */
		is_hidden |= shown->overflowed ||
		             (style->role != ROLE_STRING && view_has(text_view(shown), "<?"));
		if (shown_fits(test, evaluator))
			return number_value(true);
		if (!piece)
			return is_hidden ? unknown_value(view_of("value"), FTD_UNKNOWN_OTHER)
			                 : number_value(false);
	}
}

const struct node *build_word_test(struct builder *builder, const struct field_style *style,
                                   struct view word, bool is_pattern)
{
	struct word_test *test = build_alloc(builder, sizeof(*test));

	*test = (struct word_test){ style, build_text(builder, word), is_pattern };
	return BUILD(builder, OP_TEST, INT_TYPE, .test = { run_word_test, test });
}

struct cpu_test {
	const struct node *number;
	const struct ftd_field *mask;
	bool equals;
	uint32_t count;
	uint8_t cpus[MAX_CPUS / 8];
};

static bool has_cpu(const struct cpu_test *test, uint64_t cpu)
{
	return cpu < MAX_CPUS && test->cpus[cpu / 8] >> cpu % 8 & 1;
}

static struct value run_cpu_test(const void *data, struct evaluator *evaluator)
{
	const struct cpu_test *test = data;
	const struct machine *machine = &evaluator->lookup.facts->machine;
	uint32_t all = 0, listed = 0;

	if (!test->mask) {
		all = 1;
		listed = has_cpu(test, evaluate(evaluator, test->number).bits);
	} else {
		struct value mask = field_bytes(test->mask, evaluator->record, evaluator->size, 0);

		for (size_t at = 0; at + machine->long_size <= mask.size;
		     at += machine->long_size) {
			for (uint64_t bits = load_long(machine, mask.bytes + at); bits;
			     bits &= bits - 1) {
				all++;
				listed += has_cpu(test, 8 * at + (unsigned)__builtin_ctzll(bits));
			}
		}
	}
	return number_value(test->equals ? listed == all && all == test->count : listed != 0);
}

static bool take_cpu(struct view *rest, uint64_t last_cpu, uint64_t *cpu)
{
	*cpu = last_cpu;
	return take_prefix(rest, "N") || take_number(rest, 10, cpu);
}

/* As bitmap_parselist(): "3", "0-N", "all", or "0-15:2/4" for the first two of every four. */
static bool add_cpus(struct cpu_test *test, struct view item, uint64_t last_cpu)
{
	uint64_t first = 0, last = last_cpu, used = 1, group = 1;

	if (!take_prefix(&item, "all")) {
		if (!take_cpu(&item, last_cpu, &first))
			return false;
		last = first;
		if (take_prefix(&item, "-") && !take_cpu(&item, last_cpu, &last))
			return false;
	}
	if (take_prefix(&item, ":") &&
	    !(take_cpu(&item, last_cpu, &used) && take_prefix(&item, "/") &&
	      take_cpu(&item, last_cpu, &group)))
		return false;
	if (item.size || first > last || last >= MAX_CPUS || !group || used > group)
		return false;
	for (uint64_t cpu = first; cpu <= last; cpu++) {
		if ((cpu - first) % group >= used || has_cpu(test, cpu))
			continue;
		test->cpus[cpu / 8] |= (uint8_t)(1U << cpu % 8);
		test->count++;
	}
	return true;
}

const struct node *build_cpu_test(struct builder *builder, const struct ftd_field *field,
                                  const struct node *number, struct view list, bool equals)
{
	const struct ftd_field *mask = field && field->kind == FTD_FIELD_ARRAY ? field : NULL;
	uint32_t last_cpu = MAX(builder->facts->contents->possible_cpus, 1) - 1;
	struct view item;

	if ((!number && !mask) || !list.size || list.data[--list.size] != '}')
		return NULL;
	struct cpu_test *test = build_alloc(builder, sizeof(*test));

	*test = (struct cpu_test){ .number = number, .mask = mask, .equals = equals };
	while (take_until(&list, ',', &item)) {
		build_spend(builder, MAX_CPUS);
		if (!add_cpus(test, trim(item), last_cpu))
			return NULL;
	}
	return test->count ? BUILD(builder, OP_TEST, INT_TYPE, .test = { run_cpu_test, test })
	                   : NULL;
}
