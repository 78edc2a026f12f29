/*
 * Witnesses: addresses of code, taken from a sample of the records, that tell whether a table of
 * symbols is the traced boot's. A callback lies at the start of a symbol, a traced function just
 * after it, and a call site among code. They are gathered while the capture opens, and heard when
 * its symbols are first needed. The symbols own them.
 */
#pragma once

#include "kernel/symbol_lookup.h"

enum witness_kind {
	WITNESS_CALLBACK,
	WITNESS_TRACED,
	WITNESS_CALL_SITE,
	WITNESS_FRAME,  /* of a stack, where code that has no symbol is usual */
	WITNESS_MARKER, /* mostly, but not always, in tracing_mark_write() */
	WITNESS_PROBE,  /* mostly at the start of a function, but it may be anywhere, or a user's */
	WITNESS_RETURN_PROBE, /* at the start of a function, unless it is a user's */
};

struct witnesses {
	struct map by_address;
};

/* False if memory runs out. */
bool witnesses_add(struct witnesses *witnesses, uint64_t address, enum witness_kind kind);
uint64_t witness_address(const struct witnesses *witnesses, size_t index);
bool witnesses_have(const struct witnesses *witnesses, uint64_t address);

struct finding {
	bool kernel_misfits, modules_misfit;
	bool is_vouched_for; /* enough of them lie just where the kernel's symbols say */
	bool some_unplaced;  /* in code for which the table has nothing, such as a module's */
};

struct finding witnesses_judge(const struct witnesses *witnesses, const struct symbol_map *map);
/* The one offset that makes the kernel's symbols fit, beyond what chance would; else 0. */
uint64_t witnesses_find_offset(const struct witnesses *witnesses, const struct symbol_map *map);
