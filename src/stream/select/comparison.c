#include "stream/select/comparison.h"

#include "base/c_locale.h"

bool comparison_finds(const struct ftd_event *event, struct view name)
{
	return is_listed(name, TASK_NAMES " " CPU_NAMES) || layout_find(event_layout(event), name);
}

/* ---- Numbers ---- */

/* To the kernel's filters, all that has the size of an integer is one. NULL for anything else. */
static const struct node *as_number(struct builder *builder, const struct ftd_field *field)
{
	if (field->kind == FTD_FIELD_INTEGER)
		return build_field(builder, field);
	if (field->kind == FTD_FIELD_STRING || field->storage != STORED_INLINE ||
	    !is_integer_size(field->size))
		return NULL;
	return build_load(builder, build_field(builder, field),
	                  integer_type(field->size, field->element.is_signed));
}

static bool parse_number(struct view text, uint64_t *value)
{
	bool negative = take_prefix(&text, "-");

	if (!take_c_number(&text, value) || text.size)
		return false;
	*value = negative ? -*value : *value;
	return true;
}

/* The function is given by its name, or by any address in it. */
static const struct node *compare_function(struct builder *builder, const struct node *number,
                                           struct view name)
{
	const struct type wide = integer_type(8, false);
	struct symbols *symbols = &builder->facts->symbols;
	struct address_range range = { 0 };
	struct symbol_match match;
	uint64_t address;

	if (!parse_number(name, &address))
		range = symbols_range_of(symbols, name);
	else if (symbols_find(symbols, address, &match))
		range = (struct address_range){ address - match.offset,
			                        address - match.offset + match.size };
	if (!range.end)
		build_fail(builder, "kallsyms has no function '%.*s'", (int)MIN(name.size, 64),
		           name.data);
	number = build_cast(builder, number, integer_type(number->type.size, false));
	number = build_binary(builder, OP_SUBTRACT, build_cast(builder, number, wide),
	                      build_number(builder, wide, range.start));
	return build_binary(builder, OP_LESS, number,
	                    build_number(builder, wide, range.end - range.start));
}

/* The kernel cuts the constant to the field's size, so -1 and 0xffffffff are one int. */
static const struct node *compare_number(struct builder *builder, enum op op,
                                         const struct node *number, uint64_t value)
{
	struct type type = integer_type(number->type.size, number->type.is_signed);

	return build_binary(builder, op, build_cast(builder, number, type),
	                    build_number(builder, type, value));
}

/* Errors are below zero. Pointers, whose top bit is set too, stay above it. */
static const struct node *compare_return_value(struct builder *builder,
                                               const struct comparison *comparison,
                                               const struct node *number, uint64_t value)
{
	enum op op = comparison->op;
	struct node_list args = { 0 };

	if (op == OP_BIT_AND || (comparison->value.data[0] == '-' && value < -LAST_ERRNO))
		return compare_number(
			builder, op, build_cast(builder, number, LONG_TYPE(builder->machine, true)),
			value);
	node_list_add(builder, &args, number);
	number = build_call(builder, view_of("ftd_return_value"), args);
	number = build_binary(builder, OP_ADD, number,
	                      build_number(builder, number->type, LAST_ERRNO));
	return compare_number(builder, op, number, return_value(value) + LAST_ERRNO);
}

static const struct field_style *style_of(struct builder *builder, const struct ftd_field *field)
{
	return build_check(builder, (void *)field_style(field));
}

/* Digits that were copied from the text, zeros and all, are not in octal. */
static bool parse_padded(struct builder *builder, const struct ftd_field *field, struct view text,
                         uint64_t *value)
{
	if (!field || text.size < 2 || text.data[0] != '0')
		return false;
	const struct piece *piece = style_of(builder, field)->pieces;
	const struct spec *spec = piece ? piece->number : NULL;

	return spec && spec->zero && spec->conversion != CONVERT_OCTAL &&
	       (size_t)spec->width == text.size &&
	       take_number(&text, spec->conversion == CONVERT_DECIMAL ? 10 : 16, value) &&
	       !text.size;
}

/* ---- Words and patterns ---- */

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
		return number_value(string_fits(test, evaluator, evaluator->comm));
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

/* Whether a field can be shown as `word`. `style` is NULL for the name of the record's task. */
static const struct node *build_word_test(struct builder *builder, const struct field_style *style,
                                          struct view word, bool is_pattern)
{
	struct word_test *test = build_alloc(builder, sizeof(*test));

	builder->reads_comm |= !style;
	*test = (struct word_test){ style, build_text(builder, word), is_pattern };
	return BUILD(builder, OP_TEST, INT_TYPE, .test = { run_word_test, test });
}

