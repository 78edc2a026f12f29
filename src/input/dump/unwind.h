/*
 * A task's kernel stack, as the kernel's own unwinder gives it: by the ORC tables on x86-64, and
 * else by frame pointers. Where memory is missing the stack ends early; no frame is guessed.
 *
 * Its owner frees an unwinder's maps, and keeps the walk and the symbols for as long.
 */
#pragma once

#include "input/dump/object.h"
#include "kernel/symbols.h"

#define MAX_STACK_FRAMES 128

struct unwound_frame {
	uint64_t pc, sp;
	struct symbol_match symbol;
};

struct unwound_stack {
	struct unwound_frame frames[MAX_STACK_FRAMES]; /* from the innermost */
	size_t count;
};

struct unwinder {
	struct walk *walk;
	struct symbols *symbols;
	uint64_t stack_size;
	uint64_t signature_mask; /* the bits that pointer authentication changes */
	struct map orc_tables;
	struct map lock_waiters; /* saves walks of locks' lists */
	/* These numbers change between kernels. */
	struct {
		uint64_t sp, bp, previous_sp, call;
	} orc;
};

void unwinder_start(struct unwinder *unwinder, struct walk *walk, struct symbols *symbols);
/* Where a task's stack lies. */
struct address_range unwinder_stack_of(const struct unwinder *unwinder, struct object task);
/*
 * `cpu` is the one that the task is on, where it has frames only if it was in the kernel; or -1.
 * False if the dump lacks a stack that it should have. Other machines' tasks get no frames.
 */
bool unwind_task(struct unwinder *unwinder, struct object task, int64_t cpu,
                 struct unwound_stack *stack);

/* locks.c: writes " lock=KIND" and " owner=PID" as far as they are known. */
void locks_write(struct unwinder *unwinder, struct object task, const struct unwound_stack *stack);
