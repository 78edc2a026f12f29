/*
 * Inputs that once crashed, hung or printed. The small ones are files in tests/fuzz/findings, and
 * the large ones are made here. Some faults show only in a build with sanitizers.
 */
#include <sys/mman.h>

#include "base/text.h"
#include "fuzz/exercise.h"
#include "fuzz/json_check.h"
#include "support/test.h"

#define FORMAT_HEAD                                                                                \
	"name: e\nID: 5\nformat:\n"                                                                \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"                     \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
#define PRINT "\nprint fmt: \"%d\", "
#define PAGES "capture/per_cpu/cpu0/trace_pipe_raw"

/* Little-endian words: a time, a commit, and one record with the ID 5 and the pid 1. */
static const uint32_t good_page[1024] = { 1000, 0, 12, 0, 2, 5, 1 };

/* A bundle must open. A file that is a capture by itself may as well be refused. */
static void replay(const char *bytes, size_t size)
{
	if (starts_with(bytes, "\n@@ "))
		assert_true(exercise((struct view){ bytes, size }));
	else
		exercise_file((const uint8_t *)bytes, size);
}

TEST(findings_open_and_decode_in_silence)
{
	AUTO_CLOSE int saved = dup(STDERR_FILENO), heard = memfd_create("stderr", 0);
	glob_t found;

	assert_int_equal(glob("tests/fuzz/findings/*/*", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t size;
		AUTO_FREE char *bundle = read_file(found.gl_pathv[i], &size);

		/* First aloud, so that a crash can explain itself. */
		print_message("%s\n", found.gl_pathv[i]);
		replay(bundle, size);
		dup2(heard, STDERR_FILENO);
		replay(bundle, size);
		dup2(saved, STDERR_FILENO);
		assert_int_equal(lseek(heard, 0, SEEK_END), 0);
	}
	globfree(&found);
}

TEST(the_json_check_follows_the_rfcs)
{
	static const char *const wrong[] = { "",
		                             "01",
		                             "[1,]",
		                             "{\"a\"}",
		                             "{} {}",
		                             "\"\n\"",
		                             "\"\\x\"",
		                             "\"\xc0\xaf\"",
		                             "\"\xed\xa0\x80\"",
		                             "\"\xf4\x90\x80\x80\"",
		                             "\"\xe2\x82\"" };

	assert_true(is_json(view_of("{\"a\":[-0.5e+3,null,\"\\u00e9\xe2\x82\xac\"],\"b\":{}}\n")));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(is_json(view_of(wrong[i])));
}

struct repeat {
	const char *text;
	size_t count;
};

/* Fails unless the format that goes on with these pieces has a problem with those words. */
static void assert_refused(const struct repeat *pieces, const char *words)
{
	CLEANUP(text_free) struct text format;

	assert_true(text_init(&format, 1U << 20));
	text_puts(&format, FORMAT_HEAD);
	for (; pieces->text; pieces++) {
		for (size_t i = 0; i < pieces->count; i++)
			text_puts(&format, pieces->text);
	}
	assert_false(format.overflowed);
	write_file(scratch("capture/events/s/e/format").text, format.start, text_size(&format));
	write_file(scratch(PAGES).text, good_page, sizeof(good_page));
	struct ftd_capture *capture = open_capture(scratch("capture").text);
	const char *problem = ftd_event_problem(ftd_event_at(capture, 0));

	if (!problem || !strstr(problem, words))
		FAIL("the problem is: %s", problem ? problem : "none");
	ftd_close(capture);
}

#define REFUSED(words, ...) assert_refused((const struct repeat[]){ __VA_ARGS__, { 0 } }, words)

TEST(formats_that_would_take_long_to_compile_are_refused)
{
	const char *limit = "more than the limit";

	REFUSED(limit, { PRINT, 1 }, { "~1+", 300000 }, { "1", 1 });
	REFUSED(limit, { PRINT, 1 }, { "a", 500000 }, { "[0]", 160000 });
	REFUSED(limit, { PRINT "({ struct ", 1 }, { "a", 500000 }, { " *q;", 1 },
	        { "q+1;", 120000 }, { "})", 1 });
	REFUSED(limit, { PRINT "({ int t[] = {", 1 }, { "1,", 20000 }, { "};", 1 },
	        { "t[0];", 20000 }, { "})", 1 });
	REFUSED(limit, { PRINT, 1 }, { "({", 100 }, { "@", 1 }, { " z", 400000 }, { "})@", 100 });
	REFUSED("closing bracket", { PRINT "({ @", 1 }, { "\\'", 500000 }, { "})", 1 });
	REFUSED("malformed", { "\tfield:", 1 }, { "a ", 500000 },
	        { "b;\toffset:4;\tsize:4;\n", 1 });
}

TEST(a_page_is_found_after_garbage_that_looks_like_pages_everywhere)
{
	/* Each 16 bytes are a header that claims a megabyte, and a record that ends at the next. */
	static const uint32_t lure[] = { 3, 9, 1000004, 0 };
	const size_t garbage = 2U << 20;
	AUTO_FREE char *pages = malloc(garbage + sizeof(good_page));
	struct ftd_summary summary = { .size = sizeof(summary) };

	assert_non_null(pages);
	for (size_t at = 0; at < garbage; at += sizeof(lure))
		memcpy(pages + at, lure, sizeof(lure));
	memcpy(pages + garbage, good_page, sizeof(good_page));
	write_file(scratch(PAGES).text, pages, garbage + sizeof(good_page));
	write_string(scratch("capture/events/s/e/format").text, FORMAT_HEAD PRINT "1");
	struct ftd_capture *capture = open_capture(scratch("capture").text);

	free(write_capture(capture, (struct ftd_write_options){ 0 }, &summary));
	assert_int_equal(summary.records, 1);
	assert_true(summary.damaged > 0);
	ftd_close(capture);
}

TEST(a_trace_dat_whose_cpus_share_their_pages_is_refused)
{
	/* Version 6, with empty headers, formats and side files, and 64 CPUs. */
	static const char start[] = "\x17\x08\x44tracing6\0\0\x08\0\x10\0\0"
				    "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0\0"
				    "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
				    "\x40\0\0\0flyrecord";
	char dat[2 * sizeof(good_page)] = { 0 };
	struct ftd_error error;

	memcpy(dat, start, sizeof(start));
	for (size_t i = 0; i < 2UL * 64; i++)
		store_uint(dat + sizeof(start) + 8 * i, 8, false, sizeof(good_page));
	write_file(scratch("trace.dat").text, dat, sizeof(dat));
	assert_null(ftd_open(scratch("trace.dat").text, NULL, &error));
	assert_non_null(strstr(error.message, "overlap"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(findings_open_and_decode_in_silence),
		cmocka_unit_test(the_json_check_follows_the_rfcs),
		cmocka_unit_test(formats_that_would_take_long_to_compile_are_refused),
		cmocka_unit_test(a_page_is_found_after_garbage_that_looks_like_pages_everywhere),
		cmocka_unit_test(a_trace_dat_whose_cpus_share_their_pages_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
