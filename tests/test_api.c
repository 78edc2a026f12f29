/* The public header's promises. */
#include "support/workload.h"

#include <pthread.h>
#include <zstd.h>

#define SCHED "fixtures/x86_64-6.12-sched"
#define AUTO_CAPTURE CLEANUP(close_capture) struct ftd_capture
#define AUTO_READER CLEANUP(free_reader) struct ftd_reader

static void close_capture(struct ftd_capture **capture)
{
	ftd_close(*capture);
}

static void free_reader(struct ftd_reader **reader)
{
	ftd_reader_free(*reader);
}

/* Four CPUs with that many pages each. */
static struct ftd_capture *open_workload(unsigned page_count)
{
	struct path folder = new_capture(X86_64);
	struct workload work = { .time = 5000000000, .pages = page_count, .max_delta = 1000 };

	random_seed(1);
	for (; work.cpu < 4; work.cpu++) {
		CLEANUP(free_pages) struct pages pages = { .geometry = X86_64 };
		AUTO_LISTING written = { 0 };

		run_workload(work, &pages, &written);
		save_cpu(folder.text, work.cpu, &pages);
	}
	return open_capture(folder.text);
}

static void assert_next(struct ftd_reader *reader, const struct listing *all, size_t index)
{
	const struct ftd_record *record = ftd_next(reader);

	assert_int_equal(record != NULL, index < all->count);
	assert_true(!record || same_item(item_of(record), all->items[index]));
}

/* ---- Reading ---- */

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

/* ---- Fields ---- */

static struct ftd_capture *open_sample(void)
{
	/* clang-format off */
	static const char fields[] =
		FIELD("short small", 8, 2, 1)
		FIELD("char comm[2]", 10, 2, 0)
		FIELD("s16 pair[2]", 12, 4, 1)
		FIELD("const char * label", 16, 4, 0)
		FIELD("__data_loc char[] path", 20, 4, 0);
	static const uint8_t record[] = {
		0, 9, 0, 0, 0, 0, 0, 77,
		0xff, 0xfe,
		'a', 'b',
		0, 5, 0xff, 0xff,
		0xc0, 0, 0, 0,
		0, 4, 0, 24, '/', 'x', 0x1b, 0,
	};
	/* clang-format on */
	CLEANUP(free_pages) struct pages pages = { .geometry = POWERPC };
	struct path folder = new_capture(POWERPC);

	save_format(folder.text, "test/sample", 9, fields, "\"%s\", __get_str(path)");
	save_format(folder.text, "test/broken", 10, fields, "\"%d\", REC->small +");
	write_string(path_of("%s/printk_formats", folder.text).text, "0xc0000000 : \"idle\"\n");
	write_string(path_of("%s/saved_cmdlines", folder.text).text, "77 bash\n");
	start_page(&pages, 1500000000);
	add_record(&pages, 123, record, sizeof(record));
	save_cpu(folder.text, 3, &pages);
	return open_capture(folder.text);
}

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

/* ---- Errors ---- */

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

/* ---- Threads ---- */

struct worker {
	pthread_t thread;
	const char *folder;
	struct ftd_capture *shared; /* else it opens its own */
	struct path output;
	bool ok;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	AUTO_CAPTURE *own = worker->shared ? NULL : ftd_open(worker->folder, NULL, NULL);
	struct ftd_write_options options = { .size = sizeof(options), .path = worker->output.text };
	struct ftd_capture *capture = own ? own : worker->shared;

	worker->ok = capture && ftd_write(capture, NULL, &options, NULL, NULL);
	return NULL;
}

static void run_workers(struct worker *workers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		workers[i].output = scratch(path_of("thread%zu.txt", i).text);
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	}
	for (size_t i = 0; i < count; i++)
		assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
	for (size_t i = 0; i < count; i++) {
		assert_true(workers[i].ok);
		AUTO_FREE char *actual = read_file(workers[i].output.text, NULL);
		AUTO_FREE char *expected =
			read_file(path_of("%s/expected.txt", workers[i].folder).text, NULL);

		assert_same_lines(actual, expected);
	}
}

