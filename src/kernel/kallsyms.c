#include "kernel/kallsyms.h"

#include "base/bounds.h"
#include "base/text.h"

#define USUAL_LINE_SIZE 32 /* or more */
#define LONGEST_LINE 1024
/* Several times the longest function of a distribution's kernel, to allow for sanitizers. */
#define LEAST_HOLE (128U << 10)
/* A kernel that lists only code still lists the bounds of its sections, but fewer than this. */
#define MANY_DATA_SYMBOLS 1000

const char *const landmark_names[LANDMARK_COUNT] = {
	[LANDMARK_TEXT] = "_text",
	[LANDMARK_STEXT] = "_stext",
	[LANDMARK_ETEXT] = "_etext",
	[LANDMARK_SINITTEXT] = "_sinittext",
	[LANDMARK_EINITTEXT] = "_einittext",
	[LANDMARK_END] = "_end",
	[LANDMARK_IRQ_START] = "__irqentry_text_start",
	[LANDMARK_IRQ_END] = "__irqentry_text_end",
};

enum landmark kallsyms_landmark(struct view name)
{
	/* This runs for every symbol, and few pass the first test. */
	bool may_be_one = name.size > 3 &&
	                  (name.data[0] == '_') & ((name.data[1] != '_') | (name.data[3] == 'r'));
	enum landmark landmark = may_be_one ? 0 : LANDMARK_COUNT;

	while (landmark < LANDMARK_COUNT && !view_is(name, landmark_names[landmark]))
		landmark++;
	return landmark;
}

bool kallsyms_is_linker_name(struct view name)
{
	return name.size >= 8 && take_prefix(&name, "__") &&
	       (take_suffix(&name, "_start") || take_suffix(&name, "_end") ||
	        take_prefix(&name, "start_") || take_prefix(&name, "stop_") ||
	        take_prefix(&name, "end_"));
}

/* Up to 16 hex digits, all at once. The crash utility does not pad its addresses. */
static bool take_address(struct view *line, uint64_t *address)
{
	byte_vector bytes = { 0 };

	if (LIKELY(line->size >= sizeof(bytes)))
		memcpy(&bytes, line->data, sizeof(bytes));
	else if (line->size)
		memcpy(&bytes, line->data, line->size);
	byte_vector letters = ((bytes | 0x20) >= 'a') & ((bytes | 0x20) <= 'f');
	size_t count = find_nul(letters | ((bytes >= '0') & (bytes <= '9')));
	pair_vector pairs = (pair_vector)((bytes & 15) + (letters & 9));

	if (!count)
		return false;
	pairs = BYTE_ORDER == LITTLE_ENDIAN ? pairs << 4 | pairs >> 8 : pairs >> 4 | pairs;
	*address =
		be64toh((uint64_t) __builtin_convertvector(pairs, half_vector)) >> (64 - 4 * count);
	*line = view_after(*line, count);
	return true;
}

bool kallsyms_parse_line(struct view line, struct symbol_entry *entry)
{
	if (line.size && UNLIKELY(line.data[0] <= ' ' || line.data[line.size - 1] <= ' '))
		line = trim(line);
	if (!take_address(&line, &entry->address) || line.size < 4 || !is_space(line.data[0]) ||
	    !is_space(line.data[2]))
		return false;
	entry->type = line.data[1];
	entry->name = view_after(line, 3);
	entry->module = (struct view){ "", 0 };

	const char *end = line.data + line.size - 1;
	const char *bracket = *end == ']' ? memrchr(entry->name.data, '[', entry->name.size) : NULL;

	if (bracket) {
		entry->module = (struct view){ bracket + 1, (size_t)(end - bracket - 1) };
		entry->name = trim(
			(struct view){ entry->name.data, (size_t)(bracket - entry->name.data) });
	}
	return entry->name.size;
}

enum kallsyms_glance kallsyms_glance(struct view part)
{
	enum kallsyms_glance best = NO_SYMBOLS;
	struct symbol_entry entry;
	struct view line;

	while (best != HAS_ADDRESSES && take_line(&part, &line)) {
		if (kallsyms_parse_line(line, &entry))
			best = entry.address ? HAS_ADDRESSES : ZERO_ADDRESSES;
	}
	return best;
}

static struct symbol_entry entry_at(const struct symbol_table *table, size_t start)
{
	struct view rest = view_after(table->text, start), line = rest;
	struct symbol_entry entry = { 0 };

	take_line(&rest, &line);
	kallsyms_parse_line(line, &entry);
	return entry;
}

struct symbol_entry kallsyms_entry(const struct symbol_table *table, size_t index)
{
	struct symbol_entry entry = entry_at(table, table->sorted.items[index].line);

	entry.address = table->sorted.items[index].address;
	return entry;
}

