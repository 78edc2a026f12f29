/*
 * A crash dump as a container. The file becomes the kernel's memory (memory.h). In that, VMCOREINFO
 * locates the symbols, the symbols locate the types, and the types describe the rest (object.h).
 * The walk writes down what tracefs would have shown, and leaves the buffers' pages in the dump
 * until they are read.
 *
 * The contents keep all of it, and must keep the file.
 */
#pragma once

#include "contents/contents.h"
#include "input/dump/memory.h"

bool dump_recognises(struct view first_bytes);
/* A file that it does not recognise may be bare memory. If not, it fails and sets no error. */
bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
/* How many FILE@ADDRESS the path lists, with commas between; 0 if it is no such list. */
size_t dump_count_banks(const char *path);
bool dump_read_banks(struct contents *contents, struct ftd_error *error);
/* The walk alone, over memory that lasts as long as the contents. */
bool dump_read_memory(struct contents *contents, const struct memory *memory,
                      struct ftd_error *error);
