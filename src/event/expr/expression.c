/* C's expressions, from the loosest binding to the tightest. */
#include "base/bounds.h"
#include "base/lines.h"
#include "event/expr/parser.h"

static const struct binary_operator {
	const char *text;
	unsigned precedence;
	enum op op;
	bool swapped;
} operators[] = {
	{ "||", 1, OP_OR, false },          { "&&", 2, OP_AND, false },
	{ "|", 3, OP_BIT_OR, false },       { "^", 4, OP_BIT_XOR, false },
	{ "&", 5, OP_BIT_AND, false },      { "==", 6, OP_EQUAL, false },
	{ "!=", 6, OP_NOT_EQUAL, false },   { "<", 7, OP_LESS, false },
	{ "<=", 7, OP_LESS_EQUAL, false },  { ">", 7, OP_LESS, true },
	{ ">=", 7, OP_LESS_EQUAL, true },   { "<<", 8, OP_SHIFT_LEFT, false },
	{ ">>", 8, OP_SHIFT_RIGHT, false }, { "+", 9, OP_ADD, false },
	{ "-", 9, OP_SUBTRACT, false },     { "*", 10, OP_MULTIPLY, false },
	{ "/", 10, OP_DIVIDE, false },      { "%", 10, OP_REMAINDER, false },
};

static const struct node *parse_unary(struct parser *parser);

static const struct binary_operator *find_operator(struct view text)
{
	for (size_t i = 0; text.size && i < ARRAY_SIZE(operators); i++) {
		if (operators[i].text[0] == text.data[0] && view_is(text, operators[i].text))
			return &operators[i];
	}
	return NULL;
}

void descend(struct parser *parser)
{
	if (++parser->depth > MAX_EXPRESSION_DEPTH)
		build_fail(parser->builder, "an expression nests deeper than the limit of %d",
		           MAX_EXPRESSION_DEPTH);
}

static const struct node *marker(struct builder *builder, enum type_kind kind, struct view name)
{
	struct node node = *build_unknown(builder, name, FTD_UNKNOWN_OTHER);

	node.type = (struct type){ .kind = kind };
	return build_node(builder, node);
}

static const struct node *parse_name(struct parser *parser)
{
	struct builder *builder = parser->builder;
	struct view name = expect_word(parser);
	const struct node *node = find_local(parser, name);

	if (node)
		return node;
	if (take_token(parser, "(")) {
		node = parse_call(parser, name);
		expect(parser, ")");
		return node;
	}
	if (view_is(name, "REC") || view_is(name, "p"))
		return marker(builder, name.size == 1 ? TYPE_VOID : TYPE_RECORD, name);
	node = build_known_name(builder, name);
	if (!node && !parser->in_names)
		node = build_symbol(builder, name, false);
	if (node)
		return node;
	/* A driver's array is like its functions. Any other name is most likely an enumerator. */
	return build_unknown(builder, name,
	                     at_token(parser, "[") ? FTD_UNKNOWN_FUNCTION : FTD_UNKNOWN_TYPE);
}

static const struct node *parse_primary(struct parser *parser)
{
	if (parser->lexer.token.kind == TOKEN_WORD)
		return parse_name(parser);
	if (!take_token(parser, "("))
		return parse_literal(parser);
	const struct node *node = at_token(parser, "{") ? parse_statement_expression(parser)
	                                                : parse_expression(parser);

	expect(parser, ")");
	return node;
}

static const struct node *parse_record_member(struct parser *parser)
{
	struct builder *builder = parser->builder;
	struct view name = expect_word(parser);
	const struct layout *layout = event_layout(builder->event);

	/* The format calls the members of `struct trace_entry ent` common_... */
	if (view_is(name, "ent") && take_token(parser, ".")) {
		name = expect_word(parser);
		name = view_of(build_check(builder, arena_printf(builder->arena, "common_%.*s",
		                                                 (int)name.size, name.data)));
	}
	struct view located = name;

	if (take_prefix(&located, "__data_loc_")) {
		const struct ftd_field *field = layout_find_declared(layout, located, true);

		if (field && field_is_dynamic(field))
			return build_locator(builder, field);
	}
	const struct ftd_field *field = layout_find_declared(layout, name, false);

	if (!field)
		build_fail(builder, "the event has no field '%.*s'", (int)MIN(name.size, 64),
		           name.data);
	return build_field(builder, field);
}

