/* Selections of time equal the whole output, filtered: on clocks that step back and restart, and on
 * torn files. */
#include "support/listing.h"

#define SECOND 1000000000ULL
#define TRIALS 60
#define WINDOWS 12

struct clock_plan {
	unsigned pages;
	uint64_t start;
	bool unruly;
};

static uint32_t serial;

static void add_pages(struct pages *pages, struct clock_plan plan)
{
	uint64_t time = plan.start;

	for (unsigned i = 0; i < plan.pages; i++) {
		if (plan.unruly && one_in(12))
			time -= random_below(400000);
		start_page(pages, plan.unruly && one_in(50) ? random_bits() >> 8 : time);
		for (uint32_t left = 1 + random_below(6); left; left--) {
			uint32_t delta = random_below(20000);

			if (plan.unruly && one_in(40))
				add_stamp(pages, time -= random_below(300000));
			add_note(pages, delta, ++serial, MIN_NOTE_SIZE);
			time += delta;
		}
		if (plan.unruly && one_in(30))
			mark_loss(pages, 1 + random_below(9), false);
	}
}

static void save_runs(const char *folder, unsigned cpu, const struct clock_plan *plans,
                      size_t count)
{
	struct pages pages = { .geometry = X86_64 };

	for (size_t i = 0; i < count; i++)
		add_pages(&pages, plans[i]);
	while (plans->unruly && pages.size > 8192 && one_in(2))
		splice_bytes(&pages, 4096 + random_below(pages.size - 6000), random_below(1000),
		             random_below(5000));
	save_cpu(folder, cpu, &pages);
	free_pages(&pages);
}

/* With many CPUs, even idle ones, each has few segments in the index, and those span many pages. */
static struct ftd_capture *random_capture(void)
{
	struct path folder = new_capture(X86_64);
	unsigned busy = 1 + random_below(3), cpus = one_in(4) ? 260 : busy;

	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		struct clock_plan plans[3];

		for (size_t i = 0; i < ARRAY_SIZE(plans); i++)
			plans[i] = (struct clock_plan){ cpu < busy ? 4 + random_below(50) : 0,
				                        (i == 2 ? 50 : 100 - 50 * i) * SECOND +
				                                random_below(100000),
				                        true };
		plans[2].start += one_in(2) ? 50 * SECOND : 0;
		save_runs(folder.text, cpu, plans, 1 + random_below(3));
	}
	return open_capture(folder.text);
}

static struct listing list_selected(const struct ftd_capture *capture,
                                    struct ftd_selection_options options)
{
	struct listing listing = { 0 };
	struct ftd_error error;

	options.size = sizeof(options);
	struct ftd_selection *selection = ftd_selection_new(capture, &options, &error);
	struct ftd_reader *reader = selection ? ftd_reader_new(capture, selection, &error) : NULL;

	if (!reader)
		FAIL("%s", error.message);
	for (const struct ftd_record *record; (record = ftd_next(reader));)
		add_item(&listing, item_of(record));
	assert_null(ftd_reader_error(reader));
	ftd_reader_free(reader);
	ftd_selection_free(selection);
	return listing;
}

static void assert_selects(const struct ftd_capture *capture, struct ftd_selection_options options,
                           const struct listing *expected)
{
	AUTO_LISTING actual = list_selected(capture, options);

	assert_same_items(&actual, expected, options.last ? options.last : "a window");
}

static void check_window(const struct ftd_capture *capture, const struct listing *whole)
{
	uint64_t first = MAX(whole->items[random_below(whole->count)].time, 1);
	uint64_t last = first + MIN(random_below(one_in(2) ? 1000 : 1000000), UINT64_MAX - first);
	AUTO_LISTING expected = { 0 };

	for (size_t i = 0; i < whole->count; i++) {
		if (whole->items[i].time >= first && whole->items[i].time <= last)
			add_item(&expected, whole->items[i]);
	}
	AUTO_LISTING actual = list_selected(
		capture, (struct ftd_selection_options){ .first_time = first, .last_time = last });
	AUTO_LISTING inside = { 0 };

	/* A mark from outside the window comes too, if its gap reaches into it. */
	for (size_t i = 0; i < actual.count; i++) {
		if (actual.items[i].kind == FTD_RECORD_EVENT ||
		    (actual.items[i].time >= first && actual.items[i].time <= last))
			add_item(&inside, actual.items[i]);
	}
	assert_same_items(&inside, &expected, "a window");
}

static void check_last_records(const struct ftd_capture *capture, const char *where)
{
	AUTO_LISTING whole =
		list_selected(capture, (struct ftd_selection_options){ .where = where });
	uint32_t wanted = random_below(one_in(2) ? 20 : whole.count + 5);
	struct path count = path_of("%u", wanted);
	size_t from = whole.count;

	while (from && (whole.items[from - 1].kind != FTD_RECORD_EVENT || wanted--))
		from--;
	assert_selects(capture,
	               (struct ftd_selection_options){ .where = where, .last = count.text },
	               &(struct listing){ whole.items + from, whole.count - from, 0 });
}

TEST(windows_and_last_records_equal_the_filtered_whole)
{
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		random_seed(trial);
		struct ftd_capture *capture = random_capture();
		AUTO_LISTING whole = list_capture(capture);

		for (unsigned i = 0; i < WINDOWS; i++)
			check_window(capture, &whole);
		check_last_records(capture, NULL);
		check_last_records(capture, "common_pid & 1 && common_pid & 2");
		ftd_close(capture);
	}
}

/* CPU 1's buffer has wrapped, and holds only what came after the restart. */
static struct ftd_capture *restarted_capture(void)
{
	const struct clock_plan runs[] = { { 9, 100 * SECOND, false }, { 9, 5 * SECOND, false } };
	struct path folder = new_capture(X86_64);

	random_seed(1);
	save_runs(folder.text, 0, runs, 2);
	save_runs(folder.text, 1, runs + 1, 1);
	save_runs(folder.text, 2, runs, 2);
	save_runs(folder.text, 3, runs, 1);
	return open_capture(folder.text);
}

static size_t count_steps_back(const struct listing *listing, size_t *place)
{
	size_t steps = 0;

	for (size_t i = 1; i < listing->count; i++) {
		if (listing->items[i].time < listing->items[i - 1].time) {
			*place = i;
			steps++;
		}
	}
	return steps;
}

TEST(one_run_of_the_clock_is_finished_before_the_next)
{
	struct ftd_capture *capture = restarted_capture();
	AUTO_LISTING whole = list_capture(capture);
	size_t restart = 0;

	assert_int_equal(count_steps_back(&whole, &restart), 1);
	assert_true(whole.items[0].time >= 100 * SECOND);
	assert_selects(capture, (struct ftd_selection_options){ .last = "1h" },
	               &(struct listing){ whole.items + restart, whole.count - restart, 0 });
	ftd_close(capture);
}

TEST(a_length_of_time_counts_back_from_the_end_of_the_last_run)
{
	struct ftd_capture *capture = restarted_capture();
	AUTO_LISTING whole = list_capture(capture);
	size_t from = whole.count - 1;

	while (whole.items[whole.count - 1].time - whole.items[from - 1].time <= 100000)
		from--;
	assert_selects(capture, (struct ftd_selection_options){ .last = "100us" },
	               &(struct listing){ whole.items + from, whole.count - from, 0 });
	ftd_close(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(windows_and_last_records_equal_the_filtered_whole),
		cmocka_unit_test(one_run_of_the_clock_is_finished_before_the_next),
		cmocka_unit_test(a_length_of_time_counts_back_from_the_end_of_the_last_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
