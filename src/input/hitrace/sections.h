/*
 * After its header, a hitrace file is a row of sections, each with a type and a length
 * (trace_content.h of OpenHarmony's hiviewdfx_hitrace). hitrace fills in a length after the section
 * is written, so one that does not lead to the next section is not believed.
 */
#pragma once

#include "contents/raw.h"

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
	uint64_t sure_header;  /* where the last search ended, so that none is repeated */
};

static inline bool holds_pages(enum section_type type)
{
	return type >= SECTION_FIRST_CPU && type < SECTION_HEADER_PAGE;
}

/* Moves on to the section after this one. False at the end of the file, and after a failure. */
bool section_next(struct raw_io *io, const struct raw_file *file, struct hitrace_section *section);
