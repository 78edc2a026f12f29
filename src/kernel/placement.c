#include "kernel/placement.h"

#include "base/bounds.h"
#include "base/lines.h"

#define COPY_AGAIN "copy /proc/kallsyms in the traced boot"
#define GAP_CUT "is cut short; " COPY_AGAIN
#define GAP_NO_MODULES "lacks modules: it is a System.map, or is cut short"
#define GAP_OTHER_BOOT "does not say where the traced boot had its modules; " COPY_AGAIN
#define GAP_MISPLACED_MODULES                                                                      \
	"has modules that do not fit the records: it is of another boot, or cut short; " COPY_AGAIN
#define GAP_LAST_BOOT "is of the next boot, and last_boot_info does not place every module"

struct job {
	struct symbol_map *map;
	const struct bearings *bearings;
	struct placement *placement;
	struct modules bases; /* where the table has the code of each module */
};

static void note_gap(struct placement *placement, const char *gap)
{
	placement->is_partial = true;
	placement->gap = gap;
}

static bool move(struct job *job, uint64_t offset, module_mover *mover, const char *gap)
{
	job->placement->offset += offset;
	note_gap(job->placement, gap);
	return kallsyms_move(&job->map->table, offset, mover, job);
}

/* A module's code starts a page, and /proc/modules says which if the first has no symbol. */
static bool find_bases(struct job *job)
{
	const struct symbol_table *table = &job->map->table;

	for (size_t i = 0; i < table->sorted.count; i++) {
		if (!table->sorted.items[i].in_module || !table->sorted.items[i].is_code)
			continue;
		struct symbol_entry entry = kallsyms_entry(table, i);
		const struct module *listed = modules_find(&job->map->modules, entry.module);
		bool is_listed =
			listed && range_has((struct address_range){ listed->start, listed->end },
		                            entry.address);

		if (!modules_find(&job->bases, entry.module) &&
		    !modules_add(
			    &job->bases, entry.module,
			    is_listed ? listed->start : entry.address & ~(MIN_PAGE_SIZE - 1ULL), 0))
			return false;
	}
	return true;
}

/* A module that was unloaded stays on the list, and another may have taken its place. */
static bool is_contested(const struct modules *modules, const struct module *own, uint64_t address)
{
	for (size_t i = 0; i < modules->by_name.count; i++) {
		const struct module *other = module_at(modules, i);

		if (other != own && other->start >= own->start && other->start <= address)
			return true;
	}
	return false;
}

/* A module's data lies apart from its code, and last_boot_info does not say where. */
static bool move_to_last_boot(const void *context, const struct symbol_entry *entry,
                              uint64_t *address)
{
	const struct job *job = context;
	const struct modules *modules = &job->bearings->last_boot.modules;
	const struct module *then = modules_find(modules, entry->module);
	const struct module *now = modules_find(&job->bases, entry->module);
	const struct symbol_table *table = &job->map->table;

	if (!then || !now || !is_code_type(entry->type) ||
	    (table->is_cut && view_equal(entry->module, table->last_module)))
		return false;
	*address += then->start - now->start;
	return !is_contested(modules, then, *address);
}

static bool keep_all_but_the_last(const void *context, const struct symbol_entry *entry,
                                  uint64_t *address)
{
	const struct job *job = context;

	*address = entry->address;
	return !view_equal(entry->module, job->map->table.last_module);
}

static bool follow_last_boot(struct job *job)
{
	const struct last_boot *last_boot = &job->bearings->last_boot;
	const uint64_t *marks = job->map->table.marks;
	/* Only arm64 leaves _text out, and there it lies one segment before _stext. */
	uint64_t text = marks[LANDMARK_TEXT] ? marks[LANDMARK_TEXT]
	                                     : marks[LANDMARK_STEXT] & ~((2ULL << 20) - 1);

	/* A delta is not for a kallsyms that the user kept from the traced boot itself. */
	if (!last_boot->text)
		return !last_boot->text_delta ||
		       (job->bearings->is_named &&
		        witnesses_judge(&job->bearings->witnesses, job->map).is_vouched_for) ||
		       move(job, -last_boot->text_delta, NULL, GAP_LAST_BOOT);
	return find_bases(job) &&
	       move(job, last_boot->text - text, move_to_last_boot, GAP_LAST_BOOT);
}

