#include "base/bounds.h"
#include "base/digits.h"
#include "base/lines.h"
#include "input/dump/steps.h"
#include "input/sides.h"
#include "kernel/kallsyms.h"

#define MAX_SYMBOLS (1U << 22)
#define TOKENS 256
#define TOKEN_SIZE 64
#define LONG_NAME 0x80
#define GIVE_SYMBOLS "name its System.map, or a copy of its /proc/kallsyms, with `.kallsyms`"

/* Reads a long table from start to end. */
struct table_reader {
	struct walk *walk;
	uint64_t address; /* of the byte after those in hand */
	size_t at, size;
	uint8_t bytes[MEMORY_BLOCK];
};

struct packed_symbols {
	struct table_reader names, offsets;
	bool has_base;
	uint64_t base;
	bool counts_down; /* CONFIG_KALLSYMS_ABSOLUTE_PERCPU */
	struct token {
		char text[TOKEN_SIZE];
		size_t size;
	} tokens[TOKENS];
};

void symbols_write_line(struct walk *walk, uint64_t address, char type, struct view name,
                        const char *module)
{
	char line[SYMBOL_NAME_SIZE + 32];
	char *at = put_hex_fixed(line, address, 2 * walk->memory->long_size);

	*at++ = ' ';
	*at++ = type;
	*at++ = ' ';
	at = mempcpy(at, name.data, MIN(name.size, SYMBOL_NAME_SIZE));
	*at++ = module ? '\t' : '\n';
	walk_put(walk, (struct view){ line, (size_t)(at - line) });
	if (module) {
		walk_put(walk, view_of("["));
		walk_put(walk, view_of(module));
		walk_put(walk, view_of("]\n"));
	}
}

static bool is_section_bound(struct view name)
{
	return take_prefix(&name, "__") &&
	       (take_prefix(&name, "start_") || take_prefix(&name, "sched_text_") ||
	        take_prefix(&name, "lock_text_"));
}

/*
 * Functions are most of the table, and none is looked up. A letter alone does not tell them: some
 * kernels give their variables a `t` too.
 */
static void add_symbol(struct walk *walk, uint64_t address, char type, struct view name,
                       bool *in_text)
{
	struct view rest = name, stem;

	symbols_write_line(walk, address, type, name, NULL);
	if (view_is(name, "_stext") || view_is(name, "_etext"))
		*in_text = name.data[1] == 's';
	else if (*in_text && (type | 0x20) == 't' && !is_section_bound(name))
		return;
	/* Clang's link-time optimiser adds a suffix to static names. */
	if (take_until(&rest, '.', &stem) && take_prefix(&rest, "llvm."))
		name = stem;
	walk_add_symbol(walk, name, address, !(type & 0x20));
}

static uint8_t next_byte(struct table_reader *table)
{
	if (table->at == table->size) {
		table->at = 0;
		table->size = block_part(table->address, MEMORY_BLOCK);
		walk_read(table->walk, table->address, table->bytes, table->size);
		table->address += table->size;
	}
	return table->bytes[table->at++];
}

/* kallsyms_sym_address(), in its three forms. */
static uint64_t next_address(struct packed_symbols *packed)
{
	struct table_reader *table = &packed->offsets;
	uint64_t place = table->address - (table->size - table->at);
	uint8_t bytes[4];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = next_byte(table);
	uint32_t offset = load32(bytes, table->walk->memory->big_endian);

	if (!packed->has_base)
		return place + extend(offset, 4, true);
	if (!packed->counts_down)
		return packed->base + offset;
	return offset <= INT32_MAX ? offset : packed->base + ~offset;
}

/* The type's letter, and then the name. */
static size_t next_name(struct packed_symbols *packed, char text[SYMBOL_NAME_SIZE + TOKEN_SIZE])
{
	size_t count = next_byte(&packed->names), size = 0;

	if (count & LONG_NAME)
		count = (count & ~(size_t)LONG_NAME) | (size_t)next_byte(&packed->names) << 7;
	while (count--) {
		const struct token *token = &packed->tokens[next_byte(&packed->names)];

		memcpy(text + size, token->text, TOKEN_SIZE);
		size = MIN(size + token->size, SYMBOL_NAME_SIZE);
	}
	return size;
}

static void read_tokens(struct walk *walk, struct packed_symbols *packed)
{
	uint64_t table = walk_noted_symbol(walk, "kallsyms_token_table");
	uint64_t index = walk_noted_symbol(walk, "kallsyms_token_index");

	for (size_t i = 0; i < TOKENS; i++) {
		struct token *token = &packed->tokens[i];

		token->size = strlen(walk_string(walk, table + walk_uint(walk, index + 2 * i, 2),
		                                 token->text, sizeof(token->text)));
	}
}

