/*
 * What cannot have changed between a record and the crash: read-only data, and a few variables that
 * are set once at boot. Only these may be read to print a record, by any thread.
 */
#include "input/dump/steps.h"

#define MODULE_PARTS 16

/* Those with which each architecture turns a page's number into its address. All are longs. */
void constants_write_variables(struct walk *walk)
{
	static const char *const names[] = {
		"vmemmap_base",         "page_offset_base", "vmalloc_base",    "phys_base",
		"memstart_addr",        "vmemmap",          "physvirt_offset", "kimage_voffset",
		"vabits_actual",        "mem_map",          "phys_ram_base",   "vmemmap_start_pfn",
		"__pv_phys_pfn_offset",
	};
	uint64_t page_size = number_after(walk->memory->vmcoreinfo, "SIZE(page)=");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct draft line = draft_start(walk);

		walk_print(walk, "%s 0x%jx\n", names[i],
		           walk_long(walk, walk_symbol(walk, names[i])));
		draft_keep(walk, line);
	}
	if (page_size)
		walk_print(walk, "sizeof(page) 0x%jx\n", page_size);
	walk_print(walk, "_stext 0x%jx\n", walk_symbol(walk, "_stext"));
}

static bool read_string(void *context, uint64_t address, char *buffer, size_t size)
{
	const struct walk *walk = context;
	struct ftd_error error = { 0 };
	uint64_t room = 0;

	for (size_t i = 0; i < walk->constants.count && !room; i++) {
		if (range_has(walk->constants.items[i], address))
			room = MIN(size, walk->constants.items[i].end - address);
	}
	for (size_t done = 0, part; done < room; done += part) {
		part = block_part(address + done, room - done);
		if (!walk->memory->read(walk->memory, address + done, buffer + done, part, &error))
			break;
		if (memchr(buffer + done, '\0', part))
			return true;
	}
	if (error.code == FTD_ERR_MEMORY)
		contents_out_of_memory(walk->contents);
	else if (error.code)
		contents_warn(walk->contents, "%s", error.message);
	return false;
}

static void add_range(struct walk *walk, uint64_t start, uint64_t end)
{
	if (start && start < end)
		LIST_PUSH(&walk->constants, &walk->error, (struct address_range){ start, end });
}

bool module_is_formed(struct object module)
{
	return object_number(module, "state") !=
	       enumerator_or(module.walk, "MODULE_STATE_UNFORMED", UINT64_MAX);
}

/* Since Linux 6.4 each part of a module lies by itself; before, they followed one another. */
static void add_module(struct object module)
{
	struct walk *walk = module.walk;
	struct object layout = object_member(module, "core_layout");
	uint64_t parts = MIN(object_length(object_member(module, "mem")), MODULE_PARTS);
	uint64_t base = 0, size = 0;

	if (layout.type) {
		base = object_number(layout, "base");
		size = object_number(layout, "size") + object_number(module, "init_layout.size");
		add_range(walk, base + object_number(layout, "text_size"),
		          base + object_number(layout, "ro_size"));
	}
	for (uint64_t i = 0; i < parts; i++) {
		struct object part = object_element(module, "mem", i);
		uint64_t start = object_number(part, "base");

		size += object_number(part, "size");
		if (i == enumerator_or(walk, "MOD_TEXT", 0))
			base = start;
		if (i == enumerator_or(walk, "MOD_RODATA", UINT64_MAX))
			add_range(walk, start, start + object_number(part, "size"));
	}
	if (layout.type || parts)
		walk_print(walk, "%s %ju - - Live 0x%jx\n", OBJECT_STRING(module, "name"), size,
		           base);
}

void constants_find(struct walk *walk)
{
	uint64_t start = walk_symbol(walk, "__start_rodata");
	uint64_t end = walk_symbol(walk, "__end_rodata");
	/* This part is written while the kernel boots, and events may be on by then. */
	uint64_t late = walk_symbol(walk, "__start_ro_after_init");
	uint64_t late_end = walk_symbol(walk, "__end_ro_after_init");

	if (late < start || late_end > end)
		late = late_end = end;
	add_range(walk, start, late);
	add_range(walk, late_end, end);
	FOR_EACH_ENTRY(module, list_named(walk, "modules", "module", "list")) {
		struct draft line = draft_start(walk);

		if (module_is_formed(module))
			add_module(module);
		draft_keep(walk, line);
	}
	walk->contents->read_string = read_string;
	walk->contents->string_context = walk;
}
