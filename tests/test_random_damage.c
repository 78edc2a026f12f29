/*
 * Damage of any kind to a page at random spares all other pages.
 * FTDECODE_DAMAGE, a shell pattern, names more captures to damage.
 */
#include "support/workload.h"

#define SECOND 1000000000ULL

/* The page to be damaged, in a copy of its CPU's file. */
struct victim {
	struct pages file;
	uint32_t cpu;
	size_t offset, size;
	size_t records_before, records, records_after; /* on its CPU */
	size_t entry;                                  /* the offset of one of its records */
};

static void overwrite(struct victim *page, size_t at, uint32_t size, uint64_t value)
{
	put_integer(page->file.geometry, page->file.bytes + page->offset + at, size, value);
}

static void fill_with_garbage(struct victim *page)
{
	random_fill(page->file.bytes + page->offset, page->size);
}

static void fill_with_zeros(struct victim *page)
{
	memset(page->file.bytes + page->offset, 0, page->size);
}

static void flip_bits(struct victim *page)
{
	size_t reach = one_in(2) ? 32 : page->size;

	for (uint32_t flips = 1 + random_below(8); flips; flips--) {
		size_t at = page->offset + random_below(reach);

		page->file.bytes[at] ^= (uint8_t)(1U << random_below(8));
	}
}

static void spoil_commit(struct victim *page)
{
	overwrite(page, 8, page->file.geometry.long_size, page->size + random_below(1U << 29));
}

static void spoil_length(struct victim *page)
{
	overwrite(page, page->entry, 4, 0);
	overwrite(page, page->entry + 4, 4, page->size + random_below(1U << 30));
}

static uint64_t page_time(const struct victim *page)
{
	return load64(page->file.bytes + page->offset, page->file.geometry.big_endian);
}

/* From some hours to some centuries. */
static void move_time_forwards(struct victim *page)
{
	overwrite(page, 0, 8, page_time(page) + (1ULL << (44 + random_below(20))));
}

static void move_time_backwards(struct victim *page)
{
	overwrite(page, 0, 8, page_time(page) >> (1 + random_below(63)));
}

static void remove_bytes(struct victim *page)
{
	size_t size = 1 + random_below(one_in(2) ? 16 : page->size - 1);

	splice_bytes(&page->file, page->offset + random_below(page->size - size + 1), size, 0);
}

static void insert_bytes(struct victim *page)
{
	size_t size = 1 + random_below(one_in(2) ? 16 : 2 * page->size);

	splice_bytes(&page->file, page->offset + 1 + random_below(page->size - 1), 0, size);
}

static void remove_start(struct victim *page)
{
	splice_bytes(&page->file, page->offset, 1 + random_below(page->size - 1), 0);
}

static void cut_file(struct victim *page)
{
	page->file.size = page->offset + 8 + random_below(page->size - 8);
	page->records_after = 0;
}

enum report {
	MAY_REPORT,
	MUST_REPORT,
	MUST_NOT_REPORT
};

static const struct injury {
	const char *name;
	void (*inflict)(struct victim *page);
	enum report report;
	bool keeps_order; /* among CPUs; a time that is only a little wrong can change that */
} injuries[] = {
	{ "garbage", fill_with_garbage, MUST_REPORT, true },
	{ "zeros", fill_with_zeros, MUST_NOT_REPORT, true },
	{ "bit flips", flip_bits, MAY_REPORT, false },
	{ "bad commit", spoil_commit, MUST_REPORT, true },
	{ "bad length", spoil_length, MUST_REPORT, true },
	{ "time forwards", move_time_forwards, MAY_REPORT, true },
	{ "time backwards", move_time_backwards, MAY_REPORT, true },
	{ "bytes missing", remove_bytes, MUST_REPORT, false },
	{ "bytes inserted", insert_bytes, MUST_REPORT, false },
	{ "start missing", remove_start, MUST_REPORT, false },
	{ "cut", cut_file, MUST_REPORT, true },
};

/* kbuffer says which records lie on which page. */
static void count_records(struct victim *page)
{
	struct kbuffer *kbuffer = new_kbuffer(page->file.geometry);

	for (size_t at = 0; at < page->file.size; at += page->size) {
		size_t *count = at < page->offset   ? &page->records_before
		                : at > page->offset ? &page->records_after
		                                    : &page->records;

		kbuffer_load_subbuffer(kbuffer, page->file.bytes + at);
		for (void *data = kbuffer_read_event(kbuffer, NULL); data;
		     data = kbuffer_next_event(kbuffer, NULL)) {
			++*count;
			if (at == page->offset && one_in((uint32_t)*count))
				page->entry = (size_t)kbuffer_curr_offset(kbuffer);
		}
	}
	kbuffer_free(kbuffer);
}

static struct victim choose_victim(const struct ftd_capture *capture, const char *folder)
{
	const struct ftd_machine *machine = ftd_machine_of(capture);
	struct victim page = { .size = machine->page_size };
	const struct ftd_cpu *cpu;

	do
		cpu = ftd_cpu_at(capture, random_below(ftd_cpu_count(capture)));
	while (!cpu->bytes);
	size_t pages = cpu->bytes / page.size;

	page.cpu = cpu->number;
	page.offset = page.size * (one_in(4) ? 0 : one_in(3) ? pages - 1 : random_below(pages));
	page.file.geometry =
		(struct geometry){ machine->long_size, machine->big_endian, machine->page_size };
	page.file.bytes = (uint8_t *)read_file(
		path_of("%s/per_cpu/cpu%u/trace_pipe_raw", folder, page.cpu).text, &page.file.size);
	count_records(&page);
	return page;
}

