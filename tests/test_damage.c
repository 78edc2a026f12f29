/* Each kind of damage has a name, and costs only the page or the record that it touches. */
#include "support/workload.h"

#define PAGE ((size_t)4096)
#define DATA 16 /* where a page's entries start */
#define NOTE 16 /* a note, with its header */
#define SECOND 1000000000ULL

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
		if (ftd_record_kind_of(record) == FTD_RECORD_EVENT) {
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
