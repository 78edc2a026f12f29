/* Evaluates the nodes that make strings: flags, symbolic values and helper calls. */
#include "event/expr/node.h"

#define RAW_BYTES_SHOWN 32
#define KNOWN 0

static struct value too_long(void)
{
	return unknown_value(view_of("too long"), FTD_UNKNOWN_OTHER);
}

/* The text in the scratch buffer from `start` on. With a cause, it stands for what is unknown. */
static struct value made(struct evaluator *evaluator, const char *start, enum ftd_unknown cause)
{
	struct view text = { start, (size_t)(evaluator->scratch.at - start) };

	text_putc(&evaluator->scratch, '\0');
	if (evaluator->scratch.overflowed)
		return too_long();
	return cause ? unknown_value(text, cause) : bytes_value(text.data, text.size);
}

struct value evaluate_symbolic(struct evaluator *evaluator, const struct node *node)
{
	struct value value = evaluate(evaluator, node->a);
	struct text *out = &evaluator->scratch;
	const char *start = out->at;

	if (value.kind != VALUE_NUMBER)
		return not_a_number(value);
	for (size_t i = 0; i < node->table.count; i++) {
		const struct named_value *entry = &node->table.names[i];

		if (entry->value == value.bits && entry->name.size)
			return bytes_value(entry->name.data, entry->name.size);
		if (entry->value == value.bits)
			break;
	}
	if (node->table.unknown.size)
		text_signed(out, (int64_t)extend(value.bits, node->a->type.size, true));
	else
		text_hex(out, value.bits);
	return made(evaluator, start, node->table.unknown.size ? FTD_UNKNOWN_TYPE : KNOWN);
}

struct value evaluate_flags(struct evaluator *evaluator, const struct node *node)
{
	struct value value = evaluate(evaluator, node->a), between = evaluate(evaluator, node->b);
	struct view separator = between.kind == VALUE_BYTES ? value_string(between) : view_of("");
	struct text *out = &evaluator->scratch;
	char *start = out->at;
	size_t before = 0; /* how much of the separator comes before the next name */

	if (value.kind != VALUE_NUMBER)
		return not_a_number(value);
	uint64_t left = value.bits;

	for (size_t i = 0; left && i < node->table.count; i++) {
		const struct named_value *entry = &node->table.names[i];

		if ((left & entry->value) != entry->value)
			continue;
		left &= ~entry->value;
		text_put(out, separator.data, before);
		text_put_padded(out, entry->name.data, entry->name.size);
		before = separator.size;
	}
	if (left && node->table.unknown.size) {
		out->at = start;
		text_hex(out, value.bits);
		return made(evaluator, start, FTD_UNKNOWN_TYPE);
	}
	if (left) {
		text_put(out, separator.data, before);
		text_hex(out, left);
	}
	return made(evaluator, start, KNOWN);
}

/* How many of the bytes at an address are its own, and not those of what follows. */
static size_t extent_of(const struct evaluator *evaluator, const struct node *address)
{
	if (address->op == OP_FIELD_ADDRESS)
		return field_bytes(address->field, evaluator->record, evaluator->size,
		                   address->index)
		        .size;
	return address->type.kind == TYPE_ARRAY && address->type.size ? address->type.size
	                                                              : RAW_BYTES_SHOWN;
}

/* name(inputs), for a call that we cannot make. */
static struct value show_inputs(struct evaluator *evaluator, const struct node *node,
                                const struct value *args, enum ftd_unknown cause)
{
	struct text *out = &evaluator->scratch;
	const char *start = out->at, *separator = "";

	text_put(out, node->name.data, node->name.size);
	text_putc(out, '(');
	for (size_t i = 0; i < node->item_count; i++) {
		if (node->items[i]->type.kind == TYPE_VOID)
			continue;
		text_puts(out, separator);
		separator = ", ";
		if (node->helper && args[i].kind == VALUE_UNKNOWN)
			cause = args[i].cause;
		if (args[i].kind == VALUE_NUMBER)
			text_hex(out, args[i].bits);
		else if (args[i].kind == VALUE_UNKNOWN)
			text_put(out, args[i].bytes, args[i].size);
		else
			text_hex_bytes(out, args[i].bytes,
			               MIN(args[i].size, extent_of(evaluator, node->items[i])), 0);
	}
	text_putc(out, ')');
	return made(evaluator, start, cause);
}

static bool takes(const struct helper *helper, const struct value *args)
{
	for (size_t i = 0; helper->params[i]; i++) {
		if (helper->params[i] != '-' &&
		    args[i].kind != (helper->params[i] == 'n' ? VALUE_NUMBER : VALUE_BYTES))
			return false;
	}
	return true;
}

struct value evaluate_call(struct evaluator *evaluator, const struct node *node)
{
	struct value args[HELPER_MAX_ARGS] = { 0 };
	size_t left_out = node->helper ? strlen(node->helper->params) - node->item_count : 0;

	for (size_t i = 0; i < node->item_count; i++)
		args[left_out + i] = evaluate(evaluator, node->items[i]);
	if (evaluator->scratch.overflowed)
		return too_long();
	struct helper_call call = { .helper = node->helper,
		                    .machine = &evaluator->lookup.facts->machine,
		                    .lookup = &evaluator->lookup,
		                    .args = args,
		                    .out = &evaluator->scratch,
		                    .cause = node->cause };
	char *start = call.out->at;

	if (!node->helper || !takes(node->helper, args) || !node->helper->run(&call)) {
		call.out->at = start;
		return show_inputs(evaluator, node, args + left_out, call.cause);
	}
	if (node->type.kind == TYPE_POINTER)
		return made(evaluator, start, KNOWN);
	return number_value(extend(call.result, node->type.size, node->type.is_signed));
}
