/*
 * A capture that is a raw file of OpenHarmony's hitrace: formats, task names and pages, which are
 * Linux's or HongMeng's. The pages stay where they are, and all else goes into the contents.
 */
#pragma once

#include "contents/contents.h"

bool hitrace_recognises(struct view first_bytes);
bool hitrace_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);

/* The rest is for this folder alone. */

#define HITRACE_PAGE_SIZE 4096U

enum section_type {
	SECTION_UNKNOWN = 0, /* its header is damaged */
	SECTION_FORMATS = 1,
	SECTION_CMDLINES = 2,
	SECTION_TGIDS = 3,
	SECTION_FIRST_CPU = 4,
	SECTION_HEADER_PAGE = 30,
	SECTION_PRINTK_FORMATS = 31,
	SECTION_KALLSYMS = 32,
	SECTION_BASE_INFO = 33,
};

struct hitrace_section {
	enum section_type type;
	uint64_t offset, size; /* of what follows its header */
	bool is_cut;           /* the file ends before it should */
	bool is_short;         /* or the next section starts before it should */
};

struct hitrace_reader {
	struct contents *contents;
	const struct raw_file *file; /* lasts as long as the contents */
	struct raw_io io;            /* its error is the first failure */
	bool is_hongmeng;
	uint64_t sure_header; /* where the last search for one ended, so that none is repeated */
	LIST(struct hitrace_section) with_pages; /* and those that are unknown */
};

static inline bool holds_pages(enum section_type type)
{
	return type >= SECTION_FIRST_CPU && type < SECTION_HEADER_PAGE;
}

/* Moves on to the section after this one. False at the end of the file, and after a failure. */
bool hitrace_next_section(struct hitrace_reader *reader, struct hitrace_section *section);
void hitrace_add_formats(struct hitrace_reader *reader, struct view text);
void hitrace_add_linux_cpus(struct hitrace_reader *reader);
void hitrace_add_hongmeng_cpus(struct hitrace_reader *reader);
/* Ties the clock to real time, if it is not yet tied and one of a page's records can. */
void hitrace_tie_clock(struct contents *contents, const uint8_t *page, const struct entry *entries,
                       uint32_t count);
