/* Calls whose arguments are not plain values: the macros of include/trace/stages/, and builtins. */
#include "event/expr/parser.h"
#include "event/program.h"

/* `field`, or `field[2]` in a probe's array of strings. */
static const struct node *parse_dynamic(struct parser *parser, enum op op, struct type type)
{
	struct builder *builder = parser->builder;
	struct view name = expect_word(parser);
	struct node node = { .op = op,
		             .type = type,
		             .field = layout_find_declared(event_layout(builder->event), name,
		                                           true) };
	uint64_t index = 0;

	if (take_token(parser, "[")) {
		index = parse_literal(parser)->constant.bits;
		expect(parser, "]");
	}
	if (!node.field || index >= node.field->locators + (node.field->storage == STORED_TAIL))
		build_fail(builder, "the event has no dynamic field '%.*s'",
		           (int)MIN(name.size, 64), name.data);
	node.index = (uint32_t)index;
	return build_node(builder, node);
}

static const struct node *get_string(struct parser *parser)
{
	return parse_dynamic(parser, OP_FIELD_ADDRESS, string_type(parser->builder));
}

static const struct node *get_array(struct parser *parser)
{
	return parse_dynamic(
		parser, OP_FIELD_ADDRESS,
		pointer_to(parser->builder, (struct type){ .kind = TYPE_VOID, .size = 1 }));
}

static const struct node *get_length(struct parser *parser)
{
	return parse_dynamic(parser, OP_FIELD_LENGTH, integer_type(4, false));
}

/* A dynamic field's address and length, as the first two arguments of a helper. */
static struct node_list parse_dynamic_arguments(struct parser *parser)
{
	struct lexer at_name = parser->lexer;
	struct node_list args = { 0 };

	node_list_add(parser->builder, &args, get_array(parser));
	parser->lexer = at_name;
	node_list_add(parser->builder, &args, get_length(parser));
	return args;
}

static const struct node *get_bitmask(struct parser *parser)
{
	struct node_list args = parse_dynamic_arguments(parser);

	return build_call(parser->builder, view_of("ftd_bitmask"), &args);
}

static const struct node *print_dynamic_array(struct parser *parser)
{
	struct node_list args = parse_dynamic_arguments(parser);

	expect(parser, ",");
	node_list_add(parser->builder, &args, parse_assignment(parser));
	return build_call(parser->builder, view_of("ftd_dynamic_array"), &args);
}

/* Returns the name, which is NULL in the entry that ends a table. */
static const struct node *parse_entry(struct parser *parser, struct type type,
                                      struct node_list *values)
{
	expect(parser, "{");
	parser->in_names = true;
	struct node_list pair = parse_arguments(parser, "}");

	parser->in_names = false;
	expect(parser, "}");
	if (pair.count < 2 || pair.items[1]->op != OP_CONSTANT ||
	    pair.items[1]->constant.kind == VALUE_NUMBER)
		return NULL;
	node_list_add(parser->builder, values, build_cast(parser->builder, pair.items[0], type));
	return pair.items[1];
}

static struct name_table parse_names(struct parser *parser, struct type type)
{
	struct node_list values = { 0 }, names = { 0 };
	struct name_table table = { 0 };
	bool ended = false;

	while (take_token(parser, ",") && !at_token(parser, ")")) {
		const struct node *name = parse_entry(parser, type, &values);

		ended |= !name;
		if (!ended)
			node_list_add(parser->builder, &names, name);
	}
	struct named_value *entries = build_alloc(parser->builder, names.count * sizeof(*entries));

	for (size_t i = 0; i < names.count; i++) {
		const struct node *value = values.items[i];

		if (value->op == OP_CONSTANT && value->constant.kind == VALUE_NUMBER &&
		    names.items[i]->constant.kind == VALUE_BYTES)
			entries[table.count++] =
				(struct named_value){ value->constant.bits,
				                      value_string(names.items[i]->constant) };
		else if (!table.unknown.size)
			table.unknown = node_is_unknown(value) ? value_string(value->constant)
			                                       : view_of("a name");
	}
	table.names = entries;
	return table;
}

static const struct node *parse_named(struct parser *parser, enum op op, bool is_u64)
{
	struct type type = integer_type(is_u64 ? 8 : parser->builder->machine->long_size, false);
	struct node node = { .op = op, .type = string_type(parser->builder) };

	node.a = build_cast(parser->builder, parse_assignment(parser), type);
	if (op == OP_FLAGS) {
		expect(parser, ",");
		node.b = parse_assignment(parser);
	}
	node.table = parse_names(parser, type);
	return build_node(parser->builder, node);
}

static const struct node *is_constant(struct parser *parser)
{
	return build_number(parser->builder, int_type(),
	                    parse_assignment(parser)->op == OP_CONSTANT);
}

