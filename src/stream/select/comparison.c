#include "stream/select/comparison.h"

#include "base/lines.h"
#include "stream/selection.h"

static bool names_task(struct span name)
{
	return span_is(name, "comm") || span_is(name, "COMM") || span_is(name, "common_comm");
}

static const struct node *find_subject(struct builder *builder, struct span name,
                                       const struct ftd_field **field)
{
	*field = layout_find(event_layout(builder->event), name);
	if (*field)
		return build_field(builder, *field);
	if (span_is(name, "cpu") || span_is(name, "CPU") || span_is(name, "common_cpu"))
		return build_node(builder, (struct node){ .op = OP_CONTEXT,
		                                          .type = int_type(),
		                                          .index = CONTEXT_CPU });
	if (names_task(name))
		return build_node(builder, (struct node){ .op = OP_CONTEXT,
		                                          .type = string_type(builder),
		                                          .index = CONTEXT_COMM });
	return NULL;
}

static const struct node *wide_number(struct builder *builder, uint64_t value)
{
	return build_number(builder, integer_type(8, false), value);
}

static const struct node *in_range(struct builder *builder, const struct node *subject,
                                   uint64_t first, uint64_t last)
{
	return build_binary(
		builder, OP_AND,
		build_binary(builder, OP_LESS_EQUAL, wide_number(builder, first), subject),
		build_binary(builder, OP_LESS_EQUAL, subject, wide_number(builder, last)));
}

static const struct node *in_function(struct builder *builder, const struct node *subject,
                                      struct span name)
{
	struct address_range range = symbols_range_of(&builder->facts->symbols, name);

	if (!range.end)
		build_fail(builder, "kallsyms has no function '%.*s'", (int)MIN(name.size, 64),
		           name.data);
	return in_range(builder, subject, range.start, range.end - 1);
}

/* `list` is what follows "CPUS{". NULL if it is malformed. */
static const struct node *in_cpu_list(struct builder *builder, const struct node *subject,
                                      struct span list)
{
	const struct node *found = NULL;
	struct number_range range;
	struct span item;

	if (!list.size || list.data[--list.size] != '}')
		return NULL;
	while (take_until(&list, ',', &item)) {
		if (!number_range_parse(&range, item))
			return NULL;
		const struct node *within = in_range(builder, subject, range.first, range.last);

		found = found ? build_binary(builder, OP_OR, found, within) : within;
	}
	return found;
}

/* `field.function == name` and `field & CPUS{0-3}`. */
static const struct node *compare_to_set(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject, struct span set)
{
	if (comparison->relation > NOT_EQUAL && comparison->relation != HAS_BITS)
		return NULL;
	const struct node *found = comparison->in_function ? in_function(builder, subject, set)
	                                                   : in_cpu_list(builder, subject, set);

	return found && comparison->relation == NOT_EQUAL ? build_not(builder, found) : found;
}

static const struct node *compare_number(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject)
{
	static const enum op ops[] = { OP_EQUAL, OP_NOT_EQUAL, OP_LESS_EQUAL, OP_LESS_EQUAL,
		                       OP_LESS,  OP_LESS,      OP_BIT_AND };
	struct type type = subject->type, wide = integer_type(8, type.is_signed);
	struct span text = comparison->value;
	uint64_t value;

	subject = build_cast(builder, subject, wide);
	if (comparison->in_function || take_prefix(&text, "CPUS{"))
		return compare_to_set(builder, comparison, subject, text);
	bool negative = take_prefix(&text, "-");
	bool is_hex = text.size > 1 && (text.data[1] | 0x20) == 'x';

	if (comparison->relation == MATCHES || !take_c_number(&text, &value) || text.size)
		return NULL;
	/* -1 for an unsigned field, and 0xffffffff for an int, mean those bits of the field. */
	if (negative)
		value = type.is_signed ? -value : extend(-value, type.size, false);
	else if (is_hex && value == extend(value, type.size, false))
		value = extend(value, type.size, type.is_signed);
	const struct node *number = build_number(builder, wide, value);
	bool swapped = comparison->relation == AT_LEAST || comparison->relation == GREATER;

	return build_binary(builder, ops[comparison->relation], swapped ? number : subject,
	                    swapped ? subject : number);
}

/* A string that fills its field has no NUL. `field` is NULL for the task's name. */
static const struct node *longest_string(struct builder *builder, const struct ftd_field *field)
{
	if (!field || field->kind == FTD_FIELD_INTEGER)
		return wide_number(builder, UINT32_MAX);
	if (field->storage == STORED_INLINE)
		return wide_number(builder, field->size);
	return build_node(
		builder,
		(struct node){ .op = OP_FIELD_LENGTH, .type = int_type(), .field = field });
}

static const struct node *compare_string(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject, const struct ftd_field *field)
{
	struct span pattern = comparison->value;
	bool negated = comparison->relation == MATCHES ? take_prefix(&pattern, "!")
	                                               : comparison->relation == NOT_EQUAL;
	struct node_list args = { 0 };

	if (comparison->relation > NOT_EQUAL && comparison->relation != MATCHES)
		return NULL;
	node_list_add(builder, &args, subject);
	if (field && field->kind == FTD_FIELD_INTEGER) {
		subject = build_call(builder, span_of("ftd_string_at"), &args);
		args = (struct node_list){ 0 };
		node_list_add(builder, &args, subject);
	}
	node_list_add(builder, &args, longest_string(builder, field));
	node_list_add(builder, &args, build_string(builder, pattern));
	const struct node *node = build_call(
		builder, span_of(comparison->relation == MATCHES ? "ftd_matches" : "ftd_equals"),
		&args);

	return negated ? build_not(builder, node) : node;
}

const struct node *comparison_bind(struct builder *builder, const struct comparison *comparison,
                                   bool *has_field)
{
	const struct ftd_field *field;
	const struct node *subject = find_subject(builder, comparison->field, &field), *node = NULL;

	if (!subject)
		return NULL;
	*has_field = true;
	bool is_number =
		field ? field->kind == FTD_FIELD_INTEGER : subject->type.kind == TYPE_INTEGER;
	bool is_string =
		!is_number || (field && field->is_pointer && strstr(field->declared_type, "char"));

	if (is_number && !comparison->quoted)
		node = compare_number(builder, comparison, subject);
	if (!node && is_string && !comparison->in_function)
		node = compare_string(builder, comparison, subject, field);
	return node;
}

bool comparison_reads_comm(const struct comparison *comparison, const struct ftd_event *event)
{
	return names_task(comparison->field) &&
	       !layout_find(event_layout(event), comparison->field);
}
