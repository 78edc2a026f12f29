#include "input/dump/dump.h"

#include "base/lines.h"
#include "contents/files.h"
#include "input/dump/physical.h"
#include "input/dump/steps.h"
#include "kernel/facts.h"

struct dump {
	pthread_mutex_t lock; /* guards the rest, once the dump is open */
	struct walk walk;
	struct arena late_arena;
	struct view late_sides[SIDE_COUNT];
};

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
	log_describe_panic(walk);
	instances_add(walk);
	return walk_progress(walk, 1);
}

/* What corrupt lists spoil is left out: the records are still good. */
static bool walk_late(struct dump *dump, enum side side, struct facts *facts)
{
	struct walk *walk = &dump->walk;

	walk_resume(walk, &facts->btf);
	clocks_write_offsets(walk);
	if (!btf_set_files(walk->types)->list.count)
		walk_warn_of_lack(walk, "the types of tasks and of the log");
	else if (side == SIDE_TASKS)
		tasks_write(walk, &facts->symbols);
	else
		log_write(walk);
	if (walk->error.code == FTD_ERR_LIMIT) {
		contents_warn(walk->contents, "%s", walk->error.message);
		walk->error.code = FTD_OK;
		walk_drop_text(walk, 0);
	}
	struct view text = { walk->text.count ? walk->text.items : "", walk->text.count };

	if (walk_ok(walk) && contents_check_memory(walk->contents, &walk->error))
		dump->late_sides[side] =
			(struct view){ arena_copy(&dump->late_arena, text), text.size };
	walk_pause(walk);
	return dump->late_sides[side].data ? true : walk_no_memory(walk);
}

static bool write_late_side(void *context, enum side side, struct facts *facts, struct view *text,
                            struct ftd_error *error)
{
	struct dump *dump = context;

	pthread_mutex_lock(&dump->lock);
	bool ok = dump->late_sides[side].data || walk_late(dump, side, facts);

	if (ok)
		*text = dump->late_sides[side];
	else
		error_copy(error, &dump->walk.error);
	pthread_mutex_unlock(&dump->lock);
	return ok;
}

static void dump_free(void *object)
{
	struct dump *dump = object;

	map_free(&dump->walk.symbols);
	arena_free(&dump->late_arena);
}

bool dump_read_memory(struct contents *contents, const struct memory *memory,
                      struct ftd_error *error)
{
	struct dump *dump = contents_new(contents, sizeof(*dump), dump_free, error);
	CLEANUP(btf_set_free) struct btf_set types = { 0 };

	if (!dump)
		return false;
	*dump = (struct dump){ .lock = PTHREAD_MUTEX_INITIALIZER,
		               .walk = { .contents = contents, .memory = memory } };
	contents->write_late_side = write_late_side;
	contents->late_context = dump;
	contents->endian = memory->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->long_size = memory->long_size;
	contents->architecture = memory->architecture;
	if (memory->is_cut)
		contents_warn(
			contents,
			"%s: the dump is cut short; what it lacks of the buffers is marked in place",
			contents->path);
	walk_resume(&dump->walk, &types);
	bool ok = walk_all(&dump->walk);

	walk_pause(&dump->walk);
	return ok ? true : error_copy(error, &dump->walk.error);
}

static bool read_parts(struct contents *contents, const struct dump_part *parts, size_t count,
                       struct ftd_error *error)
{
	const struct memory *memory = memory_open(contents, parts, count, error);

	return memory && dump_read_memory(contents, memory, error);
}

bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct dump_part *part = contents_new(contents, sizeof(*part), NULL, error);

	if (!part)
		return false;
	part->file = *file;
	return read_parts(contents, part, 1, error);
}

/* A file's name may hold commas and @ too. */
static bool take_bank(struct view *rest, struct view *name, uint64_t *address)
{
	for (size_t at = 1; at < rest->size; at++) {
		struct view after = view_after(*rest, at);

		if (take_prefix(&after, "@") && take_c_number(&after, address) &&
		    (!after.size || take_prefix(&after, ","))) {
			*name = (struct view){ rest->data, at };
			*rest = after;
			return true;
		}
	}
	return false;
}

size_t dump_count_banks(const char *path)
{
	struct view rest = view_of(path), name;
	uint64_t address;
	size_t count = 0;

	while (take_bank(&rest, &name, &address))
		count++;
	return rest.size ? 0 : count;
}

bool dump_read_banks(struct contents *contents, struct ftd_error *error)
{
	size_t count = dump_count_banks(contents->path);
	struct dump_part *parts = arena_alloc(&contents->arena, count * sizeof(*parts));
	struct view rest = view_of(contents->path), name = { 0 };

	if (!parts)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		parts[i].has_address = take_bank(&rest, &name, &parts[i].address);
		const char *path = contents_copy(contents, name);

		if (!path)
			return error_no_memory(error);
		if (!contents_open_raw(contents, path, &parts[i].file, error))
			return false;
	}
	return read_parts(contents, parts, count, error);
}
