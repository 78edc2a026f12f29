#include "event/program.h"

#define RAW_BYTES_SHOWN 32
#define KNOWN 0

static struct value unknown(const char *why)
{
	return unknown_value(view_of(why), FTD_UNKNOWN_OTHER);
}

static bool is_true(struct value value)
{
	return value.kind == VALUE_BYTES || value.bits;
}

static struct value convert(const struct type *type, uint64_t bits)
{
	return number_value(type->is_bool ? bits != 0 : extend(bits, type->size, type->is_signed));
}

static uint64_t calculate(enum op op, const struct type *type, uint64_t a, uint64_t b)
{
	uint64_t count = b & (8 * type->size - 1); /* as processors shift */

	switch (op) {
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		if (type->is_signed) /* the least number over -1 would trap */
			return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
		return a / b;
	case OP_REMAINDER:
		return a - calculate(OP_DIVIDE, type, a, b) * b;
	case OP_SHIFT_LEFT:
		return a << count;
	case OP_SHIFT_RIGHT:
		return type->is_signed ? (uint64_t)((int64_t)a >> count) : a >> count;
	case OP_BIT_AND:
		return a & b;
	case OP_BIT_OR:
		return a | b;
	case OP_BIT_XOR:
		return a ^ b;
	case OP_EQUAL:
		return a == b;
	case OP_NOT_EQUAL:
		return a != b;
	case OP_LESS:
		return type->is_signed ? (int64_t)a < (int64_t)b : a < b;
	default:
		return type->is_signed ? (int64_t)a <= (int64_t)b : a <= b;
	}
}

static struct value binary(struct evaluator *evaluator, const struct node *node)
{
	struct value a = evaluate(evaluator, node->a), b = evaluate(evaluator, node->b);

	if (UNLIKELY(a.kind != VALUE_NUMBER || b.kind != VALUE_NUMBER)) {
		struct value other = a.kind == VALUE_BYTES ? b : a;

		/* Bytes that we hold are not at NULL, though we do not know where they were. */
		if ((node->op == OP_EQUAL || node->op == OP_NOT_EQUAL) && a.kind != VALUE_UNKNOWN &&
		    b.kind != VALUE_UNKNOWN && other.kind == VALUE_NUMBER && !other.bits)
			return number_value(node->op == OP_NOT_EQUAL);
		return not_a_number(a.kind == VALUE_UNKNOWN ? a : b);
	}
	if (UNLIKELY(!b.bits && (node->op == OP_DIVIDE || node->op == OP_REMAINDER)))
		return unknown("division by zero");
	return convert(&node->type, calculate(node->op, &node->a->type, a.bits, b.bits));
}

/* One operand that settles the result outweighs another that is unknown. */
static struct value logical(struct evaluator *evaluator, const struct node *node)
{
	bool settling = node->op == OP_OR;
	struct value a = evaluate(evaluator, node->a);

	if (a.kind != VALUE_UNKNOWN && is_true(a) == settling)
		return number_value(settling);
	struct value b = evaluate(evaluator, node->b);

	if (b.kind != VALUE_UNKNOWN && is_true(b) == settling)
		return number_value(settling);
	return a.kind == VALUE_UNKNOWN ? a : b.kind == VALUE_UNKNOWN ? b : number_value(!settling);
}

/* Like the kernel, a reader of an array may run on into the fields after it. */
static struct value field_address(const struct evaluator *evaluator, const struct node *node)
{
	uint32_t offset = node->field->offset, length = evaluator->size - offset;

	if (field_is_dynamic(node->field))
		field_locate(node->field, evaluator->record, node->index, &offset, &length);
	if (node->op == OP_FIELD_LENGTH)
		return number_value(length);
	offset = MIN(offset, evaluator->size);
	return bytes_value(evaluator->record + offset, evaluator->size - offset);
}

static struct value advance(struct evaluator *evaluator, const struct node *node)
{
	struct value address = evaluate(evaluator, node->a),
		     distance = evaluate(evaluator, node->b);

	if (address.kind == VALUE_UNKNOWN || distance.kind != VALUE_NUMBER)
		return not_a_number(address.kind == VALUE_UNKNOWN ? address : distance);
	if (address.kind == VALUE_NUMBER)
		return convert(&node->a->type, address.bits + distance.bits);
	if (distance.bits > address.size)
		return unknown("outside the record");
	return bytes_value(address.bytes + distance.bits, address.size - distance.bits);
}

