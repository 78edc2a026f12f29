/* Type names, and GNU C's statement expressions with their declarations, ifs and switches. */
#include "event/expr/parser.h"

#define TYPEOF "typeof __typeof__ __typeof __typeof_unqual__"

static const struct node *parse_statement(struct parser *parser, bool in_switch);

const struct node *find_local(const struct parser *parser, struct view name)
{
	for (uint32_t i = parser->local_count; i--;) {
		if (view_equal(parser->locals[i].name, name))
			return parser->locals[i].node;
	}
	return NULL;
}

bool starts_type(const struct parser *parser, struct token token)
{
	struct view word = token.text;

	if (token.kind != TOKEN_WORD || find_local(parser, word))
		return false;
	return is_type_word(parser->builder->machine, word) || is_listed(word, TYPEOF) ||
	       (take_suffix(&word, "_t") && word.size && !view_is(token_after(token).text, "("));
}

static const struct node *parse_condition(struct parser *parser)
{
	expect(parser, "(");
	return parse_expression_to(parser, ")");
}

static void skip_qualifiers(struct parser *parser)
{
	for (;;) {
		if (take_token(parser, "__attribute__"))
			skip_group(parser);
		else if (is_qualifier(parser->token.text))
			expect_word(parser);
		else
			return;
	}
}

static struct type parse_specifiers(struct parser *parser)
{
	skip_qualifiers(parser);
	struct view words = expect_word(parser), last = words;
	bool is_tag = is_listed(words, "struct union enum");

	if (is_listed(words, TYPEOF)) {
		NESTED(parser);

		if (!starts_type(parser, token_after(parser->token)))
			return parse_condition(parser)->type;
		return parse_parenthesized_type(parser);
	}
	/* The kernel defines a struct in place only for a compile-time check, and it has size 0. */
	if (is_tag && at_token(parser, "{")) {
		skip_group(parser);
		return (struct type){ .kind = TYPE_STRUCT };
	}
	if (is_tag)
		last = expect_word(parser);
	while (!is_tag && is_type_word(parser->builder->machine, parser->token.text))
		last = expect_word(parser);
	words.size = (size_t)(last.data + last.size - words.data);
	return type_from_words(parser->builder->machine, build_text(parser->builder, words));
}

static struct type parse_pointers(struct parser *parser, struct type type)
{
	for (skip_qualifiers(parser); take_token(parser, "*"); skip_qualifiers(parser))
		type = pointer_to(parser->builder, type);
	return type;
}

struct type parse_type_name(struct parser *parser)
{
	return parse_pointers(parser, parse_specifiers(parser));
}

struct type parse_parenthesized_type(struct parser *parser)
{
	expect(parser, "(");
	struct type type = parse_type_name(parser);

	expect(parser, ")");
	return type;
}

const struct node *build_assignment(struct parser *parser, const struct node *target,
                                    const struct node *value)
{
	struct builder *builder = parser->builder;

	value = build_cast(builder, value, target->type);
	if (target->op == OP_LOCAL)
		return BUILD(builder, OP_ASSIGN, target->type, .a = value, .index = target->index);
	if (target->op == OP_LOAD)
		return BUILD(builder, OP_STORE, target->type, .a = target->a, .b = value,
		             .place = target->place);
	parser->lacks_type = node_is_unknown(target) && target->constant.cause == FTD_UNKNOWN_TYPE;
	build_fail(builder, "only a local can be assigned to");
}

static void declare(struct parser *parser, struct view name, const struct node *node)
{
	if (parser->local_count == MAX_LOCALS || parser->slots_used > MAX_LOCALS)
		build_fail(parser->builder, "more than the limit of %d locals", MAX_LOCALS);
	parser->locals[parser->local_count++] = (struct local){ name, node };
}

/* What follows the name in `name[] = { ... }`. */
static const struct node *parse_table(struct parser *parser, struct type element)
{
	skip_group(parser);
	expect(parser, "=");
	expect(parser, "{");
	struct node_list items = parse_arguments(parser, "}");

	expect(parser, "}");
	return build_table(parser->builder, element, items);
}

/* Every local gets a value, so that none shows what an earlier record left in its slot. */
static const struct node *parse_variable(struct parser *parser, struct view name, struct type type,
                                         bool infer)
{
	struct builder *builder = parser->builder;
	const struct node *value;

	if (take_token(parser, "="))
		value = parse_assignment(parser);
	else if (type.kind == TYPE_STRUCT && type.size <= MAX_LOCAL_STRUCT_SIZE)
		value = BUILD(builder, OP_RESERVE, type, .index = parser->slots_used);
	else
		value = build_unknown(builder, name,
		                      type.size ? FTD_UNKNOWN_OTHER : FTD_UNKNOWN_TYPE);
	if (infer || type.kind == TYPE_UNKNOWN)
		type = value->type;
	const struct node *local = BUILD(builder, OP_LOCAL, type, .index = parser->slots_used++);

	declare(parser, name, local);
	return build_assignment(parser, local, value);
}

