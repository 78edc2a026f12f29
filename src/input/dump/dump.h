/*
 * A crash dump as a container. The file becomes the kernel's memory (memory.h). In that, VMCOREINFO
 * locates the symbols, the symbols locate the types, and the types describe the rest (object.h).
 * The walk writes down what tracefs would have shown, and leaves the buffers' pages in the dump
 * until they are read.
 *
 * The contents keep all of it, and must keep the file.
 */
#pragma once

#include "input/dump/memory.h"

bool dump_recognises(struct view first_bytes);
/* Whether the path is FILE@ADDRESS, or several with commas between. */
bool dump_lists_banks(const char *path);
/*
 * A file that it does not recognise may be bare memory. If not, it fails and sets no error.
 * With no file, it reads the banks that the contents' path lists.
 */
bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
/* The walk alone, over memory that lasts as long as the contents. */
bool dump_read_memory(struct contents *contents, struct memory *memory, struct ftd_error *error);
