/*
 * Code that was loaded after the boot: modules, BPF programs and ftrace's trampolines. What is
 * learned of it goes into the contents.
 */
#pragma once

#include "input/dump/walk.h"

/* Adds their lines of kallsyms to the walk's text. */
void modules_write_symbols(struct walk *walk);
/* /proc/modules, their read-only data and their BTF. */
void modules_describe(struct walk *walk);
