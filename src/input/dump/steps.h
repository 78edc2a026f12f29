/*
 * The steps of the walk, in the order in which steps.c takes them. Each is in the file that its
 * name starts with. Most write the text of a side file, which steps.c then takes.
 */
#pragma once

#include "input/dump/object.h"
#include "kernel/symbols.h"

/* Starts kallsyms, from the kernel's packed tables or the user's file, and notes variables. */
void symbols_write_kernel(struct walk *walk);
void instances_count_cpus(struct walk *walk);
/* Ends kallsyms, with the lines of modules, BPF programs and ftrace's trampolines. */
void symbols_write_modules(struct walk *walk);
/* Those of the kernel's variables that are set once at boot. */
void constants_write_variables(struct walk *walk);
/* Finds the read-only data of the kernel and its modules, and writes /proc/modules. */
void constants_find(struct walk *walk);
/* Gives the contents each event's format file, and dynamic_events. */
void formats_add(struct walk *walk);
void clocks_read(struct walk *walk);
/* Sets the contents' `crash`. */
void log_describe_panic(struct walk *walk);
/* Lists the top level, each instance and their snapshots. Those that are wanted get their CPUs. */
void instances_add(struct walk *walk);

/* These are taken only when their side file is first asked for. */
void log_write(struct walk *walk);
void tasks_write(struct walk *walk, struct symbols *symbols);

/* Whether a struct module has been loaded far enough to be read. */
bool module_is_formed(struct object module);
/* How many records a struct ring_buffer_per_cpu says that it holds. */
uint64_t ring_count_records(struct object ring);
/* Gives the CPU that ring's pages, flaws and counters. */
void ring_attach(struct object ring, uint32_t page_size, struct contents_cpu *cpu);
