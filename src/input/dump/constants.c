/*
 * What cannot have changed between a record and the crash: read-only data, and a few variables that
 * are set once at boot. Only these may be read to print a record, by any thread.
 */
#include <inttypes.h>

#include "base/lines.h"
#include "input/dump/steps.h"
#include "kernel/kallsyms.h"

struct constants {
	struct contents *contents;
	const struct memory *memory;
	LIST(struct address_range) ranges;
};

static void constants_free(void *object)
{
	free(((struct constants *)object)->ranges.items);
}

static uint64_t bytes_from(const struct constants *constants, uint64_t address)
{
	for (size_t i = 0; i < constants->ranges.count; i++) {
		const struct address_range *range = &constants->ranges.items[i];

		if (range_has(*range, address))
			return range->end - address;
	}
	return 0;
}

static bool read_string(void *context, uint64_t address, char *buffer, size_t size)
{
	const struct constants *constants = context;
	const struct memory *memory = constants->memory;
	struct ftd_error error = { 0 };

	size = (size_t)MIN(size, bytes_from(constants, address));
	for (size_t done = 0, part; done < size; done += part) {
		part = block_part(address + done, size - done);
		if (memory->read(memory->context, address + done, buffer + done, part, &error) !=
		    PRESENT)
			break;
		if (memchr(buffer + done, '\0', part))
			return true;
	}
	if (error.code == FTD_ERR_MEMORY)
		contents_out_of_memory(constants->contents);
	else if (error.code)
		contents_warn(constants->contents, "%s", error.message);
	return false;
}

void constants_add(struct walk *walk, uint64_t start, uint64_t end)
{
	struct constants *constants = walk->contents->string_context;

	if (start && start < end)
		LIST_PUSH(&constants->ranges, &walk->error, (struct address_range){ start, end });
}

/* Those with which each architecture turns a page's number into its address. All are longs. */
static void write_variables(struct walk *walk)
{
	static const char *const names[] = {
		"vmemmap_base",         "page_offset_base", "vmalloc_base",    "phys_base",
		"memstart_addr",        "vmemmap",          "physvirt_offset", "kimage_voffset",
		"vabits_actual",        "mem_map",          "phys_ram_base",   "vmemmap_start_pfn",
		"__pv_phys_pfn_offset",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t misses = walk->misses,
			 value = walk_long(walk, walk_symbol(walk, names[i]));

		if (walk->misses == misses)
			walk_print(walk, "%s 0x%" PRIx64 "\n", names[i], value);
	}
	uint64_t page_size = number_after(walk->memory->vmcoreinfo, "SIZE(page)=");

	if (page_size)
		walk_print(walk, "sizeof(page) 0x%" PRIx64 "\n", page_size);
	walk_print(walk, "_stext 0x%" PRIx64 "\n", walk_symbol(walk, "_stext"));
	walk->contents->sides[SIDE_VARIABLES] = walk_take_text(walk);
}

bool constants_start(struct walk *walk)
{
	struct contents *contents = walk->contents;
	struct constants *constants =
		contents_new(contents, sizeof(*constants), constants_free, &walk->error);
	uint64_t start = walk_symbol(walk, "__start_rodata"),
		 end = walk_symbol(walk, "__end_rodata");
	/* This part is written while the kernel boots, and events may be on by then. */
	uint64_t late = walk_symbol(walk, "__start_ro_after_init");
	uint64_t late_end = walk_symbol(walk, "__end_ro_after_init");

	if (!constants)
		return false;
	*constants = (struct constants){ .contents = contents, .memory = walk->memory };
	contents->read_string = read_string;
	contents->string_context = constants;
	if (late < start || late_end > end)
		late = late_end = end;
	constants_add(walk, start, late);
	constants_add(walk, late_end, end);
	write_variables(walk);
	return walk_ok(walk);
}
