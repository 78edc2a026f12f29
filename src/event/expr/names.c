/* What a bare name in a print fmt stands for: a constant, a kernel variable or a symbol. */
#include "event/expr/build.h"

#define SYMBOLS_PER_STEP 16 /* of the compiler's budget */

static const struct known_name {
	const char *names;
	uint8_t value;
	enum ftd_unknown cause; /* if it is no constant: why it may be unknown */
	const char *type;       /* of a variable, which a kernel's BTF does not give */
} known_names[] = {
	{ "false NULL DUMP_PREFIX_NONE", .value = 0 },
	{ "true DUMP_PREFIX_ADDRESS", .value = 1 },
	{ "DUMP_PREFIX_OFFSET", .value = 2 },
	/* Written for REC->ret by mistake, it is the printing function's TRACE_TYPE_HANDLED. */
	{ "ret", .value = 1 },
	/* Likewise, that function's argument: TRACE_ITER_PRINT_PARENT, by default. */
	{ "flags", .value = 1 },
	/* It never stops changing, so not even a dump has the value that was printed. */
	{ "jiffies", .cause = FTD_UNKNOWN_OTHER },
	/* Our format for an event probe asks for the file that names its event. */
	{ "dynamic_events", .cause = FTD_UNKNOWN_CONFIG },
	{ "vmemmap_base", .cause = FTD_UNKNOWN_VARIABLE, "unsigned long" },
	{ "vmemmap mem_map", .cause = FTD_UNKNOWN_VARIABLE, "struct page*" },
	{ "memstart_addr physvirt_offset", .cause = FTD_UNKNOWN_VARIABLE, "s64" },
};

static void note_use(struct builder *builder, struct btf_ref type, size_t symbol)
{
	struct used_fact *fact = build_alloc(builder, sizeof(*fact));

	*fact = (struct used_fact){ type, symbol, builder->used };
	builder->used = fact;
}

struct btf_ref build_find_btf(struct builder *builder, enum btf_name_kind kind, struct view name)
{
	struct btf_ref found = btf_find(&builder->facts->btf, kind, name, builder->event->system);

	if (found.btf)
		note_use(builder, found, 0);
	return found;
}

static const struct node *build_enumerator(struct builder *builder, struct view name)
{
	struct btf_ref found = build_find_btf(builder, BTF_NAME_ENUMERATOR, name);

	if (!found.btf)
		return NULL;
	const struct btf_type *type = btf__type_by_id(found.btf, found.id);
	uint64_t value = btf_enumerator_value(found);

	if (btf_is_enum64(type) && value != extend(value, 4, true))
		return build_number(builder, integer_type(8, btf_kflag(type)), value);
	/* Before Linux 6.0, BTF gives an enum no sign. Small negatives are likelier. */
	bool is_signed = btf_kflag(type) || (int32_t)value > -(int32_t)MIN_PAGE_SIZE * 16;

	return build_number(builder, integer_type(4, is_signed), value);
}

/* No kernel puts these common values in its formats, and none has changed them. */
static const struct node *build_hrtimer_mode(struct builder *builder, struct view name)
{
	static const char *const modes[] = {
		"ABS",      "REL",      "ABS_PINNED",      "REL_PINNED",
		"ABS_SOFT", "REL_SOFT", "ABS_PINNED_SOFT", "REL_PINNED_SOFT",
		"ABS_HARD", "REL_HARD", "ABS_PINNED_HARD", "REL_PINNED_HARD"
	};
	bool is_mode = take_prefix(&name, "HRTIMER_MODE_");

	for (uint8_t value = 0; is_mode && value < ARRAY_SIZE(modes); value++) {
		if (view_is(name, modes[value]))
			return build_int(builder, value);
	}
	return NULL;
}

static const struct node *build_listed(struct builder *builder, const struct known_name *known,
                                       struct view name)
{
	uint64_t value;

	if (!known->cause)
		return build_int(builder, known->value);
	if (!known->type || !facts_variable(builder->facts, name, &value))
		return build_unknown(builder, name, known->cause);
	struct view words = { known->type, strcspn(known->type, "*") };
	struct type type = type_from_words(builder->machine, words);

	return build_number(builder, known->type[words.size] ? pointer_to(builder, type) : type,
	                    value);
}

const struct node *build_known_name(struct builder *builder, struct view name)
{
	struct node_list items = { 0 };
	const char *strings = helper_find_array(builder->facts, name);
	uint64_t value;

	for (struct view rest = view_of(strings ? strings : ""), item;
	     take_until(&rest, ' ', &item);)
		node_list_add(builder, &items, build_string(builder, item));
	if (strings)
		return build_table(builder, string_type(builder), items);
	for (size_t i = 0; i < ARRAY_SIZE(known_names); i++) {
		if (is_listed(name, known_names[i].names))
			return build_listed(builder, &known_names[i], name);
	}
	if (facts_variable(builder->facts, name, &value))
		return build_number(builder, LONG_TYPE(builder->machine, false), value);
	return build_enumerator(builder, name) ?: build_hrtimer_mode(builder, name);
}

static bool is_in_text(const struct symbol_table *table, uint64_t address)
{
	struct address_range text = kernel_part(table, LANDMARK_STEXT);

	return text.start && address >= text.start && address <= MAX(text.start, text.end);
}

const struct node *build_symbol(struct builder *builder, struct view name, bool address_is_taken)
{
	struct symbols *symbols = &builder->facts->symbols;
	/* A name in capitals is a macro's. */
	bool is_macro =
		strcspn(build_text(builder, name).data, "abcdefghijklmnopqrstuvwxyz") == name.size;
	const struct symbol_table *table = is_macro ? NULL : symbols_table(symbols);
	struct symbol_match match;

	if (!table)
		return NULL;
	build_spend(builder, table->sorted.count / SYMBOLS_PER_STEP);
	uint64_t address = symbols_named(symbols, name).address;

	/* The name of a function or of a mark in the code is its address. A variable's is not. */
	if (!address || !(address_is_taken || view_is(name, "_text") || is_in_text(table, address)))
		return NULL;
	symbols_find(symbols, address, &match);
	note_use(builder, (struct btf_ref){ 0 }, match.index);
	return build_number(builder, string_type(builder), address);
}
