/*
 * A dump's file as the kernel's memory, through libkdumpfile: it reads the notes, unpacks pages and
 * translates addresses. Nothing above this knows of the library.
 *
 * The contents keep the memory, and the library's state behind it, until they are freed.
 */
#pragma once

#include "contents/contents.h"
#include "input/dump/memory.h"

/* How far the progress of opening a dump has got when this is done. */
#define OPENING_SHARE 0.1

/* NULL if it fails. */
const struct memory *core_open(struct contents *contents, const struct raw_file *file,
                               struct ftd_error *error);