static uint64_t stated_offset(const struct job *job)
{
	for (enum landmark mark = 0; mark < LANDMARK_COUNT; mark++) {
		if (job->bearings->marks[mark] && job->map->table.marks[mark])
			return job->bearings->marks[mark] - job->map->table.marks[mark];
	}
	return 0;
}

/* kallsyms has the modules in the order of /proc/modules, so a cut always costs the last. */
static bool lacks_listed_modules(const struct symbol_map *map)
{
	const struct symbol_table *table = &map->table;
	size_t count = map->modules.by_name.count;

	if (!count)
		return false;
	struct view last = module_at(&map->modules, count - 1)->name;

	if (view_equal(last, table->last_module))
		return false;
	for (size_t i = 0; i < table->sorted.count; i++) {
		if (table->sorted.items[i].in_module &&
		    view_equal(kallsyms_entry(table, i).module, last))
			return false;
	}
	return true;
}

/* A module's symbols are in no order, so with some of them missing, the others reach too far. */
static bool find_gaps(struct job *job, const struct finding *finding, bool has_module_list)
{
	const struct symbol_table *table = &job->map->table;
	bool lacks_modules = lacks_listed_modules(job->map);
	bool may_want_modules =
		job->bearings->is_named || (finding->some_unplaced && !has_module_list);

	if (table->is_marked_partial)
		note_gap(job->placement, NULL);
	else if (table->is_cut || (lacks_modules && finding->some_unplaced))
		return move(job, 0, keep_all_but_the_last, GAP_CUT);
	else if (lacks_modules || (may_want_modules && !table->last_module.size))
		note_gap(job->placement, GAP_NO_MODULES);
	return true;
}

static void tell_of_move(struct contents *contents, const char *path, uint64_t offset)
{
	bool is_down = (int64_t)offset < 0;

	contents_warn(
		contents,
		"%s: kallsyms is of another boot, or a System.map; the kernel's symbols were moved by %s0x%jx to fit the records",
		path, is_down ? "-" : "", (uintmax_t)(is_down ? -offset : offset));
}

static bool place(struct job *job, struct contents *contents, const char *path)
{
	const struct witnesses *witnesses = &job->bearings->witnesses;
	uint64_t stated = stated_offset(job), found = 0;

	if (job->bearings->last_boot.is_set ? !follow_last_boot(job)
	                                    : stated && !move(job, stated, NULL, GAP_OTHER_BOOT))
		return false;
	struct finding finding = witnesses_judge(witnesses, job->map);

	if (!finding.is_vouched_for)
		found = witnesses_find_offset(witnesses, job->map);
	if (!found && finding.kernel_misfits) {
		contents_warn(
			contents,
			"%s: kallsyms does not fit the addresses in the records, so symbols print as <?address>; it is of another boot or kernel: " COPY_AGAIN,
			path);
		job->map->table.sorted.count = 0;
		return true;
	}
	if (found || stated)
		tell_of_move(contents, path, job->placement->offset + found);
	if (found || finding.modules_misfit)
		return move(job, found, NULL, found ? GAP_OTHER_BOOT : GAP_MISPLACED_MODULES);
	return job->map->table.is_changed ||
	       find_gaps(job, &finding, contents->sides[SIDE_MODULES].data);
}

bool place_symbols(struct symbol_map *map, const struct bearings *bearings,
                   struct placement *placement, struct contents *contents, const char *path)
{
	struct job job = { .map = map, .bearings = bearings, .placement = placement };
	bool ok = place(&job, contents, path);

	modules_free(&job.bases);
	return ok;
}
