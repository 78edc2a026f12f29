/* Reading records through the public header. */
#include "support/api.h"

static void assert_next(struct ftd_reader *reader, const struct listing *all, size_t index)
{
	const struct ftd_record *record = ftd_next(reader);

	assert_int_equal(record != NULL, index < all->count);
	assert_true(!record || same_item(item_of(record), all->items[index]));
}

TEST(peek_shows_the_next_record_without_taking_it)
{
	AUTO_CAPTURE *capture = open_workload(3);
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	AUTO_LISTING all = list_capture(capture);

	for (size_t i = 0; i < all.count; i++) {
		for (size_t peeks = i % 3; peeks; peeks--)
			assert_true(same_item(item_of(ftd_peek(reader)), all.items[i]));
		assert_next(reader, &all, i);
	}
	assert_null(ftd_peek(reader));
	assert_null(ftd_next(reader));
	assert_null(ftd_next(reader));
	assert_null(ftd_reader_error(reader));
	ftd_rewind(reader);
	assert_next(reader, &all, 0);
}

TEST(seek_goes_either_way_to_the_first_record_at_or_after_a_time)
{
	AUTO_CAPTURE *capture = open_workload(40);
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	AUTO_LISTING all = list_capture(capture);

	for (unsigned round = 0; round < 300; round++) {
		uint64_t time = all.items[random_below(all.count)].time + round % 3 - 1;
		size_t first = 0;

		while (first < all.count && all.items[first].time < time)
			first++;
		ftd_seek(reader, time);
		for (size_t i = first; i < first + 50; i++)
			assert_next(reader, &all, i);
	}
	ftd_seek(reader, UINT64_MAX);
	assert_null(ftd_next(reader));
	ftd_seek(reader, 0);
	assert_next(reader, &all, 0);
}

static bool count_down(const struct ftd_record *record, void *left)
{
	(void)record;
	return --*(int *)left > 0;
}

TEST(a_visitor_may_stop_early_without_an_error)
{
	AUTO_CAPTURE *capture = open_capture(SCHED);
	int left = 5;

	assert_true(ftd_for_each(capture, NULL, count_down, &left, NULL));
	assert_int_equal(left, 0);
}

TEST(records_render_as_the_kernels_lines)
{
	AUTO_CAPTURE *capture = open_capture(SCHED);
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	AUTO_FREE char *expected = read_file(SCHED "/expected.txt", NULL);
	const char *rest = expected;

	while (*rest == '#')
		rest = strchr(rest, '\n') + 1;
	for (const struct ftd_record *record; (record = ftd_next(reader));) {
		const char *line = ftd_render(reader, record, 0, NULL);

		assert_true(starts_with(rest, line));
		rest += strlen(line);
	}
	assert_string_equal(rest, "");
}

TEST(a_selection_yields_the_records_that_the_kernels_text_shows)
{
	AUTO_CAPTURE *capture = open_capture(SCHED);
	struct ftd_selection_options options = { .size = sizeof(options),
		                                 .events = "sched_switch",
		                                 .cpus = "1",
		                                 .where = "next_pid != 0" };
	struct ftd_selection *selection = ftd_selection_new(capture, &options, NULL);
	struct ftd_reader *reader = ftd_reader_new(capture, selection, NULL);
	AUTO_FREE char *expected = read_file(SCHED "/expected.txt", NULL);
	unsigned count = 0;

	for (char *rest = expected, *line; (line = strsep(&rest, "\n"));) {
		if (!strstr(line, " sched_switch: ") || !strstr(line, "[001]") ||
		    strstr(line, "next_pid=0 "))
			continue;
		assert_true(starts_with(ftd_render(reader, ftd_next(reader), 0, NULL), line));
		count++;
	}
	assert_true(count > 0);
	assert_null(ftd_next(reader));
	ftd_reader_free(reader);
	ftd_selection_free(selection);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(peek_shows_the_next_record_without_taking_it),
		cmocka_unit_test(seek_goes_either_way_to_the_first_record_at_or_after_a_time),
		cmocka_unit_test(a_visitor_may_stop_early_without_an_error),
		cmocka_unit_test(records_render_as_the_kernels_lines),
		cmocka_unit_test(a_selection_yields_the_records_that_the_kernels_text_shows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
