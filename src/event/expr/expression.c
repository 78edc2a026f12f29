/* C's expressions, from the loosest binding to the tightest. */
#include "event/expr/parser.h"

static const struct binary_operator {
	const char *text;
	unsigned precedence;
	enum op op;
} operators[] = {
	{ "||", 1, OP_OR },
	{ "&&", 2, OP_AND },
	{ "|", 3, OP_BIT_OR },
	{ "^", 4, OP_BIT_XOR },
	{ "&", 5, OP_BIT_AND },
	{ "==", 6, OP_EQUAL },
	{ "!=", 6, OP_NOT_EQUAL },
	{ "<", 7, OP_LESS },
	{ "<=", 7, OP_LESS_EQUAL },
	{ ">", 7, OP_GREATER },
	{ ">=", 7, OP_GREATER_EQUAL },
	{ "<<", 8, OP_SHIFT_LEFT },
	{ ">>", 8, OP_SHIFT_RIGHT },
	{ "+", 9, OP_ADD },
	{ "-", 9, OP_SUBTRACT },
	{ "*", 10, OP_MULTIPLY },
	{ "/", 10, OP_DIVIDE },
	{ "%", 10, OP_REMAINDER },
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

struct parser *descend(struct parser *parser)
{
	if (++parser->depth > MAX_EXPRESSION_DEPTH)
		build_fail(parser->builder, "an expression nests deeper than the limit of %d",
		           MAX_EXPRESSION_DEPTH);
	return parser;
}

void ascend(struct parser *const *parser)
{
	(*parser)->depth--;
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
	if (view_is(name, "REC"))
		return build_opaque(builder, "REC", (struct type){ .kind = TYPE_RECORD });
	if (view_is(name, "p"))
		return build_opaque(builder, "p", (struct type){ .kind = TYPE_VOID });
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
	if (parser->token.kind == TOKEN_WORD)
		return parse_name(parser);
	if (!take_token(parser, "("))
		return parse_literal(parser);
	if (!at_token(parser, "{"))
		return parse_expression_to(parser, ")");
	const struct node *node = parse_statement_expression(parser);

	expect(parser, ")");
	return node;
}

static const struct node *parse_index(struct parser *parser, const struct node *array)
{
	struct builder *builder = parser->builder;
	const struct node *index = parse_expression_to(parser, "]");

	if (array->op == OP_PICK && !array->a)
		return BUILD(builder, OP_PICK, *array->type.element, .a = index,
		             .list = array->list);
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
	struct builder *builder = parser->builder;
	const struct node *node = parse_primary(parser);

	for (;;) {
		if (take_token(parser, "[")) {
			node = parse_index(parser, node);
		} else if (node->op == OP_PICK && !node->a) {
			/* A table has no address, so only indexing and sizeof work. */
			return build_opaque(builder, "array", node->type);
		} else if (take_token(parser, "->")) {
			node = parse_arrow(parser, node);
		} else if (take_token(parser, ".")) {
			struct view name = expect_word(parser);

			if (node->op != OP_BLOCK || !view_equal(node->name, name))
				node = build_member(builder, node, name);
		} else {
			return node;
		}
	}
}

/* Whether "(" opens a type. A name that we do not know is one if only a cast could stand here. */
static bool at_parenthesized_type(const struct parser *parser)
{
	if (!at_token(parser, "("))
		return false;
	struct token name = token_after(parser->token);

	if (name.kind != TOKEN_WORD || find_local(parser, name.text))
		return false;
	if (starts_type(parser, name))
		return true;
	struct token next = token_after(name);
	bool is_pointer = view_is(next.text, "*");

	while (view_is(next.text, "*"))
		next = token_after(next);
	if (!view_is(next.text, ")"))
		return false;
	next = token_after(next);
	if (next.kind == TOKEN_PUNCTUATOR)
		return is_pointer || is_listed(next.text, "( ~ !");
	return is_pointer || next.kind != TOKEN_END;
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
	return BUILD(parser->builder, OP_BLOCK, items.items[0]->type, .list = items,
	             .name = member);
}

/* What follows an ampersand. */
static const struct node *parse_address(struct parser *parser)
{
	struct token first = parser->token, second = token_after(first);
	const struct node *operand = parse_unary(parser), *symbol = NULL;

	if (first.kind == TOKEN_WORD && operand->op == OP_CONSTANT &&
	    parser->token.text.data == second.text.data)
		symbol = build_symbol(parser->builder, first.text, true);
	return symbol ? symbol : build_address(parser->builder, operand);
}

static const struct node *parse_unary(struct parser *parser)
{
	NESTED(parser);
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
		return build_binary(builder, OP_SUBTRACT, build_int(builder, 0),
		                    parse_unary(parser));
	if (take_token(parser, "~"))
		return build_binary(builder, OP_BIT_XOR, build_int(builder, -1),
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

	if (operand->type.kind == TYPE_RECORD)
		operand = BUILD(builder, OP_RECORD, string_type(builder));
	return build_cast(builder, operand, type);
}

static const struct node *parse_binary(struct parser *parser, unsigned least_precedence)
{
	const struct node *left = parse_unary(parser);
	const struct binary_operator *found;

	while ((found = find_operator(parser->token.text)) &&
	       found->precedence >= least_precedence) {
		take_any(parser);
		NESTED(parser);
		left = build_binary(parser->builder, found->op, left,
		                    parse_binary(parser, found->precedence + 1));
	}
	return left;
}

const struct node *parse_assignment(struct parser *parser)
{
	const struct node *node = parse_binary(parser, 1);
	struct view next = parser->token.text;
	bool is_compound = next.size > 1 && next.data[--next.size] == '=' && find_operator(next);
	NESTED(parser);

	if (take_token(parser, "?")) {
		const struct node *yes =
			take_token(parser, ":") ? NULL : parse_expression_to(parser, ":");

		return build_choice(parser->builder, node, yes, parse_assignment(parser));
	}
	if (take_token(parser, "="))
		return build_assignment(parser, node, parse_assignment(parser));
	if (!is_compound || node->op != OP_LOCAL)
		return node;
	take_any(parser);
	return build_assignment(parser, node,
	                        build_binary(parser->builder, find_operator(next)->op, node,
	                                     parse_assignment(parser)));
}

const struct node *parse_expression_to(struct parser *parser, const char *closer)
{
	const struct node *node = parse_assignment(parser);
	struct node_list items = { 0 };

	if (take_token(parser, closer))
		return node;
	node_list_add(parser->builder, &items, node);
	while (take_token(parser, ","))
		node_list_add(parser->builder, &items, node = parse_assignment(parser));
	expect(parser, closer);
	return BUILD(parser->builder, OP_BLOCK, node->type, .list = items);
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
