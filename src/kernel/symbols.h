/*
 * kallsyms: from an address to a name, by the rules of the kernel's kallsyms_lookup().
 * The file is large and many traces never need it, so it is parsed on the first look-up.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "contents/contents.h"
#include "kernel/machine.h"

struct symbol {
	uint64_t address;
	uint32_t line; /* where its line starts in the text */
};

struct address_range {
	uint64_t start, end;
};

static inline bool range_has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct symbol_table {
	struct span text;
	LIST(struct symbol) sorted;
	struct address_range kernel, init; /* where the kernel's own symbols apply */
	struct address_range irq_entry;
	bool has_data; /* and not only code */
};

struct symbols {
	const struct contents *contents;
	const struct machine *machine;
	bool usable;
	pthread_mutex_t lock;
	atomic_bool loaded;
	struct symbol_table table;
	struct map modules;
	char *owned_text;
	struct ftd_error error; /* from loading */
};

struct symbol_match {
	struct span name, module; /* the module is empty for the kernel's own */
	uint64_t offset, size;
	size_t index; /* in the table; also set when the address lies in a gap */
};

void symbols_init(struct symbols *symbols, struct contents *contents,
                  const struct machine *machine);
void symbols_free(struct symbols *symbols);

/* NULL if the capture has no usable kallsyms. */
const struct symbol_table *symbols_table(struct symbols *symbols);
/* False if the kernel would print the address as a number. */
bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match);
/* Where the first symbol of that name is, whether or not an address would print as it. */
bool symbols_address_of(struct symbols *symbols, struct span name, uint64_t *address);
/* The range of the first symbol of that name; empty if there is none. */
struct address_range symbols_range_of(struct symbols *symbols, struct span name);
/* Whether a symbol marks out the kernel, or an end of a module's code or data. */
bool symbol_bears_on_others(const struct symbol_table *table, size_t index);
/* A symbol's line, without its newline. */
struct span symbol_line(const struct symbol_table *table, size_t index);
