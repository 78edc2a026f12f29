#include "event/expr/build.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bounds.h"

void build_fail(struct builder *builder, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(builder->problem, sizeof(builder->problem), format, args);
	va_end(args);
	longjmp(*builder->escape, 1);
}

void build_spend(struct builder *builder, size_t cost)
{
	builder->cost += cost;
	if (builder->cost > MAX_COMPILE_COST)
		build_fail(builder, "it needs more than the limit of %u MiB",
		           MAX_COMPILE_COST >> 20);
}

void *build_check(struct builder *builder, void *memory)
{
	builder->out_of_memory |= !memory;
	if (!memory)
		build_fail(builder, "out of memory");
	return memory;
}

void *build_alloc(struct builder *builder, size_t size)
{
	build_spend(builder, size);
	return build_check(builder, arena_alloc(builder->arena, size));
}

struct view build_text(struct builder *builder, struct view text)
{
	return (struct view){ memcpy(build_alloc(builder, text.size + READ_SLACK), text.data,
		                     text.size),
		              text.size };
}

void node_list_add(struct builder *builder, struct node_list *list, const struct node *node)
{
	if (list->count == list->capacity) {
		list->capacity = MAX(2 * list->capacity, 4);
		const struct node **items =
			build_alloc(builder, list->capacity * sizeof(struct node *));

		for (size_t i = 0; i < list->count; i++)
			items[i] = list->items[i];
		list->items = items;
	}
	list->items[list->count++] = node;
}

struct type int_type(void)
{
	return integer_type(4, true);
}

struct type long_type(const struct builder *builder, bool is_signed)
{
	return integer_type(builder->machine->long_size, is_signed);
}

struct type pointer_to(struct builder *builder, struct type element)
{
	struct type *copy = build_alloc(builder, sizeof(*copy));

	*copy = element;
	return (struct type){ .kind = TYPE_POINTER,
		              .size = builder->machine->long_size,
		              .element = copy };
}

struct type array_of(struct builder *builder, struct type element, uint32_t size)
{
	struct type type = pointer_to(builder, element);

	type.kind = TYPE_ARRAY;
	type.size = size;
	return type;
}

struct type string_type(struct builder *builder)
{
	return pointer_to(builder, integer_type(1, builder->machine->char_signed));
}

static void depend_on(struct node *node, const struct node *operand, bool *constant)
{
	if (!operand)
		return;
	*constant &= operand->op == OP_CONSTANT;
	node->height = MAX(node->height, (uint16_t)(operand->height + 1));
	node->varies |=
		operand->varies || (node->input && operand->input && node->input != operand->input);
	node->is_slow |= operand->is_slow;
	node->draws_on_facts |= operand->draws_on_facts;
	if (operand->input)
		node->input = operand->input;
}

static void take_subject(struct node *node, const struct node *operand)
{
	if (!operand)
		return;
	node->mixes_fields |= operand->mixes_fields || (node->subject && operand->subject &&
	                                                node->subject != operand->subject);
	if (!node->subject)
		node->subject = operand->subject;
}

/* A condition only picks among values, and a helper's later arguments only shape its first. */
static void find_subject(struct node *node)
{
	bool is_call = node->op == OP_CALL;

	node->subject = node->op == OP_FIELD || node->op == OP_FIELD_ADDRESS ? node->field : NULL;
	node->mixes_fields = node->op == OP_PRINTF || (is_call && !node->helper);
	take_subject(node, node->b);
	take_subject(node, node->c);
	if (node->op != OP_CHOOSE || !node->b || !node->subject)
		take_subject(node, node->a);
	for (size_t i = 0; i < node->item_count && !(is_call && node->subject); i++)
		take_subject(node, node->items[i]);
}

