/* The text of kallsyms and of /proc/modules, parsed into what symbols.c looks addresses up in. */
#pragma once

#include "kernel/symbols.h"

/* "ADDRESS TYPE NAME", and a tab and "[MODULE]" if it has one. */
struct symbol_entry {
	uint64_t address;
	char type;
	struct span name, module;
};

/* False if the file was read without root. It does not load the file. */
bool kallsyms_has_addresses(const struct contents *contents);
/* Fills in the table and the modules, or else the error. */
bool kallsyms_load(struct symbols *symbols);

/* The table keeps only where each line starts, so this parses the line again. */
struct symbol_entry kallsyms_entry(const struct symbol_table *table, size_t index);
/* Whether the name is one of those that mark out the kernel, such as _stext. */
bool kallsyms_is_landmark(struct span name);
/* Where /proc/modules says that a module's memory ends; 0 if it does not say. */
uint64_t kallsyms_module_end(const struct symbols *symbols, struct span name);
