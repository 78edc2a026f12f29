/*
 * The names under which tasks print. saved_cmdlines has room for one name for each pid, but a name
 * that came from a switch or from perf can change. So an export notes each change on each CPU, and
 * keeps in task_names those that saved_cmdlines does not make needless (input/exported.h).
 * The caller owns the lists and the map.
 */
#pragma once

#include <stdio.h>

#include "input/exported.h"
#include "kernel/facts.h"

struct exported_task {
	uint64_t key;         /* the pid */
	char comm[COMM_SIZE]; /* for saved_cmdlines; empty for none */
	bool needs_table;
	/* While a CPU is surveyed: its index plus 1, and the name that the task has there. */
	uint32_t seen_on;
	char current[COMM_SIZE];
};

/* `naming` is of a record of the CPU with that index. False if memory runs out. */
bool task_names_note(struct map *tasks, const struct facts *facts, size_t index,
                     const struct naming *naming, naming_list *namings);
/* Takes in one CPU's namings, after the survey. `tasks` has each of their pids. */
void task_names_settle(struct map *tasks, const struct facts *facts, const naming_list *namings,
                       bool has_switches);
bool task_names_are_needed(const struct map *tasks, const naming_list *namings);
void task_names_write(const struct map *tasks, const naming_list *namings, FILE *out);