static const struct node *parse_index(struct parser *parser, const struct node *array)
{
	struct builder *builder = parser->builder;
	const struct node *index = parse_expression(parser);

	expect(parser, "]");
	if (array->op == OP_PICK && !array->a)
		return build_node(builder, (struct node){ .op = OP_PICK,
		                                          .type = *array->type.element,
		                                          .a = index,
		                                          .items = array->items,
		                                          .item_count = array->item_count });
	return build_dereference(builder, build_binary(builder, OP_ADD, array, index));
}

static const struct node *parse_arrow(struct parser *parser, const struct node *pointer)
{
	struct builder *builder = parser->builder;

	if (pointer->type.kind == TYPE_RECORD)
		return parse_record_member(parser);
	const struct node *target = build_dereference(builder, pointer);

	/* In (&REC->a)->b, only the field itself knows which struct it is. */
	if (pointer->op == OP_FIELD_ADDRESS &&
	    (target->type.kind == TYPE_ARRAY || target->op == OP_LOAD))
		target = build_field(builder, pointer->field);
	return build_member(builder, target, expect_word(parser));
}

static const struct node *parse_postfix(struct parser *parser)
{
	const struct node *node = parse_primary(parser);

	for (;;) {
		if (take_token(parser, "[")) {
			node = parse_index(parser, node);
		} else if (node->op == OP_PICK && !node->a) {
			/* A table has no address, so only indexing and sizeof work. */
			struct node whole = *build_unknown(parser->builder, view_of("array"),
			                                   FTD_UNKNOWN_OTHER);

			whole.type = node->type;
			return build_node(parser->builder, whole);
		} else if (take_token(parser, "->")) {
			node = parse_arrow(parser, node);
		} else if (take_token(parser, ".")) {
			struct view name = expect_word(parser);

			if (node->op != OP_BLOCK || !view_equal(node->name, name))
				node = build_member(parser->builder, node, name);
		} else {
			return node;
		}
	}
}

/* Whether "(" opens a type. A name that we do not know is one if only a cast could stand here. */
static bool at_parenthesized_type(struct parser *parser)
{
	struct lexer saved = parser->lexer;
	bool found = take_token(parser, "(") && at_type(parser);
	struct token name = parser->lexer.token;

	if (!found && view_is(saved.token.text, "(") && name.kind == TOKEN_WORD &&
	    !find_local(parser, name.text)) {
		lexer_advance(&parser->lexer);
		while (take_token(parser, "*"))
			found = true;
		if (!take_token(parser, ")"))
			found = false;
		else if (parser->lexer.token.kind != TOKEN_PUNCTUATOR)
			found |= parser->lexer.token.kind != TOKEN_END;
		else
			found |= at_token(parser, "(") || at_token(parser, "~") ||
			         at_token(parser, "!");
	}
	parser->lexer = saved;
	return found;
}

static struct type parse_parenthesized_type(struct parser *parser)
{
	expect(parser, "(");
	struct type type = parse_type_name(parser);

	expect(parser, ")");
	return type;
}

/* (type){ .member = value }, as old kernels wrap a ktime_t only to take the member out again. */
static const struct node *parse_wrapper(struct parser *parser)
{
	struct node_list items = { 0 };

	expect(parser, ".");
	struct view member = expect_word(parser);

	expect(parser, "=");
	node_list_add(parser->builder, &items, parse_assignment(parser));
	expect(parser, "}");
	return build_node(parser->builder, (struct node){ .op = OP_BLOCK,
	                                                  .type = items.items[0]->type,
	                                                  .items = items.items,
	                                                  .item_count = 1,
	                                                  .name = member });
}

/* What follows an ampersand. */
static const struct node *parse_address(struct parser *parser)
{
	struct token first = parser->lexer.token, second = lexer_after(parser->lexer).token;
	const struct node *operand = parse_unary(parser), *symbol = NULL;

	if (first.kind == TOKEN_WORD && operand->op == OP_CONSTANT &&
	    parser->lexer.token.text.data == second.text.data)
		symbol = build_symbol(parser->builder, first.text, true);
	return symbol ? symbol : build_address(parser->builder, operand);
}

