/*
 * Puts a table of symbols where the traced boot had them, and takes out those that it cannot place.
 * Each boot loads its kernel and modules at new addresses, so a table from another boot, or a
 * System.map, is right only after a move.
 */
#include "kernel/symbols.h"

#define COPY_AGAIN "copy /proc/kallsyms in the traced boot"
#define GAP_CUT "is cut short, or lacks lines; " COPY_AGAIN
#define GAP_NO_MODULES "lacks modules: it is a System.map, or is cut short"
#define GAP_OTHER_BOOT "does not say where the traced boot had its modules; " COPY_AGAIN
#define GAP_MISPLACED_MODULES                                                                      \
	"has modules that do not fit the records: it is of another boot, or cut short; " COPY_AGAIN
#define GAP_LAST_BOOT "is of the next boot, and last_boot_info does not place every module"

/* Decides on one of a module's symbols, and may change its address; false to drop it. */
typedef bool module_mover(const struct symbols *symbols, struct symbol_entry *entry);

static void note_gap(struct symbols *symbols, const char *gap)
{
	symbols->is_partial = true;
	symbols->gap = gap;
}

/* Adds `offset` to the kernel's own symbols. With no mover, the modules' are dropped. */
static void move(struct symbols *symbols, uint64_t offset, module_mover *mover, const char *gap)
{
	struct symbol_table *table = &symbols->table;
	size_t kept = 0;

	for (size_t i = 0; i < table->sorted.count; i++) {
		struct symbol symbol = table->sorted.items[i];

		symbol.address += offset;
		if (symbol.in_module) {
			struct symbol_entry entry = kallsyms_entry(table, i);
			bool is_torn =
				table->is_cut && view_equal(entry.module, table->last_module);

			if (!mover || is_torn || !mover(symbols, &entry))
				continue;
			symbol.address = entry.address;
		}
		table->sorted.items[kept++] = symbol;
	}
	table->sorted.count = kept;
	for (enum landmark landmark = 0; landmark < LANDMARK_COUNT; landmark++)
		table->landmarks[landmark] += table->landmarks[landmark] ? offset : 0;
	table->kernel =
		(struct address_range){ table->kernel.start + offset, table->kernel.end + offset };
	table->is_changed = true;
	if (!kallsyms_sort(table)) {
		table->sorted.count = 0;
		error_no_memory(&symbols->error);
	}
	symbols->offset += offset;
	note_gap(symbols, gap);
}

/* A module's data lies apart from its code, and last_boot_info does not say where. */
static bool move_to_last_boot(const struct symbols *symbols, struct symbol_entry *entry)
{
	const struct map *modules = &symbols->last_boot.modules;
	const struct module *all = modules->items;
	struct module *own = modules_find(modules, entry->module);

	if (!own || !is_code_type(entry->type))
		return false;
	/* A module's code starts a page, and /proc/modules says which if the first has no symbol.
	 */
	if (!own->start_in_table) {
		const struct module *listed = modules_find(&symbols->table.modules, entry->module);

		own->start_in_table = listed && range_has(listed->range, entry->address)
		                              ? listed->range.start
		                              : entry->address & ~(MIN_PAGE_SIZE - 1ULL);
	}
	entry->address += own->range.start - own->start_in_table;
	/* A module that was unloaded stays on the list, and another may have taken its place. */
	for (size_t i = 0; i < modules->count; i++) {
		if (&all[i] != own && all[i].range.start >= own->range.start &&
		    all[i].range.start <= entry->address)
			return false;
	}
	return true;
}

/* kallsyms has the modules in the order of /proc/modules. A cut or a hole tears those beside it. */
static bool keep_whole_modules(const struct symbols *symbols, struct symbol_entry *entry)
{
	const struct map *modules = &symbols->table.modules;
	const struct module *all = modules->items, *own = modules_find(modules, entry->module);

	if (own && own > all && !own[-1].has_symbols)
		return false;
	return !own || own + 1 == all + modules->count || own[1].has_symbols;
}

