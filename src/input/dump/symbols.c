/* Writes the dump's /proc/kallsyms, and notes where the kernel's variables are. */
#include "base/digits.h"
#include "input/dump/steps.h"
#include "input/sides.h"

#define MAX_SYMBOLS (1U << 22)
#define TOKENS 256
#define TOKEN_SIZE 64
#define LONG_NAME 0x80
#define GIVE_SYMBOLS "name its System.map, or a copy of its /proc/kallsyms, with `.kallsyms`"

struct variable {
	uint64_t key; /* the name's hash */
	uint64_t address;
	bool is_global;
};

struct token {
	char text[TOKEN_SIZE];
	size_t size;
};

uint64_t walk_symbol(const struct walk *walk, const char *name)
{
	const struct variable *variable =
		map_find(&walk->symbols, view_hash(view_of(name)), sizeof(*variable));

	return variable ? variable->address : 0;
}

/* `module` is NULL for the kernel's own. */
static void write_line(struct walk *walk, uint64_t address, char type, struct view name,
                       const char *module)
{
	char line[NAME_SIZE + 32];
	char *at = put_hex_fixed(line, address, 2 * walk->memory->long_size);

	at = mempcpy(at, (char[]){ ' ', type, ' ' }, 3);
	at = mempcpy(at, name.data, MIN(name.size, NAME_SIZE));
	*at++ = module ? '\t' : '\n';
	walk_put(walk, (struct view){ line, (size_t)(at - line) });
	if (module)
		walk_print(walk, "[%s]\n", module);
}

static bool is_section_bound(struct view name)
{
	return take_prefix(&name, "__start_") || take_prefix(&name, "__sched_text_") ||
	       take_prefix(&name, "__lock_text_");
}

/*
 * Functions are most of the table, and none is looked up. A letter alone does not tell them: some
 * kernels give their variables a `t` too.
 */
static void add_symbol(struct walk *walk, uint64_t address, char type, struct view name,
                       bool *in_text)
{
	struct view rest = name, stem;
	bool is_global = !(type & 0x20);

	write_line(walk, address, type, name, NULL);
	if (view_is(name, "_stext") || view_is(name, "_etext"))
		*in_text = name.data[1] == 's';
	else if (*in_text && (type | 0x20) == 't' && !is_section_bound(name))
		return;
	/* Clang's link-time optimiser adds a suffix to static names. */
	if (take_until(&rest, '.', &stem) && take_prefix(&rest, "llvm."))
		name = stem;
	struct variable *variable = map_add(&walk->symbols, view_hash(name), sizeof(*variable));

	if (allocated(variable, &walk->error) &&
	    (!variable->address || (is_global && !variable->is_global)))
		*variable = (struct variable){ variable->key, address, is_global };
}

/* kallsyms_expand_symbol(): the type's letter, and then the name. It moves `at` on to the next. */
static size_t expand_name(struct walk *walk, const struct token *tokens, uint64_t *at,
                          char text[NAME_SIZE + TOKEN_SIZE])
{
	size_t count = (size_t)walk_uint(walk, (*at)++, 1), size = 0;
	uint8_t packed[NAME_SIZE];

	if (count & LONG_NAME)
		count = count - LONG_NAME + LONG_NAME * (size_t)walk_uint(walk, (*at)++, 1);
	walk_read(walk, *at, packed, MIN(count, NAME_SIZE));
	*at += count;
	for (size_t i = 0; i < MIN(count, NAME_SIZE); i++) {
		memcpy(text + size, tokens[packed[i]].text, TOKEN_SIZE);
		size = MIN(size + tokens[packed[i]].size, NAME_SIZE);
	}
	return size;
}

