/* Good pages: what is written comes back, in the kernel's order, on any kind of machine. */
#include "support/workload.h"

#define CARRY (1ULL << 59)

static struct listing list_pages(const struct pages *pages)
{
	struct path capture = new_capture(pages->geometry);

	save_cpu(capture.text, 0, pages);
	return list_folder(capture.text);
}

static void check_times(struct pages *pages, const uint64_t *times, size_t count)
{
	AUTO_LISTING read = list_pages(pages);

	assert_int_equal(read.count, count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(read.items[i].kind, FTD_RECORD_EVENT);
		assert_int_equal(read.items[i].time, times[i]);
	}
	free_pages(pages);
}

#define ASSERT_TIMES(pages, ...)                                                                   \
	check_times(pages, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

TEST(an_extend_adds_a_large_delta)
{
	struct pages pages = { .geometry = S390X };

	start_page(&pages, 1000);
	add_note(&pages, MAX_DELTA, 1, 112);
	add_extend(&pages, 5000000000);
	add_note(&pages, 7, 2, 116);
	ASSERT_TIMES(&pages, 134218727, 5134218734);
}

TEST(a_discarded_records_delta_counts_unless_it_is_1)
{
	struct pages pages = { .geometry = X86_64 };

	start_page(&pages, 1000);
	add_discarded(&pages, 50, 16);
	add_note(&pages, 5, 1, 12);
	add_discarded(&pages, 0, 200);
	add_note(&pages, 5, 2, 12);
	ASSERT_TIMES(&pages, 1055, 1060);
}

TEST(a_stamp_takes_the_top_bits_of_the_time_and_carries)
{
	struct pages pages = { .geometry = X86_64 };

	start_page(&pages, 3 * CARRY - 100);
	add_stamp(&pages, 3 * CARRY - 10);
	add_note(&pages, 0, 1, 12);
	add_stamp(&pages, 3 * CARRY + 10);
	add_note(&pages, 0, 2, 12);
	ASSERT_TIMES(&pages, 3 * CARRY - 10, 3 * CARRY + 10);
}

TEST(a_stamp_without_top_bits_may_step_back)
{
	struct pages pages = { .geometry = ARM };

	start_page(&pages, 1000);
	add_note(&pages, 0, 1, 12);
	add_stamp(&pages, 900);
	add_note(&pages, 1, 2, 12);
	ASSERT_TIMES(&pages, 1000, 901);
}

static uint64_t random_start(void)
{
	static const uint64_t starts[] = { 1, 5000000000, 1798761600000000000,
		                           3 * CARRY - (1ULL << 33) };

	return RANDOM_ITEM(starts);
}

TEST(random_pages_come_back_as_written)
{
	for (unsigned seed = 0; seed < 600; seed++) {
		random_seed(seed);
		CLEANUP(free_pages) struct pages pages = { .geometry = random_geometry() };
		struct workload work = { .time = random_start(), .steps_back = true };
		AUTO_LISTING written = { 0 };

		work.pages = 1 + random_below(5);
		work.max_delta = one_in(2) ? MAX_DELTA : 1000;
		run_workload(work, &pages, &written);
		AUTO_LISTING read = list_pages(&pages);

		assert_same_items(&read, &written, path_of("seed %u", seed).text);
	}
}

static void list_with_kbuffer(struct geometry geometry, uint8_t *page, struct listing *listing)
{
	struct kbuffer *kbuffer = new_kbuffer(geometry);
	unsigned long long time;

	assert_int_equal(kbuffer_load_subbuffer(kbuffer, page), 0);
	const uint8_t *data = kbuffer_read_event(kbuffer, &time);
	int lost = kbuffer_missed_events(kbuffer);

	if (lost)
		add_item(listing, (struct item){ FTD_RECORD_LOSS, 0, time,
		                                 lost < 0 ? FTD_LOST_UNCOUNTED : (uint64_t)lost });
	for (; data; data = kbuffer_next_event(kbuffer, &time)) {
		uint64_t content = note_content(load32(data + 8, geometry.big_endian),
		                                (uint32_t)kbuffer_event_size(kbuffer));

		add_item(listing, (struct item){ FTD_RECORD_EVENT, 0, time, content });
	}
	kbuffer_free(kbuffer);
}

TEST(kbuffer_reads_the_same_records)
{
	for (unsigned seed = 0; seed < 200; seed++) {
		random_seed(seed);
		CLEANUP(free_pages) struct pages pages = { .geometry = random_geometry() };
		struct workload work = {
			.time = 5000000000, .pages = 3, .max_delta = MAX_DELTA, .plain = true
		};
		AUTO_LISTING written = { 0 };
		AUTO_LISTING theirs = { 0 };

		run_workload(work, &pages, &written);
		for (size_t at = 0; at < pages.size; at += pages.geometry.page_size)
			list_with_kbuffer(pages.geometry, pages.bytes + at, &theirs);
		AUTO_LISTING ours = list_pages(&pages);

		assert_same_items(&ours, &theirs, path_of("seed %u", seed).text);
	}
}

/* As __find_next_entry() does: the earliest next record of any CPU, and of those the lowest CPU. */
static struct listing merge_as_the_kernel(const struct listing *cpus, size_t count)
{
	AUTO_FREE size_t *taken = calloc(count, sizeof(*taken));
	struct listing merged = { 0 };

	for (;;) {
		const struct item *best = NULL;
		size_t winner = 0;

		for (size_t i = 0; i < count; i++) {
			if (taken[i] < cpus[i].count &&
			    (!best || cpus[i].items[taken[i]].time < best->time)) {
				best = &cpus[i].items[taken[i]];
				winner = i;
			}
		}
		if (!best)
			return merged;
		add_item(&merged, *best);
		taken[winner]++;
	}
}

static void write_two_notes(uint32_t cpu, struct pages *pages, struct listing *written)
{
	uint64_t time = 1000 + random_below(50);

	start_page(pages, time);
	for (uint32_t serial = 1; serial <= 2; serial++) {
		uint32_t delta = random_below(20);

		add_note(pages, delta, serial, 12);
		time += delta;
		add_item(written,
		         (struct item){ FTD_RECORD_EVENT, cpu, time, note_content(serial, 12) });
	}
}

static void check_merge(size_t count)
{
	struct path capture = new_capture(X86_64);
	AUTO_FREE struct listing *cpus = calloc(count, sizeof(*cpus));
	/* Small deltas make many equal times. */
	struct workload work = { .time = 5000, .max_delta = 4, .steps_back = true };

	for (size_t i = 0; i < count; i++, work.cpu += one_in(4) ? 2 : 1) {
		CLEANUP(free_pages) struct pages pages = { .geometry = X86_64 };

		work.pages = i ? random_below(4) : 1;
		if (count < 100)
			run_workload(work, &pages, &cpus[i]);
		else if (work.pages)
			write_two_notes(work.cpu, &pages, &cpus[i]);
		save_cpu(capture.text, work.cpu, &pages);
	}
	AUTO_LISTING expected = merge_as_the_kernel(cpus, count);
	AUTO_LISTING read = list_folder(capture.text);

	assert_same_items(&read, &expected, path_of("%zu CPUs", count).text);
	for (size_t i = 0; i < count; i++)
		free_listing(&cpus[i]);
}

TEST(cpus_merge_by_time_then_by_number_despite_gaps_and_empty_files)
{
	static const size_t counts[] = { 1, 2, 3, 4, 5, 7, 8, 9, 31, 64, 65, 1000, 4096 };

	random_seed(1);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		check_merge(counts[i]);
}

static void check_geometry(unsigned seed, bool has_header)
{
	random_seed(seed);
	CLEANUP(free_pages) struct pages pages = { .geometry = random_geometry() };
	struct workload work = { .time = random_start(), .pages = 3, .max_delta = 100000 };
	struct path folder = new_capture(random_geometry());
	AUTO_LISTING written = { 0 };

	if (!has_header)
		remove_tree(path_of("%s/events/header_page", folder.text).text);
	run_workload(work, &pages, &written);
	save_cpu(folder.text, 0, &pages);
	struct ftd_capture *capture = open_capture(folder.text);
	struct ftd_machine machine = *ftd_machine_of(capture);
	AUTO_LISTING read = list_capture(capture);

	ftd_close(capture);
	assert_same_items(&read, &written, path_of("seed %u", seed).text);
	assert_int_equal(machine.long_size, pages.geometry.long_size);
	assert_int_equal(machine.big_endian, pages.geometry.big_endian);
	assert_int_equal(machine.page_size, pages.geometry.page_size);
}

TEST(the_machine_is_inferred_without_header_page)
{
	for (unsigned seed = 0; seed < 200; seed++)
		check_geometry(seed, false);
}

TEST(the_pages_overrule_a_wrong_header_page)
{
	for (unsigned seed = 0; seed < 200; seed++)
		check_geometry(seed, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_extend_adds_a_large_delta),
		cmocka_unit_test(a_discarded_records_delta_counts_unless_it_is_1),
		cmocka_unit_test(a_stamp_takes_the_top_bits_of_the_time_and_carries),
		cmocka_unit_test(a_stamp_without_top_bits_may_step_back),
		cmocka_unit_test(random_pages_come_back_as_written),
		cmocka_unit_test(kbuffer_reads_the_same_records),
		cmocka_unit_test(cpus_merge_by_time_then_by_number_despite_gaps_and_empty_files),
		cmocka_unit_test(the_machine_is_inferred_without_header_page),
		cmocka_unit_test(the_pages_overrule_a_wrong_header_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
