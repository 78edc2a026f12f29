#include "input/dump/dump.h"

#include "base/lines.h"
#include "input/dump/physical.h"
#include "input/dump/steps.h"

bool dump_recognises(struct view first_bytes)
{
	return is_elf_core(first_bytes) || take_prefix(&first_bytes, KDUMP_MAGIC) ||
	       take_prefix(&first_bytes, FLATTENED_MAGIC);
}

static bool walk_all(struct walk *walk)
{
	if (!walk_progress(walk, OPENING_SHARE) || !symbols_write_kernel(walk) ||
	    !walk_progress(walk, 0.2) || !objects_load_types(walk) || !walk_progress(walk, 0.3) ||
	    !instances_count_cpus(walk))
		return false;
	modules_write_symbols(walk);
	walk->contents->sides[SIDE_KALLSYMS] = walk_take_text(walk);
	if (!constants_start(walk))
		return false;
	modules_describe(walk);
	if (!formats_write(walk) || !walk_progress(walk, 0.45))
		return false;
	sides_write(walk);
	clocks_read(walk);
	panic_describe(walk);
	instances_add(walk);
	return walk_progress(walk, 1);
}

bool dump_read_memory(struct contents *contents, const struct memory *memory,
                      const struct ftd_open_options *options, struct ftd_error *error)
{
	CLEANUP(walk_end) struct walk walk;

	contents->endian = memory->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->long_size = memory->long_size;
	contents->architecture = memory->architecture;
	if (memory->is_cut)
		contents_warn(
			contents,
			"%s: the dump is cut short; what it lacks of the buffers is marked in place",
			contents->path);
	walk_start(&walk, contents, memory, options);
	if (!walk_all(&walk))
		return error_copy(error, &walk.error);
	return true;
}

bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	const struct memory *memory = memory_open(contents, file, error);

	return memory && dump_read_memory(contents, memory, contents->options, error);
}
