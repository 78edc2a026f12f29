/*
 * A file of type 0 has Linux's own pages. While it records, hitrace empties each CPU's buffer again
 * and again, so a CPU's pages lie in many sections. They are joined here for the ordinary source.
 */
#include "input/hitrace/hitrace.h"
#include "input/pieces.h"
#include "ring/page.h"

#define PAGES_NEAR_AN_END 32 /* hitrace marks the time as it starts, or as it saves */

struct joined {
	struct pieces sections;
	LIST(uint64_t) gaps;
	struct flaw unknown;
};

static void joined_free(void *object)
{
	struct joined *joined = object;

	free(joined->sections.list.items);
	free(joined->gaps.items);
}

static bool read_joined(void *context, uint64_t start, uint8_t *buffer, size_t size,
                        struct ftd_error *error)
{
	return pieces_read(&((struct joined *)context)->sections, start, buffer, size, error);
}

static void find_clock_tie(struct hitrace_reader *reader, const struct raw_file *pages)
{
	uint64_t count = pages->size / HITRACE_PAGE_SIZE;
	struct entry entries[HITRACE_PAGE_SIZE / MIN_ENTRY_SIZE];
	uint8_t bytes[HITRACE_PAGE_SIZE];
	struct page page;

	for (uint64_t i = 0; i < count; i++) {
		struct machine machine = { .long_size = 8, .page_size = HITRACE_PAGE_SIZE };

		if (i == PAGES_NEAR_AN_END)
			i = MAX(i, count - PAGES_NEAR_AN_END);
		if (!raw_read(&reader->io, pages, i * sizeof(bytes), bytes, sizeof(bytes),
		              sizeof(bytes)))
			return;
		/* The word size is not known yet, but no 32-bit page passes for a 64-bit one. */
		if (!page_read_header(&machine, bytes, sizeof(bytes), &page))
			machine.long_size = 4;
		if (!page_read_header(&machine, bytes, sizeof(bytes), &page))
			continue;
		page_walk(&machine, bytes, sizeof(bytes), &page, entries);
		hitrace_tie_clock(reader->contents, bytes, entries, page.count);
	}
}

static void add_cpu(struct hitrace_reader *reader, uint32_t number)
{
	struct contents *contents = reader->contents;
	struct ftd_error *error = &reader->io.error;
	struct joined *joined = contents_new(contents, sizeof(*joined), joined_free, error);
	bool lacks_sections = false, is_cut = false;
	uint64_t size = 0;

	if (!joined)
		return;
	FOR_EACH(const struct hitrace_section, section, &reader->with_pages) {
		if (section->type == SECTION_FIRST_CPU + number) {
			LIST_PUSH(&joined->sections.list, error,
			          (struct stored_piece){ size, size + section->size, reader->file,
			                                 section->offset });
			size += section->size;
			is_cut = section->is_cut;
		} else if (section->type == SECTION_UNKNOWN || section->is_short) {
			/* What is gone may have been any CPU's. */
			LIST_PUSH(&joined->gaps, error, size);
		}
		lacks_sections |= section->type == SECTION_UNKNOWN || section->is_cut;
		if (section->type == SECTION_UNKNOWN) {
			joined->unknown.damage = FTD_DAMAGE_GARBAGE;
			joined->unknown.size += section->size;
		}
	}
	if (!joined->sections.list.count && (!lacks_sections || number >= contents->possible_cpus))
		return;
	if (!joined->sections.list.count)
		LIST_PUSH(&joined->gaps, error, 0);
	struct contents_cpu *cpu = contents_add_cpu(contents, number, error);

	if (!cpu)
		return;
	pieces_sort(&joined->sections);
	cpu->pages.read = read_joined;
	cpu->pages.context = joined;
	cpu->pages.size = joined->unknown.offset = size;
	cpu->pages.cut = is_cut;
	cpu->gaps = joined->gaps.items;
	cpu->gap_count = joined->gaps.count;
	/* Only its header says whose pages a section has. Without it, they count against the first
	 * CPU. */
	cpu->flaws = &joined->unknown;
	cpu->flaw_count = joined->unknown.damage && contents->cpus.count == 1;
	find_clock_tie(reader, &cpu->pages);
}

void hitrace_add_linux_cpus(struct hitrace_reader *reader)
{
	for (uint32_t number = 0; holds_pages(SECTION_FIRST_CPU + number); number++)
		add_cpu(reader, number);
}
