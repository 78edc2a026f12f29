#include "kernel/symbols.h"

#include "contents/files.h"

/* Modules and other code that is made at run time lie within a branch's reach of the kernel. */
#define KERNEL_NEIGHBOURHOOD (4ULL << 30)

/* Reads the text as it is, and puts a NUL after it. */
static bool read_text(const struct contents *contents, uint64_t start, char *buffer, size_t size,
                      struct ftd_error *error)
{
	buffer[size] = '\0';
	if (!contents->sides[SIDE_KALLSYMS].data)
		return raw_read_once(&contents->kallsyms, start, buffer, size, error);
	memcpy(buffer, contents->sides[SIDE_KALLSYMS].data + start, size);
	return true;
}

static size_t text_size(const struct contents *contents)
{
	return contents->sides[SIDE_KALLSYMS].data ? contents->sides[SIDE_KALLSYMS].size
	                                           : (size_t)contents->kallsyms.size;
}

bool symbols_init(struct symbols *symbols, struct contents *contents, const struct machine *machine,
                  struct ftd_error *error)
{
	char head[KALLSYMS_GLANCE_SIZE + 1], tail[KALLSYMS_GLANCE_SIZE + 1];
	size_t size = MIN(text_size(contents), KALLSYMS_GLANCE_SIZE);

	*symbols = (struct symbols){
		.contents = contents,
		.path = contents->kallsyms.path ? contents->kallsyms.path : contents->path,
		.table.machine = machine,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (!size && !contents->kallsyms.path)
		return true;
	if (!read_text(contents, 0, head, size, error) ||
	    !contents_check_encoding(symbols->path, (struct view){ head, size }, error) ||
	    !read_text(contents, text_size(contents) - size, tail, size, error))
		return false;
	enum kallsyms_glance first = kallsyms_glance((struct view){ head, clean_text(head, size) });
	enum kallsyms_glance last = kallsyms_glance((struct view){ tail, clean_text(tail, size) });

	symbols->usable = MAX(first, last) == HAS_ADDRESSES;
	if (!symbols->usable)
		contents_warn(
			contents,
			"%s: kallsyms has %s, so symbols print as <?address>; copy /proc/kallsyms as root, in the same boot",
			symbols->path,
			MAX(first, last) == ZERO_ADDRESSES
				? "only zero addresses"
				: "no lines of the form 'ADDRESS TYPE NAME'");
	return true;
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->table.sorted.items);
	map_free(&symbols->table.modules);
	map_free(&symbols->last_boot.modules);
	map_free(&symbols->samples.by_address);
	free(symbols->owned_text);
}

static bool load(struct symbols *symbols)
{
	struct contents *contents = symbols->contents;
	struct symbol_table *table = &symbols->table;
	size_t size = text_size(contents);

	table->text = contents->sides[SIDE_KALLSYMS];
	if (!table->text.data) {
		char *text = symbols->owned_text = malloc(size + 1);

		if (!text)
			return error_no_memory(&symbols->error);
		if (!read_text(contents, 0, text, size, &symbols->error))
			return false;
		table->text = (struct view){ text, clean_text(text, size) };
	}
	if ((symbols->sampler && !symbols->sampler(symbols->sampler_context, &symbols->samples)) ||
	    !modules_parse(&table->modules, contents->sides[SIDE_MODULES]) ||
	    !kallsyms_parse(table))
		return error_no_memory(&symbols->error);
	symbols_relocate(symbols);
	return true;
}

const struct symbol_table *symbols_table(struct symbols *symbols)
{
	if (!symbols->usable)
		return NULL;
	if (UNLIKELY(!atomic_load_explicit(&symbols->loaded, memory_order_acquire))) {
		pthread_mutex_lock(&symbols->lock);
		if (!symbols->loaded && !load(symbols))
			symbols->table.sorted.count = 0;
		if (symbols->error.code == FTD_ERR_MEMORY)
			contents_out_of_memory(symbols->contents);
		symbols->loaded = true;
		pthread_mutex_unlock(&symbols->lock);
	}
	return symbols->table.sorted.count ? &symbols->table : NULL;
}

bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match)
{
	match->index = 0;
	return symbols_table(symbols) && symbol_lookup(&symbols->table, address, match);
}

/* powerpc and s390 keep their modules far from the kernel, so there any address might be one. */
static bool may_be_code(const struct symbol_table *table, uint64_t address)
{
	uint64_t start = table->kernel.start;

	if (start >> 56 != 0xff)
		return address >> 56 == start >> 56 && address >= MIN_PAGE_SIZE;
	return MAX(start, address) - MIN(start, address) < KERNEL_NEIGHBOURHOOD &&
	       ~address >= MIN_PAGE_SIZE;
}

bool symbols_may_lack(struct symbols *symbols, uint64_t address)
{
	const struct symbol_table *table = symbols_table(symbols);

	if (!table)
		return true;
	bool is_in_hole = kallsyms_is_in_hole(table, address);

	if (!is_in_hole && !(symbols->is_partial && may_be_code(table, address)))
		return false;
	const char *gap = is_in_hole ? "lacks lines in its middle; copy it again" : symbols->gap;
	atomic_bool *has_told = is_in_hole ? &symbols->has_told_of_hole : &symbols->has_told_of_gap;

	if (gap && !*has_told) {
		contents_warn(symbols->contents,
		              "%s: some symbols print as <?address>, since kallsyms %s",
		              symbols->path, gap);
		*has_told = true;
	}
	return true;
}

struct symbol_entry symbols_named(struct symbols *symbols, struct view name)
{
	const struct symbol_table *table = symbols_table(symbols);

	return table ? kallsyms_find_name(table, name) : (struct symbol_entry){ 0 };
}

struct address_range symbols_range_of(struct symbols *symbols, struct view name)
{
	uint64_t address = symbols_named(symbols, name).address;
	struct symbol_match match;

	if (!address || !symbols_find(symbols, address, &match))
		return (struct address_range){ 0 };
	return (struct address_range){ address, address + match.size };
}

/* An absolute symbol at 0, which other readers of kallsyms pass over. */
static void write_note(const struct symbol_table *table, const char *name, FILE *out)
{
	fprintf(out, "%0*d A %s\n", 2 * (int)table->machine->long_size, 0, name);
}

static void write_symbol(const struct symbol_table *table, size_t index, FILE *out)
{
	struct symbol_entry entry = kallsyms_entry(table, index);

	fprintf(out, "%0*jx %c %.*s", 2 * (int)table->machine->long_size, (uintmax_t)entry.address,
	        entry.type, (int)entry.name.size, entry.name.data);
	if (entry.module.size)
		fprintf(out, "\t[%.*s]", (int)entry.module.size, entry.module.data);
	fputc('\n', out);
}

/* A symbol that was used is kept with the one after it, which gives its size. */
static void write_symbols(const struct symbol_table *table, const struct map *used, FILE *out)
{
	bool after_used = false;

	for (size_t i = 0; i < table->sorted.count; i++) {
		bool is_used = !used || map_find(used, i, sizeof(uint64_t));
		bool moved_on =
			i && table->sorted.items[i].address != table->sorted.items[i - 1].address;

		if (is_used || (after_used && moved_on) || symbol_bears_on_others(table, i))
			write_symbol(table, i, out);
		if (is_used && table->sorted.items[i].precedes_hole)
			write_note(table, KALLSYMS_HOLE_MARK, out);
		after_used = is_used || (after_used && !moved_on);
	}
}

void symbols_write(struct symbols *symbols, const struct map *used, FILE *out)
{
	const struct symbol_table *table = symbols_table(symbols);

	if (!table)
		return;
	if (symbols->is_partial)
		write_note(table, KALLSYMS_PARTIAL_MARK, out);
	if (used || table->is_changed || table->has_holes)
		write_symbols(table, used, out);
	else
		fwrite(table->text.data, 1, table->text.size, out);
}