/* Nothing but a local struct may be written to. */
static struct value store(struct evaluator *evaluator, const struct node *node)
{
	struct value address = evaluate(evaluator, node->a), value = evaluate(evaluator, node->b);
	uintptr_t offset = (uintptr_t)address.bytes - (uintptr_t)evaluator->structs;

	if (address.kind != VALUE_BYTES || value.kind != VALUE_NUMBER ||
	    address.size < node->type.size || offset >= sizeof(evaluator->structs))
		return not_a_number(value);
	store_uint((uint8_t *)address.bytes, node->type.size, node->place.big_endian, value.bits);
	return value;
}

/* If we cannot tell which way a statement goes, we cannot tell what follows it. */
static struct value run_from(struct evaluator *evaluator, const struct node *node, size_t first)
{
	struct value value = number_value(0);

	for (size_t i = first; i < node->list.count && !evaluator->breaking; i++) {
		value = evaluate(evaluator, node->list.items[i]);
		if (value.kind == VALUE_UNKNOWN && node->list.items[i]->op != OP_ASSIGN)
			break;
	}
	return value;
}

static struct value run_switch(struct evaluator *evaluator, const struct node *node,
                               uint64_t subject)
{
	size_t first = node->list.count;

	for (size_t i = 0; i < node->list.count; i++) {
		const struct node *item = node->list.items[i];

		if (item->op != OP_CASE)
			continue;
		struct value label = item->a ? evaluate(evaluator, item->a) : number_value(subject);

		if (label.kind != VALUE_NUMBER)
			return not_a_number(label);
		if (convert(&node->a->type, label.bits).bits == subject)
			first = i;
		/* The default applies only if no case does. */
		if (first == i && item->a)
			break;
	}
	struct value value = run_from(evaluator, node, first);

	evaluator->breaking = false;
	return value;
}

/* The text in the scratch buffer from `start` on. With a cause, it stands for what is unknown. */
static struct value end_string(struct evaluator *evaluator, const char *start,
                               enum ftd_unknown cause)
{
	struct view text = { start, (size_t)(evaluator->scratch.at - start) };

	text_putc(&evaluator->scratch, '\0');
	if (evaluator->scratch.overflowed)
		return unknown("too long");
	return cause ? unknown_value(text, cause) : bytes_value(text.data, text.size);
}

static struct value name_value(struct evaluator *evaluator, const struct node *node, uint64_t bits)
{
	const struct named_value *names = node->table.names;
	const char *start = evaluator->scratch.at;
	size_t at = 0;

	while (at < node->table.count && names[at].value != bits)
		at++;
	if (at < node->table.count && names[at].name.size)
		return bytes_value(names[at].name.data, names[at].name.size);
	if (node->table.unknown.size)
		text_signed(&evaluator->scratch, (int64_t)extend(bits, node->a->type.size, true));
	else
		text_hex(&evaluator->scratch, bits);
	return end_string(evaluator, start, node->table.unknown.size ? FTD_UNKNOWN_TYPE : KNOWN);
}

static struct value name_flags(struct evaluator *evaluator, const struct node *node, uint64_t bits)
{
	struct value between = evaluate(evaluator, node->b);
	struct view separator = between.kind == VALUE_BYTES ? value_string(between) : view_of("");
	struct text *out = &evaluator->scratch;
	char *start = out->at;
	size_t before = 0; /* how much of the separator comes before the next name */
	uint64_t left = bits;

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
		text_hex(out, bits);
		return end_string(evaluator, start, FTD_UNKNOWN_TYPE);
	}
	if (left) {
		text_put(out, separator.data, before);
		text_hex(out, left);
	}
	return end_string(evaluator, start, KNOWN);
}

/* How many of the bytes at an address are its own, and not those of what follows. */
static size_t extent_of(const struct evaluator *evaluator, const struct node *at)
{
	if (at->op == OP_FIELD_ADDRESS)
		return field_bytes(at->field, evaluator->record, evaluator->size, at->index).size;
	return at->type.kind == TYPE_ARRAY && at->type.size ? at->type.size : RAW_BYTES_SHOWN;
}

