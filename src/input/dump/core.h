/*
 * A dump's file as the kernel's memory, through libkdumpfile: it reads the notes, unpacks pages and
 * translates addresses. It is loaded on first use, and only core.c knows of it.
 *
 * The contents keep the memory, and the library's state behind it, until they are freed.
 */
#pragma once

#include "contents/contents.h"
#include "input/dump/memory.h"

/* NULL if it fails. */
const struct memory *core_open(struct contents *contents, const struct raw_file *file,
                               struct ftd_error *error);