size_t kallsyms_first_above(const struct symbol_table *table, uint64_t address)
{
	return FIRST_ABOVE(table->sorted.items, table->sorted.count, address, address);
}

/* Searching the text is many times quicker than parsing each line again. */
struct symbol_entry kallsyms_find_name(const struct symbol_table *table, struct view name)
{
	const char *text = table->text.data, *end = text + table->text.size;
	size_t lowest = table->sorted.count;

	for (const char *at = text;
	     name.size && (at = memmem(at, (size_t)(end - at), name.data, name.size));
	     at += name.size) {
		if (at == text || !is_space(at[-1]) ||
		    (at + name.size < end && !is_space(at[name.size])))
			continue;
		const char *newline = memrchr(text, '\n', (size_t)(at - text));
		size_t line = newline ? (size_t)(newline + 1 - text) : 0, index = 0;

		if (!view_equal(entry_at(table, line).name, name))
			continue;
		while (index < lowest && table->sorted.items[index].line != line)
			index++;
		lowest = index;
	}
	return lowest < table->sorted.count ? kallsyms_entry(table, lowest)
	                                    : (struct symbol_entry){ 0 };
}

/* Arm's $a, $d and $x, and assemblers' local labels, mark kinds of code and name nothing. */
static bool is_mapping_symbol(struct view name)
{
	return UNLIKELY(name.data[0] <= 'L') &&
	       (name.data[0] == '$' || take_prefix(&name, ".L") || take_prefix(&name, "L0\001"));
}

/* A stable sort, a byte at a time. Modules lie close together, so few bytes differ. */
static void radix_sort(struct symbol *items, struct symbol *spare, size_t count)
{
	for (unsigned shift = 0; shift < 64; shift += 8) {
		size_t starts[257] = { 0 };

		for (size_t i = 0; i < count; i++)
			starts[(uint8_t)(items[i].address >> shift) + 1]++;
		if (starts[(uint8_t)(items[0].address >> shift) + 1] == count)
			continue;
		for (size_t byte = 1; byte < 256; byte++)
			starts[byte] += starts[byte - 1];
		for (size_t i = 0; i < count; i++)
			spare[starts[(uint8_t)(items[i].address >> shift)]++] = items[i];
		memcpy(items, spare, count * sizeof(*items));
	}
}

/* The kernel's own symbols come sorted, so only the modules' need sorting and merging in. */
bool kallsyms_sort(struct symbol_table *table)
{
	struct symbol *items = table->sorted.items;
	size_t sorted = MIN(table->sorted.count, 1);

	while (sorted < table->sorted.count && items[sorted - 1].address <= items[sorted].address)
		sorted++;
	size_t left = table->sorted.count - sorted;
	AUTO_FREE struct symbol *tail = left ? malloc(left * sizeof(*tail)) : NULL;

	if (!tail)
		return !left;
	radix_sort(memcpy(tail, items + sorted, left * sizeof(*tail)), items + sorted, left);
	while (left) {
		size_t to = sorted + left - 1;

		if (sorted && items[sorted - 1].address > tail[left - 1].address)
			items[to] = items[--sorted];
		else
			items[to] = tail[--left];
	}
	return true;
}

/* What parsing has seen of the kernel's own symbols. */
struct kernel_extent {
	uint64_t lowest, highest;
	size_t data_count;
};

static void note_entry(struct symbol_table *table, const struct symbol_entry *entry,
                       struct kernel_extent *seen)
{
	if (!entry->module.size) {
		enum landmark landmark = kallsyms_landmark(entry->name);

		if (UNLIKELY(landmark < LANDMARK_COUNT))
			table->landmarks[landmark] = entry->address;
		seen->lowest = MIN(seen->lowest, entry->address);
		seen->highest = MAX(seen->highest, entry->address);
		seen->data_count += !is_code_type(entry->type);
	} else if (!view_equal(entry->module, table->last_module)) {
		struct module *listed = modules_find(&table->modules, entry->module);

		if (listed)
			listed->has_symbols = true;
		table->last_module = entry->module;
	}
}

/* Each of the kernel's parts ends with a landmark. With CONFIG_KALLSYMS_ALL, the last is _end. */
static bool stops_early(const uint64_t *landmarks, const struct kernel_extent *seen)
{
	if (!landmarks[LANDMARK_STEXT] || landmarks[LANDMARK_END])
		return false;
	return !landmarks[LANDMARK_ETEXT] || seen->data_count >= MANY_DATA_SYMBOLS ||
	       (landmarks[LANDMARK_SINITTEXT] && !landmarks[LANDMARK_EINITTEXT]);
}