/* name(inputs), for a call that we cannot make. */
static struct value show_inputs(struct evaluator *evaluator, const struct node *node,
                                const struct value *args, enum ftd_unknown cause)
{
	struct text *out = &evaluator->scratch;
	const char *start = out->at, *separator = "";

	text_put(out, node->name.data, node->name.size);
	text_putc(out, '(');
	for (size_t i = 0; i < node->list.count; i++) {
		if (node->list.items[i]->type.kind == TYPE_VOID)
			continue;
		text_puts(out, separator);
		separator = ", ";
		if (node->call.helper && args[i].kind == VALUE_UNKNOWN)
			cause = args[i].cause;
		if (args[i].kind == VALUE_NUMBER)
			text_hex(out, args[i].bits);
		else if (args[i].kind == VALUE_UNKNOWN)
			text_put(out, args[i].bytes, args[i].size);
		else
			text_hex_bytes(out, args[i].bytes,
			               MIN(args[i].size, extent_of(evaluator, node->list.items[i])),
			               0);
	}
	text_putc(out, ')');
	return end_string(evaluator, start, cause);
}

static struct value run_call(struct evaluator *evaluator, const struct node *node)
{
	struct value args[HELPER_MAX_ARGS];

	for (size_t i = 0; i < node->list.count; i++)
		args[i] = evaluate(evaluator, node->list.items[i]);
	if (evaluator->scratch.overflowed)
		return unknown("too long");
	struct helper_call call = { .machine = &evaluator->lookup.facts->machine,
		                    .lookup = &evaluator->lookup,
		                    .out = &evaluator->scratch,
		                    .cause = node->cause };
	const char *start = call.out->at;

	if (!node->call.helper || !helper_run(&node->call, args, &call))
		return show_inputs(evaluator, node, args, call.cause);
	return call.helper->returns ? convert(&node->type, call.result)
	                            : end_string(evaluator, start, KNOWN);
}

/* The operators that go by their first operand, and are unknown if it is. */
static struct value unary(struct evaluator *evaluator, const struct node *node)
{
	struct value a = evaluate(evaluator, node->a);

	if (a.kind == VALUE_UNKNOWN)
		return a;
	switch (node->op) {
	case OP_LOAD:
		if (a.kind != VALUE_BYTES)
			return unknown("kernel memory");
		if (a.size < node->type.size)
			return unknown("outside the record");
		return number_value(load_integer(&node->place, a.bytes));
	case OP_CAST:
		if (a.kind == VALUE_NUMBER)
			return convert(&node->type, a.bits);
		return node->type.is_bool ? number_value(1) : a;
	case OP_CHOOSE:
		if (!is_true(a))
			return evaluate(evaluator, node->c);
		return node->b ? evaluate(evaluator, node->b) : a;
	case OP_PICK:
		if (a.kind != VALUE_NUMBER || a.bits >= node->list.count)
			return unknown("outside the array");
		return node->list.items[a.bits]->constant;
	default:
		if (a.kind != VALUE_NUMBER)
			return not_a_number(a);
		if (node->op == OP_SWITCH)
			return run_switch(evaluator, node, a.bits);
		return (node->op == OP_FLAGS ? name_flags : name_value)(evaluator, node, a.bits);
	}
}

struct value evaluate_tree(struct evaluator *evaluator, const struct node *node)
{
	switch (node->op) {
	case OP_FIELD_ADDRESS:
	case OP_FIELD_LENGTH:
		return field_address(evaluator, node);
	case OP_STORE:
		return store(evaluator, node);
	case OP_ADVANCE:
		return advance(evaluator, node);
	case OP_ADD ... OP_LESS_EQUAL:
		return binary(evaluator, node);
	case OP_AND:
	case OP_OR:
		return logical(evaluator, node);
	case OP_CALL:
		return run_call(evaluator, node);
	case OP_BLOCK:
		return run_from(evaluator, node, 0);
	case OP_CASE:
		return number_value(0);
	case OP_BREAK:
		evaluator->breaking = true;
		return number_value(0);
	case OP_LOCAL:
		return evaluator->locals[node->index];
	case OP_ASSIGN:
		return evaluator->locals[node->index] = evaluate(evaluator, node->a);
	case OP_RESERVE:
		return bytes_value(memset(evaluator->structs[node->index], 0, node->type.size),
		                   node->type.size);
	case OP_SCRATCH:
		*evaluator->scratch.at = '\0';
		return bytes_value(evaluator->scratch.at,
		                   SCRATCH_SIZE - text_size(&evaluator->scratch));
	case OP_PRINTF:
		program_run(node->program, evaluator, &evaluator->scratch);
		*evaluator->scratch.at = '\0';
		return number_value(0);
	case OP_RECORD:
		return bytes_value(evaluator->record, evaluator->size);
	case OP_CPU:
		return evaluator->cpu;
	case OP_TEST:
		return node->test.run(node->test.data, evaluator);
	default:
		return unary(evaluator, node);
	}
}
