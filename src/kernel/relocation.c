#include "kernel/relocation.h"

#include "base/bounds.h"
#include "base/lines.h"

#define COPY_AGAIN "copy /proc/kallsyms in the traced boot"
#define GAP_CUT "is cut short, or lacks lines; " COPY_AGAIN
#define GAP_NO_MODULES "lacks modules: it is a System.map, or is cut short"
#define GAP_OTHER_BOOT "does not say where the traced boot had its modules; " COPY_AGAIN
#define GAP_MISPLACED_MODULES                                                                      \
	"has modules that do not fit the records: it is of another boot, or cut short; " COPY_AGAIN
#define GAP_LAST_BOOT "is of the next boot, and last_boot_info does not place every module"

struct relocator {
	struct symbol_map *map;
	const struct boot_layout *boot;
	struct relocation *relocation;
	struct map bases;   /* where the table has the code of each module */
	struct map present; /* those that have any symbol in the table */
};

static void note_gap(struct relocation *relocation, const char *gap)
{
	relocation->is_partial = true;
	relocation->gap = gap;
}

static bool move(struct relocator *relocator, uint64_t offset, module_mover *move_module,
                 const char *gap)
{
	relocator->relocation->offset += offset;
	note_gap(relocator->relocation, gap);
	return kallsyms_move(&relocator->map->table, offset, move_module, relocator);
}

/* A module's code starts a page, and /proc/modules says which if the first has no symbol. */
static bool find_bases(struct relocator *relocator)
{
	const struct symbol_table *table = &relocator->map->table;

	for (size_t i = 0; i < table->sorted.count; i++) {
		if (!table->sorted.items[i].in_module || !table->sorted.items[i].is_code)
			continue;
		struct symbol_entry entry = kallsyms_entry(table, i);
		const struct module *listed = modules_find(&relocator->map->modules, entry.module);
		bool is_listed =
			listed && range_has((struct address_range){ listed->start, listed->end },
		                            entry.address);

		if (!modules_find(&relocator->bases, entry.module) &&
		    !modules_add(
			    &relocator->bases, entry.module,
			    is_listed ? listed->start : entry.address & ~(MIN_PAGE_SIZE - 1ULL), 0))
			return false;
	}
	return true;
}

