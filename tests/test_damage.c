/*
 * Damage has a name, and costs only the page or the record that it touches.
 * FTDECODE_DAMAGE, a shell pattern, names more captures to damage at random.
 */
#include "support/workload.h"

#define PAGE ((size_t)4096)
#define DATA 16 /* where a page's entries start */
#define NOTE 16 /* a note, with its header */
#define SECOND 1000000000ULL

/* ---- Each kind ---- */

/* Four pages, a second apart, with the notes 1-3, 4-6, 7-9 and 10-12. */
static struct pages four_pages_of(struct geometry geometry)
{
	struct pages pages = { .geometry = geometry };

	random_seed(1);
	for (uint32_t serial = 1; serial <= 12; serial++) {
		if (serial % 3 == 1)
			start_page(&pages, (100 + serial / 3) * SECOND);
		add_note(&pages, 10, serial, MIN_NOTE_SIZE);
	}
	return pages;
}

static struct pages four_pages(void)
{
	return four_pages_of(X86_64);
}

/* `expected` has each note's number and each damage's name, in order. */
static void assert_reads(struct pages *pages, const char *expected)
{
	struct path folder = new_capture(pages->geometry);
	struct path story = { "" };

	save_format(folder.text, "test/fixed", 701, FIELD("u64 value", 8, 8, 0), "\"\"");
	save_format(folder.text, "test/text", 702, FIELD("__data_loc char[] text", 8, 4, 0),
	            "\"\"");
	save_cpu(folder.text, 0, pages);
	free_pages(pages);
	struct ftd_capture *capture = open_capture(folder.text);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);

	for (const struct ftd_record *record; (record = ftd_next(reader));) {
		if (ftd_record_kind(record) == FTD_RECORD_EVENT) {
			story = path_of("%s %d", story.text, ftd_record_pid(record));
			continue;
		}
		story = path_of("%s %s", story.text, ftd_damage_name(ftd_record_damage(record)));
		assert_int_equal(ftd_render(reader, record, 0, NULL)[0], '#');
	}
	ftd_reader_free(reader);
	ftd_close(capture);
	assert_string_equal(story.text + 1, expected);
}

TEST(a_cut_page_keeps_its_whole_records)
{
	struct pages pages = four_pages();

	pages.size = 3 * PAGE + DATA + NOTE + NOTE + 6;
	assert_reads(&pages, "1 2 3 4 5 6 7 8 9 10 11 cut-page");
}

TEST(the_page_after_missing_bytes_is_found)
{
	struct pages pages = four_pages();

	splice_bytes(&pages, PAGE + 1000, 333, 0);
	assert_reads(&pages, "1 2 3 4 5 6 short-page 7 8 9 10 11 12");
}

TEST(a_page_is_found_inside_what_reads_as_a_header)
{
	struct pages pages = four_pages_of(S390X);

	splice_bytes(&pages, PAGE + 13, PAGE - 13, 0);
	assert_reads(&pages, "1 2 3 short-page 7 8 9 10 11 12");
}

TEST(a_first_page_without_its_start_is_skipped)
{
	struct pages pages = four_pages();

	splice_bytes(&pages, 0, 21, 0);
	assert_reads(&pages, "short-page 4 5 6 7 8 9 10 11 12");
}

TEST(pages_of_garbage_are_one_place_of_damage)
{
	struct pages pages = four_pages();

	random_fill(pages.bytes + PAGE, 2 * PAGE);
	assert_reads(&pages, "1 2 3 garbage 10 11 12");
}

TEST(a_commit_past_the_page_costs_that_page)
{
	struct pages pages = four_pages();

	put_integer(X86_64, pages.bytes + PAGE + 8, 8, 5000);
	assert_reads(&pages, "1 2 3 bad-commit 7 8 9 10 11 12");
}

TEST(a_length_past_the_data_costs_the_rest_of_its_page)
{
	struct pages pages = four_pages();

	pages.bytes[PAGE + DATA + NOTE] |= 16;
	assert_reads(&pages, "1 2 3 4 bad-length 7 8 9 10 11 12");
}

TEST(a_page_with_a_wild_time_keeps_its_records_and_its_place)
{
	struct pages pages = four_pages();

	put_integer(X86_64, pages.bytes + PAGE, 8, 900 * SECOND);
	assert_reads(&pages, "1 2 3 wild-time 4 5 6 7 8 9 10 11 12");
}

TEST(a_wild_time_shows_even_if_a_stamp_puts_it_right)
{
	struct pages pages = four_pages();

	start_page(&pages, 900 * SECOND);
	add_note(&pages, 0, 13, MIN_NOTE_SIZE);
	add_stamp(&pages, 104 * SECOND);
	add_note(&pages, 0, 14, MIN_NOTE_SIZE);
	assert_reads(&pages, "1 2 3 4 5 6 7 8 9 10 11 12 wild-time 13 14");
}

TEST(a_page_of_which_only_zeros_are_left_is_reported)
{
	struct pages pages = four_pages();

	splice_bytes(&pages, PAGE, 1000, 0);
	assert_reads(&pages, "1 2 3 short-page 7 8 9 10 11 12");
}

TEST(a_chance_crlf_in_a_torn_file_is_no_spoiled_copy)
{
	struct pages pages = four_pages();

	memcpy(pages.bytes + 2000, "\r\n", 2);
	pages.size -= 100;
	assert_reads(&pages, "1 2 3 4 5 6 7 8 9 10 11 12 cut-page");
}

TEST(four_missing_bytes_do_not_change_a_big_endian_machines_word_size)
{
	struct pages pages = four_pages_of(S390X);

	splice_bytes(&pages, 1000, 4, 0);
	assert_reads(&pages, "1 2 3 short-page 4 5 6 7 8 9 10 11 12");
}

