/*
 * Which lock a sleeping task waits for, and who holds it. A task does not note its lock, but has
 * its address somewhere on its stack. An address is believed only if that lock's list has the task.
 *
 * A zeroed map starts a search, and its owner frees it with map_free.
 */
#pragma once

#include "input/dump/unwind.h"

/* Writes " lock=KIND" and " owner=PID" as far as they are known. `waiters` saves walks of lists. */
void locks_write(const struct unwinder *unwinder, struct map *waiters, struct object task,
                 const struct unwound_stack *stack);
