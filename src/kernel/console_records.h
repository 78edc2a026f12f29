/*
 * The records of printk:console. Each repeats a message of the log, at its time on the trace's
 * clock. Whoever has them read frees them.
 */
#pragma once

#include "base/arena.h"
#include "base/list.h"

struct console_record {
	uint64_t key, time; /* the key is log_key() of its text */
	struct view bytes;  /* with READ_SLACK */
	int32_t pid;
	size_t lane;
};

struct console_records {
	LIST(struct console_record) list; /* in order of key and time */
	struct arena arena;
};

void console_records_free(struct console_records *records);

/* Stands for a message's text, whether that is escaped or not. */
uint64_t log_key(struct view text);
/* For qsort: of any structs that start with a key and a time. */
int by_key_and_time(const void *left, const void *right);