/* The events of all other pages. Unless `merged`, those of the victim's CPU come last. */
static struct listing other_pages(const struct listing *all, const struct victim *page, bool merged)
{
	struct listing others = { 0 };
	AUTO_LISTING own = { 0 };
	size_t total = 0, index = 0;

	for (size_t i = 0; i < all->count; i++)
		total += all->items[i].kind == FTD_RECORD_EVENT && all->items[i].cpu == page->cpu;
	for (size_t i = 0; i < all->count; i++) {
		struct item item = all->items[i];

		if (item.kind != FTD_RECORD_EVENT)
			continue;
		if (item.cpu != page->cpu)
			add_item(&others, item);
		else if (++index <= page->records_before || index + page->records_after > total)
			add_item(merged ? &others : &own, item);
	}
	for (size_t i = 0; i < own.count; i++)
		add_item(&others, own.items[i]);
	return others;
}

/* A last page that grew or shrank may leave only trailing zeros as a sign: those are no damage. */
static bool ends_in_zeros(const struct victim *page)
{
	size_t whole =
		page->offset + (page->file.size > page->offset + page->size ? page->size : 0);

	return page->file.size != page->offset + page->size &&
	       all_zero(page->file.bytes + whole, page->file.size - whole);
}

static bool has_damage(const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		if (listing->items[i].kind == FTD_RECORD_DAMAGE)
			return true;
	}
	return false;
}

/* Lists `folder` with the victim's file in place of its CPU's. */
static struct listing list_damaged(const struct ftd_capture *good, const char *folder,
                                   const struct victim *page)
{
	struct path copy = scratch("damaged");
	AUTO_FREE char *real = realpath(folder, NULL);
	const struct ftd_cpu *cpu;

	remove_tree(copy.text);
	save_cpu(copy.text, page->cpu, &page->file);
	assert_int_equal(
		symlink(path_of("%s/events", real).text, path_of("%s/events", copy.text).text), 0);
	for (size_t i = 0; (cpu = ftd_cpu_at(good, i)); i++) {
		if (cpu->number != page->cpu)
			assert_int_equal(
				symlink(path_of("%s/per_cpu/cpu%u", real, cpu->number).text,
			                path_of("%s/per_cpu/cpu%u", copy.text, cpu->number).text),
				0);
	}
	return list_folder(copy.text);
}

static void injure(const struct ftd_capture *capture, const char *folder,
                   const struct listing *before, unsigned seed)
{
	random_seed(seed);
	const struct injury *injury = &RANDOM_ITEM(injuries);
	struct victim page = choose_victim(capture, folder);
	struct path context =
		path_of("%s, seed %u: %s in page %zu of %zu, CPU %u", folder, seed, injury->name,
	                page.offset / page.size, page.file.size / page.size, page.cpu);

	/* Of two pages that disagree about the time, nothing tells which is right. */
	bool merged = injury->keeps_order && page.file.size != 2 * page.size;

	injury->inflict(&page);
	AUTO_LISTING after = list_damaged(capture, folder, &page);
	AUTO_LISTING expected = other_pages(before, &page, merged);
	AUTO_LISTING actual = other_pages(&after, &page, merged);

	bool is_decided = injury->report != MAY_REPORT && !ends_in_zeros(&page);

	free_pages(&page.file);
	assert_same_items(&actual, &expected, context.text);
	if (is_decided && has_damage(&after) != (injury->report == MUST_REPORT))
		FAIL("%s: damage is %sreported", context.text, has_damage(&after) ? "" : "not ");
}

static void injure_often(const char *folder, unsigned first_seed, unsigned count)
{
	struct ftd_capture *capture = open_capture(folder);
	AUTO_LISTING before = list_capture(capture);

	assert_false(has_damage(&before));
	for (unsigned seed = first_seed; seed < first_seed + count; seed++)
		injure(capture, folder, &before, seed);
	ftd_close(capture);
}

TEST(damage_to_a_built_page_spares_all_others)
{
	for (unsigned round = 0; round < 60; round++) {
		random_seed(round);
		struct geometry geometry = random_geometry();
		struct workload work = { .time = one_in(4) ? 1798761600 * SECOND : 50 * SECOND,
			                 .max_delta = 100000,
			                 .plain = true };

		geometry.page_size = MIN(geometry.page_size, 8192);
		struct path folder = new_capture(geometry);

		for (; work.cpu < 2; work.cpu++) {
			CLEANUP(free_pages) struct pages pages = { .geometry = geometry };
			AUTO_LISTING written = { 0 };

			work.pages = 1 + random_below(6);
			run_workload(work, &pages, &written);
			save_cpu(folder.text, work.cpu, &pages);
		}
		injure_often(folder.text, 50 * round, 50);
	}
}

TEST(damage_to_a_kernels_page_spares_all_others)
{
	static const char *const folders[] = {
		"fixtures/x86_64-6.12-sched",   "fixtures/x86_64-6.12-graph",
		"fixtures/x86_64-6.12-overrun", "fixtures/s390x-6.1-uprobes",
		"fixtures/arm-6.1-function",
	};
	const char *pattern = getenv("FTDECODE_DAMAGE");
	CLEANUP(globfree) glob_t more = { 0 };

	for (unsigned i = 0; i < ARRAY_SIZE(folders); i++)
		injure_often(folders[i], 1000 * i, 300);
	if (pattern)
		assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &more), 0);
	for (unsigned i = 0; i < more.gl_pathc; i++)
		injure_often(more.gl_pathv[i], 1000 * i, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_to_a_built_page_spares_all_others),
		cmocka_unit_test(damage_to_a_kernels_page_spares_all_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
