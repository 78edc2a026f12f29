/*
 * The lines of kallsyms around a few addresses. The kernel's own symbols are in order, so a search
 * of the file finds them without reading its megabytes. A small capture often names nothing else.
 * The symbols own the excerpt, and it does not change once it is made.
 */
#pragma once

#include "contents/raw.h"
#include "kernel/witnesses.h"

struct excerpt {
	struct symbol_map map; /* right for the witnesses' addresses, and for no others */
	char *text;
};

/* False if it would save no time, or does not prove the file right; the whole file is then needed.
 */
bool excerpt_load(struct excerpt *excerpt, const struct raw_file *file,
                  const struct witnesses *witnesses);
void excerpt_free(struct excerpt *excerpt);
