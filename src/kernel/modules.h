/*
 * Where modules lie in memory, by name: as /proc/modules says of one boot, or last_boot_info of
 * another. The names point into that text. A list is a map of struct module, in the text's order,
 * and whoever fills it in frees it.
 */
#pragma once

#include "base/bytes.h"
#include "base/list.h"

struct module {
	uint64_t key; /* the name's hash */
	struct view name;
	uint64_t start, end; /* `start` is that of its code; `end` is 0 if it is not known */
};

/* These two fail only if memory runs out. A later module of the same name replaces the first. */
bool modules_add(struct map *modules, struct view name, uint64_t start, uint64_t end);
bool modules_parse(struct map *modules, struct view proc_modules);
/* NULL if there is none of that name. */
const struct module *modules_find(const struct map *modules, struct view name);

static inline const struct module *module_at(const struct map *modules, size_t index)
{
	return (const struct module *)modules->items + index;
}
