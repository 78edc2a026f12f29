/*
 * A list of symbols, parsed into a table in order of address. It reads /proc/kallsyms, a System.map
 * and what the crash utility writes. The table points into the text, which its caller keeps, and
 * owns only its array and its list of modules.
 */
#pragma once

#include "kernel/machine.h"
#include "kernel/modules.h"

/* Our exports carry this symbol when some of the traced boot's symbols were not known. */
#define KALLSYMS_PARTIAL_MARK "ftdecode_partial_symbols"
/* And this one after a symbol that a hole follows. */
#define KALLSYMS_HOLE_MARK "ftdecode_missing_symbols"
/* A table this small is no kernel's, but a few lines that someone chose. */
#define TOO_FEW_SYMBOLS 64

/* The symbols that mark out the kernel. The end of a part follows its start. */
enum landmark {
	LANDMARK_TEXT,
	LANDMARK_STEXT,
	LANDMARK_ETEXT,
	LANDMARK_SINITTEXT,
	LANDMARK_EINITTEXT,
	LANDMARK_END,
	LANDMARK_IRQ_START,
	LANDMARK_IRQ_END,
	LANDMARK_COUNT,
};

extern const char *const landmark_names[LANDMARK_COUNT];

struct symbol {
	uint64_t address;
	uint32_t line; /* where its line starts in the text */
	bool in_module, is_code;
	bool precedes_hole;  /* lines are missing after it, so where it ends is not known */
	bool holds_an_entry; /* of another function, by the address samples */
};

struct symbol_table {
	struct view text;
	const struct machine *machine;
	struct map modules; /* of the boot that the text is from */
	LIST(struct symbol) sorted;
	uint64_t landmarks[LANDMARK_COUNT]; /* 0 for one that is missing */
	struct address_range kernel;        /* where its own symbols apply, but for its init code */
	bool is_cut; /* the text lacks a part of the kernel's own, or ends within a line */
	bool has_holes;
	bool is_marked_partial;  /* by KALLSYMS_PARTIAL_MARK */
	bool is_changed;         /* the table no longer says what the text does */
	struct view last_module; /* in the text; empty if it has no modules */
};

static inline struct address_range kernel_part(const struct symbol_table *table,
                                               enum landmark start)
{
	return (struct address_range){ table->landmarks[start], table->landmarks[start + 1] };
}

static inline uint64_t kernel_code_end(const struct symbol_table *table)
{
	return table->landmarks[LANDMARK_ETEXT] ? table->landmarks[LANDMARK_ETEXT]
	                                        : table->kernel.end;
}

/* "ADDRESS TYPE NAME", and a tab and "[MODULE]" if it has one. */
struct symbol_entry {
	uint64_t address;
	char type;
	struct view name, module;
};

bool kallsyms_parse_line(struct view line, struct symbol_entry *entry);

/* Read without root, every address is 0. With root the first few may be, so check both ends. */
#define KALLSYMS_GLANCE_SIZE 4096

enum kallsyms_glance {
	NO_SYMBOLS,
	ZERO_ADDRESSES,
	HAS_ADDRESSES,
};

enum kallsyms_glance kallsyms_glance(struct view part);

/* Fills in a table that has its text and its modules. These fail only for want of memory. */
bool kallsyms_parse(struct symbol_table *table);
bool kallsyms_sort(struct symbol_table *table);

/* The table keeps only where each line starts, so this parses the line again. */
struct symbol_entry kallsyms_entry(const struct symbol_table *table, size_t index);
/* The index of the first symbol above an address, or the count. */
size_t kallsyms_first_above(const struct symbol_table *table, uint64_t address);
/* The lowest symbol of that name. The data of its name is NULL if there is none. */
struct symbol_entry kallsyms_find_name(const struct symbol_table *table, struct view name);
/* LANDMARK_COUNT if it is none. */
enum landmark kallsyms_landmark(struct view name);
/* Whether it is named as the linker script names the ends of sections. */
bool kallsyms_is_linker_name(struct view name);
void kallsyms_mark_hole(struct symbol_table *table, size_t index);
bool kallsyms_is_in_hole(const struct symbol_table *table, uint64_t address);

/* The crash utility gives every symbol of a module this type, code and data alike. */
#define UNKNOWN_SYMBOL_TYPE 'm'

static inline bool is_code_type(char type)
{
	return (type | 0x20) == 't' || (type | 0x20) == 'w' || type == UNKNOWN_SYMBOL_TYPE;
}

/* symbol_lookup.c */

struct symbol_match {
	struct view name, module; /* the module is empty for the kernel's own */
	uint64_t offset, size;
	size_t index; /* in the table; also set when the address lies in a gap */
};

/* False if the kernel would print the address as a number. */
bool symbol_lookup(const struct symbol_table *table, uint64_t address, struct symbol_match *match);
/* Whether a symbol marks out the kernel, or an end of a module's code or data. */
bool symbol_bears_on_others(const struct symbol_table *table, size_t index);
