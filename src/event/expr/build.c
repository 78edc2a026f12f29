#include "event/expr/build.h"

const void *build_try(struct builder *builder, const void *(*work)(void *context), void *context)
{
	jmp_buf escape, *outer = builder->escape;
	const void *volatile result = NULL;

	builder->escape = &escape;
	if (!setjmp(escape))
		result = work(context);
	builder->escape = outer;
	return result;
}

void build_fail(struct builder *builder, const char *format, ...)
{
	PRINT_ARGUMENTS(builder->problem, sizeof(builder->problem), format);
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
	if (memory)
		return memory;
	contents_out_of_memory(builder->facts->contents);
	build_fail(builder, "out of memory");
}

void *build_keep(struct builder *builder, size_t size)
{
	return build_check(builder, arena_alloc(builder->arena, size));
}

void *build_alloc(struct builder *builder, size_t size)
{
	build_spend(builder, size);
	return build_keep(builder, size);
}

struct view build_text(struct builder *builder, struct view text)
{
	text.data = memcpy(build_alloc(builder, text.size + READ_SLACK), text.data, text.size);
	return text;
}

struct view build_join(struct builder *builder, const char *a, const char *b, const char *c)
{
	char *text = build_keep(builder, strlen(a) + strlen(b) + strlen(c) + READ_SLACK);

	return (struct view){ text, (size_t)(stpcpy(stpcpy(stpcpy(text, a), b), c) - text) };
}

void *build_room(struct builder *builder, void *items, size_t count, size_t item_size)
{
	/* An array is full when its count is a power of two. */
	if (count & (count - 1))
		return items;
	void *larger = build_alloc(builder, MAX(2 * count, 1) * item_size);

	return count ? memcpy(larger, items, count * item_size) : larger;
}

void node_list_add(struct builder *builder, struct node_list *list, const struct node *node)
{
	list->items = build_room(builder, list->items, list->count, sizeof(struct node *));
	list->items[list->count++] = node;
}

struct type array_of(struct builder *builder, struct type element, uint32_t size)
{
	struct type *copy = build_alloc(builder, sizeof(*copy));

	*copy = element;
	return (struct type){ .kind = TYPE_ARRAY, .size = size, .element = copy };
}

struct type pointer_to(struct builder *builder, struct type element)
{
	struct type type = array_of(builder, element, builder->machine->long_size);

	type.kind = TYPE_POINTER;
	return type;
}

struct type string_type(struct builder *builder)
{
	return pointer_to(builder, integer_type(1, builder->machine->char_signed));
}

static void add_fields(struct field_set *set, struct field_set more)
{
	set->has_more |= more.has_more || (set->first && more.first && set->first != more.first);
	if (!set->first)
		set->first = more.first;
}

/* `is_shown` is whether the node may show the operand's value. */
static void add_operand(struct node *node, const struct node *operand, bool is_shown,
                        bool *is_constant)
{
	if (!operand)
		return;
	*is_constant &= operand->op == OP_CONSTANT;
	node->height = MAX(node->height, (uint16_t)(operand->height + 1));
	node->is_slow |= operand->is_slow;
	node->draws_on_facts |= operand->draws_on_facts;
	add_fields(&node->inputs, operand->inputs);
	if (is_shown)
		add_fields(&node->shown, operand->shown);
}

const struct node *build_node(struct builder *builder, struct node node)
{
	enum op op = node.op;
	const struct helper *helper = op == OP_CALL ? node.call.helper : NULL;
	bool is_constant = op == OP_LOAD || (op >= OP_ADVANCE && op <= OP_PICK);

	build_spend(builder, node.list.count);
	node.inputs.first = op == OP_FIELD ? node.field : NULL;
	node.inputs.has_more =
		op >= OP_BLOCK || op == OP_FIELD_ADDRESS || op == OP_FIELD_LENGTH || op == OP_STORE;
	node.shown.first = op == OP_FIELD || op == OP_FIELD_ADDRESS ? node.field : NULL;
	node.shown.has_more = op == OP_PRINTF || (op == OP_CALL && !helper);
	node.is_slow = op == OP_FLAGS || op == OP_SYMBOLIC ||
	               (op == OP_CALL && node.type.kind == TYPE_POINTER);
	node.draws_on_facts = op == OP_PRINTF || (helper && starts_with(helper->names, "ftd_"));
	add_operand(&node, node.b, true, &is_constant);
	add_operand(&node, node.c, true, &is_constant);
	/* A condition only picks a value, and a helper's later arguments only shape its first. */
	add_operand(&node, node.a, op != OP_CHOOSE || !node.b || !node.shown.first, &is_constant);
	for (size_t i = 0; i < node.list.count; i++)
		add_operand(&node, node.list.items[i], op != OP_CALL || !node.shown.first,
		            &is_constant);
	if (node.height > MAX_EXPRESSION_DEPTH)
		build_fail(builder, "an expression nests deeper than the limit of %d",
		           MAX_EXPRESSION_DEPTH);
	/* No record can settle arithmetic on what the capture does not know. */
	if (op >= OP_ADVANCE && op <= OP_LESS_EQUAL && node_is_unknown(node.a))
		return BUILD(builder, OP_CONSTANT, node.type, .constant = node.a->constant);
	if (is_constant)
		return BUILD(builder, OP_CONSTANT, node.type,
		             .constant = evaluate_tree(NULL, &node));
	return build_retyped(builder, &node, node.type);
}