static const struct node *first_argument(struct parser *parser)
{
	struct node_list args = parse_arguments(parser, ")");

	if (!args.count)
		fail_here(parser, "an argument");
	return args.items[0];
}

static const struct node *choose_expression(struct parser *parser)
{
	struct node_list args = parse_arguments(parser, ")");

	if (args.count != 3)
		fail_here(parser, "three arguments");
	if (args.items[0]->op != OP_CONSTANT || args.items[0]->constant.kind != VALUE_NUMBER)
		return build_choice(parser->builder, args.items[0], args.items[1], args.items[2]);
	return args.items[args.items[0]->constant.bits ? 1 : 2];
}

static const struct node *types_are_compatible(struct parser *parser)
{
	struct type a = parse_type_name(parser);

	expect(parser, ",");
	struct type b = parse_type_name(parser);

	return build_number(parser->builder, int_type(),
	                    a.kind == b.kind && a.size == b.size && a.is_signed == b.is_signed);
}

/* Room for a helper to write in: no input of its. */
static const struct node *get_buffer(struct parser *parser)
{
	struct node node = *build_unknown(parser->builder, view_of("buffer"), FTD_UNKNOWN_OTHER);

	parse_arguments(parser, ")");
	node.type.kind = TYPE_VOID;
	return build_node(parser->builder, node);
}

static const struct node *buffer_pointer(struct parser *parser)
{
	expect(parser, "p");
	return build_node(parser->builder,
	                  (struct node){ .op = OP_SCRATCH, .type = string_type(parser->builder) });
}

static const struct node *write_to_buffer(struct parser *parser, const char *fixed_format)
{
	expect(parser, "p");
	expect(parser, ",");
	struct view format = view_of(fixed_format);

	if (!format.size) {
		if (parser->lexer.token.kind != TOKEN_STRING)
			fail_here(parser, "a format string");
		format = value_string(parse_literal(parser)->constant);
		take_token(parser, ",");
	}
	struct node_list args = parse_arguments(parser, ")");

	return build_node(
		parser->builder,
		(struct node){ .op = OP_PRINTF,
	                       .type = int_type(),
	                       .items = args.items,
	                       .item_count = args.count,
	                       .program = program_build(parser->builder, format, &args) });
}

static const struct macro {
	const char *name;
	const struct node *(*parse)(struct parser *parser); /* or else one of these: */
	const char *format; /* of a write to the trace_seq; "" if it is an argument */
	enum op op;         /* of a look-up in a list of names */
	bool is_u64;
} macros[] = {
	{ "__get_str", .parse = get_string },
	{ "__get_rel_str", .parse = get_string },
	{ "__get_dynamic_array", .parse = get_array },
	{ "__get_rel_dynamic_array", .parse = get_array },
	{ "__get_sockaddr", .parse = get_array },
	{ "__get_rel_sockaddr", .parse = get_array },
	{ "__get_dynamic_array_len", .parse = get_length },
	{ "__get_rel_dynamic_array_len", .parse = get_length },
	{ "__get_bitmask", .parse = get_bitmask },
	{ "__get_rel_bitmask", .parse = get_bitmask },
	{ "__get_cpumask", .parse = get_bitmask },
	{ "__get_rel_cpumask", .parse = get_bitmask },
	{ "__get_buf", .parse = get_buffer },
	{ "__print_dynamic_array", .parse = print_dynamic_array },
	{ "__print_flags", .op = OP_FLAGS },
	{ "__print_flags_u64", .op = OP_FLAGS, .is_u64 = true },
	{ "__print_symbolic", .op = OP_SYMBOLIC },
	{ "__print_symbolic_u64", .op = OP_SYMBOLIC, .is_u64 = true },
	{ "__builtin_constant_p", .parse = is_constant },
	{ "__builtin_expect", .parse = first_argument },
	{ "__builtin_choose_expr", .parse = choose_expression },
	{ "__builtin_types_compatible_p", .parse = types_are_compatible },
	{ "trace_seq_buffer_ptr", .parse = buffer_pointer },
	{ "trace_seq_printf", .format = "" },
	{ "trace_seq_puts", .format = "%s" },
	{ "trace_seq_putc", .format = "%c" },
};

const struct node *parse_call(struct parser *parser, struct view name)
{
	for (const struct macro *macro = macros; macro < macros + ARRAY_SIZE(macros); macro++) {
		if (!view_is(name, macro->name))
			continue;
		if (macro->format)
			return write_to_buffer(parser, macro->format);
		return macro->parse ? macro->parse(parser)
		                    : parse_named(parser, macro->op, macro->is_u64);
	}
	struct node_list args = parse_arguments(parser, ")");

	return build_call(parser->builder, name, &args);
}