/* A note whose last fields read as the header of a page that holds the next `count` notes. */
static void add_lookalike(struct pages *pages, uint32_t serial, uint64_t count)
{
	uint8_t note[32];

	make_note(X86_64, note, serial, sizeof(note));
	put_integer(X86_64, note + 16, 8, 104 * SECOND);
	put_integer(X86_64, note + 24, 8, count * NOTE);
	add_record(pages, 0, note, sizeof(note));
}

TEST(fields_that_look_like_a_header_do_not_split_a_good_page)
{
	struct pages pages = four_pages();

	add_lookalike(&pages, 13, 4);
	for (uint32_t serial = 14; serial <= 17; serial++)
		add_note(&pages, 0, serial, MIN_NOTE_SIZE);
	splice_bytes(&pages, pages.size, 0, PAGE);
	assert_reads(&pages, "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 garbage");
}

TEST(fields_that_look_like_a_header_on_every_page_do_not_lead_astray)
{
	struct pages pages = { .geometry = X86_64 };

	for (uint32_t serial = 1; serial <= 8; serial += 2) {
		start_page(&pages, 104 * SECOND);
		add_lookalike(&pages, serial, 1);
		add_note(&pages, 0, serial + 1, MIN_NOTE_SIZE);
	}
	put_integer(X86_64, pages.bytes + PAGE + 8, 8, 5000);
	assert_reads(&pages, "1 2 bad-commit 5 6 7 8");
}

TEST(a_page_with_old_data_after_its_commit_is_found_after_missing_bytes)
{
	struct pages pages = four_pages();

	for (size_t at = 0; at < pages.size; at += PAGE)
		random_fill(pages.bytes + at + 2000, PAGE - 2000);
	splice_bytes(&pages, PAGE + 1000, 333, 0);
	assert_reads(&pages, "1 2 3 4 5 6 short-page 7 8 9 10 11 12");
}

TEST(zeroed_pages_and_trailing_zeros_are_no_damage)
{
	struct pages pages = four_pages();

	memset(pages.bytes + PAGE, 0, PAGE);
	start_page(&pages, 0);
	pages.size -= 100;
	assert_reads(&pages, "1 2 3 7 8 9 10 11 12");
}

static void assert_record_costs_itself(uint16_t id, uint32_t word, uint32_t size, const char *name)
{
	struct pages pages = four_pages();
	uint8_t payload[64] = { 0 };

	put_integer(X86_64, payload, 2, id);
	put_integer(X86_64, payload + 8, 4, word);
	add_record(&pages, 1, payload, size);
	add_note(&pages, 1, 13, MIN_NOTE_SIZE);
	assert_reads(&pages, path_of("1 2 3 4 5 6 7 8 9 10 11 12 %s 13", name).text);
}

TEST(a_record_that_fits_no_format_costs_only_itself)
{
	assert_record_costs_itself(999, 0, 16, "unknown-event");
	assert_record_costs_itself(701, 0, 12, "short-record");
	assert_record_costs_itself(701, 0, 4, "short-record");
	assert_record_costs_itself(701, 0, 64, "long-record");
	assert_record_costs_itself(702, 5 << 16 | 12, 16, "bad-data-loc");
}

TEST(strict_writing_stops_at_damage_and_leaves_no_file)
{
	CLEANUP(free_pages) struct pages pages = four_pages();
	struct path folder = new_capture(X86_64), output = scratch("strict.txt");
	struct ftd_write_options options = { .size = sizeof(options),
		                             .path = output.text,
		                             .strict = true };
	struct ftd_error error;

	random_fill(pages.bytes + PAGE, PAGE);
	save_cpu(folder.text, 0, &pages);
	struct ftd_capture *capture = open_capture(folder.text);

	assert_false(ftd_write(capture, NULL, &options, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_DAMAGE);
	assert_int_not_equal(access(output.text, F_OK), 0);
	ftd_close(capture);
}

/* ---- One page at random ---- */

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
	const struct ftd_machine *machine = ftd_machine(capture);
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
		cmocka_unit_test(a_cut_page_keeps_its_whole_records),
		cmocka_unit_test(the_page_after_missing_bytes_is_found),
		cmocka_unit_test(a_page_is_found_inside_what_reads_as_a_header),
		cmocka_unit_test(a_first_page_without_its_start_is_skipped),
		cmocka_unit_test(pages_of_garbage_are_one_place_of_damage),
		cmocka_unit_test(a_commit_past_the_page_costs_that_page),
		cmocka_unit_test(a_length_past_the_data_costs_the_rest_of_its_page),
		cmocka_unit_test(a_page_with_a_wild_time_keeps_its_records_and_its_place),
		cmocka_unit_test(a_wild_time_shows_even_if_a_stamp_puts_it_right),
		cmocka_unit_test(a_page_of_which_only_zeros_are_left_is_reported),
		cmocka_unit_test(a_chance_crlf_in_a_torn_file_is_no_spoiled_copy),
		cmocka_unit_test(four_missing_bytes_do_not_change_a_big_endian_machines_word_size),
		cmocka_unit_test(fields_that_look_like_a_header_do_not_split_a_good_page),
		cmocka_unit_test(fields_that_look_like_a_header_on_every_page_do_not_lead_astray),
		cmocka_unit_test(
			a_page_with_old_data_after_its_commit_is_found_after_missing_bytes),
		cmocka_unit_test(zeroed_pages_and_trailing_zeros_are_no_damage),
		cmocka_unit_test(a_record_that_fits_no_format_costs_only_itself),
		cmocka_unit_test(strict_writing_stops_at_damage_and_leaves_no_file),
		cmocka_unit_test(damage_to_a_built_page_spares_all_others),
		cmocka_unit_test(damage_to_a_kernels_page_spares_all_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