static void follow_last_boot(struct symbols *symbols)
{
	const struct last_boot *last_boot = &symbols->last_boot;
	const uint64_t *landmarks = symbols->table.landmarks;
	/* Only arm64 leaves _text out, and there it lies one segment before _stext. */
	uint64_t text = landmarks[LANDMARK_TEXT] ? landmarks[LANDMARK_TEXT]
	                                         : landmarks[LANDMARK_STEXT] & ~((2ULL << 20) - 1);

	if (last_boot->text) {
		move(symbols, last_boot->text - text, move_to_last_boot, GAP_LAST_BOOT);
		return;
	}
	/* A kallsyms that the user kept from the traced boot is in place already. */
	if (symbols->is_named &&
	    address_samples_judge(&symbols->samples, &symbols->table).is_confirmed)
		return;
	if (last_boot->text_delta)
		move(symbols, -last_boot->text_delta, NULL, GAP_LAST_BOOT);
}

static uint64_t stated_offset(const struct symbols *symbols)
{
	for (enum landmark landmark = 0; landmark < LANDMARK_COUNT; landmark++) {
		if (symbols->stated[landmark] && symbols->table.landmarks[landmark])
			return symbols->stated[landmark] - symbols->table.landmarks[landmark];
	}
	return 0;
}

/*
 * A cut costs the last module. Any other may lack symbols because it has no code, so the records
 * must show some. The list starts with the newest, which may be newer than the copy of kallsyms.
 */
static bool lacks_listed_modules(const struct symbols *symbols)
{
	const struct module *listed = symbols->table.modules.items;
	size_t count = symbols->table.modules.count;
	bool follows_one = false;

	for (size_t i = 0; i < count; i++) {
		follows_one |= listed[i].has_symbols;
		if (listed[i].has_symbols || !follows_one)
			continue;
		FOR_EACH(const struct address_sample, sample, &symbols->samples.by_address) {
			if (range_has(listed[i].range, sample->key))
				return true;
		}
	}
	return count && !listed[count - 1].has_symbols;
}

/* A module's symbols are in no order, so with some of them missing, the others reach too far. */
static void find_gaps(struct symbols *symbols, bool some_unplaced)
{
	const struct symbol_table *table = &symbols->table;
	const struct module *listed = table->modules.items;
	size_t count = table->modules.count;
	bool lacks_last = count && !view_equal(listed[count - 1].name, table->last_module);
	bool lacks_modules = (lacks_last || some_unplaced) && lacks_listed_modules(symbols);
	bool may_want_modules = symbols->is_named ||
	                        (some_unplaced && !symbols->contents->sides[SIDE_MODULES].data);

	if (table->is_marked_partial)
		note_gap(symbols, NULL);
	else if (table->is_cut || (lacks_modules && some_unplaced))
		move(symbols, 0, keep_whole_modules, GAP_CUT);
	else if (lacks_modules || (may_want_modules && !table->last_module.size))
		note_gap(symbols, GAP_NO_MODULES);
}

void symbols_relocate(struct symbols *symbols)
{
	struct symbol_table *table = &symbols->table;
	uint64_t stated = stated_offset(symbols);

	if (symbols->last_boot.is_set)
		follow_last_boot(symbols);
	else if (stated)
		move(symbols, stated, NULL, GAP_OTHER_BOOT);
	struct verdict verdict = address_samples_judge(&symbols->samples, table);
	uint64_t found =
		verdict.is_confirmed ? 0 : address_samples_find_offset(&symbols->samples, table);

	if (!found && verdict.kernel_misfits) {
		contents_warn(
			symbols->contents,
			"%s: kallsyms does not fit the addresses in the records, so symbols print as <?address>; it is of another boot or kernel: " COPY_AGAIN,
			symbols->path);
		table->sorted.count = 0;
		return;
	}
	if (found || verdict.modules_misfit)
		move(symbols, found, NULL, found ? GAP_OTHER_BOOT : GAP_MISPLACED_MODULES);
	else if (!table->is_changed)
		find_gaps(symbols, verdict.some_unplaced);
	bool is_down = (int64_t)symbols->offset < 0;

	if (found || stated)
		contents_warn(
			symbols->contents,
			"%s: kallsyms is of another boot, or a System.map; the kernel's symbols were moved by %s0x%jx to fit the records",
			symbols->path, is_down ? "-" : "",
			(uintmax_t)(is_down ? -symbols->offset : symbols->offset));
	address_samples_find_holes(&symbols->samples, table);
}
