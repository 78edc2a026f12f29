/* What is not plain C: REC, the macros of include/trace/stages/, and the compiler's builtins. */
#include "event/expr/parser.h"
#include "event/program.h"

const struct node *parse_record_member(struct parser *parser)
{
	struct builder *builder = parser->builder;
	const struct layout *layout = event_layout(builder->event);
	struct view name = expect_word(parser);

	/* The format calls the members of `struct trace_entry ent` common_... */
	if (view_is(name, "ent") && take_token(parser, ".")) {
		name = expect_word(parser);
		name = view_of(BUILD_PRINTF(builder, "common_%.*s", (int)name.size, name.data));
	}
	struct view located = name;
	const struct ftd_field *field = take_prefix(&located, "__data_loc_")
	                                        ? layout_find_declared(layout, located, true)
	                                        : NULL;

	/* The word that says where a dynamic field's data lies. */
	if (field && field_is_dynamic(field))
		return BUILD(builder, OP_FIELD, integer_type(4, false), .place = field->place,
		             .a = BUILD(builder, OP_RECORD, string_type(builder)));
	field = layout_find_declared(layout, name, false);
	if (!field)
		build_fail(builder, "the event has no field '%.*s'", (int)MIN(name.size, 64),
		           name.data);
	return build_field(builder, field);
}

/* The address or the length of `field`, or of `field[2]` in a probe's array of strings. */
static const struct node *parse_dynamic(struct parser *parser, enum op op, struct type type)
{
	struct builder *builder = parser->builder;
	struct view name = expect_word(parser);
	const struct ftd_field *field =
		layout_find_declared(event_layout(builder->event), name, true);
	uint64_t index = 0;

	if (take_token(parser, "[")) {
		index = parse_literal(parser)->constant.bits;
		expect(parser, "]");
	}
	if (!field || index >= field->locators + (field->storage == STORED_TAIL))
		build_fail(builder, "the event has no dynamic field '%.*s'",
		           (int)MIN(name.size, 64), name.data);
	return BUILD(builder, op, type, .field = field, .index = (uint32_t)index);
}

/* Calls a helper with a dynamic field's address and length, and perhaps its elements' size. */
static const struct node *parse_dynamic_call(struct parser *parser, const char *helper,
                                             bool has_size)
{
	struct builder *builder = parser->builder;
	struct token name = parser->token;
	struct node_list args = { 0 };

	node_list_add(builder, &args,
	              parse_dynamic(parser, OP_FIELD_ADDRESS, string_type(builder)));
	parser->token = name;
	node_list_add(builder, &args,
	              parse_dynamic(parser, OP_FIELD_LENGTH, integer_type(4, false)));
	if (has_size) {
		expect(parser, ",");
		node_list_add(builder, &args, parse_assignment(parser));
	}
	return build_call(builder, view_of(helper), args);
}

/* `, { value, "name" }...`. An entry whose name is NULL ends them. */
static void parse_entries(struct parser *parser, struct type type, struct name_table *table)
{
	struct builder *builder = parser->builder;

	for (bool ended = false; take_token(parser, ",") && !at_token(parser, ")");) {
		expect(parser, "{");
		parser->in_names = true;
		struct node_list pair = parse_arguments(parser, "}");

		parser->in_names = false;
		expect(parser, "}");
		ended |= pair.count < 2 || pair.items[1]->op != OP_CONSTANT ||
		         node_is_number(pair.items[1]);
		if (ended)
			continue;
		const struct node *value = build_cast(builder, pair.items[0], type),
				  *name = pair.items[1];

		if (node_is_number(value) && !node_is_unknown(name)) {
			table->names = build_room(builder, table->names, table->count,
			                          sizeof(*table->names));
			table->names[table->count++] =
				(struct named_value){ value->constant.bits,
				                      value_string(name->constant) };
		} else if (!table->unknown.size) {
			table->unknown = node_is_unknown(value) ? value_string(value->constant)
			                                        : view_of("a name");
		}
	}
}