static void unpack_symbols(struct walk *walk)
{
	struct view info = walk->memory->vmcoreinfo;
	uint64_t misses = walk->misses, names = vmcoreinfo_symbol(info, "kallsyms_names");
	uint64_t count = walk_uint(walk, vmcoreinfo_symbol(info, "kallsyms_num_syms"), 4);
	uint64_t offsets = vmcoreinfo_symbol(info, "kallsyms_offsets");
	uint64_t token_table = vmcoreinfo_symbol(info, "kallsyms_token_table");
	uint64_t token_index = vmcoreinfo_symbol(info, "kallsyms_token_index");
	uint64_t base_at = vmcoreinfo_symbol(info, "kallsyms_relative_base");
	uint64_t base = base_at ? walk_long(walk, base_at) : 0;
	/* CONFIG_KALLSYMS_ABSOLUTE_PERCPU */
	bool counts_down = walk_uint(walk, offsets + 4 * (count - 1), 4) > INT32_MAX,
	     in_text = false;
	struct token tokens[TOKENS] = { 0 };
	char text[NAME_SIZE + TOKEN_SIZE];

	for (size_t i = 0; i < TOKENS; i++) {
		uint64_t at = token_table + walk_uint(walk, token_index + 2 * i, 2);

		tokens[i].size = strlen(walk_string(walk, at, tokens[i].text, TOKEN_SIZE));
	}
	for (uint64_t i = 0; i < MIN(count, MAX_SYMBOLS) && walk->misses == misses; i++) {
		uint64_t offset = walk_uint(walk, offsets + 4 * i, 4), address = base + offset;
		size_t size = expand_name(walk, tokens, &names, text);

		/* kallsyms_sym_address() has two other forms. */
		if (!base_at)
			address = offsets + 4 * i + extend(offset, 4, true);
		else if (counts_down)
			address = offset <= INT32_MAX ? offset : base + (uint32_t)~offset;
		if (size > 1)
			add_symbol(walk, address, text[0], (struct view){ text + 1, size - 1 },
			           &in_text);
	}
	if (walk->misses != misses || !walk_symbol(walk, "_stext") ||
	    walk_symbol(walk, "_stext") != vmcoreinfo_symbol(info, "_stext"))
		walk_fail(walk, FTD_ERR_INPUT,
		          "the dump lacks the kernel's symbols: %s; " GIVE_SYMBOLS,
		          walk_why_missing(walk));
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

/* A file of another boot, or a System.map, differs from this boot's by one offset. */
static bool read_named_symbols(struct walk *walk, const char *path)
{
	static const char *const anchors[] = { "init_uts_ns", "swapper_pg_dir", "node_online_map",
		                               "init_top_pgt", "prb" };
	struct view info = walk->memory->vmcoreinfo, release = value_after(info, "OSRELEASE=");
	struct view text = { 0 };
	struct symbol_entry entry;
	uint64_t start = 0, true_start = vmcoreinfo_symbol(info, "_stext");
	bool in_text = false;

	sides_read_text(walk->contents, path, MAX_SECTION_SIZE, &text);
	if (!error_check(&walk->contents->error, &walk->error))
		return false;
	if (!text.data)
		return error_set(&walk->error, FTD_ERR_INPUT, "%s: cannot open it as a file", path);
	for (struct view rest = text; !start && take_entry(&rest, &entry);)
		start = view_is(entry.name, "_stext") ? entry.address : 0;
	if (!start)
		return error_set(
			&walk->error, FTD_ERR_INPUT,
			"%s has no address for _stext; copy /proc/kallsyms as root, or take "
			"the System.map from the kernel's debug package",
			path);
	while (take_entry(&text, &entry)) {
		/* Per-CPU variables may be offsets, which do not move. */
		if (entry.address >= start / 2)
			entry.address += true_start - start;
		add_symbol(walk, entry.address, entry.type, entry.name, &in_text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(anchors); i++) {
		uint64_t named = walk_symbol(walk, anchors[i]);
		uint64_t noted = vmcoreinfo_symbol(info, anchors[i]);

		if (named && noted && named != noted)
			walk_fail(walk, FTD_ERR_INPUT,
			          "%s is of another build than the dump's kernel, %.*s", path,
			          (int)release.size, release.size ? release.data : "");
	}
	return walk_ok(walk);
}

void symbols_write_kernel(struct walk *walk)
{
	if (walk->contents->options->kallsyms)
		read_named_symbols(walk, walk->contents->options->kallsyms);
	else if (vmcoreinfo_symbol(walk->memory->vmcoreinfo, "kallsyms_names"))
		unpack_symbols(walk);
	else
		walk_fail(walk, FTD_ERR_INPUT,
		          "the dump does not locate the kernel's symbols, as those of Linux 6.0 "
		          "and later do; " GIVE_SYMBOLS);
	if (walk_symbol(walk, "global_trace"))
		return;
	if (walk_symbol(walk, "init_uts_ns"))
		walk_fail(walk, FTD_ERR_INPUT, "the kernel was built without tracing");
	else
		walk_fail(
			walk, FTD_ERR_INPUT,
			"the symbols include no variables, such as global_trace, since the kernel "
			"lacks CONFIG_KALLSYMS_ALL; name its System.map with `.kallsyms`");
}

/* Half a table would give addresses to the wrong functions, so it is all or nothing. */
static void write_module(struct object table, const char *module)
{
	struct walk *walk = table.walk;
	struct draft draft = draft_start(walk);
	struct object symbol = object_element(table, "symtab", 0);
	uint64_t count = object_number(table, "num_symtab");
	uint64_t names = object_characters(table, "strtab");
	uint64_t types = object_characters(table, "typetab");
	char name[NAME_SIZE];

	for (; draft_keep(walk, draft) && count--; symbol.address += object_size(symbol)) {
		char type = (char)(types ? walk_uint(walk, types++, 1)
		                         : object_number(symbol, "st_info"));

		walk_string(walk, names + object_number(symbol, "st_name"), name, sizeof(name));
		if (name[0] && is_printable(type))
			write_line(walk, object_number(symbol, "st_value"), type, view_of(name),
			           module);
	}
}

void symbols_write_modules(struct walk *walk)
{
	FOR_EACH_ENTRY(module, list_named(walk, "modules", "module", "list")) {
		const char *name = OBJECT_STRING(module, "name");

		if (object_has(module, "kallsyms") && module_is_formed(module) && name[0])
			write_module(object_target(module, "kallsyms"), name);
	}
	/* ftrace remembers the init functions that a module has freed. */
	FOR_EACH_ENTRY(map, list_named(walk, "ftrace_mod_maps", "ftrace_mod_map", "list")) {
		FOR_EACH_ENTRY(freed,
		               list_at(object_member(map, "funcs"), "ftrace_mod_func", "list"))
			write_line(walk, object_number(freed, "ip"), 'T',
			           view_of(OBJECT_STRING(freed, "name")),
			           OBJECT_STRING(map, "mod.name"));
	}
	FOR_EACH_ENTRY(ops, list_named(walk, "ftrace_ops_trampoline_list", "ftrace_ops", "list"))
		write_line(walk, object_number(ops, "trampoline"), 't',
		           view_of("ftrace_trampoline"), "__builtin__ftrace");
	/* Before Linux 5.7, that list held other structs. */
	if (!object_at(walk, "bpf_ksym", 0).type)
		return;
	FOR_EACH_ENTRY(code, list_named(walk, "bpf_kallsyms", "bpf_ksym", "lnode"))
		write_line(walk, object_number(code, "start"), 't',
		           view_of(OBJECT_STRING(code, "name")), "bpf");
}
