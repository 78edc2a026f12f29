/*
 * A file of type 0 has Linux's own pages. While it records, hitrace empties each CPU's buffer again
 * and again, so a CPU's pages lie in many sections. They are joined here for the ordinary source.
 */
#include "input/hitrace/hitrace.h"

#include "base/search.h"
#include "ring/page.h"

#define PAGES_NEAR_AN_END 32 /* hitrace marks the time as it starts, or as it saves */

struct piece {
	uint64_t start; /* among its CPU's bytes */
	uint64_t offset, size;
};

struct joined {
	const struct raw_file *file;
	struct piece *pieces;
	size_t count;
};

static bool read_joined(void *context, uint64_t start, uint8_t *buffer, size_t size,
                        struct ftd_error *error)
{
	const struct joined *joined = context;
	size_t above = FIRST_ABOVE(joined->pieces, joined->count, start, start);
	size_t next = MAX(above, 1) - 1;

	for (size_t done = 0, part; done < size; done += part) {
		const struct piece *piece = &joined->pieces[next++];
		uint64_t skip = start + done - piece->start;

		part = (size_t)MIN(piece->size - skip, size - done);
		if (!raw_read_once(joined->file, piece->offset + skip, buffer + done, part, error))
			return false;
	}
	return true;
}

static bool find_clock_tie(struct contents *contents, const struct raw_file *pages,
                           struct ftd_error *error)
{
	uint64_t count = pages->size / HITRACE_PAGE_SIZE;
	struct entry entries[HITRACE_PAGE_SIZE / MIN_ENTRY_SIZE];
	uint8_t bytes[HITRACE_PAGE_SIZE];
	struct page page;

	for (uint64_t i = 0; i < count && !contents->sides[SIDE_WALL_CLOCK].data; i++) {
		if (i == PAGES_NEAR_AN_END)
			i = MAX(i, count - PAGES_NEAR_AN_END);
		if (!read_joined(pages->context, i * sizeof(bytes), bytes, sizeof(bytes), error))
			return false;
		/* The word size is not known yet, but no 32-bit page passes for a 64-bit one. */
		struct machine machine = { .long_size = 8, .page_size = HITRACE_PAGE_SIZE };

		if (!page_read_header(&machine, bytes, sizeof(bytes), &page))
			machine.long_size = 4;
		if (!hitrace_may_tie_clock(contents, bytes, sizeof(bytes)) ||
		    !page_read_header(&machine, bytes, sizeof(bytes), &page))
			continue;
		page_walk(&machine, bytes, sizeof(bytes), &page, entries);
		if (!hitrace_tie_clock(contents, bytes, entries, page.count, error))
			return false;
	}
	return true;
}

static bool add_cpu(struct contents *contents, const struct raw_file *file, enum section_type type,
                    const struct hitrace_section *sections, size_t count, struct ftd_error *error)
{
	size_t own = 0;
	bool lacks_sections = false;

	for (size_t i = 0; i < count; i++) {
		own += sections[i].type == type;
		lacks_sections |= sections[i].type == SECTION_UNKNOWN || sections[i].is_cut;
	}
	if (!own && !(lacks_sections && type - SECTION_FIRST_CPU < contents->possible_cpus))
		return true;
	struct contents_cpu *cpu = contents_add_cpu(contents, type - SECTION_FIRST_CPU, error);
	struct joined *joined = arena_alloc(&contents->arena, sizeof(*joined));
	uint64_t *gaps;

	if (!cpu)
		return false;
	if (!joined ||
	    !(joined->pieces = arena_alloc(&contents->arena, (own + 1) * sizeof(struct piece))) ||
	    !(cpu->gaps = gaps = arena_alloc(&contents->arena, (count + 1) * sizeof(*gaps))))
		return error_no_memory(error);
	joined->file = file;
	cpu->pages.read = read_joined;
	cpu->pages.context = joined;
	for (const struct hitrace_section *section = sections; section < sections + count;
	     section++) {
		/* It may have been any CPU's. */
		if (section->type == SECTION_UNKNOWN ||
		    (section->type != type && section->is_short))
			gaps[cpu->gap_count++] = cpu->pages.size;
		if (section->type != type)
			continue;
		joined->pieces[joined->count++] =
			(struct piece){ cpu->pages.size, section->offset, section->size };
		cpu->pages.size += section->size;
		cpu->pages.cut = section->is_cut;
	}
	if (!own)
		gaps[cpu->gap_count++] = 0;
	return find_clock_tie(contents, &cpu->pages, error);
}

/* Only its header says whose pages a section has. Without it, they count against the first CPU. */
static bool report_unknown(struct contents *contents, const struct hitrace_section *sections,
                           size_t count, struct ftd_error *error)
{
	struct contents_cpu *cpu = contents->cpus.items;
	struct flaw *flaw = contents_new(contents, sizeof(*flaw), NULL, error);

	for (size_t i = 0; flaw && i < count && contents->cpus.count; i++) {
		if (sections[i].type != SECTION_UNKNOWN)
			continue;
		*flaw = (struct flaw){ FTD_DAMAGE_GARBAGE, cpu->pages.size,
			               flaw->size + sections[i].size };
		cpu->flaws = flaw;
		cpu->flaw_count = 1;
	}
	return flaw;
}

bool hitrace_add_linux_cpus(struct contents *contents, const struct raw_file *file,
                            const struct hitrace_section *sections, size_t count,
                            struct ftd_error *error)
{
	for (enum section_type type = SECTION_FIRST_CPU; holds_pages(type); type++) {
		if (!add_cpu(contents, file, type, sections, count, error))
			return false;
	}
	return report_unknown(contents, sections, count, error);
}