static const struct node *parse_named(struct parser *parser, enum op op, bool is_u64)
{
	struct builder *builder = parser->builder;
	struct type type = integer_type(is_u64 ? 8 : builder->machine->long_size, false);
	struct node node = { .op = op, .type = string_type(builder) };

	node.a = build_cast(builder, parse_assignment(parser), type);
	if (op == OP_FLAGS) {
		expect(parser, ",");
		node.b = parse_assignment(parser);
	}
	parse_entries(parser, type, &node.table);
	return build_node(builder, node);
}

static bool parse_compatible_types(struct parser *parser)
{
	struct type a = parse_type_name(parser);

	expect(parser, ",");
	struct type b = parse_type_name(parser);

	return a.kind == b.kind && a.size == b.size && a.is_signed == b.is_signed;
}

static const struct node *parse_seq_write(struct parser *parser, struct view name)
{
	struct view format = view_of(view_is(name, "trace_seq_puts") ? "%s" : "%c");

	expect(parser, "p");
	expect(parser, ",");
	if (view_is(name, "trace_seq_printf")) {
		format = parse_format_string(parser);
		take_token(parser, ",");
	}
	struct node_list args = parse_arguments(parser, ")");

	return BUILD(parser->builder, OP_PRINTF, INT_TYPE, .list = args,
	             .program = program_build(parser->builder, format, args));
}

/* A call whose arguments are all expressions. */
static const struct node *parse_plain_call(struct parser *parser, struct view name)
{
	struct builder *builder = parser->builder;
	struct node_list args = parse_arguments(parser, ")");

	/* Room for a helper to write in: no input of its. */
	if (view_is(name, "__get_buf"))
		return build_opaque(builder, "buffer", VOID_TYPE);
	if (view_is(name, "__builtin_expect")) {
		if (!args.count)
			fail_here(parser, "an argument");
		return args.items[0];
	}
	if (!view_is(name, "__builtin_choose_expr"))
		return build_call(builder, name, args);
	if (args.count != 3)
		fail_here(parser, "three arguments");
	if (node_is_number(args.items[0]))
		return args.items[args.items[0]->constant.bits ? 1 : 2];
	return build_choice(builder, args.items[0], args.items[1], args.items[2]);
}

const struct node *parse_call(struct parser *parser, struct view name)
{
	struct builder *builder = parser->builder;
	struct view getter = name;

	if (!take_prefix(&getter, "__get_rel_") && !take_prefix(&getter, "__get_"))
		getter.size = 0;
	if (view_is(getter, "str"))
		return parse_dynamic(parser, OP_FIELD_ADDRESS, string_type(builder));
	if (is_listed(getter, "dynamic_array sockaddr"))
		return parse_dynamic(parser, OP_FIELD_ADDRESS, pointer_to(builder, VOID_TYPE));
	if (view_is(getter, "dynamic_array_len"))
		return parse_dynamic(parser, OP_FIELD_LENGTH, integer_type(4, false));
	if (is_listed(getter, "bitmask cpumask"))
		return parse_dynamic_call(parser, "ftd_bitmask", false);
	if (view_is(name, "__print_dynamic_array"))
		return parse_dynamic_call(parser, "ftd_dynamic_array", true);
	if (is_listed(name, "__print_flags __print_flags_u64"))
		return parse_named(parser, OP_FLAGS, view_is(name, "__print_flags_u64"));
	if (is_listed(name, "__print_symbolic __print_symbolic_u64"))
		return parse_named(parser, OP_SYMBOLIC, view_is(name, "__print_symbolic_u64"));
	if (view_is(name, "__builtin_constant_p"))
		return build_int(builder, parse_assignment(parser)->op == OP_CONSTANT);
	if (view_is(name, "__builtin_types_compatible_p"))
		return build_int(builder, parse_compatible_types(parser));
	if (is_listed(name, "trace_seq_printf trace_seq_puts trace_seq_putc"))
		return parse_seq_write(parser, name);
	if (!view_is(name, "trace_seq_buffer_ptr"))
		return parse_plain_call(parser, name);
	expect(parser, "p");
	return BUILD(builder, OP_SCRATCH, string_type(builder));
}
