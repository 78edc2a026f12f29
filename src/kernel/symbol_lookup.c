/* From an address to a symbol, by the rules of the kernel's kallsyms_lookup(). */
#include "kernel/kallsyms.h"

#include "base/bounds.h"
#include "kernel/quirks.h"

#define LONGEST_FUNCTION (64U << 10)

static bool is_code(const struct symbol_entry *entry)
{
	return is_code_type(entry->type);
}

static bool same_module(const struct symbol_entry *a, const struct symbol_entry *b)
{
	return view_equal(a->module, b->module);
}

/* Of two neighbours in a module. Without types, a new section shows by starting a page. */
static bool is_same_kind(const struct symbol_entry *entry, const struct symbol_entry *next)
{
	if (next->type != UNKNOWN_SYMBOL_TYPE)
		return is_code(entry) == is_code(next);
	return next->address % MIN_PAGE_SIZE && next->address - entry->address < LONGEST_FUNCTION;
}

bool symbol_bears_on_others(const struct symbol_table *table, size_t index)
{
	struct symbol_entry entry = kallsyms_entry(table, index);

	if (!entry.module.size)
		return kallsyms_landmark(entry.name) < LANDMARK_COUNT ||
		       (table->is_cut && entry.address == table->kernel.end);
	if (!index || index + 1 == table->sorted.count)
		return true;
	struct symbol_entry before = kallsyms_entry(table, index - 1),
			    after = kallsyms_entry(table, index + 1);

	return !same_module(&before, &entry) || !same_module(&entry, &after) ||
	       is_code(&before) != is_code(&after);
}

/* The first of the symbols up to `index` that are of its module and, if asked, also data. */
static size_t first_like(const struct symbol_table *table, size_t index, bool data_only)
{
	struct symbol_entry own = kallsyms_entry(table, index);
	size_t low = 0;

	while (low < index) {
		size_t middle = (low + index) / 2;
		struct symbol_entry entry = kallsyms_entry(table, middle);

		if (same_module(&entry, &own) && !(data_only && is_code(&entry)))
			index = middle;
		else
			low = middle + 1;
	}
	return index;
}

/* A module's symbol: where its size says that it ends, and up to where it is still the answer. */
struct extent {
	uint64_t end, reach;
};

/*
 * Before Linux 6.4 a module is one piece, code first. Sizes stop at the end of the code, which
 * makes those of data negative, and the last symbol answers for all that follows it.
 */
static struct extent extent_in_one_piece(const struct symbol_table *table, size_t index,
                                         const struct symbol_entry *entry,
                                         const struct symbol_entry *next)
{
	const struct module *module = modules_find(&table->modules, entry->module);
	uint64_t page = table->machine->page_size;
	struct extent extent = { align_up(entry->address + 1, page),
		                 module ? module->range.end : 0 };

	if (next && same_module(entry, next)) {
		uint64_t code_end = MAX(extent.end, next->address & ~(page - 1));

		extent.end =
			is_same_kind(entry, next) ? next->address : MIN(next->address, code_end);
		extent.reach = next->address;
	} else if (extent.reach <= entry->address) {
		/* If kallsyms leaves data out, we allow for as much of it as there is code. */
		uint64_t start = table->sorted.items[first_like(table, index, false)].address;
		bool has_gaps = table->is_changed || table->is_marked_partial;

		extent.reach = extent.end;
		if (!table->landmarks[LANDMARK_END] && !has_gaps)
			extent.reach += extent.end - start + 4 * page;
	}
	if (!is_code(entry))
		extent.end =
			table->sorted.items[first_like(table, index, true)].address & ~(page - 1);
	return extent;
}

/* Since then, each kind of section has pages of its own. */
static struct extent extent_in_module(const struct symbol_table *table, size_t index,
                                      const struct symbol_entry *entry,
                                      const struct symbol_entry *next)
{
	uint64_t end = align_up(entry->address + 1,
	                        table->machine->page_size == 65536 ? 65536 : MIN_PAGE_SIZE);

	if (!kernel_has(table->machine, QUIRK_MODULES_IN_PIECES) && !view_is(entry->module, "bpf"))
		return extent_in_one_piece(table, index, entry, next);
	if (next &&
	    (next->address < end || (same_module(entry, next) && is_same_kind(entry, next))))
		end = next->address;
	return (struct extent){ end, end };
}

/* Among names for one address, compare_symbols() in scripts/kallsyms.c puts the lowest first. */
static size_t alias_rank(const struct symbol_entry *entry)
{
	size_t underscores = 0;

	while (underscores < MIN(entry->name.size, 255) && entry->name.data[underscores] == '_')
		underscores++;
	return ((entry->type | 0x20) == 'w' ? 512U : 0) +
	       (kallsyms_is_linker_name(entry->name) ? 256U : 0) + underscores;
}

/* /proc/kallsyms has the best name first already, but a System.map has them by the alphabet. */
static struct symbol_entry best_alias(const struct symbol_table *table, size_t *index, size_t end)
{
	struct symbol_entry best = kallsyms_entry(table, *index);

	for (size_t i = *index + 1; i < end && !best.module.size && alias_rank(&best); i++) {
		struct symbol_entry alias = kallsyms_entry(table, i);

		if (!alias.module.size && alias_rank(&alias) < alias_rank(&best)) {
			best = alias;
			*index = i;
		}
	}
	return best;
}

bool symbol_lookup(const struct symbol_table *table, uint64_t address, struct symbol_match *match)
{
	size_t above = kallsyms_first_above(table, address);

	match->index = above ? above - 1 : 0;
	if (!above || UNLIKELY(table->sorted.items[above - 1].precedes_hole))
		return false;
	uint64_t start = table->sorted.items[above - 1].address;

	if (above > 1 && table->sorted.items[above - 2].address == start)
		match->index = kallsyms_first_above(table, start - 1);
	struct symbol_entry entry = best_alias(table, &match->index, above);
	const struct symbol *next =
		above < table->sorted.count ? &table->sorted.items[above] : NULL;
	uint64_t end;

	if (entry.module.size) {
		struct symbol_entry after = next ? kallsyms_entry(table, above) : entry;
		struct extent extent =
			extent_in_module(table, match->index, &entry, next ? &after : NULL);

		end = extent.end;
		/* Trampolines are listed for perf's sake, but the kernel does not look them up. */
		if (address >= extent.reach || take_prefix(&entry.module, "__builtin__"))
			return false;
		if (view_is(entry.module, "bpf"))
			entry.module.size = 0;
	} else if (range_has(table->kernel, address) ||
	           range_has(kernel_part(table, LANDMARK_SINITTEXT), address)) {
		end = next && !next->in_module ? next->address : table->kernel.end;
	} else {
		return false;
	}
	*match = (struct symbol_match){
		entry.name, entry.module, address - entry.address,
		extend(end - entry.address, table->machine->long_size, false), match->index
	};
	return true;
}
