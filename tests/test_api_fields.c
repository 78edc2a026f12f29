/* Events, fields and their text, through the public header. */
#include "support/api.h"

static void assert_field_string(const struct ftd_record *record, const char *name,
                                const char *expected)
{
	size_t length;
	const char *string =
		ftd_field_string(ftd_field_find(ftd_record_event(record), name), record, &length);

	assert_int_equal(length, strlen(expected));
	assert_memory_equal(string, expected, length);
}

TEST(events_describe_their_fields)
{
	AUTO_CAPTURE *capture = open_sample();
	const struct ftd_event *event = ftd_event_find(capture, "test:sample");

	assert_int_equal(ftd_event_count(capture), 3);
	assert_ptr_equal(ftd_event_at(capture, 2), event);
	assert_null(ftd_event_at(capture, 3));
	assert_ptr_equal(ftd_event_find(capture, "sample"), event);
	assert_null(ftd_event_find(capture, "other:sample"));
	assert_string_equal(ftd_event_system(event), "test");
	assert_null(ftd_event_problem(event));
	assert_non_null(ftd_event_problem(ftd_event_find(capture, "broken")));
	assert_int_equal(ftd_field_count(event), 5);
	assert_null(ftd_field_at(event, 5));
	assert_string_equal(ftd_field_name(ftd_field_at(event, 0)), "small");
	assert_string_equal(ftd_field_type(ftd_field_at(event, 0)), "short");
	assert_true(ftd_field_is_signed(ftd_field_at(event, 0)));
	assert_int_equal(ftd_field_kind_of(ftd_field_find(event, "label")), FTD_FIELD_INTEGER);
	assert_int_equal(ftd_field_kind_of(ftd_field_find(event, "path")), FTD_FIELD_STRING);
	assert_int_equal(ftd_field_kind_of(ftd_field_find(event, "pair")), FTD_FIELD_ARRAY);
}

TEST(fields_read_by_their_kind_and_sign)
{
	AUTO_CAPTURE *capture = open_sample();
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	const struct ftd_record *record = ftd_next(reader);
	const struct ftd_event *event = ftd_record_event(record);

	assert_int_equal(ftd_record_time(record), 1500000123);
	assert_int_equal(ftd_record_cpu(record), 3);
	assert_string_equal(ftd_record_comm(record), "bash");
	assert_int_equal(ftd_field_int(ftd_field_find(event, "common_pid"), record), 77);
	assert_int_equal(ftd_field_int(ftd_field_find(event, "small"), record), -2);
	assert_int_equal(ftd_field_uint(ftd_field_find(event, "small"), record), 0xfffe);
	assert_int_equal(ftd_field_length(ftd_field_find(event, "pair"), record), 2);
	assert_int_equal(ftd_field_element(ftd_field_find(event, "pair"), record, 0), 5);
	assert_int_equal(ftd_field_element(ftd_field_find(event, "pair"), record, 1), -1);
	assert_field_string(record, "comm", "ab");
	assert_field_string(record, "label", "idle");
	assert_field_string(record, "path", "/x\033");
}

TEST(a_field_that_does_not_apply_reads_as_nothing)
{
	AUTO_CAPTURE *capture = open_sample();
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	const struct ftd_record *record = ftd_next(reader);
	const struct ftd_event *event = ftd_record_event(record),
			       *other = ftd_event_find(capture, "broken");
	size_t length;

	assert_int_equal(ftd_field_int(ftd_field_find(event, "absent"), record), 0);
	assert_int_equal(ftd_field_int(ftd_field_find(event, "comm"), record), 0);
	assert_int_equal(ftd_field_int(ftd_field_find(other, "small"), record), 0);
	assert_int_equal(ftd_field_element(ftd_field_find(event, "pair"), record, 2), 0);
	assert_null(ftd_field_string(ftd_field_find(event, "small"), record, &length));
	assert_null(ftd_field_string(ftd_field_find(other, "path"), record, &length));
}

TEST(each_render_may_have_other_flags)
{
	AUTO_CAPTURE *capture = open_sample();
	AUTO_READER *reader = ftd_reader_new(capture, NULL, NULL);
	const struct ftd_record *record = ftd_next(reader);
	struct ftd_error error;

	assert_string_equal(ftd_render(reader, record, 0, NULL),
	                    "            bash-77      [003] .....     1.500000: sample: /x\033\n");
	assert_true(ends_with(ftd_render(reader, record, FTD_TEXT_NS | FTD_TEXT_ESCAPE, NULL),
	                      " 1.500000123: sample: /x\\x1b\n"));
	assert_string_equal(ftd_render(reader, record, FTD_TEXT_NO_COLUMNS, NULL),
	                    "sample: /x\033\n");
	assert_null(ftd_render(reader, record, FTD_TEXT_WALL_CLOCK, &error));
	assert_int_not_equal(error.code, FTD_OK);
}

TEST(a_plugin_prints_its_events_for_each_capture_that_names_it)
{
	static const char *const plugins[] = { "sched_switch", NULL };
	FTD_OPTS(ftd_open_options, options, .plugins = plugins);
	FTD_OPTS(ftd_selection_options, switches, .events = "sched_switch");
	struct ftd_capture *captures[] = { ftd_open(SCHED, &options, NULL), open_capture(SCHED),
		                           ftd_open(SCHED, &options, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		assert_non_null(captures[i]);
		struct ftd_selection *selection = ftd_selection_new(captures[i], &switches, NULL);
		struct ftd_reader *reader = ftd_reader_new(captures[i], selection, NULL);
		const char *line = ftd_render(reader, ftd_next(reader), 0, NULL);

		/* trace-cmd has "name:pid [120] S ==> ...", where the kernel labels each field. */
		assert_non_null(strstr(line, i == 1 ? "prev_comm=" : " [120] "));
		ftd_reader_free(reader);
		ftd_selection_free(selection);
		ftd_close(captures[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_describe_their_fields),
		cmocka_unit_test(fields_read_by_their_kind_and_sign),
		cmocka_unit_test(a_field_that_does_not_apply_reads_as_nothing),
		cmocka_unit_test(each_render_may_have_other_flags),
		cmocka_unit_test(a_plugin_prints_its_events_for_each_capture_that_names_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
