/* The kernel's log, --grep and an export's panic, as a caller of the library sees them. */
#include "support/test.h"

#define SCHED "fixtures/x86_64-6.12-sched"

static uint64_t first_time(void)
{
	struct ftd_capture *capture = ftd_open(SCHED, NULL, NULL);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);
	uint64_t time = ftd_record_time(ftd_next(reader));

	ftd_reader_free(reader);
	ftd_close(capture);
	return time;
}

TEST(a_message_is_a_record_of_no_cpu)
{
	uint64_t microseconds = first_time() / 1000 + 500;
	struct path log = scratch("kmsg");

	write_string(log.text, path_of("clock local 7\n3,1,%ju,-,caller=T31;it hangs\n",
	                               (uintmax_t)microseconds)
	                               .text);
	FTD_OPTS(ftd_open_options, options, .log = log.text);
	FTD_OPTS(ftd_selection_options, wanted, .grep = "it (hangs|works)$", .before = 1);
	struct ftd_capture *capture = ftd_open(SCHED, &options, NULL);
	struct ftd_selection *selection = ftd_selection_new(capture, &wanted, NULL);
	struct ftd_reader *reader = ftd_reader_new(capture, selection, NULL);
	const struct ftd_event *event = ftd_event_find(capture, "log:kmsg");

	assert_true(ftd_record_cpu(ftd_next(reader)) < ftd_cpu_count(capture));
	for (int pass = 0; pass < 2; pass++) {
		const struct ftd_record *message = ftd_next(reader);

		assert_ptr_equal(ftd_record_event(message), event);
		assert_int_equal(ftd_record_time(message), 1000 * microseconds + 7);
		assert_int_equal(ftd_record_cpu(message), FTD_NO_CPU);
		assert_null(ftd_cpu_at(capture, ftd_record_cpu_index(message)));
		assert_int_equal(ftd_field_int(ftd_field_find(event, "caller_pid"), message), 31);
		assert_string_equal(ftd_render(reader, message, FTD_TEXT_NO_COLUMNS, NULL),
		                    "kmsg: <3> it hangs\n");
		assert_null(ftd_next(reader));
		ftd_seek(reader, 1000 * microseconds + 7);
	}
	ftd_reader_free(reader);
	ftd_selection_free(selection);
	ftd_close(capture);
}

TEST(an_export_of_a_dump_has_its_crash_and_its_log)
{
	struct path out = scratch("out.dat");
	struct ftd_capture *dump =
		ftd_open(path_of("%s/fixtures/dump/vmcore", build_folder()).text, NULL, NULL);
	FTD_OPTS(ftd_write_options, to_dat, .output = FTD_OUTPUT_DAT, .path = out.text);
	FTD_OPTS(ftd_write_options, to_nowhere, .path = "/dev/null");
	FTD_OPTS(ftd_open_options, options, .flags = FTD_OPEN_WITH_LOG);
	FTD_OPTS(ftd_summary, exported);
	FTD_OPTS(ftd_summary, read);

	assert_true(ftd_write(dump, NULL, &to_dat, &exported, NULL));
	struct ftd_capture *copy = ftd_open(out.text, &options, NULL);

	assert_string_equal(ftd_crash_of(copy)->message, ftd_crash_of(dump)->message);
	assert_int_equal(ftd_crash_of(copy)->real_time, ftd_crash_of(dump)->real_time);
	assert_int_equal(ftd_crash_of(copy)->cpu, ftd_crash_of(dump)->cpu);
	assert_true(ftd_write(copy, NULL, &to_nowhere, &read, NULL));
	assert_int_equal(read.records, exported.records);
	assert_true(read.messages > 0);
	ftd_close(copy);
	ftd_close(dump);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_is_a_record_of_no_cpu),
		cmocka_unit_test(an_export_of_a_dump_has_its_crash_and_its_log),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
