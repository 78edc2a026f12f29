/*
 * Looks up addresses in what the capture knows, and prints them by name. A struct lookup is a small
 * value that borrows the facts, and a usage if it has one. Whoever made the usage frees it, and
 * only one thread may use it.
 */
#pragma once

#include "event/printf/value.h"
#include "kernel/facts.h"

/* Which facts printing drew on, so that a cut-down capture can keep just those. */
struct usage {
	struct map symbols; /* of bare keys: indexes in the symbol table */
	struct map strings; /* of bare keys: addresses */
	LIST(struct btf_ref) types;
	bool out_of_memory;
};

void usage_add_type(struct usage *usage, struct btf_ref type);
void usage_add_symbol(struct usage *usage, size_t index);
void usage_free(struct usage *usage);

struct lookup {
	struct facts *facts;
	struct usage *usage; /* may be NULL */
	unsigned unknown;    /* the causes of each <?...> printed since the owner cleared this */
	unsigned text_flags; /* for the tracers' own lines, which the kernel's options change */
};

enum symbol_style {
	SYMBOL_OFFSET = 1 << 0,    /* name+0x10/0x80 */
	SYMBOL_MODULE = 1 << 1,    /* name [module] */
	SYMBOL_BACKTRACE = 1 << 2, /* a return address: it belongs to the call before it */
	SYMBOL_TRACER = 1 << 3,    /* as seq_print_ip_sym() does, not as printf does */
};

bool lookup_symbol(struct lookup *lookup, uint64_t address, struct symbol_match *match);
void print_symbol(struct lookup *lookup, struct text *out, uint64_t address, unsigned style);
/* As seq_print_ip_sym(), which heeds sym-addr. */
void print_tracer_symbol(struct lookup *lookup, struct text *out, uint64_t address,
                         bool with_offset);
/* The string that printk_formats has at `address`; its data is NULL if there is none. */
struct view lookup_string(struct lookup *lookup, uint64_t address);

/* <?what> and <?0x1f>: a value that the capture cannot supply. */
void print_unknown(struct lookup *lookup, struct text *out, struct value unknown);
void print_unknown_number(struct lookup *lookup, struct text *out, enum ftd_unknown cause,
                          uint64_t raw);

/* Records that have a <?...>, by the set of ftd_unknown values that each has. */
struct unknown_counts {
	uint64_t with[2 * FTD_UNKNOWN_OTHER];
};

void unknown_counts_add(struct unknown_counts *sum, const struct unknown_counts *more);
/* How many have that cause, among any others. */
uint64_t unknown_count(const struct unknown_counts *counts, enum ftd_unknown cause);
/* Adds them to the summary's. */
void unknown_summarize(const struct unknown_counts *counts, struct ftd_summary *summary);
