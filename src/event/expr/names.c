/* What a bare name in a print fmt stands for: a constant, a kernel variable or a symbol. */
#include "base/lines.h"
#include "event/expr/build.h"

#define SYMBOLS_PER_STEP 16 /* of the compiler's budget */

/* Names that need no BTF. */
static const struct {
	const char *name;
	uint64_t value;
} constants[] = {
	{ "false", 0 },
	{ "true", 1 },
	{ "NULL", 0 },
	{ "DUMP_PREFIX_NONE", 0 },
	{ "DUMP_PREFIX_ADDRESS", 1 },
	{ "DUMP_PREFIX_OFFSET", 2 },
	/* Written for REC->ret by mistake, it is the printing function's TRACE_TYPE_HANDLED. */
	{ "ret", 1 },
	/* Likewise, that function's argument: TRACE_ITER_PRINT_PARENT, under the default options.
	 */
	{ "flags", 1 },
};

/* A kernel's BTF has no types for its variables. One that is not here is an unsigned long. */
static const struct variable {
	const char *name, *type;
	bool is_pointer;
} variables[] = {
	{ "vmemmap_base", "unsigned long", false }, { "vmemmap", "struct page", true },
	{ "mem_map", "struct page", true },         { "memstart_addr", "s64", false },
	{ "physvirt_offset", "s64", false },
};

static const struct variable *find_variable(struct view name)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (view_is(name, variables[i].name))
			return &variables[i];
	}
	return NULL;
}

static const struct node *build_strings(struct builder *builder, struct string_array strings)
{
	struct node_list items = { 0 };

	for (size_t i = 0; i < strings.count; i++)
		node_list_add(builder, &items, build_string(builder, view_of(strings.items[i])));
	return build_table(builder, string_type(builder), &items);
}

const struct node *build_known_name(struct builder *builder, struct view name)
{
	struct string_array strings = helper_find_array(builder->facts, name);
	const struct variable *variable = find_variable(name);
	uint64_t value;

	if (strings.count)
		return build_strings(builder, strings);
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (view_is(name, constants[i].name))
			return build_number(builder, int_type(), constants[i].value);
	}
	/* It never stops changing, so not even a dump has the value that was printed. */
	if (view_is(name, "jiffies"))
		return build_unknown(builder, name, FTD_UNKNOWN_OTHER);
	/* Our print fmt for an event probe asks for the file that names its event. */
	if (view_is(name, "dynamic_events"))
		return build_unknown(builder, name, FTD_UNKNOWN_CONFIG);
	if (!facts_variable(builder->facts, name, &value))
		return variable ? build_unknown(builder, name, FTD_UNKNOWN_VARIABLE)
		                : build_enumerator(builder, name);
	struct type type = variable ? type_from_words(builder->machine, view_of(variable->type))
	                            : long_type(builder, false);

	return build_number(builder,
	                    variable && variable->is_pointer ? pointer_to(builder, type) : type,
	                    value);
}

static bool is_in_text(struct symbols *symbols, uint64_t address)
{
	uint64_t start, end;

	return symbols_address_of(symbols, view_of("_stext"), &start) && address >= start &&
	       (address == start ||
	        (symbols_address_of(symbols, view_of("_etext"), &end) && address <= end));
}

static bool looks_like_macro(struct view name)
{
	for (size_t i = 0; i < name.size; i++) {
		if (name.data[i] >= 'a' && name.data[i] <= 'z')
			return false;
	}
	return true;
}

const struct node *build_symbol(struct builder *builder, struct view name, bool address_is_taken)
{
	struct lookup lookup = { .facts = builder->facts, .usage = builder->usage };
	struct symbols *symbols = &builder->facts->symbols;
	const struct symbol_table *table = looks_like_macro(name) ? NULL : symbols_table(symbols);
	struct symbol_match match;
	uint64_t address;

	if (!table)
		return NULL;
	build_spend(builder, table->sorted.count / SYMBOLS_PER_STEP);
	/* The name of a function or of a mark in the code is its address. A variable's is not. */
	if (!symbols_address_of(symbols, name, &address) ||
	    !(address_is_taken || view_is(name, "_text") || is_in_text(symbols, address)))
		return NULL;
	lookup_symbol(&lookup, address, &match);
	return build_number(builder, string_type(builder), address);
}
