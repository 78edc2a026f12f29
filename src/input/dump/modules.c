#include <inttypes.h>

#include "base/lines.h"
#include "input/dump/steps.h"

#define MODULE_PARTS 16

static bool is_formed(struct object module)
{
	uint64_t unformed;

	return !find_enumerator(module.walk, "MODULE_STATE_UNFORMED", &unformed) ||
	       object_number(module, "state") != unformed;
}

static void write_module_symbols(struct object module)
{
	struct walk *walk = module.walk;
	struct object table = object_target(module, "kallsyms");
	uint64_t misses = walk->misses, count = object_number(table, "num_symtab");
	uint64_t names = object_characters(table, "strtab");
	uint64_t types = object_characters(table, "typetab");
	struct object symbol = object_element(table, "symtab", 0);
	char owner[MODULE_NAME_SIZE], name[SYMBOL_NAME_SIZE];

	OBJECT_STRING(module, "name", owner);
	/* Half a table would give addresses to the wrong functions. */
	for (size_t start = walk->text.count; count--; symbol.address += object_size(symbol)) {
		uint64_t address = object_number(symbol, "st_value");
		char type = (char)(types ? walk_uint(walk, types++, 1)
		                         : object_number(symbol, "st_info"));

		walk_string(walk, names + object_number(symbol, "st_name"), name, sizeof(name));
		if (walk->misses != misses) {
			walk_drop_text(walk, start);
			break;
		}
		if (name[0] && is_printable(type))
			symbols_write_line(walk, address, type, view_of(name), owner);
	}
}

/* ftrace remembers the init functions that a module has freed. */
static void write_freed_functions(struct walk *walk)
{
	char owner[MODULE_NAME_SIZE], name[SYMBOL_NAME_SIZE];

	FOR_EACH_ENTRY (map, linked_list_named(walk, "ftrace_mod_maps", "ftrace_mod_map", "list")) {
		OBJECT_STRING(map, "mod.name", owner);
		FOR_EACH_ENTRY (function, linked_list_at(walk, object_member(map, "funcs").address,
		                                         "ftrace_mod_func", "list")) {
			symbols_write_line(walk, object_number(function, "ip"), 'T',
			                   view_of(OBJECT_STRING(function, "name", name)), owner);
		}
	}
}

static void write_generated_code(struct walk *walk)
{
	static const struct {
		const char *list, *tag, *link, *address;
		const char *name; /* NULL if each has its own */
		const char *owner;
	} kinds[] = {
		{ "ftrace_ops_trampoline_list", "ftrace_ops", "list", "trampoline",
		  "ftrace_trampoline", "__builtin__ftrace" },
		{ "bpf_kallsyms", "bpf_ksym", "lnode", "start", NULL, "bpf" },
	};
	char name[SYMBOL_NAME_SIZE];

	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		if (!object_at(walk, kinds[k].tag, 0).type)
			continue;
		FOR_EACH_ENTRY (
			code, linked_list_named(walk, kinds[k].list, kinds[k].tag, kinds[k].link)) {
			symbols_write_line(walk, object_number(code, kinds[k].address), 't',
			                   view_of(kinds[k].name
			                                   ? kinds[k].name
			                                   : OBJECT_STRING(code, "name", name)),
			                   kinds[k].owner);
		}
	}
}

void modules_write_symbols(struct walk *walk)
{
	uint64_t misses = walk->misses;

	FOR_EACH_ENTRY (module, linked_list_named(walk, "modules", "module", "list")) {
		if (object_has(module, "kallsyms") && is_formed(module))
			write_module_symbols(module);
	}
	write_freed_functions(walk);
	write_generated_code(walk);
	walk_warn_if_missed(walk, misses, "some modules' symbols");
}

/* Since Linux 6.4 each part of a module lies by itself; before, they followed one another. */
static void describe_module(struct object module)
{
	struct walk *walk = module.walk;
	struct object layout = object_member(module, "core_layout");
	uint64_t base, size = 0, text = 0, constant;
	char name[MODULE_NAME_SIZE];

	if (layout.type) {
		base = object_number(layout, "base");
		size = object_number(layout, "size") + object_number(module, "init_layout.size");
		constants_add(walk, base + object_number(layout, "text_size"),
		              base + object_number(layout, "ro_size"));
	} else {
		uint64_t parts = MIN(object_length(object_member(module, "mem")), MODULE_PARTS);

		find_enumerator(walk, "MOD_TEXT", &text);
		base = object_number(object_element(module, "mem", text), "base");
		for (uint64_t i = 0; i < parts; i++)
			size += object_number(object_element(module, "mem", i), "size");
		if (find_enumerator(walk, "MOD_RODATA", &constant)) {
			struct object part = object_element(module, "mem", constant);
			uint64_t start = object_number(part, "base");

			constants_add(walk, start, start + object_number(part, "size"));
		}
	}
	walk_print(walk, "%s %" PRIu64 " - - Live 0x%" PRIx64 "\n",
	           OBJECT_STRING(module, "name", name), size, base);
}

/* The name becomes a file's when the capture is exported. */
static bool is_module_name(const char *name)
{
	size_t size = 0;

	while (is_word(name[size]) || name[size] == '-')
		size++;
	return size && !name[size] && !equal(name, "vmlinux");
}

static void add_types(struct walk *walk)
{
	struct contents *contents = walk->contents;
	uint64_t misses = walk->misses;
	char name[MODULE_NAME_SIZE];

	FOR_EACH_ENTRY (entry, linked_list_named(walk, "btf_modules", "btf_module", "list")) {
		if (!is_module_name(OBJECT_STRING(entry, "module.name", name)))
			continue;
		struct view bytes = walk_copy(walk, object_number(entry, "btf.data"),
		                              object_number(entry, "btf.data_size"));

		if (bytes.size)
			contents_add_btf(contents, contents_copy(contents, view_of(name)), bytes,
			                 &walk->error);
	}
	walk_warn_if_missed(walk, misses, "some modules' types");
}

void modules_describe(struct walk *walk)
{
	FOR_EACH_ENTRY (module, linked_list_named(walk, "modules", "module", "list")) {
		uint64_t misses = walk->misses;
		size_t start = walk->text.count;

		if (is_formed(module))
			describe_module(module);
		if (walk->misses != misses)
			walk_drop_text(walk, start);
	}
	walk->contents->sides[SIDE_MODULES] = walk_take_text(walk);
	if (!walk->contents->options->btf)
		add_types(walk);
}