const struct node *build_number(struct builder *builder, struct type type, uint64_t bits)
{
	return BUILD(builder, OP_CONSTANT, type,
	             .constant.bits = extend(bits, type.size, type.is_signed));
}

const struct node *build_int(struct builder *builder, int64_t value)
{
	return build_number(builder, INT_TYPE, (uint64_t)value);
}

const struct node *build_string(struct builder *builder, struct view text)
{
	struct value bytes = bytes_value(build_text(builder, text).data, text.size + 1);
	struct type character = integer_type(1, builder->machine->char_signed);

	return BUILD(builder, OP_CONSTANT, array_of(builder, character, bytes.size),
	             .constant = bytes);
}

const struct node *build_unknown(struct builder *builder, struct view what, enum ftd_unknown cause)
{
	return BUILD(builder, OP_CONSTANT, INT_TYPE,
	             .constant = unknown_value(build_text(builder, what), cause));
}

const struct node *build_opaque(struct builder *builder, const char *what, struct type type)
{
	return build_retyped(builder, build_unknown(builder, view_of(what), FTD_UNKNOWN_OTHER),
	                     type);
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
	if (to->size == 8)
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
		return BUILD(builder, OP_CAST, type, .a = node, .field = node->field);
	return build_retyped(builder, node, type);
}

const struct node *build_promoted(struct builder *builder, const struct node *node)
{
	if (node->type.kind == TYPE_ARRAY)
		return build_cast(builder, node, pointer_to(builder, *node->type.element));
	if (!is_scalar(&node->type))
		return build_cast(builder, node, LONG_TYPE(builder->machine, false));
	return node->type.size < 4 ? build_cast(builder, node, INT_TYPE) : node;
}

static struct type common_type(const struct type *a, const struct type *b)
{
	uint32_t size = MAX(a->size, b->size);

	return integer_type(size,
	                    (a->is_signed || a->size < size) && (b->is_signed || b->size < size));
}

const struct node *build_not(struct builder *builder, const struct node *node)
{
	return BUILD(builder, OP_EQUAL, INT_TYPE, .a = node, .b = build_int(builder, 0));
}

static const struct node *move_pointer(struct builder *builder, enum op op,
                                       const struct node *pointer, const struct node *count)
{
	const struct type wide = integer_type(8, true), word = LONG_TYPE(builder->machine, true);
	const struct node *step =
		build_cast(builder, build_size_of(builder, *pointer->type.element), wide);

	if (count->type.kind == TYPE_POINTER) {
		count = build_binary(builder, OP_SUBTRACT, build_cast(builder, pointer, word),
		                     build_cast(builder, count, word));
		return build_cast(builder, build_binary(builder, OP_DIVIDE, count, step), word);
	}
	if (op == OP_SUBTRACT)
		step = build_binary(builder, OP_SUBTRACT, build_int(builder, 0), step);
	count = build_binary(builder, OP_MULTIPLY, build_cast(builder, count, wide), step);
	return BUILD(builder, OP_ADVANCE, pointer->type, .a = pointer, .b = count);
}

const struct node *build_binary(struct builder *builder, enum op op, const struct node *a,
                                const struct node *b)
{
	if (op == OP_GREATER || op == OP_GREATER_EQUAL)
		return build_binary(builder, op == OP_GREATER ? OP_LESS : OP_LESS_EQUAL, b, a);
	if (op == OP_AND || op == OP_OR)
		return BUILD(builder, op, INT_TYPE, .a = a, .b = b);
	a = build_promoted(builder, a);
	b = build_promoted(builder, b);
	if ((op == OP_ADD || op == OP_SUBTRACT) && a->type.kind == TYPE_POINTER)
		return move_pointer(builder, op, a, b);
	if (op == OP_ADD && b->type.kind == TYPE_POINTER)
		return move_pointer(builder, op, b, a);
	bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
	struct type type = common_type(&a->type, shifts ? &a->type : &b->type);

	return BUILD(builder, op, op < OP_EQUAL ? type : INT_TYPE,
	             .a = build_cast(builder, a, type),
	             .b = shifts ? b : build_cast(builder, b, type));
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
	if (node_is_number(condition))
		return condition->constant.bits ? first : no;
	return BUILD(builder, OP_CHOOSE, type, .a = yes ? condition : first,
	             .b = yes ? first : NULL, .c = no);
}

const struct node *build_table(struct builder *builder, struct type element, struct node_list items)
{
	for (size_t i = 0; i < items.count; i++) {
		items.items[i] = build_cast(builder, items.items[i], element);
		if (items.items[i]->op != OP_CONSTANT)
			build_fail(builder, "a table must hold constants");
	}
	return build_retyped(builder, &(struct node){ .op = OP_PICK, .list = items },
	                     array_of(builder, element, items.count * element.size));
}

const struct node *build_call(struct builder *builder, struct view name, struct node_list args)
{
	struct helper_binding call = helper_bind(name, args.count);
	struct type type = string_type(builder);

	if (call.helper && call.helper->returns)
		type = type_from_words(builder->machine, view_of(call.helper->returns));
	name = build_text(builder, name);
	builder->has_call |= !starts_with(name.data, "__print_") && !starts_with(name.data, "ftd_");
	args.count = MIN(args.count, HELPER_MAX_ARGS);
	return BUILD(builder, OP_CALL, type, .call = call, .list = args, .name = name,
	             .cause = call.helper ? FTD_UNKNOWN_OTHER : FTD_UNKNOWN_FUNCTION);
}
