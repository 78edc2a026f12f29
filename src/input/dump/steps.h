/*
 * The steps of the walk, in the order in which dump.c takes them. Each is in the file that its name
 * starts with, and writes what it learns into the contents. One that returns false has failed the
 * walk.
 */
#pragma once

#include "input/dump/object.h"
#include "kernel/symbols.h"

/* Writes kallsyms from the kernel's packed tables, or from the user's file, and notes variables. */
bool symbols_write_kernel(struct walk *walk);
/* One line of kallsyms. `module` is NULL for the kernel's own. */
void symbols_write_line(struct walk *walk, uint64_t address, char type, struct view name,
                        const char *module);
/* Adds the lines of modules, BPF programs and ftrace's trampolines. */
void modules_write_symbols(struct walk *walk);
/* Sets the walk's `cpu_count`. */
bool instances_count_cpus(struct walk *walk);

/* Gives the contents their `variables` and `read_string`, for the kernel's own read-only data. */
bool constants_start(struct walk *walk);
/* Adds a module's read-only data. */
void constants_add(struct walk *walk, uint64_t start, uint64_t end);
/* /proc/modules, their read-only data and their BTF. */
void modules_describe(struct walk *walk);
/* Each event's format file, and dynamic_events. */
bool formats_write(struct walk *walk);
/* version, config, saved_cmdlines, saved_tgids and printk_formats. */
void sides_write(struct walk *walk);

/* Sets the walk's `now`. */
void clocks_read(struct walk *walk);
/* A wall_clock file for the trace clock of that name. Its data is NULL if there is no tie. */
struct view clocks_write_tie(struct walk *walk, const char *name);
/* Sets the contents' `crash`. */
void log_describe_panic(struct walk *walk);

/* Lists the top level, each instance and their snapshots. Those that are wanted get their CPUs. */
void instances_add(struct walk *walk);
/* How many records a struct ring_buffer_per_cpu says that it holds. */
uint64_t ring_count_records(struct object ring);
/* Gives the CPU that ring's pages, flaws and counters. */
void ring_attach(struct object ring, uint32_t page_size, struct contents_cpu *cpu);

/* These are taken only when their side file is first asked for. */

/* The `clock` lines that open both. */
void clocks_write_offsets(struct walk *walk);
void log_write(struct walk *walk);
void tasks_write(struct walk *walk, struct symbols *symbols);