/* Whether the bits of a name that `node` may print are all set. NULL if it has no such name. */
static const struct node *find_flag(struct builder *builder, const struct node *node,
                                    struct view name)
{
	if (node && node->op == OP_CHOOSE) {
		const struct node *found = find_flag(builder, node->b, name);

		return found ? found : find_flag(builder, node->c, name);
	}
	for (size_t i = 0; node && node->op == OP_FLAGS && i < node->table.count; i++) {
		if (!view_equal(node->table.names[i].name, name))
			continue;
		const struct node *bits =
			build_number(builder, node->a->type, node->table.names[i].value);

		return build_binary(builder, OP_EQUAL,
		                    build_binary(builder, OP_BIT_AND, node->a, bits), bits);
	}
	return NULL;
}

static const struct node *compare_flag(struct builder *builder, const struct field_style *style,
                                       struct view name)
{
	const struct node *found = NULL;

	for (const struct piece *piece = style->pieces; piece; piece = piece->next) {
		for (const struct step *step = piece->program->steps; !found && step->value; step++)
			found = find_flag(builder, step->value, name);
	}
	return found;
}

/* A word that is compared with what only ever prints as a number is a mistake. */
static bool may_print_as(const struct field_style *style, struct view word, bool is_pattern)
{
	bool is_decimal = style->role == ROLE_NUMBER;

	if (style->field->kind != FTD_FIELD_INTEGER || style->role > ROLE_ADDRESS)
		return true;
	for (const struct piece *piece = style->pieces; piece; piece = piece->next) {
		if (!piece->number)
			return true;
		is_decimal &= piece->number->conversion == CONVERT_DECIMAL;
	}
	if (is_pattern)
		return !is_decimal;
	return word.size &&
	       strspn(word.data, is_decimal ? "+-0123456789" : "-0123456789abcdefxABCDEFX") >=
	               word.size;
}

/* `field` is NULL for the task's name. */
static const struct node *compare_word(struct builder *builder, const struct comparison *comparison,
                                       const struct ftd_field *field)
{
	struct view word = comparison->value;
	bool is_pattern = comparison->op == OP_TEST;
	bool negated = is_pattern ? take_prefix(&word, "!") : comparison->op == OP_NOT_EQUAL;
	const struct ftd_field *copied =
		field ? layout_user_data(event_layout(builder->event), field) : NULL;
	const struct field_style *style = field ? style_of(builder, field) : NULL;
	const struct node *node = NULL;

	if (field && comparison->op == OP_BIT_AND)
		return compare_flag(builder, style, word);
	if (comparison->op != OP_EQUAL && comparison->op != OP_NOT_EQUAL && !is_pattern)
		return NULL;
	bool follows_pointer =
		comparison->user_string && builder->event->class == EVENT_SYSCALL_ENTER;

	if (!follows_pointer && (!field || may_print_as(style, word, is_pattern)))
		node = build_word_test(builder, style, word, is_pattern);
	if (copied) {
		const struct node *string =
			build_word_test(builder, style_of(builder, copied), word, is_pattern);

		node = node ? build_binary(builder, OP_OR, node, string) : string;
	}
	return node && negated ? build_not(builder, node) : node;
}

/* ---- Lists of CPUs ---- */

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

/*
 * Whether a field's bitmap, or else `number`, equals the CPUs that follow "CPUS{" or has any of
 * them. NULL if there is neither, or the list is malformed.
 */
static const struct node *build_cpu_test(struct builder *builder, const struct ftd_field *field,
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

const struct node *comparison_bind(struct builder *builder, const struct comparison *comparison)
{
	const struct ftd_field *field =
		layout_find(event_layout(builder->event), comparison->field);
	const struct node *number = field ? as_number(builder, field) : NULL;
	enum op op = comparison->op;
	struct view text = comparison->value;
	uint64_t value;

	if (!field && is_listed(comparison->field, CPU_NAMES))
		number = BUILD(builder, OP_CPU, INT_TYPE);
	else if (!field && !is_listed(comparison->field, TASK_NAMES))
		return NULL;
	if (comparison->in_function || (!comparison->quoted && take_prefix(&text, "CPUS{"))) {
		if (op != OP_EQUAL && op != OP_NOT_EQUAL && op != OP_BIT_AND)
			return NULL;
		if (!comparison->in_function)
			number = build_cpu_test(builder, field, number, text, op != OP_BIT_AND);
		else if (number)
			number = compare_function(builder, number, text);
		return number && op == OP_NOT_EQUAL ? build_not(builder, number) : number;
	}
	if (number && (!comparison->quoted || !field) && !comparison->user_string &&
	    op != OP_TEST &&
	    (parse_padded(builder, field, text, &value) || parse_number(text, &value))) {
		if (builder->event->class == EVENT_GRAPH_EXIT &&
		    view_is(comparison->field, "retval"))
			return compare_return_value(builder, comparison, number, value);
		return compare_number(builder, op, number, value);
	}
	return field || !number ? compare_word(builder, comparison, field) : NULL;
}
