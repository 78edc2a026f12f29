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
};

/* A kernel's BTF has no types for its variables. The rest are unsigned longs. */
static const struct {
	const char *name, *type;
	bool is_pointer;
} variable_types[] = {
	{ "vmemmap", "struct page", true },
	{ "mem_map", "struct page", true },
	{ "memstart_addr", "s64", false },
	{ "physvirt_offset", "s64", false },
};

const struct node *build_known_name(struct builder *builder, struct span name)
{
	struct type type = long_type(builder, false);
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (span_is(name, constants[i].name))
			return build_number(builder, int_type(), constants[i].value);
	}
	if (!facts_variable(builder->facts, name, &value))
		return build_enumerator(builder, name);
	for (size_t i = 0; i < ARRAY_SIZE(variable_types); i++) {
		if (!span_is(name, variable_types[i].name))
			continue;
		type = type_from_words(builder->machine, span_of(variable_types[i].type));
		if (variable_types[i].is_pointer)
			type = pointer_to(builder, type);
	}
	return build_number(builder, type, value);
}

static bool is_in_text(struct symbols *symbols, uint64_t address)
{
	uint64_t start, end;

	return symbols_address_of(symbols, span_of("_stext"), &start) && address >= start &&
	       (address == start ||
	        (symbols_address_of(symbols, span_of("_etext"), &end) && address <= end));
}

static bool looks_like_macro(struct span name)
{
	for (size_t i = 0; i < name.size; i++) {
		if (name.data[i] >= 'a' && name.data[i] <= 'z')
			return false;
	}
	return true;
}

const struct node *build_symbol(struct builder *builder, struct span name, bool address_is_taken)
{
	struct printer printer = { builder->facts, builder->usage };
	struct symbols *symbols = &builder->facts->symbols;
	const struct symbol_table *table = looks_like_macro(name) ? NULL : symbols_table(symbols);
	struct symbol_match match;
	uint64_t address;

	if (!table)
		return NULL;
	build_spend(builder, table->sorted.count / SYMBOLS_PER_STEP);
	/* The name of a function or of a mark in the code is its address. A variable's is not. */
	if (!symbols_address_of(symbols, name, &address) ||
	    !(address_is_taken || span_is(name, "_text") || is_in_text(symbols, address)))
		return NULL;
	printer_find_symbol(&printer, address, &match);
	return build_number(builder, string_type(builder), address);
}
