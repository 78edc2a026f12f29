#include "kernel/symbols.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "kernel/kallsyms.h"
#include "kernel/quirks.h"

const struct symbol_table *symbols_table(struct symbols *symbols)
{
	if (!symbols->usable)
		return NULL;
	if (UNLIKELY(!atomic_load_explicit(&symbols->loaded, memory_order_acquire))) {
		pthread_mutex_lock(&symbols->lock);
		if (!symbols->loaded && !kallsyms_load(symbols))
			symbols->table.sorted.count = 0;
		symbols->loaded = true;
		pthread_mutex_unlock(&symbols->lock);
	}
	return symbols->table.sorted.count ? &symbols->table : NULL;
}

static size_t first_above(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->sorted.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->sorted.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_code(const struct symbol_entry *entry)
{
	return (entry->type | 0x20) == 't' || (entry->type | 0x20) == 'w';
}

static bool same_module(const struct symbol_entry *a, const struct symbol_entry *b)
{
	return span_equal(a->module, b->module);
}

bool symbol_bears_on_others(const struct symbol_table *table, size_t index)
{
	struct symbol_entry entry = kallsyms_entry(table, index);

	if (!entry.module.size)
		return kallsyms_is_landmark(entry.name);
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
static struct extent extent_in_one_piece(const struct symbols *symbols, size_t index,
                                         const struct symbol_entry *entry,
                                         const struct symbol_entry *next)
{
	const struct symbol_table *table = &symbols->table;
	uint64_t page = symbols->machine->page_size;
	struct extent extent = { align_up(entry->address + 1, page),
		                 kallsyms_module_end(symbols, entry->module) };

	if (next && same_module(entry, next)) {
		uint64_t code_end = MAX(extent.end, next->address & ~(page - 1));

		extent.end = is_code(next) ? next->address : MIN(next->address, code_end);
		extent.reach = next->address;
	} else if (extent.reach <= entry->address) {
		/* If kallsyms leaves data out, we allow for as much of it as there is code. */
		uint64_t start = table->sorted.items[first_like(table, index, false)].address;

		extent.reach = extent.end + (table->has_data ? 0 : extent.end - start + 4 * page);
	}
	if (!is_code(entry))
		extent.end =
			table->sorted.items[first_like(table, index, true)].address & ~(page - 1);
	return extent;
}

/* Since then, each kind of section has pages of its own. */
static struct extent extent_in_module(const struct symbols *symbols, size_t index,
                                      const struct symbol_entry *entry,
                                      const struct symbol_entry *next)
{
	uint64_t end = align_up(entry->address + 1,
	                        symbols->machine->page_size == 65536 ? 65536 : MIN_PAGE_SIZE);

	if (!kernel_has(symbols->machine, QUIRK_MODULES_IN_PIECES) &&
	    !span_is(entry->module, "bpf"))
		return extent_in_one_piece(symbols, index, entry, next);
	if (next &&
	    (next->address < end || (same_module(entry, next) && is_code(entry) == is_code(next))))
		end = next->address;
	return (struct extent){ end, end };
}

bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match)
{
	const struct symbol_table *table = symbols_table(symbols);
	size_t above = table ? first_above(table, address) : 0;

	match->index = 0;
	if (!above)
		return false;
	match->index = first_above(table, table->sorted.items[above - 1].address - 1);
	struct symbol_entry entry = kallsyms_entry(table, match->index), next = { 0 };
	bool has_next = above < table->sorted.count;
	uint64_t end;

	if (has_next)
		next = kallsyms_entry(table, above);
	if (entry.module.size) {
		struct extent extent =
			extent_in_module(symbols, match->index, &entry, has_next ? &next : NULL);

		end = extent.end;
		/* Trampolines are listed for perf's sake, but the kernel does not look them up. */
		if (address >= extent.reach || take_prefix(&entry.module, "__builtin__"))
			return false;
		if (span_is(entry.module, "bpf"))
			entry.module.size = 0;
	} else if (range_has(table->kernel, address) || range_has(table->init, address)) {
		end = has_next && !next.module.size ? next.address : table->kernel.end;
	} else {
		return false;
	}
	*match = (struct symbol_match){
		entry.name, entry.module, address - entry.address,
		extend(end - entry.address, symbols->machine->long_size, false), match->index
	};
	return true;
}

bool symbols_address_of(struct symbols *symbols, struct span name, uint64_t *address)
{
	const struct symbol_table *table = symbols_table(symbols);

	for (size_t i = 0; table && i < table->sorted.count; i++) {
		if (span_equal(kallsyms_entry(table, i).name, name)) {
			*address = table->sorted.items[i].address;
			return true;
		}
	}
	return false;
}

struct address_range symbols_range_of(struct symbols *symbols, struct span name)
{
	const struct symbol_table *table = symbols_table(symbols);
	struct symbol_match match;

	for (size_t i = 0; table && i < table->sorted.count; i++) {
		struct symbol_entry entry = kallsyms_entry(table, i);

		if (span_equal(entry.name, name) && symbols_find(symbols, entry.address, &match))
			return (struct address_range){ entry.address, entry.address + match.size };
	}
	return (struct address_range){ 0 };
}

void symbols_init(struct symbols *symbols, struct contents *contents, const struct machine *machine)
{
	bool present = contents->sides[SIDE_KALLSYMS].size || contents->kallsyms.size;

	*symbols = (struct symbols){ .contents = contents,
		                     .machine = machine,
		                     .usable = present && kallsyms_has_addresses(contents),
		                     .lock = PTHREAD_MUTEX_INITIALIZER };
	if (present && !symbols->usable)
		contents_warn(
			contents,
			"%s: kallsyms has only zero addresses, so symbols print as <?address>; copy /proc/kallsyms as root, in the same boot",
			contents->kallsyms.path ? contents->kallsyms.path : contents->path);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->table.sorted.items);
	map_free(&symbols->modules);
	free(symbols->owned_text);
}