const struct node *build_node(struct builder *builder, struct node node)
{
	struct node *made = build_alloc(builder, sizeof(*made));
	bool constant = node.op == OP_LOAD || (node.op >= OP_ADVANCE && node.op <= OP_PICK);

	build_spend(builder, node.item_count);
	node.height = 0;
	node.input = node.op == OP_FIELD ? node.field : NULL;
	node.varies = node.op >= OP_BLOCK || node.op == OP_FIELD_ADDRESS ||
	              node.op == OP_FIELD_LENGTH || node.op == OP_STORE;
	node.is_slow = node.op == OP_FLAGS || node.op == OP_SYMBOLIC ||
	               (node.op == OP_CALL && node.type.kind == TYPE_POINTER);
	node.draws_on_facts = node.op == OP_PRINTF || (node.op == OP_CALL && node.helper &&
	                                               starts_with(node.helper->name, "ftd_"));
	depend_on(&node, node.a, &constant);
	depend_on(&node, node.b, &constant);
	depend_on(&node, node.c, &constant);
	for (size_t i = 0; i < node.item_count; i++)
		depend_on(&node, node.items[i], &constant);
	find_subject(&node);
	if (node.height > MAX_EXPRESSION_DEPTH)
		build_fail(builder, "an expression nests deeper than the limit of %d",
		           MAX_EXPRESSION_DEPTH);
	/* No record can settle arithmetic on what the capture does not know. */
	if (node.op >= OP_ADVANCE && node.op <= OP_LESS_EQUAL && node_is_unknown(node.a))
		node = (struct node){ .op = OP_CONSTANT,
			              .type = node.type,
			              .constant = node.a->constant };
	else if (constant)
		node = (struct node){ .op = OP_CONSTANT,
			              .type = node.type,
			              .constant = evaluate_tree(NULL, &node) };
	*made = node;
	return made;
}

static const struct node *build_constant(struct builder *builder, struct type type,
                                         struct value value)
{
	return build_node(builder,
	                  (struct node){ .op = OP_CONSTANT, .type = type, .constant = value });
}

const struct node *build_number(struct builder *builder, struct type type, uint64_t bits)
{
	return build_constant(builder, type, number_value(extend(bits, type.size, type.is_signed)));
}

const struct node *build_string(struct builder *builder, struct view text)
{
	struct type type = string_type(builder);

	type.kind = TYPE_ARRAY;
	type.size = (uint32_t)text.size + 1;
	return build_constant(builder, type,
	                      bytes_value(build_text(builder, text).data, type.size));
}

const struct node *build_unknown(struct builder *builder, struct view what, enum ftd_unknown cause)
{
	return build_constant(builder, int_type(), unknown_value(build_text(builder, what), cause));
}