TEST(threads_may_each_have_a_capture)
{
	struct worker workers[] = { { .folder = SCHED },
		                    { .folder = "fixtures/s390x-6.1-uprobes" },
		                    { .folder = "fixtures/x86_64-6.12-graph" },
		                    { .folder = SCHED } };

	run_workers(workers, ARRAY_SIZE(workers));
}

/* Formats, symbols and BTF load on first use, so each round starts with a new capture. */
TEST(threads_may_share_a_capture)
{
	for (unsigned round = 0; round < 10; round++) {
		AUTO_CAPTURE *capture = open_capture(SCHED);
		struct worker workers[4];

		for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
			workers[i] = (struct worker){ .folder = SCHED, .shared = capture };
		run_workers(workers, ARRAY_SIZE(workers));
	}
}

static char *write_compressed(const struct ftd_capture *capture, enum ftd_output output,
                              unsigned threads, size_t *size)
{
	struct ftd_write_options options = { .output = output,
		                             .compress = true,
		                             .threads = threads };
	struct ftd_summary summary;
	char *bytes = write_capture(capture, options, &summary);

	*size = summary.bytes;
	return bytes;
}

static unsigned count_frames(const char *bytes, size_t size)
{
	unsigned frames = 0;

	for (size_t at = 0, frame; at < size; at += frame, frames++) {
		frame = ZSTD_findFrameCompressedSize(bytes + at, size - at);
		assert_false(ZSTD_isError(frame));
	}
	return frames;
}

TEST(the_bytes_do_not_depend_on_the_number_of_threads)
{
	static const enum ftd_output outputs[] = { FTD_OUTPUT_TEXT, FTD_OUTPUT_JSON };
	AUTO_CAPTURE *capture = open_workload(1000);

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		size_t expected_size, size;
		AUTO_FREE char *expected = write_compressed(capture, outputs[i], 1, &expected_size);

		/* A frame is a slice, and there must be enough to keep all threads busy. */
		assert_in_range(count_frames(expected, expected_size), 8, UINT_MAX);
		for (unsigned threads = 2; threads <= 7; threads += 5) {
			AUTO_FREE char *actual =
				write_compressed(capture, outputs[i], threads, &size);

			assert_int_equal(size, expected_size);
			assert_true(memcmp(actual, expected, size) == 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(peek_shows_the_next_record_without_taking_it),
		cmocka_unit_test(seek_goes_either_way_to_the_first_record_at_or_after_a_time),
		cmocka_unit_test(a_visitor_may_stop_early_without_an_error),
		cmocka_unit_test(records_render_as_the_kernels_lines),
		cmocka_unit_test(a_selection_yields_the_records_that_the_kernels_text_shows),
		cmocka_unit_test(events_describe_their_fields),
		cmocka_unit_test(fields_read_by_their_kind_and_sign),
		cmocka_unit_test(a_field_that_does_not_apply_reads_as_nothing),
		cmocka_unit_test(each_render_may_have_other_flags),
		cmocka_unit_test(a_plugin_prints_its_events_for_each_capture_that_names_it),
		cmocka_unit_test(opening_names_what_is_wrong),
		cmocka_unit_test(options_past_the_callers_size_are_not_read),
		cmocka_unit_test(a_selection_must_name_known_things_and_stay_with_its_capture),
		cmocka_unit_test(a_file_that_shrinks_ends_the_records_with_an_error),
		cmocka_unit_test(a_write_that_fails_keeps_the_older_file),
		cmocka_unit_test(threads_may_each_have_a_capture),
		cmocka_unit_test(threads_may_share_a_capture),
		cmocka_unit_test(the_bytes_do_not_depend_on_the_number_of_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
