/* Type names, and GNU C's statement expressions with their declarations, ifs and switches. */
#include "base/bounds.h"
#include "base/lines.h"
#include "event/expr/parser.h"

static const struct node *parse_statement(struct parser *parser);

const struct node *find_local(const struct parser *parser, struct view name)
{
	for (uint32_t i = parser->local_count; i--;) {
		if (view_equal(parser->locals[i].name, name))
			return parser->locals[i].node;
	}
	return NULL;
}

static bool at_typeof(const struct parser *parser)
{
	return at_token(parser, "typeof") || at_token(parser, "__typeof__") ||
	       at_token(parser, "__typeof") || at_token(parser, "__typeof_unqual__");
}

bool at_type(const struct parser *parser)
{
	struct view word = parser->lexer.token.text;

	if (parser->lexer.token.kind != TOKEN_WORD || find_local(parser, word))
		return false;
	return is_type_word(word) || at_typeof(parser) ||
	       (word.size > 2 && view_is(view_after(word, word.size - 2), "_t") &&
	        !view_is(lexer_after(parser->lexer).token.text, "("));
}

static void skip_qualifiers(struct parser *parser)
{
	for (;;) {
		if (take_token(parser, "__attribute__"))
			skip_group(parser);
		else if (parser->lexer.token.kind == TOKEN_WORD &&
		         is_qualifier(parser->lexer.token.text))
			lexer_advance(&parser->lexer);
		else
			return;
	}
}

static struct type parse_specifiers(struct parser *parser)
{
	skip_qualifiers(parser);
	if (at_typeof(parser)) {
		lexer_advance(&parser->lexer);
		expect(parser, "(");
		descend(parser);
		struct type type =
			at_type(parser) ? parse_type_name(parser) : parse_expression(parser)->type;

		parser->depth--;
		expect(parser, ")");
		return type;
	}
	bool is_tag =
		at_token(parser, "struct") || at_token(parser, "union") || at_token(parser, "enum");
	struct view words = expect_word(parser), last = words;

