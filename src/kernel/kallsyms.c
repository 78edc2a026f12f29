#include "kernel/kallsyms.h"

#include "base/bounds.h"
#include "base/digits.h"
#include "base/lines.h"
#include "base/memory.h"

#define USUAL_LINE_SIZE 32 /* or more */

enum landmark {
	STEXT,
	ETEXT,
	SINITTEXT,
	EINITTEXT,
	END,
	IRQ_START,
	IRQ_END,
	LANDMARKS
};

/* The symbols that mark out the kernel. */
static const char *const landmarks[LANDMARKS] = {
	[STEXT] = "_stext",
	[ETEXT] = "_etext",
	[SINITTEXT] = "_sinittext",
	[EINITTEXT] = "_einittext",
	[END] = "_end",
	[IRQ_START] = "__irqentry_text_start",
	[IRQ_END] = "__irqentry_text_end",
};

/* LANDMARKS if it is none. */
static size_t find_landmark(struct span name)
{
	/* This runs for every symbol, and few pass the first test. */
	bool may_be_one = name.size > 3 && name.data[0] == '_' &&
	                  (name.data[1] != '_' || name.data[2] == 'i');
	size_t i = may_be_one ? 0 : LANDMARKS;

	while (i < LANDMARKS && !span_is(name, landmarks[i]))
		i++;
	return i;
}

bool kallsyms_is_landmark(struct span name)
{
	return find_landmark(name) < LANDMARKS;
}

/*
 * An address has 8 or 16 hex digits, and they are most of the time that loading takes. So they are
 * decoded 8 at once, and checked by encoding them again.
 */
HOT_INLINE bool take_address(struct span *line, uint64_t *address)
{
	const char *start = line->data;

	for (*address = 0; line->size > 8 && line->data - start < 16 && line->data[0] != ' ';
	     *line = span_after(*line, 8)) {
		uint64_t characters = load64(line->data, false);
		uint64_t bits = __builtin_bswap64((characters & 0x0f0f0f0f0f0f0f0fULL) +
		                                  9 * (characters >> 6 & 0x0101010101010101ULL));

		bits = (bits | bits >> 4) & 0x00ff00ff00ff00ffULL;
		bits = (bits | bits >> 8) & 0x0000ffff0000ffffULL;
		uint32_t value = (uint32_t)(bits | bits >> 16);

		if (hex_characters(value) !=
		    (characters | (characters >> 1 & 0x2020202020202020ULL)))
			return false;
		*address = *address << 32 | value;
	}
	return line->data > start;
}

static bool parse_entry(struct span line, struct symbol_entry *entry)
{
	if (!take_address(&line, &entry->address) || line.size < 4 || !is_space(line.data[0]) ||
	    !is_space(line.data[2]))
		return false;
	entry->type = line.data[1];
	line = trim(span_after(line, 3));
	const char *bracket = line.size && line.data[line.size - 1] == ']'
	                              ? memrchr(line.data, '[', line.size)
	                              : NULL;
	size_t name_size = bracket ? (size_t)(bracket - line.data) : line.size;

	entry->name = trim((struct span){ line.data, name_size });
	entry->module = (struct span){ bracket ? bracket + 1 : "",
		                       bracket ? line.size - name_size - 2 : 0 };
	return entry->name.size;
}

struct span symbol_line(const struct symbol_table *table, size_t index)
{
	struct span rest = span_after(table->text, table->sorted.items[index].line), line = rest;

	take_line(&rest, &line);
	return line;
}

struct symbol_entry kallsyms_entry(const struct symbol_table *table, size_t index)
{
	struct symbol_entry entry = { 0 };

	parse_entry(symbol_line(table, index), &entry);
	return entry;
}

/* Arm's $a, $d and $x, and assemblers' local labels, mark kinds of code and name nothing. */
static bool is_mapping_symbol(struct span name)
{
	return name.data[0] == '$' || take_prefix(&name, ".L") || take_prefix(&name, "L0\001");
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
	                                : COMPARE(a->line, b->line);
}

/* The kernel's own symbols come sorted, so only the modules' need sorting and merging in. */
static bool sort_tail(struct symbol_table *table, size_t sorted)
{
	struct symbol *items = table->sorted.items;
	size_t left = table->sorted.count - sorted;

	if (!left)
		return true;
	AUTO_FREE struct symbol *tail = malloc(left * sizeof(*tail));

	if (!tail)
		return false;
	qsort(memcpy(tail, items + sorted, left * sizeof(*tail)), left, sizeof(*tail), by_address);
	while (left) {
		size_t to = sorted + left - 1;

		if (sorted && by_address(&items[sorted - 1], &tail[left - 1]) > 0)
			items[to] = items[--sorted];
		else
			items[to] = tail[--left];
	}
	return true;
}

