/*
 * A list of symbols, parsed into a table in order of address. It reads /proc/kallsyms, a System.map
 * and what the crash utility writes. The table points into the text, which its caller keeps, and
 * owns only its own array.
 */
#pragma once

#include "base/bytes.h"
#include "base/list.h"

/* Our exports carry this symbol when some of the traced boot's symbols were not known. */
#define KALLSYMS_PARTIAL_MARK "ftdecode_partial_symbols"
/* And this one after a symbol that a hole follows. */
#define KALLSYMS_HOLE_MARK "ftdecode_missing_symbols"
/* A table this small is no kernel's, but a few lines that someone chose. */
#define TOO_FEW_SYMBOLS 64

struct address_range {
	uint64_t start, end;
};

static inline bool range_has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* The symbols that mark out the kernel. */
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
	LIST(struct symbol) sorted;
	uint64_t landmarks[LANDMARK_COUNT]; /* 0 for one that is missing */
	struct address_range kernel, init;  /* where the kernel's own symbols apply */
	struct address_range irq_entry;
	bool has_data; /* and not only code */
	bool is_cut;   /* the text lacks a part of the kernel's own, or ends within a line */
	bool has_holes;
	bool is_marked_partial;  /* by KALLSYMS_PARTIAL_MARK */
	bool is_changed;         /* the table no longer says what the text does */
	struct view last_module; /* in the text; empty if it has no modules */
};

/* "ADDRESS TYPE NAME", and a tab and "[MODULE]" if it has one. */
struct symbol_entry {
	uint64_t address;
	char type;
	struct view name, module;
};

bool kallsyms_parse_line(struct view line, struct symbol_entry *entry);

/* Read without root, every address is 0. With root the first few may be, so check both ends. */
#define KALLSYMS_GLANCE_SIZE 4096

struct kallsyms_glance {
	bool has_symbols, has_addresses;
};

/* Adds what a part of the text shows. */
void kallsyms_glance(struct view part, struct kallsyms_glance *glance);

/* Fills in a table from its text. These two fail only if memory runs out. */
bool kallsyms_parse(struct symbol_table *table);

/* Changes the address of a module's symbol; false to drop the symbol. */
typedef bool module_mover(const void *context, const struct symbol_entry *entry, uint64_t *address);

/* Adds `offset` to the kernel's own symbols. With no mover, the modules' are dropped. */
bool kallsyms_move(struct symbol_table *table, uint64_t offset, module_mover *mover,
                   const void *context);

/* The table keeps only where each line starts, so this parses the line again. */
struct symbol_entry kallsyms_entry(const struct symbol_table *table, size_t index);
/* The index of the first symbol above an address, or the count. */
size_t kallsyms_first_above(const struct symbol_table *table, uint64_t address);
/* The index of the lowest symbol of that name, or the count. */
size_t kallsyms_find_name(const struct symbol_table *table, struct view name);
bool kallsyms_is_landmark(struct view name);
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
