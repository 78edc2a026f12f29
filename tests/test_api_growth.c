/* What lets the API grow, and what a client needs beyond reading fields. */
#include "support/builder.h"

#include <fcntl.h>

#include "base/text.h"

#define SCHED "fixtures/x86_64-6.12-sched"

static void assert_refused(bool ok, const struct ftd_error *error, const char *words)
{
	assert_false(ok);
	assert_int_equal(error->code, FTD_ERR_USAGE);
	assert_non_null(strstr(error->message, words));
}

TEST(a_struct_without_its_size_is_refused)
{
	struct ftd_capture *capture = open_capture(SCHED);
	struct ftd_error error;
	struct path nowhere = scratch("nowhere");

	assert_refused(ftd_open(SCHED, &(struct ftd_open_options){ .instance = "a" }, &error),
	               &error, "options->size");
	assert_refused(
		ftd_selection_new(capture, &(struct ftd_selection_options){ .cpus = "0" }, &error),
		&error, "size");
	assert_refused(ftd_write(capture, NULL, &(struct ftd_write_options){ 0 }, NULL, &error),
	               &error, "size");
	assert_refused(ftd_write(capture, NULL, NULL, &(struct ftd_summary){ 0 }, &error), &error,
	               "summary->size");
	assert_refused(ftd_write_info(capture, &(struct ftd_info_options){ 0 }, NULL, &error),
	               &error, "size");
	assert_refused(ftd_answer(capture, NULL, &(struct ftd_question){ 0 }, NULL, NULL, &error),
	               &error, "question->size");
	/* With no path, so nothing would be drained even if the options were ignored. */
	assert_refused(
		ftd_save(NULL, &(struct ftd_save_options){ .tracefs = nowhere.text }, NULL, &error),
		&error, "size");
	ftd_close(capture);
}

TEST(a_newer_callers_members_must_be_zero)
{
	struct {
		struct ftd_open_options known;
		const char *newer;
	} options = { .known.size = sizeof(options) };
	struct ftd_capture *capture = ftd_open(SCHED, &options.known, NULL);
	struct ftd_error error;

	assert_non_null(capture);
	ftd_close(capture);
	options.newer = "set";
	assert_refused(ftd_open(SCHED, &options.known, &error), &error, "newer library");
}

TEST(an_older_callers_padding_is_not_read)
{
	struct ftd_open_options options;
	size_t end = offsetof(struct ftd_open_options, threads) + sizeof(options.threads);

	memset(memset(&options, 0xff, sizeof(options)), 0, end);
	options.size = align_up(end, sizeof(void *));
	struct ftd_capture *capture = ftd_open(SCHED, &options, NULL);

	assert_non_null(capture);
	ftd_close(capture);
}

TEST(unknown_flags_are_refused)
{
	struct ftd_capture *capture = open_capture(SCHED);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);
	struct ftd_open_options open = { .size = sizeof(open), .flags = 1 << 20 };
	struct ftd_write_options write = { .size = sizeof(write), .text_flags = 1 << 30 };
	struct ftd_error error;

	assert_refused(ftd_open(SCHED, &open, &error), &error, "0x100000");
	assert_refused(ftd_write(capture, NULL, &write, NULL, &error), &error, "0x40000000");
	assert_refused(ftd_render(reader, ftd_next(reader), 1 << 30, &error), &error, "0x40000000");
	ftd_reader_free(reader);
	ftd_close(capture);
}

TEST(symbols_are_found_by_address_and_by_name)
{
	struct path folder = new_capture(X86_64);
	CLEANUP(free_pages) struct pages pages = { .geometry = X86_64 };
	struct ftd_symbol symbol = { .size = sizeof(symbol) };

	start_page(&pages, 1000);
	add_note(&pages, 0, 1, MIN_NOTE_SIZE);
	save_cpu(folder.text, 0, &pages);
	write_string(
		path_of("%s/kallsyms", folder.text).text,
		"ffffffff81000000 T _stext\nffffffff81000100 T work\nffffffff81000100 T __work\n"
		"ffffffff81000180 T _etext\n"
		"ffffffffc0000000 t probe\t[disk]\n");
	struct ftd_capture *capture = open_capture(folder.text);

	assert_true(ftd_symbol_at(capture, 0xffffffff81000110, &symbol));
	assert_true(view_is((struct view){ symbol.name, symbol.name_length }, "work"));
	assert_int_equal(symbol.address, 0xffffffff81000100);
	assert_int_equal(symbol.length, 0x80);
	assert_true(ftd_symbol_find(capture, "__work", &symbol));
	assert_true(view_is((struct view){ symbol.name, symbol.name_length }, "__work"));
	assert_int_equal(symbol.address, 0xffffffff81000100);
	assert_true(ftd_symbol_find(capture, "probe", &symbol));
	assert_true(view_is((struct view){ symbol.module, symbol.module_length }, "disk"));
	assert_false(ftd_symbol_at(capture, 0x1000, &symbol));
	assert_false(ftd_symbol_find(capture, "absent", &symbol));
	ftd_close(capture);
}

