/*
 * The kernel's constant strings, by address: those that printk_formats lists, and those that a
 * crash dump's memory supplies when they are first asked for. Any thread may look one up. The facts
 * own the table, and each string lasts as long as the capture.
 */
#pragma once

#include "base/escape.h"
#include "contents/contents.h"
#include "kernel/modules.h"

struct kernel_string {
	uint64_t key; /* the address */
	struct view text;
};

struct strings {
	struct contents *contents;
	struct map listed;    /* of struct kernel_string; it does not change once it is loaded */
	pthread_mutex_t lock; /* guards the rest */
	struct map fetched;   /* likewise */
	struct arena arena;
};

/* Adds `offset` to each address, and keeps those that end up `within`. False if memory runs out. */
bool strings_load(struct strings *strings, struct contents *contents, uint64_t offset,
                  struct address_range within);
void strings_free(struct strings *strings);
/* A byte of a string, as printk_formats has it between the quotes. */
struct escaped_byte strings_escape(char c);
/* Writes a printk_formats: of the strings at the keys of `used`, or if that is NULL, of all. */
void strings_write(struct strings *strings, const struct map *used, FILE *out);
/* Its data is NULL if there is none at that address. */
struct view strings_find(struct strings *strings, uint64_t address);
