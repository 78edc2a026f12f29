#include "event/expr/node.h"
#include "event/program.h"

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

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed, bool remainder)
{
	if (!is_signed)
		return remainder ? a % b : a / b;
	if (b == UINT64_MAX)
		return remainder ? 0 : -a;
	return (uint64_t)(remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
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
	case OP_REMAINDER:
		return divide(a, b, type->is_signed, op == OP_REMAINDER);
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

static struct value load(struct evaluator *evaluator, const struct node *node)
{
	struct value address = evaluate(evaluator, node->a);

	if (address.kind != VALUE_BYTES)
		return address.kind == VALUE_UNKNOWN ? address : unknown("kernel memory");
	if (address.size < node->type.size)
		return unknown("outside the record");
	return number_value(load_integer(&node->place, address.bytes));
}

/* Nothing but a local struct may be written to. */
static struct value store(struct evaluator *evaluator, const struct node *node)
{
	struct value address = evaluate(evaluator, node->a), value = evaluate(evaluator, node->b);
	uintptr_t offset = (uintptr_t)address.bytes - (uintptr_t)evaluator->structs;

	if (address.kind != VALUE_BYTES || value.kind != VALUE_NUMBER ||
	    address.size < node->type.size || offset >= sizeof(evaluator->structs))
		return not_a_number(value);
	store_uint(evaluator->structs + offset, node->type.size, node->place.big_endian,
	           value.bits);
	return value;
}

static struct value reserve(struct evaluator *evaluator, const struct node *node)
{
	uint8_t *start = evaluator->structs + (size_t)node->index * MAX_LOCAL_STRUCT_SIZE;

	return bytes_value(memset(start, 0, node->type.size), node->type.size);
}

/* If we cannot tell which way a statement goes, we cannot tell what follows it. */
static struct value run_from(struct evaluator *evaluator, const struct node *node, size_t first)
{
	struct value value = number_value(0);

	for (size_t i = first; i < node->item_count && !evaluator->breaking; i++) {
		value = evaluate(evaluator, node->items[i]);
		if (value.kind == VALUE_UNKNOWN && node->items[i]->op != OP_ASSIGN)
			break;
	}
	return value;
}

static struct value run_switch(struct evaluator *evaluator, const struct node *node)
{
	struct value subject = evaluate(evaluator, node->a);
	size_t first = node->item_count;

	if (subject.kind != VALUE_NUMBER)
		return not_a_number(subject);
	for (size_t i = 0; i < node->item_count; i++) {
		if (node->items[i]->op != OP_CASE)
			continue;
		if (!node->items[i]->a) {
			first = i;
			continue;
		}
		struct value label = evaluate(evaluator, node->items[i]->a);

		if (label.kind != VALUE_NUMBER)
			return not_a_number(label);
		if (convert(&node->a->type, label.bits).bits == subject.bits) {
			first = i;
			break;
		}
	}
	struct value value = run_from(evaluator, node, first);

	evaluator->breaking = false;
	return value;
}

static struct value evaluate_statement(struct evaluator *evaluator, const struct node *node)
{
	struct text *scratch = &evaluator->scratch;

	switch (node->op) {
	case OP_BLOCK:
		return run_from(evaluator, node, 0);
	case OP_SWITCH:
		return run_switch(evaluator, node);
	case OP_BREAK:
		evaluator->breaking = true;
		break;
	case OP_LOCAL:
		return evaluator->locals[node->index];
	case OP_ASSIGN:
		return evaluator->locals[node->index] = evaluate(evaluator, node->a);
	case OP_STORE:
		return store(evaluator, node);
	case OP_RESERVE:
		return reserve(evaluator, node);
	case OP_SCRATCH:
		*scratch->at = '\0';
		return bytes_value(scratch->at, (size_t)(scratch->end - scratch->at));
	case OP_PRINTF:
		program_run(node->program, evaluator, scratch);
		*scratch->at = '\0';
		break;
	default:
		break;
	}
	return number_value(0);
}

/* The operators that look at one operand first. */
static struct value unary(struct evaluator *evaluator, const struct node *node)
{
	struct value a = evaluate(evaluator, node->a);

	if (a.kind == VALUE_UNKNOWN)
		return a;
	switch (node->op) {
	case OP_NOT:
		return number_value(!is_true(a));
	case OP_CHOOSE:
		return !is_true(a) ? evaluate(evaluator, node->c)
		       : node->b   ? evaluate(evaluator, node->b)
		                   : a;
	case OP_PICK:
		return a.kind == VALUE_NUMBER && a.bits < node->item_count
		               ? evaluate(evaluator, node->items[a.bits])
		               : unknown("outside the array");
	default:
		if (a.kind == VALUE_NUMBER)
			return convert(&node->type, a.bits);
		return node->type.is_bool ? number_value(1) : a;
	}
}

struct value evaluate_tree(struct evaluator *evaluator, const struct node *node)
{
	switch (node->op) {
	case OP_FIELD_ADDRESS:
	case OP_FIELD_LENGTH:
		return field_address(evaluator, node);
	case OP_LOAD:
		return load(evaluator, node);
	case OP_ADVANCE:
		return advance(evaluator, node);
	case OP_CAST:
	case OP_NOT:
	case OP_CHOOSE:
	case OP_PICK:
		return unary(evaluator, node);
	case OP_AND:
	case OP_OR:
		return logical(evaluator, node);
	case OP_FLAGS:
		return evaluate_flags(evaluator, node);
	case OP_SYMBOLIC:
		return evaluate_symbolic(evaluator, node);
	case OP_CALL:
		return evaluate_call(evaluator, node);
	case OP_RECORD:
		return bytes_value(evaluator->record, evaluator->size);
	case OP_CONTEXT:
		return evaluator->context[node->index];
	case OP_TEST:
		return node->test->run(node->test, evaluator);
	default:
		if (node->op >= OP_ADD && node->op <= OP_LESS_EQUAL)
			return binary(evaluator, node);
		return evaluate_statement(evaluator, node);
	}
}

bool evaluator_init(struct evaluator *evaluator, struct facts *facts)
{
	*evaluator = (struct evaluator){ .lookup.facts = facts };
	return text_init(&evaluator->scratch, SCRATCH_SIZE) && text_cache_init(&evaluator->cache);
}

void evaluator_free(struct evaluator *evaluator)
{
	text_free(&evaluator->scratch);
	text_free(&evaluator->shown);
	text_cache_free(&evaluator->cache);
}
