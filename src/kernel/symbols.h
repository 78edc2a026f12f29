/*
 * The traced boot's symbols. kallsyms is large and many traces never need it, so it is read,
 * checked against the records and moved into place on the first look-up, from any thread. The facts
 * own the symbols, and the names that they hand out last as long as the capture.
 */
#pragma once

#include "contents/contents.h"
#include "kernel/kallsyms.h"

/*
 * address_samples.c: addresses of code, from the records, that tell whether a table of symbols is
 * the traced boot's. A callback lies at the start of a symbol, a traced function just after it, and
 * a call site among code. They are gathered when the symbols are first needed.
 */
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