static void parse_declaration(struct parser *parser, struct node_list *statements)
{
	bool infer = take_token(parser, "__auto_type") || take_token(parser, "auto");
	struct type base =
		infer ? INT_TYPE : complete_type(parser->builder, parse_specifiers(parser));

	do {
		struct type type = parse_pointers(parser, base);
		struct view name = expect_word(parser);

		skip_qualifiers(parser);
		if (at_token(parser, "["))
			declare(parser, name, parse_table(parser, type));
		else
			node_list_add(parser->builder, statements,
			              parse_variable(parser, name, type, infer));
	} while (take_token(parser, ","));
	expect(parser, ";");
}

static bool at_declaration(const struct parser *parser)
{
	if (starts_type(parser, parser->token) || at_token(parser, "__auto_type"))
		return true;
	return parser->token.kind == TOKEN_WORD &&
	       !is_listed(parser->token.text, "case do sizeof") &&
	       token_after(parser->token).kind == TOKEN_WORD;
}

/* A block; or with a subject, the body of a switch. */
static const struct node *parse_block(struct parser *parser, const struct node *subject,
                                      bool in_switch)
{
	uint32_t outer_locals = parser->local_count;
	struct node_list list = { 0 };

	expect(parser, "{");
	while (!take_token(parser, "}")) {
		/* What a compile-time assertion leaves behind has no effect. */
		if (is_listed(parser->token.text, "__attribute__ extern _Static_assert")) {
			while (!take_token(parser, ";"))
				skip_group(parser);
		} else if (at_declaration(parser)) {
			parse_declaration(parser, &list);
		} else if (parser->local_count > outer_locals &&
		           is_listed(parser->token.text, "case default")) {
			/* That local would hold what an earlier record left in its slot. */
			build_fail(parser->builder, "a case jumps past a declaration");
		} else {
			node_list_add(parser->builder, &list, parse_statement(parser, in_switch));
		}
	}
	parser->local_count = outer_locals;
	return BUILD(parser->builder, subject ? OP_SWITCH : OP_BLOCK,
	             list.count ? list.items[list.count - 1]->type : INT_TYPE, .a = subject,
	             .list = list);
}

/* do { ... } while (0), the one loop that we run. */
static const struct node *parse_once(struct parser *parser)
{
	const struct node *body = parse_statement(parser, false);

	expect(parser, "while");
	expect(parser, "(");
	expect(parser, "0");
	expect(parser, ")");
	expect(parser, ";");
	return body;
}

static const struct node *parse_statement(struct parser *parser, bool in_switch)
{
	struct builder *builder = parser->builder;
	NESTED(parser);

	if (at_token(parser, "{"))
		return parse_block(parser, NULL, in_switch);
	if (take_token(parser, "if")) {
		const struct node *condition = parse_condition(parser);
		const struct node *yes = parse_statement(parser, in_switch);
		const struct node *no = take_token(parser, "else")
		                                ? parse_statement(parser, in_switch)
		                                : build_int(builder, 0);

		return BUILD(builder, OP_CHOOSE, INT_TYPE, .a = condition, .b = yes, .c = no);
	}
	if (take_token(parser, "switch"))
		return parse_block(parser, build_promoted(builder, parse_condition(parser)), true);
	if (in_switch && take_token(parser, "case"))
		return BUILD(builder, OP_CASE, INT_TYPE, .a = parse_expression_to(parser, ":"));
	if (in_switch && is_listed(parser->token.text, "default break")) {
		bool is_break = view_is(expect_word(parser), "break");

		expect(parser, is_break ? ";" : ":");
		return BUILD(builder, is_break ? OP_BREAK : OP_CASE, INT_TYPE);
	}
	if (is_listed(parser->token.text, "while for break"))
		fail_here(parser, "no loop");
	if (take_token(parser, "do"))
		return parse_once(parser);
	return take_token(parser, ";") ? build_int(builder, 0) : parse_expression_to(parser, ";");
}

/* <?statements(...)> with the fields that the block at hand mentions. */
static const struct node *give_up(struct parser *parser)
{
	struct builder *builder = parser->builder;
	const struct layout *layout = event_layout(builder->event);
	struct token token = parser->token;
	struct node_list inputs = { 0 };

	skip_group(parser);
	for (; token.text.data < parser->token.text.data; token = token_after(token)) {
		const struct ftd_field *field = layout_find(layout, token.text);

		build_spend(builder, layout->count);
		for (size_t i = 0; i < inputs.count; i++)
			field = inputs.items[i]->field == field ? NULL : field;
		if (field && inputs.count < HELPER_MAX_ARGS)
			node_list_add(builder, &inputs, build_field(builder, field));
	}
	return BUILD(builder, OP_CALL, string_type(builder), .name = view_of("statements"),
	             .list = inputs,
	             .cause = parser->lacks_type ? FTD_UNKNOWN_TYPE : FTD_UNKNOWN_FUNCTION);
}

static const void *parse_outer_block(void *parser)
{
	return parse_block(parser, NULL, false);
}

/* Statements that are beyond us cost their own argument, not the line. */
const struct node *parse_statement_expression(struct parser *parser)
{
	struct token start = parser->token;
	uint32_t depth = parser->depth, local_count = parser->local_count;
	const struct node *node = build_try(parser->builder, parse_outer_block, parser);

	parser->depth = depth;
	parser->local_count = local_count;
	if (!node) {
		parser->token = start;
		node = give_up(parser);
	}
	parser->in_names = parser->lacks_type = false;
	return node;
}