static void set_kernel_range(struct symbol_table *table, const struct kernel_extent *seen)
{
	const uint64_t *landmarks = table->landmarks;
	bool is_cut = !table->last_module.size && stops_early(landmarks, seen);
	uint64_t end =
		landmarks[LANDMARK_END] ? landmarks[LANDMARK_END] : landmarks[LANDMARK_ETEXT];

	if (!end)
		end = align_up(seen->highest + 1, MIN_PAGE_SIZE);
	table->kernel.start = landmarks[LANDMARK_STEXT] ? landmarks[LANDMARK_STEXT] : seen->lowest;
	table->kernel.end = is_cut ? seen->highest : end;
	table->is_cut |= is_cut || (landmarks[LANDMARK_ETEXT] && !landmarks[LANDMARK_STEXT]);
}

void kallsyms_mark_hole(struct symbol_table *table, size_t index)
{
	table->sorted.items[index].precedes_hole = table->has_holes = true;
}

static void mark_hole_here(struct symbol_table *table)
{
	if (table->sorted.count)
		kallsyms_mark_hole(table, table->sorted.count - 1);
}

bool kallsyms_is_in_hole(const struct symbol_table *table, uint64_t address)
{
	size_t above = table->has_holes ? kallsyms_first_above(table, address) : 0;

	return above && table->sorted.items[above - 1].precedes_hole;
}

/* Whether the linker script leaves room at this address, as it does for x86's SRSO thunks. */
static bool is_section_boundary(const struct symbol_table *table, uint64_t address)
{
	for (size_t i = kallsyms_first_above(table, address);
	     i-- && table->sorted.items[i].address == address;) {
		struct view name = kallsyms_entry(table, i).name;

		if (kallsyms_is_linker_name(name) || take_prefix(&name, "srso_"))
			return true;
	}
	return false;
}

/* Finds stretches of the kernel's code that are too long for a function, and are no padding. */
static void find_long_holes(struct symbol_table *table)
{
	const struct symbol *items = table->sorted.items;
	uint64_t end = kernel_code_end(table);

	for (size_t i = 1; i < table->sorted.count && items[i - 1].address < end; i++) {
		uint64_t from = items[i - 1].address, to = items[i].address;

		/* Padding is shorter than the alignment of what follows it. */
		if (UNLIKELY(to - from > LEAST_HOLE) && to - from > (to & -to) &&
		    from >= table->kernel.start && items[i - 1].is_code &&
		    !items[i - 1].in_module && !items[i].in_module &&
		    !is_section_boundary(table, from) && !is_section_boundary(table, to))
			kallsyms_mark_hole(table, i - 1);
	}
}

/* A kernel has some 100,000 lines, so all that one needs is inlined here. */
__attribute__((flatten)) bool kallsyms_parse(struct symbol_table *table)
{
	struct kernel_extent seen = { .lowest = UINT64_MAX };
	struct view rest = table->text, line;
	struct symbol_entry entry = { 0 };

	table->last_module = view_of("");
	if (!LIST_RESERVE(&table->sorted, NULL, rest.size / USUAL_LINE_SIZE + 1))
		return false;
	while (take_line(&rest, &line)) {
		bool parsed = kallsyms_parse_line(line, &entry);

		/* A line with no newline after it is torn if it does not look like those before. */
		if (UNLIKELY(line.data + line.size == rest.data) && trim(line).size &&
		    (!parsed || (table->last_module.size && !entry.module.size))) {
			table->is_cut = true;
			break;
		}
		/* A block of zeros in the file runs its neighbours together into one long line. */
		if (UNLIKELY(line.size > LONGEST_LINE) && memchr(line.data, 0, line.size)) {
			mark_hole_here(table);
			continue;
		}
		if (!parsed || is_mapping_symbol(entry.name))
			continue;
		if (UNLIKELY(!entry.address || (entry.type | 0x20) == 'a')) {
			table->is_marked_partial |= view_is(entry.name, KALLSYMS_PARTIAL_MARK);
			if (view_is(entry.name, KALLSYMS_HOLE_MARK))
				mark_hole_here(table);
			continue;
		}
		struct symbol *symbol = LIKELY(table->sorted.count < table->sorted.capacity)
		                                ? &table->sorted.items[table->sorted.count++]
		                                : LIST_ADD(&table->sorted);

		if (!symbol)
			return false;
		*symbol = (struct symbol){ .address = entry.address,
			                   .line = (uint32_t)(line.data - table->text.data),
			                   .in_module = entry.module.size,
			                   .is_code = is_code_type(entry.type) };
		note_entry(table, &entry, &seen);
	}
	set_kernel_range(table, &seen);
	if (!kallsyms_sort(table))
		return false;
	if (table->sorted.count >= TOO_FEW_SYMBOLS)
		find_long_holes(table);
	return true;
}