static bool is_scalar(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

/* Values are held extended to 64 bits, so most conversions change no bit. */
static bool keeps_bits(const struct type *from, const struct type *to)
{
	if (to->is_bool)
		return from->is_bool;
	if (to->size == 8 || !is_scalar(to))
		return true;
	if (!is_scalar(from) || to->size < from->size)
		return false;
	return to->is_signed == from->is_signed || (to->is_signed && to->size > from->size);
}

const struct node *build_retyped(struct builder *builder, const struct node *node, struct type type)
{
	struct node *copy = build_alloc(builder, sizeof(*copy));

	*copy = *node;
	copy->type = type;
	return copy;
}

const struct node *build_cast(struct builder *builder, const struct node *node, struct type type)
{
	if (type.kind == TYPE_UNKNOWN)
		type = complete_type(builder, type);
	/* The kernel casts to a typedef to satisfy the compiler, not to change a value. */
	if (!is_scalar(&type))
		return node;
	/* These take their size and sign from their type. */
	bool is_typed = node->op == OP_LOAD || node->op == OP_STORE || node->op == OP_CAST ||
	                node->op == OP_CALL || node->op == OP_RESERVE || node->op == OP_PICK ||
	                (node->op >= OP_ADD && node->op <= OP_LESS_EQUAL);
	bool same = type.size == node->type.size && type.is_signed == node->type.is_signed &&
	            type.is_bool == node->type.is_bool;

	if (same && type.kind == TYPE_INTEGER && node->type.kind == TYPE_INTEGER)
		return node;
	if (is_typed || !keeps_bits(&node->type, &type))
		return build_node(builder, (struct node){ .op = OP_CAST,
		                                          .type = type,
		                                          .a = node,
		                                          .field = node->field });
	return build_retyped(builder, node, type);
}

const struct node *build_promoted(struct builder *builder, const struct node *node)
{
	if (node->type.kind == TYPE_ARRAY)
		return build_cast(builder, node, pointer_to(builder, *node->type.element));
	if (!is_scalar(&node->type))
		return build_cast(builder, node, long_type(builder, false));
	return node->type.size < 4 ? build_cast(builder, node, int_type()) : node;
}

static struct type common_type(const struct type *a, const struct type *b)
{
	if (a->size == b->size)
		return integer_type(a->size, a->is_signed && b->is_signed);
	return a->size > b->size ? integer_type(a->size, a->is_signed)
	                         : integer_type(b->size, b->is_signed);
}

const struct node *build_not(struct builder *builder, const struct node *node)
{
	return build_node(builder, (struct node){ .op = OP_NOT, .type = int_type(), .a = node });
}

static const struct node *move_pointer(struct builder *builder, enum op op,
                                       const struct node *pointer, const struct node *count)
{
	const struct type wide = integer_type(8, true);
	const struct node *step =
		build_cast(builder, build_size_of(builder, *pointer->type.element), wide);

	if (count->type.kind == TYPE_POINTER) {
		const struct type word = long_type(builder, true);
		const struct node *bytes =
			build_binary(builder, OP_SUBTRACT, build_cast(builder, pointer, word),
		                     build_cast(builder, count, word));

		return build_cast(builder, build_binary(builder, OP_DIVIDE, bytes, step), word);
	}
	if (op == OP_SUBTRACT)
		step = build_binary(builder, OP_SUBTRACT, build_number(builder, wide, 0), step);
	return build_node(
		builder,
		(struct node){ .op = OP_ADVANCE,
	                       .type = pointer->type,
	                       .a = pointer,
	                       .b = build_binary(builder, OP_MULTIPLY,
	                                         build_cast(builder, count, wide), step) });
}

const struct node *build_binary(struct builder *builder, enum op op, const struct node *a,
                                const struct node *b)
{
	struct node node = { .op = op, .type = int_type(), .a = a, .b = b };

	if (op == OP_AND || op == OP_OR)
		return build_node(builder, node);
	a = build_promoted(builder, a);
	b = build_promoted(builder, b);
	if ((op == OP_ADD || op == OP_SUBTRACT) && a->type.kind == TYPE_POINTER)
		return move_pointer(builder, op, a, b);
	if (op == OP_ADD && b->type.kind == TYPE_POINTER)
		return move_pointer(builder, op, b, a);
	bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
	struct type type = common_type(&a->type, shifts ? &a->type : &b->type);

	node.a = build_cast(builder, a, type);
	node.b = shifts ? b : build_cast(builder, b, type);
	if (op < OP_EQUAL)
		node.type = type;
	return build_node(builder, node);
}

const struct node *build_choice(struct builder *builder, const struct node *condition,
                                const struct node *yes, const struct node *no)
{
	const struct node *first = build_promoted(builder, yes ? yes : condition);

	no = build_promoted(builder, no);
	struct type type = first->type.kind == TYPE_POINTER ? first->type
	                   : no->type.kind == TYPE_POINTER  ? no->type
	                                                    : common_type(&first->type, &no->type);

	first = build_cast(builder, first, type);
	no = build_cast(builder, no, type);
	if (condition->op == OP_CONSTANT && condition->constant.kind == VALUE_NUMBER)
		return condition->constant.bits ? first : no;
	return build_node(builder, (struct node){ .op = OP_CHOOSE,
	                                          .type = type,
	                                          .a = yes ? condition : first,
	                                          .b = yes ? first : NULL,
	                                          .c = no });
}

const struct node *build_table(struct builder *builder, struct type element,
                               struct node_list *items)
{
	struct node *table = build_alloc(builder, sizeof(*table));

	for (size_t i = 0; i < items->count; i++) {
		items->items[i] = build_cast(builder, items->items[i], element);
		if (items->items[i]->op != OP_CONSTANT)
			build_fail(builder, "a table must hold constants");
	}
	*table = (struct node){ .op = OP_PICK,
		                .items = items->items,
		                .item_count = items->count,
		                .type = array_of(builder, element,
		                                 (uint32_t)items->count * element.size) };
	return table;
}

const struct node *build_call(struct builder *builder, struct view name,
                              const struct node_list *args)
{
	const struct helper *helper = helper_find(name);
	struct node node = { .op = OP_CALL,
		             .type = string_type(builder),
		             .name = build_text(builder, name),
		             .cause = FTD_UNKNOWN_FUNCTION,
		             .items = args->items,
		             .item_count = MIN(args->count, HELPER_MAX_ARGS) };
	size_t most = helper ? strlen(helper->params) : 0;

	if (helper && args->count <= most && args->count >= most - strspn(helper->params, "-")) {
		node.helper = helper;
		node.cause = FTD_UNKNOWN_OTHER;
		if (!strchr(helper->returns, '*'))
			node.type = type_from_words(builder->machine, view_of(helper->returns));
	}
	return build_node(builder, node);
}
