/*
 * A fuzzer's input: a capture and a command line in one file. Each part opens with a line "@@
 *NAME".
 *
 *	@@ choices          bytes that pick the output, the text flags and a forced geometry
 *	@@ --where          a name with dashes is that option's value
 *	@@ saved_cmdlines   any other name is a file in the capture's folder
 *	@@ trace_dat        is decoded instead of the folder
 *
 * To keep inputs small, a name under per_cpu/ that comes again goes on at the next 4096 bytes.
 */
#pragma once

#include "base/bytes.h"

struct part {
	char name[128];
	struct view content;
};

/* Takes the next part off `rest`. False if there is none. */
bool bundle_take(struct view *rest, struct part *part);
/* The content of the first part of that name; data is NULL if there is none. */
struct view bundle_find(struct view bundle, const char *name);
/* Writes the files into a new folder, and returns its path for bundle_remove. */
char *bundle_unpack(struct view bundle);
void bundle_remove(char *folder);
