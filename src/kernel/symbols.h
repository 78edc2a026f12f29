/*
 * The traced boot's symbols. kallsyms is large and many traces never need it, so it is read,
 * checked against the records and moved into place on the first look-up, from any thread. The facts
 * own the symbols, and the names that they hand out last as long as the capture.
 */
#pragma once

#include <stdio.h>

#include "contents/contents.h"
#include "kernel/address_samples.h"

struct symbols {
	struct contents *contents;
	const char *path; /* for messages */
	bool usable;      /* as far as can be told without loading them */

	/* What is known of the traced boot's addresses. It is set before the first look-up. */
	struct last_boot last_boot;
	uint64_t stated[LANDMARK_COUNT]; /* by the container; 0 where it does not say */
	bool is_named;                   /* the user chose the table, which may be a System.map */
	struct address_samples samples;
	/* If set, it fills in the samples as the table is loaded. False if memory runs out. */
	bool (*sampler)(const void *context, struct address_samples *samples);
	const void *sampler_context;

	pthread_mutex_t lock;
	atomic_bool loaded, has_told_of_gap, has_told_of_hole;
	struct symbol_table table;
	char *owned_text;
	uint64_t offset;        /* by which the kernel's own symbols were moved */
	bool is_partial;        /* an address may have had a symbol that the table lacks */
	const char *gap;        /* why, as the middle of a warning; NULL if that has been said */
	struct ftd_error error; /* from loading */
};

bool symbols_init(struct symbols *symbols, struct contents *contents, const struct machine *machine,
                  struct ftd_error *error);
void symbols_free(struct symbols *symbols);
/* The last step of loading, in relocation.c. It empties a table that does not fit, and warns. */
void symbols_relocate(struct symbols *symbols);

/* NULL if the capture has no kallsyms, or one that does not fit. */
const struct symbol_table *symbols_table(struct symbols *symbols);
/* False if it has no symbol. Unless symbols_may_lack it, the kernel would print a number. */
bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match);
/* For an address that has no symbol: whether the traced kernel may have had one for it. */
bool symbols_may_lack(struct symbols *symbols, uint64_t address);
/* The first symbol of that name, even if its address prints as another name; else all zeros. */
struct symbol_entry symbols_named(struct symbols *symbols, struct view name);
/* The range of the first symbol of that name; empty if there is none. */
struct address_range symbols_range_of(struct symbols *symbols, struct view name);

/*
 * Writes a kallsyms of the traced boot, in which look-ups go as they do here. If `used` is not
 * NULL, that holds only for those that gave its keys as their index.
 */
void symbols_write(struct symbols *symbols, const struct map *used, FILE *out);