/* A module that was unloaded stays on the list, and another may have taken its place. */
static bool is_contested(const struct map *modules, const struct module *own, uint64_t address)
{
	for (size_t i = 0; i < modules->count; i++) {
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
	const struct relocator *relocator = context;
	const struct map *modules = &relocator->boot->last_boot.modules;
	const struct module *then = modules_find(modules, entry->module);
	const struct module *now = modules_find(&relocator->bases, entry->module);
	const struct symbol_table *table = &relocator->map->table;

	if (!then || !now || !is_code_type(entry->type) ||
	    (table->is_cut && view_equal(entry->module, table->last_module)))
		return false;
	*address += then->start - now->start;
	return !is_contested(modules, then, *address);
}

static bool find_present(struct relocator *relocator)
{
	const struct symbol_table *table = &relocator->map->table;

	for (size_t i = 0; i < table->sorted.count; i++) {
		if (table->sorted.items[i].in_module &&
		    !modules_add(&relocator->present, kallsyms_entry(table, i).module, 0, 0))
			return false;
	}
	return true;
}

static bool is_absent(const struct relocator *relocator, size_t listed)
{
	return listed < relocator->map->modules.count &&
	       !modules_find(&relocator->present,
	                     module_at(&relocator->map->modules, listed)->name);
}

/* kallsyms has the modules in the order of /proc/modules. A cut or a hole tears those beside it. */
static bool keep_whole_modules(const void *context, const struct symbol_entry *entry,
                               uint64_t *address)
{
	const struct relocator *relocator = context;
	const struct symbol_map *map = relocator->map;
	const struct module *module = modules_find(&map->modules, entry->module);
	size_t listed = module ? (size_t)(module - module_at(&map->modules, 0)) : 0;

	*address = entry->address;
	if (map->table.is_cut && view_equal(entry->module, map->table.last_module))
		return false;
	return !module ||
	       !(is_absent(relocator, listed + 1) || (listed && is_absent(relocator, listed - 1)));
}

static bool follow_last_boot(struct relocator *relocator)
{
	const struct last_boot *last_boot = &relocator->boot->last_boot;
	const uint64_t *landmarks = relocator->map->table.landmarks;
	/* Only arm64 leaves _text out, and there it lies one segment before _stext. */
	uint64_t text = landmarks[LANDMARK_TEXT] ? landmarks[LANDMARK_TEXT]
	                                         : landmarks[LANDMARK_STEXT] & ~((2ULL << 20) - 1);

	/* A kallsyms that the user kept from the traced boot is in place already: skip the delta.
	 */
	if (!last_boot->text)
		return !last_boot->text_delta ||
		       (relocator->boot->is_named &&
		        address_samples_judge(&relocator->boot->samples, relocator->map)
		                .is_confirmed) ||
		       move(relocator, -last_boot->text_delta, NULL, GAP_LAST_BOOT);
	return find_bases(relocator) &&
	       move(relocator, last_boot->text - text, move_to_last_boot, GAP_LAST_BOOT);
}

static uint64_t stated_offset(const struct relocator *relocator)
{
	for (enum landmark landmark = 0; landmark < LANDMARK_COUNT; landmark++) {
		if (relocator->boot->landmarks[landmark] &&
		    relocator->map->table.landmarks[landmark])
			return relocator->boot->landmarks[landmark] -
			       relocator->map->table.landmarks[landmark];
	}
	return 0;
}

/*
 * A cut costs the last module. Any other may lack symbols because it has no code, so the records
 * must show some. The list starts with the newest, which may be newer than the copy of kallsyms.
 */
static bool lacks_listed_modules(const struct relocator *relocator)
{
	size_t count = relocator->map->modules.count;
	bool follows_one = false;

	for (size_t i = 0; i < count; i++) {
		const struct module *module = module_at(&relocator->map->modules, i);

		if (!is_absent(relocator, i))
			follows_one = true;
		else if (follows_one &&
		         address_samples_lie_in(
				 &relocator->boot->samples,
				 (struct address_range){ module->start, module->end }))
			return true;
	}
	return count && is_absent(relocator, count - 1);
}

/* A module's symbols are in no order, so with some of them missing, the others reach too far. */
static bool find_gaps(struct relocator *relocator, const struct verdict *verdict,
                      bool has_module_list)
{
	const struct symbol_table *table = &relocator->map->table;
	size_t listed = relocator->map->modules.count;
	bool lacks_last =
		listed && !view_equal(module_at(&relocator->map->modules, listed - 1)->name,
	                              table->last_module);

	/* Finding which modules are present parses all their lines, so it needs a cause. */
	if ((lacks_last || table->is_cut || verdict->some_unplaced) && !find_present(relocator))
		return false;
	bool lacks_modules =
		(lacks_last || verdict->some_unplaced) && lacks_listed_modules(relocator);
	bool may_want_modules =
		relocator->boot->is_named || (verdict->some_unplaced && !has_module_list);

	if (table->is_marked_partial)
		note_gap(relocator->relocation, NULL);
	else if (table->is_cut || (lacks_modules && verdict->some_unplaced))
		return move(relocator, 0, keep_whole_modules, GAP_CUT);
	else if (lacks_modules || (may_want_modules && !table->last_module.size))
		note_gap(relocator->relocation, GAP_NO_MODULES);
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

static bool place(struct relocator *relocator, struct contents *contents, const char *path)
{
	const struct address_samples *samples = &relocator->boot->samples;
	uint64_t stated = stated_offset(relocator), found = 0;

	if (relocator->boot->last_boot.is_set
	            ? !follow_last_boot(relocator)
	            : stated && !move(relocator, stated, NULL, GAP_OTHER_BOOT))
		return false;
	struct verdict verdict = address_samples_judge(samples, relocator->map);

	if (!verdict.is_confirmed)
		found = address_samples_find_offset(samples, relocator->map);
	if (!found && verdict.kernel_misfits) {
		contents_warn(
			contents,
			"%s: kallsyms does not fit the addresses in the records, so symbols print as <?address>; it is of another boot or kernel: " COPY_AGAIN,
			path);
		relocator->map->table.sorted.count = 0;
		return true;
	}
	if (found || stated)
		tell_of_move(contents, path, relocator->relocation->offset + found);
	bool ok = true;

	if (found || verdict.modules_misfit)
		ok = move(relocator, found, NULL, found ? GAP_OTHER_BOOT : GAP_MISPLACED_MODULES);
	else if (!relocator->map->table.is_changed)
		ok = find_gaps(relocator, &verdict, contents->sides[SIDE_MODULES].data);
	address_samples_find_holes(samples, relocator->map);
	return ok;
}

bool relocate_symbols(struct symbol_map *map, const struct boot_layout *boot,
                      struct relocation *relocation, struct contents *contents, const char *path)
{
	struct relocator relocator = { .map = map, .boot = boot, .relocation = relocation };
	bool ok = place(&relocator, contents, path);

	map_free(&relocator.bases);
	map_free(&relocator.present);
	return ok;
}