static bool unpack_symbols(struct walk *walk)
{
	uint64_t misses = walk->misses, base = walk_noted_symbol(walk, "kallsyms_relative_base");
	uint64_t count = walk_uint(walk, walk_noted_symbol(walk, "kallsyms_num_syms"), 4);
	struct packed_symbols packed = {
		.names = { .walk = walk, .address = walk_noted_symbol(walk, "kallsyms_names") },
		.offsets = { .walk = walk, .address = walk_noted_symbol(walk, "kallsyms_offsets") },
		.has_base = base,
		.base = base ? walk_long(walk, base) : 0,
	};
	char text[SYMBOL_NAME_SIZE + TOKEN_SIZE];
	bool in_text = false;

	packed.counts_down =
		walk_uint(walk, packed.offsets.address + 4 * (count - 1), 4) > INT32_MAX;
	read_tokens(walk, &packed);
	for (uint64_t i = 0; i < MIN(count, MAX_SYMBOLS) && walk->misses == misses; i++) {
		uint64_t address = next_address(&packed);
		size_t size = next_name(&packed, text);

		if (size > 1)
			add_symbol(walk, address, text[0], (struct view){ text + 1, size - 1 },
			           &in_text);
	}
	if (walk->misses != misses || !walk_symbol(walk, "_stext") ||
	    walk_symbol(walk, "_stext") != walk_noted_symbol(walk, "_stext"))
		return walk_fail(walk, FTD_ERR_INPUT,
		                 "the dump lacks the kernel's symbols: %s; " GIVE_SYMBOLS,
		                 walk_why_missing(walk));
	return true;
}

/* The next line of the kernel's own. The dump knows better where the modules were. */
static bool take_entry(struct view *text, struct symbol_entry *entry)
{
	struct view line;

	while (take_line(text, &line)) {
		if (kallsyms_parse_line(line, entry) && !entry->module.size)
			return true;
	}
	return false;
}

static uint64_t address_in(struct view text, const char *name)
{
	struct symbol_entry entry;

	while (take_entry(&text, &entry)) {
		if (view_is(entry.name, name))
			return entry.address;
	}
	return 0;
}

/* A file of another boot, or a System.map, differs from this boot's by one offset. */
static bool move_symbols(struct walk *walk, const char *path, struct view text)
{
	static const char *const anchors[] = { "init_uts_ns", "swapper_pg_dir", "node_online_map",
		                               "init_top_pgt", "prb" };
	uint64_t start = address_in(text, "_stext");
	uint64_t shift = walk_noted_symbol(walk, "_stext") - start;
	struct symbol_entry entry;
	bool in_text = false;

	if (!start)
		return error_set(
			&walk->error, FTD_ERR_INPUT,
			"%s has no address for _stext; copy /proc/kallsyms as root, or take "
			"the System.map from the kernel's debug package",
			path);
	while (take_entry(&text, &entry)) {
		/* Per-CPU variables may be offsets, which do not move. */
		add_symbol(walk, entry.address + (entry.address < start / 2 ? 0 : shift),
		           entry.type, entry.name, &in_text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(anchors); i++) {
		uint64_t named = walk_symbol(walk, anchors[i]);
		uint64_t noted = walk_noted_symbol(walk, anchors[i]);
		struct view release = value_after(walk->memory->vmcoreinfo, "OSRELEASE=");

		if (named && noted && named != noted)
			return walk_fail(walk, FTD_ERR_INPUT,
			                 "%s is of another build than the dump's kernel, %.*s",
			                 path, (int)release.size, release.size ? release.data : "");
	}
	return walk_ok(walk);
}

static bool read_named_symbols(struct walk *walk, const char *path)
{
	struct view text = { 0 };

	if (!sides_read_text(walk->contents, path, MAX_SECTION_SIZE, &text, &walk->error))
		return false;
	return text.data ? move_symbols(walk, path, text)
	                 : error_set(&walk->error, FTD_ERR_INPUT, "%s: cannot open it as a file",
	                             path);
}

bool symbols_write_kernel(struct walk *walk)
{
	const char *path = walk->contents->options->kallsyms;

	if (!path && !walk_noted_symbol(walk, "kallsyms_names"))
		return walk_fail(
			walk, FTD_ERR_INPUT,
			"the dump does not locate the kernel's symbols, as those of Linux 6.0 "
			"and later do; " GIVE_SYMBOLS);
	if (!(path ? read_named_symbols(walk, path) : unpack_symbols(walk)) || !walk_ok(walk))
		return false;
	if (walk_symbol(walk, "global_trace"))
		return true;
	if (walk_symbol(walk, "init_uts_ns"))
		return walk_fail(walk, FTD_ERR_INPUT, "the kernel was built without tracing");
	return walk_fail(walk, FTD_ERR_INPUT,
	                 "the symbols include no variables, such as global_trace, since the kernel "
	                 "lacks CONFIG_KALLSYMS_ALL; name its System.map with `.kallsyms`");
}