TEST(a_copy_outlives_its_reader_with_its_bytes_and_fields)
{
	struct ftd_capture *capture = open_capture(SCHED);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);
	const struct ftd_event *event = ftd_event_find(capture, "sched:sched_switch");
	const struct ftd_field *next_pid = ftd_field_find(event, "next_pid");
	const struct ftd_record *record;
	size_t size;

	while ((record = ftd_next(reader)) && ftd_record_event(record) != event)
		;
	struct ftd_record *copy = ftd_record_copy(record);

	ftd_reader_free(reader);
	reader = ftd_reader_new(capture, NULL, NULL);
	AUTO_FREE char *kernel = read_file(SCHED "/expected.txt", NULL);
	const char *line = strstr(kernel, " sched_switch: ");
	const uint8_t *bytes = ftd_record_bytes(copy, &size);
	struct path state_shown =
		path_of("prev_state=%s ",
	                ftd_render_field(reader, ftd_field_find(event, "prev_state"), copy, NULL));

	assert_int_equal(ftd_field_size(next_pid), 4);
	assert_true(ftd_field_offset(next_pid) + 4 <= size);
	assert_int_equal(load32(bytes + ftd_field_offset(next_pid), false),
	                 strtol(strstr(line, "next_pid=") + 9, NULL, 10));
	assert_true(starts_with(strstr(line, "prev_state="), state_shown.text));
	assert_true(starts_with(line + 1, ftd_render(reader, copy, FTD_TEXT_NO_COLUMNS, NULL)));
	ftd_record_free(copy);
	ftd_reader_free(reader);
	ftd_close(capture);
}

static bool append(const void *bytes, size_t size, void *text)
{
	text_put(text, bytes, size);
	return !((struct text *)text)->overflowed;
}

TEST(output_goes_to_a_callback_which_may_cancel)
{
	struct ftd_capture *capture = open_capture(SCHED);
	AUTO_FREE char *kernel = read_file(SCHED "/expected.txt", NULL);
	CLEANUP(text_free) struct text text;
	struct ftd_write_options options = { .size = sizeof(options),
		                             .write = append,
		                             .context = &text };
	struct ftd_error error;

	assert_true(text_init(&text, strlen(kernel)));
	assert_true(ftd_write(capture, NULL, &options, NULL, &error));
	*text.at = '\0';
	assert_same_lines(text.start, kernel);
	assert_false(ftd_write(capture, NULL, &options, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_CANCELLED);
	ftd_close(capture);
}

TEST(a_change_of_folder_after_opening_loses_nothing)
{
	struct ftd_capture *capture = open_capture(SCHED);
	AUTO_FREE char *kernel = read_file(SCHED "/expected.txt", NULL);
	AUTO_CLOSE int home = open(".", O_RDONLY);

	assert_int_equal(chdir("/"), 0);
	AUTO_FREE char *text = write_capture(capture, (struct ftd_write_options){ 0 }, NULL);

	assert_int_equal(fchdir(home), 0);
	assert_same_lines(text, kernel);
	ftd_close(capture);
}

TEST(a_time_converts_to_real_time_where_the_capture_ties_the_clocks)
{
	struct path copy = scratch("tied");
	struct ftd_capture *capture = open_capture(SCHED);
	FTD_OPTS(ftd_write_options, options, .output = FTD_OUTPUT_CAPTURE, .path = copy.text);
	FTD_OPTS(ftd_summary, summary);
	struct ftd_error error;
	uint64_t real_time = 0;

	assert_refused(ftd_wall_clock(capture, 1, &real_time, &error), &error,
	               "ties its local clock");
	assert_true(ftd_write(capture, NULL, &options, &summary, NULL));
	ftd_close(capture);
	write_string(scratch("tied/wall_clock").text, "14000000000 1800000000000000000\n");
	capture = open_capture(copy.text);
	assert_true(ftd_wall_clock(capture, 14500000001, &real_time, NULL));
	assert_int_equal(real_time, 1800000000500000001);
	ftd_close(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_struct_without_its_size_is_refused),
		cmocka_unit_test(a_newer_callers_members_must_be_zero),
		cmocka_unit_test(an_older_callers_padding_is_not_read),
		cmocka_unit_test(unknown_flags_are_refused),
		cmocka_unit_test(a_time_converts_to_real_time_where_the_capture_ties_the_clocks),
		cmocka_unit_test(symbols_are_found_by_address_and_by_name),
		cmocka_unit_test(a_copy_outlives_its_reader_with_its_bytes_and_fields),
		cmocka_unit_test(output_goes_to_a_callback_which_may_cancel),
		cmocka_unit_test(a_change_of_folder_after_opening_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