	/* The kernel defines a struct in place only for a compile-time check, and it has size 0. */
	if (is_tag && at_token(parser, "{")) {
		skip_group(parser);
		return (struct type){ .kind = TYPE_STRUCT };
	}
	if (is_tag)
		last = expect_word(parser);
	while (!is_tag && parser->lexer.token.kind == TOKEN_WORD &&
	       is_type_word(parser->lexer.token.text))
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

const struct node *build_assignment(struct parser *parser, const struct node *target,
                                    const struct node *value)
{
	struct node node = { .op = OP_ASSIGN, .type = target->type };

	value = build_cast(parser->builder, value, target->type);
	if (target->op == OP_LOCAL) {
		node.index = target->index;
		node.a = value;
	} else if (target->op == OP_LOAD) {
		node = (struct node){ .op = OP_STORE,
			              .type = target->type,
			              .a = target->a,
			              .b = value,
			              .place = target->place };
	} else {
		parser->lacks_type =
			node_is_unknown(target) && target->constant.cause == FTD_UNKNOWN_TYPE;
		build_fail(parser->builder, "only a local can be assigned to");
	}
	return build_node(parser->builder, node);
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
	return build_table(parser->builder, element, &items);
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
		value = build_node(builder, (struct node){ .op = OP_RESERVE,
		                                           .type = type,
		                                           .index = parser->slots_used });
	else
		value = build_unknown(builder, name,
		                      type.size ? FTD_UNKNOWN_OTHER : FTD_UNKNOWN_TYPE);
	if (infer || type.kind == TYPE_UNKNOWN)
		type = value->type;
	const struct node *local = build_node(
		builder,
		(struct node){ .op = OP_LOCAL, .type = type, .index = parser->slots_used++ });

	declare(parser, name, local);
	return build_assignment(parser, local, value);
}

static void parse_declaration(struct parser *parser, struct node_list *statements)
{
	bool infer = take_token(parser, "__auto_type") || take_token(parser, "auto");
	struct type base =
		infer ? int_type() : complete_type(parser->builder, parse_specifiers(parser));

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
	if (at_type(parser) || at_token(parser, "__auto_type"))
		return true;
	return parser->lexer.token.kind == TOKEN_WORD && !at_token(parser, "case") &&
	       !at_token(parser, "do") && !at_token(parser, "sizeof") &&
	       lexer_after(parser->lexer).token.kind == TOKEN_WORD;
}

/* Fills in the items and the type of a block or a switch. */
static const struct node *parse_block(struct parser *parser, struct node node)
{
	uint32_t outer_locals = parser->local_count;
	struct node_list statements = { 0 };

	expect(parser, "{");
	while (!take_token(parser, "}")) {
		/* What a compile-time assertion leaves behind has no effect. */
		if (at_token(parser, "__attribute__") || at_token(parser, "extern") ||
		    at_token(parser, "_Static_assert")) {
			while (!take_token(parser, ";"))
				skip_group(parser);
		} else if (at_declaration(parser)) {
			parse_declaration(parser, &statements);
		} else {
			/* That local would hold what an earlier record left in its slot. */
			if (parser->local_count > outer_locals &&
			    (at_token(parser, "case") || at_token(parser, "default")))
				build_fail(parser->builder, "a case jumps past a declaration");
			node_list_add(parser->builder, &statements, parse_statement(parser));
		}
	}
	parser->local_count = outer_locals;
	node.items = statements.items;
	node.item_count = statements.count;
	node.type = statements.count ? statements.items[statements.count - 1]->type : int_type();
	return build_node(parser->builder, node);
}

static const struct node *parse_condition(struct parser *parser)
{
	expect(parser, "(");
	const struct node *condition = parse_expression(parser);

	expect(parser, ")");
	return condition;
}

static const struct node *parse_control(struct parser *parser)
{
	struct builder *builder = parser->builder;
	struct node node = { .type = int_type() };

	if (take_token(parser, "if")) {
		node.op = OP_CHOOSE;
		node.a = parse_condition(parser);
		node.b = parse_statement(parser);
		node.c = take_token(parser, "else") ? parse_statement(parser)
		                                    : build_number(builder, node.type, 0);
	} else if (take_token(parser, "switch")) {
		node.op = OP_SWITCH;
		node.a = build_promoted(builder, parse_condition(parser));
		parser->switch_depth++;
		const struct node *whole = parse_block(parser, node);

		parser->switch_depth--;
		return whole;
	} else if (parser->switch_depth &&
	           (at_token(parser, "case") || at_token(parser, "default"))) {
		node.op = OP_CASE;
		node.a = view_is(expect_word(parser), "case") ? parse_assignment(parser) : NULL;
		expect(parser, ":");
	} else if (parser->switch_depth && take_token(parser, "break")) {
		node.op = OP_BREAK;
		expect(parser, ";");
	} else {
		return NULL;
	}
	return build_node(builder, node);
}

/* do { ... } while (0), the one loop that we run. */
static const struct node *parse_once(struct parser *parser)
{
	unsigned switch_depth = parser->switch_depth;

	parser->switch_depth = 0;
	const struct node *body = parse_statement(parser);

	parser->switch_depth = switch_depth;
	expect(parser, "while");
	expect(parser, "(");
	expect(parser, "0");
	expect(parser, ")");
	return body;
}

static const struct node *parse_statement(struct parser *parser)
{
	descend(parser);
	const struct node *node = at_token(parser, "{")
	                                  ? parse_block(parser, (struct node){ .op = OP_BLOCK })
	                                  : parse_control(parser);

	if (!node) {
		if (at_token(parser, "while") || at_token(parser, "for") ||
		    at_token(parser, "break"))
			fail_here(parser, "no loop");
		node = take_token(parser, "do") ? parse_once(parser)
		       : at_token(parser, ";")  ? build_number(parser->builder, int_type(), 0)
		                                : parse_expression(parser);
		expect(parser, ";");
	}
	parser->depth--;
	return node;
}

/* <?statements(...)> with the fields that the block at hand mentions. */
static const struct node *give_up(struct parser *parser)
{
	const struct layout *layout = event_layout(parser->builder->event);
	struct lexer inside = parser->lexer;
	struct node_list inputs = { 0 };

	skip_group(parser);
	for (; inside.rest.data < parser->lexer.token.text.data; lexer_advance(&inside)) {
		const struct ftd_field *field = inside.token.kind == TOKEN_WORD
		                                        ? layout_find(layout, inside.token.text)
		                                        : NULL;

		build_spend(parser->builder, layout->count);
		for (size_t i = 0; i < inputs.count; i++)
			field = inputs.items[i]->field == field ? NULL : field;
		if (field && inputs.count < HELPER_MAX_ARGS)
			node_list_add(parser->builder, &inputs,
			              build_field(parser->builder, field));
	}
	struct node call = *build_call(parser->builder, view_of("statements"), &inputs);

	if (parser->lacks_type)
		call.cause = FTD_UNKNOWN_TYPE;
	parser->lacks_type = false;
	return build_node(parser->builder, call);
}

/* Statements that are beyond us cost their own argument, not the line. */
const struct node *parse_statement_expression(struct parser *parser)
{
	const struct lexer start = parser->lexer;
	const unsigned depth = parser->depth, switch_depth = parser->switch_depth;
	const uint32_t local_count = parser->local_count;
	jmp_buf *const outer = parser->builder->escape;
	const struct node *volatile node = NULL;
	jmp_buf escape;

	parser->builder->escape = &escape;
	parser->switch_depth = 0;
	if (!setjmp(escape))
		node = parse_block(parser, (struct node){ .op = OP_BLOCK });
	parser->builder->escape = outer;
	parser->depth = depth;
	parser->in_names = false;
	parser->switch_depth = switch_depth;
	parser->local_count = local_count;
	if (node)
		return node;
	parser->lexer = start;
	return give_up(parser);
}
