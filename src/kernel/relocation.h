/*
 * Puts a table of symbols where the traced boot had them, and takes out those that it cannot place.
 * Each boot loads its kernel and modules at new addresses, so a table from another boot, or a
 * System.map, is right only after a move. It works in place, once, on a table that it does not own.
 */
#pragma once

#include "contents/contents.h"
#include "kernel/address_samples.h"
#include "kernel/last_boot.h"

/* What is known of the traced boot's addresses. */
struct boot_layout {
	struct last_boot last_boot;
	uint64_t landmarks[LANDMARK_COUNT]; /* as the container states them; 0 where it does not */
	struct address_samples samples;
	bool is_named; /* the user chose the table, which may then be a System.map */
};

struct relocation {
	uint64_t offset; /* by which the kernel's own symbols were moved */
	bool is_partial; /* an address may have had a symbol that the table lacks */
	const char *gap; /* why, as the middle of a warning; NULL if that has been said */
};

/* Empties a table that does not fit, with a warning about `path`. False if memory runs out. */
bool relocate_symbols(struct symbol_map *map, const struct boot_layout *boot,
                      struct relocation *relocation, struct contents *contents, const char *path);
