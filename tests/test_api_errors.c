/* How the public functions fail. */
#include "support/api.h"

TEST(opening_names_what_is_wrong)
{
	struct ftd_open_options options = { .size = sizeof(options), .page_size = 5000 };
	struct ftd_error error;

	assert_null(ftd_open("fixtures/absent", NULL, NULL));
	assert_null(ftd_open("fixtures/absent", NULL, &error));
	assert_int_equal(error.code, FTD_ERR_INPUT);
	assert_non_null(strstr(error.message, "fixtures/absent"));
	assert_null(ftd_open(NULL, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_USAGE);
	assert_null(ftd_open(SCHED, &options, &error));
	assert_int_equal(error.code, FTD_ERR_USAGE);
}

TEST(options_past_the_callers_size_are_not_read)
{
	struct ftd_open_options options = { .size = offsetof(struct ftd_open_options, page_size),
		                            .page_size = 5000 };
	AUTO_CAPTURE *capture = ftd_open(SCHED, &options, NULL);

	assert_non_null(capture);
	assert_int_equal(ftd_machine_of(capture)->page_size, 4096);
}

TEST(a_selection_must_name_known_things_and_stay_with_its_capture)
{
	AUTO_CAPTURE *capture = open_capture(SCHED);
	AUTO_CAPTURE *other = open_sample();
	struct ftd_selection_options options = { .size = sizeof(options), .events = "absent" };
	struct ftd_selection *all = ftd_selection_new(capture, NULL, NULL);
	struct ftd_error error;

	assert_null(ftd_selection_new(capture, &options, &error));
	assert_int_equal(error.code, FTD_ERR_USAGE);
	assert_non_null(strstr(error.message, "absent"));
	assert_non_null(all);
	assert_null(ftd_reader_new(other, all, &error));
	assert_int_equal(error.code, FTD_ERR_USAGE);
	ftd_selection_free(all);
}

TEST(a_file_that_shrinks_ends_the_records_with_an_error)
{
	AUTO_CAPTURE *capture = open_workload(40);
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);

	assert_int_equal(truncate(scratch("capture/per_cpu/cpu2/trace_pipe_raw").text, 8192), 0);
	while (ftd_next(reader))
		;
	assert_non_null(ftd_reader_error(reader));
	assert_non_null(strstr(ftd_reader_error(reader)->message, "cpu2"));
}

static bool cancel(double done, void *context)
{
	(void)done, (void)context;
	return false;
}

TEST(a_write_that_fails_keeps_the_older_file)
{
	AUTO_CAPTURE *capture = open_capture(SCHED);
	struct path path = scratch("older.txt");
	struct ftd_write_options options = { .size = sizeof(options),
		                             .path = path.text,
		                             .progress = cancel };
	struct ftd_error error;

	write_string(path.text, "older");
	assert_false(ftd_write(capture, NULL, &options, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_CANCELLED);
	options.progress = NULL;
	options.keep_existing = true;
	assert_false(ftd_write(capture, NULL, &options, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_OUTPUT);
	AUTO_FREE char *kept = read_file(path.text, NULL);

	assert_string_equal(kept, "older");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opening_names_what_is_wrong),
		cmocka_unit_test(options_past_the_callers_size_are_not_read),
		cmocka_unit_test(a_selection_must_name_known_things_and_stay_with_its_capture),
		cmocka_unit_test(a_file_that_shrinks_ends_the_records_with_an_error),
		cmocka_unit_test(a_write_that_fails_keeps_the_older_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
