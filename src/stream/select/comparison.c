#include "stream/select/comparison.h"

bool comparison_finds(const struct ftd_event *event, struct view name)
{
	return is_listed(name, TASK_NAMES " " CPU_NAMES) || layout_find(event_layout(event), name);
}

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
static const struct node *compare_number(struct builder *builder, enum relation relation,
                                         const struct node *number, uint64_t value)
{
	static const enum op ops[] = { OP_EQUAL, OP_NOT_EQUAL, OP_LESS_EQUAL, OP_LESS_EQUAL,
		                       OP_LESS,  OP_LESS,      OP_BIT_AND };
	struct type type = integer_type(number->type.size, number->type.is_signed);
	const struct node *constant = build_number(builder, type, value);
	bool swapped = relation == AT_LEAST || relation == GREATER;

	number = build_cast(builder, number, type);
	return build_binary(builder, ops[relation], swapped ? constant : number,
	                    swapped ? number : constant);
}

/* Errors are below zero. Pointers, whose top bit is set too, stay above it. */
static const struct node *compare_return_value(struct builder *builder,
                                               const struct comparison *comparison,
                                               const struct node *number, uint64_t value)
{
	enum relation relation = comparison->relation;
	struct node_list args = { 0 };

	if (relation == HAS_BITS || (comparison->value.data[0] == '-' && value < -LAST_ERRNO))
		return compare_number(
			builder, relation,
			build_cast(builder, number, LONG_TYPE(builder->machine, true)), value);
	node_list_add(builder, &args, number);
	number = build_call(builder, view_of("ftd_return_value"), args);
	number = build_binary(builder, OP_ADD, number,
	                      build_number(builder, number->type, LAST_ERRNO));
	return compare_number(builder, relation, number, return_value(value) + LAST_ERRNO);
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
	bool is_pattern = comparison->relation == MATCHES;
	bool negated = is_pattern ? take_prefix(&word, "!") : comparison->relation == NOT_EQUAL;
	const struct ftd_field *copied =
		field ? layout_user_data(event_layout(builder->event), field) : NULL;
	const struct field_style *style = field ? style_of(builder, field) : NULL;
	const struct node *node = NULL;

	if (field && comparison->relation == HAS_BITS)
		return compare_flag(builder, style, word);
	if (comparison->relation > NOT_EQUAL && !is_pattern)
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

const struct node *comparison_bind(struct builder *builder, const struct comparison *comparison)
{
	const struct ftd_field *field =
		layout_find(event_layout(builder->event), comparison->field);
	const struct node *number = field ? as_number(builder, field) : NULL;
	struct view text = comparison->value;
	uint64_t value;

	if (!field && is_listed(comparison->field, CPU_NAMES))
		number = BUILD(builder, OP_CONTEXT, INT_TYPE, .index = CONTEXT_CPU);
	else if (!field && !is_listed(comparison->field, TASK_NAMES))
		return NULL;
	if (comparison->in_function || (!comparison->quoted && take_prefix(&text, "CPUS{"))) {
		enum relation relation = comparison->relation;

		if (relation > NOT_EQUAL && relation != HAS_BITS)
			return NULL;
		if (!comparison->in_function)
			number = build_cpu_test(builder, field, number, text, relation != HAS_BITS);
		else if (number)
			number = compare_function(builder, number, text);
		return number && relation == NOT_EQUAL ? build_not(builder, number) : number;
	}
	if (number && (!comparison->quoted || !field) && !comparison->user_string &&
	    comparison->relation != MATCHES &&
	    (parse_padded(builder, field, text, &value) || parse_number(text, &value))) {
		if (builder->event->class == EVENT_GRAPH_EXIT &&
		    view_is(comparison->field, "retval"))
			return compare_return_value(builder, comparison, number, value);
		return compare_number(builder, comparison->relation, number, value);
	}
	return field || !number ? compare_word(builder, comparison, field) : NULL;
}
