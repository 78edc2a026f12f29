/*
 * The pages that one CPU's reader had yet to hand out, as a run of bytes like trace_pipe_raw's.
 * Only their addresses are kept: each is read from the dump when it is asked for, by any thread.
 *
 * The contents keep a queue. It does not change once the dump is open.
 */
#pragma once

#include "contents/contents.h"
#include "input/dump/memory.h"
#include "kernel/machine.h"

/* The reader's page and the head page, a page that marks a loss before each, and a gap. */
#define MAX_EDITS 5

/* How the kernel's reader would change a page. A zeroed one changes nothing. */
struct page_edit {
	bool is_set;
	uint32_t from, size; /* the data that is kept */
	uint64_t time, lost;
};

struct queue {
	const struct memory *memory;
	struct machine machine;
	LIST(uint64_t) pages; /* addresses; 0 for a page that is missing or only marks a loss */
	struct page_edit edits[MAX_EDITS];
	LIST(struct flaw) flaws;
};

/* Rewrites a page in place. */
void queue_edit_page(const struct machine *machine, uint8_t *page, const struct page_edit *edit);
/* As a raw_file's `read` and the `release` of contents_new. */
bool queue_read(void *context, uint64_t start, uint8_t *buffer, size_t size,
                struct ftd_error *error);
void queue_free(void *context);
