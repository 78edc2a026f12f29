/*
 * Addresses of code, taken from the records, that tell whether a table of symbols is the traced
 * boot's. A callback lies at the start of a symbol, a traced function just after it, and a call
 * site among code. They are gathered when the symbols are first needed. The symbols own them.
 */
#pragma once

#include "kernel/kallsyms.h"

enum address_kind {
	ADDRESS_CALLBACK,
	ADDRESS_TRACED,
	ADDRESS_CALL_SITE,
	ADDRESS_FRAME,  /* of a stack, where code that has no symbol is usual */
	ADDRESS_MARKER, /* mostly, but not always, in tracing_mark_write() */
	ADDRESS_PROBE,  /* mostly at the start of a function, but it may be anywhere, or a user's */
	ADDRESS_RETURN_PROBE, /* at the start of a function, unless it is a user's */
};

struct address_sample {
	uint64_t key; /* the address */
	enum address_kind kind;
	uint32_t weight;
};

struct address_samples {
	struct map by_address;
	size_t entries; /* how many are at the start of a function, which tell the most */
};

/* False if memory runs out. */
bool address_samples_add(struct address_samples *samples, uint64_t address, enum address_kind kind);
/* Whether they can both tell a wrong table and find its offset. */
bool address_samples_suffice(const struct address_samples *samples);

struct verdict {
	bool kernel_misfits, modules_misfit;
	bool is_confirmed;  /* enough of them lie just where the kernel's symbols say */
	bool some_unplaced; /* in code for which the table has nothing, such as a module's */
};

struct verdict address_samples_judge(const struct address_samples *samples,
                                     const struct symbol_table *table);
/* In a table that is right otherwise, marks where the samples show that lines are missing. */
void address_samples_find_holes(const struct address_samples *samples, struct symbol_table *table);
/* The one offset that makes the kernel's symbols fit, beyond what chance would; else 0. */
uint64_t address_samples_find_offset(const struct address_samples *samples,
                                     const struct symbol_table *table);