static const struct node *parse_prefixed(struct parser *parser)
{
	struct builder *builder = parser->builder;

	if (take_token(parser, "!"))
		return build_not(builder, parse_unary(parser));
	if (take_token(parser, "*"))
		return build_dereference(builder, parse_unary(parser));
	if (take_token(parser, "&"))
		return parse_address(parser);
	if (take_token(parser, "+"))
		return build_promoted(builder, parse_unary(parser));
	if (take_token(parser, "-"))
		return build_binary(builder, OP_SUBTRACT, build_number(builder, int_type(), 0),
		                    parse_unary(parser));
	if (take_token(parser, "~"))
		return build_binary(builder, OP_BIT_XOR,
		                    build_number(builder, int_type(), UINT64_MAX),
		                    parse_unary(parser));
	if (take_token(parser, "sizeof")) {
		if (at_parenthesized_type(parser))
			return build_size_of(builder, parse_parenthesized_type(parser));
		const struct node *operand = parse_unary(parser);
		bool is_unknown = node_is_unknown(operand) && !type_has_elements(&operand->type);

		return is_unknown ? operand : build_size_of(builder, operand->type);
	}
	if (!at_parenthesized_type(parser))
		return parse_postfix(parser);
	struct type type = parse_parenthesized_type(parser);

	if (take_token(parser, "{"))
		return parse_wrapper(parser);
	const struct node *operand = parse_unary(parser);

	return build_cast(
		builder, operand->type.kind == TYPE_RECORD ? build_record(builder) : operand, type);
}

static const struct node *parse_unary(struct parser *parser)
{
	descend(parser);
	const struct node *node = parse_prefixed(parser);

	parser->depth--;
	return node;
}

static const struct node *parse_binary(struct parser *parser, unsigned least_precedence)
{
	const struct node *left = parse_unary(parser);
	const struct binary_operator *found;

	while ((found = find_operator(parser->lexer.token.text)) &&
	       found->precedence >= least_precedence) {
		lexer_advance(&parser->lexer);
		parser->depth++;
		const struct node *right = parse_binary(parser, found->precedence + 1);

		parser->depth--;
		left = build_binary(parser->builder, found->op, found->swapped ? right : left,
		                    found->swapped ? left : right);
	}
	return left;
}

const struct node *parse_assignment(struct parser *parser)
{
	const struct node *node = parse_binary(parser, 1);
	struct view next = parser->lexer.token.text;
	const struct binary_operator *compound =
		next.size > 1 && next.data[next.size - 1] == '='
			? find_operator((struct view){ next.data, next.size - 1 })
			: NULL;

	descend(parser);
	if (take_token(parser, "?")) {
		const struct node *yes = at_token(parser, ":") ? NULL : parse_expression(parser);

		expect(parser, ":");
		node = build_choice(parser->builder, node, yes, parse_assignment(parser));
	} else if (take_token(parser, "=")) {
		node = build_assignment(parser, node, parse_assignment(parser));
	} else if (compound && node->op == OP_LOCAL) {
		lexer_advance(&parser->lexer);
		node = build_assignment(parser, node,
		                        build_binary(parser->builder, compound->op, node,
		                                     parse_assignment(parser)));
	}
	parser->depth--;
	return node;
}

const struct node *parse_expression(struct parser *parser)
{
	const struct node *node = parse_assignment(parser);
	struct node_list items = { 0 };

	if (!at_token(parser, ","))
		return node;
	node_list_add(parser->builder, &items, node);
	while (take_token(parser, ","))
		node_list_add(parser->builder, &items, node = parse_assignment(parser));
	return build_node(parser->builder, (struct node){ .op = OP_BLOCK,
	                                                  .type = node->type,
	                                                  .items = items.items,
	                                                  .item_count = items.count });
}

struct node_list parse_arguments(struct parser *parser, const char *closer)
{
	struct node_list args = { 0 };

	while (!at_token(parser, closer)) {
		node_list_add(parser->builder, &args, parse_assignment(parser));
		if (!take_token(parser, ",") && !at_token(parser, closer))
			fail_here(parser, "a comma");
	}
	return args;
}