/* With CONFIG_KALLSYMS_ALL, which brings _end, data has names too. */
static void set_ranges(struct symbol_table *table, const uint64_t *marks, struct address_range seen)
{
	table->kernel.start = marks[STEXT] ? marks[STEXT] : seen.start;
	table->kernel.end = marks[END] ? marks[END] : marks[ETEXT] ? marks[ETEXT] : seen.end;
	table->has_data = marks[END];
	table->init = (struct address_range){ marks[SINITTEXT], marks[EINITTEXT] };
	table->irq_entry = (struct address_range){ marks[IRQ_START], marks[IRQ_END] };
}

static bool parse_table(struct symbol_table *table)
{
	struct address_range seen = { UINT64_MAX, 0 };
	uint64_t marks[LANDMARKS + 1] = { 0 };
	struct span rest = table->text, line;
	struct symbol_entry entry;
	size_t sorted = 0;

	table->sorted.capacity = rest.size / USUAL_LINE_SIZE;
	table->sorted.items = large_alloc((table->sorted.capacity + 1) * sizeof(struct symbol));
	if (!table->sorted.items)
		return false;
	while (take_line(&rest, &line)) {
		if (!parse_entry(line, &entry) || !entry.address || (entry.type | 0x20) == 'a' ||
		    is_mapping_symbol(entry.name))
			continue;
		struct symbol *symbol = LIST_ADD(&table->sorted);

		if (!symbol)
			return false;
		*symbol =
			(struct symbol){ entry.address, (uint32_t)(line.data - table->text.data) };
		if (sorted + 1 == table->sorted.count &&
		    (!sorted || symbol[-1].address <= entry.address))
			sorted++;
		if (entry.module.size)
			continue;
		seen.start = MIN(seen.start, entry.address);
		seen.end = MAX(seen.end, align_up(entry.address + 1, MIN_PAGE_SIZE));
		marks[find_landmark(entry.name)] = entry.address;
	}
	set_ranges(table, marks, seen);
	return sort_tail(table, sorted);
}

struct module {
	uint64_t key; /* the name's hash */
	struct span name;
	uint64_t end;
};

static bool parse_modules(struct symbols *symbols)
{
	struct span rest = symbols->contents->sides[SIDE_MODULES], line, name;
	uint64_t size, start;

	while (take_line(&rest, &line)) {
		if (!take_until(&line, ' ', &name) || !take_number(&line, 10, &size))
			continue;
		const char *hex = memmem(line.data, line.size, " 0x", 3);

		line = span_after(line, hex ? (size_t)(hex + 3 - line.data) : line.size);
		if (!take_number(&line, 16, &start) || !start)
			continue;
		struct module *module =
			map_add(&symbols->modules, span_hash(name), sizeof(*module));

		if (!module)
			return false;
		module->name = name;
		module->end = start + size;
	}
	return true;
}

uint64_t kallsyms_module_end(const struct symbols *symbols, struct span name)
{
	const struct module *module = map_find(&symbols->modules, span_hash(name), sizeof(*module));

	return module && span_equal(module->name, name) ? module->end : 0;
}

bool kallsyms_load(struct symbols *symbols)
{
	const struct raw_file *file = &symbols->contents->kallsyms;
	size_t size = (size_t)file->size;

	symbols->table.text = symbols->contents->sides[SIDE_KALLSYMS];
	if (!symbols->table.text.data) {
		struct raw_io io = { 0 };

		symbols->owned_text = large_alloc(size);
		if (!symbols->owned_text)
			return error_no_memory(&symbols->error);
		if (!raw_read(&io, file, 0, (uint8_t *)symbols->owned_text, size, size))
			return error_copy(&symbols->error, &io.error);
		symbols->table.text = (struct span){ symbols->owned_text, size };
	}
	take_prefix(&symbols->table.text, UTF8_MARK);
	return (parse_modules(symbols) && parse_table(&symbols->table)) ||
	       error_no_memory(&symbols->error);
}

/* Looks at the end of the file only: per-CPU symbols at its start may rightly be 0. */
bool kallsyms_has_addresses(const struct contents *contents)
{
	struct span rest = contents->sides[SIDE_KALLSYMS], line;
	char tail[4096];
	struct symbol_entry entry;

	if (!rest.data) {
		struct raw_io io = { 0 };
		size_t size = (size_t)MIN(contents->kallsyms.size, sizeof(tail));

		rest.data = tail;
		rest.size = raw_read(&io, &contents->kallsyms, contents->kallsyms.size - size,
		                     (uint8_t *)tail, size, size);
	}
	while (take_line(&rest, &line)) {
		if (parse_entry(line, &entry) && entry.address)
			return true;
	}
	return false;
}
