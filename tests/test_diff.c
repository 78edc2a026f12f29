/* Diffs through the public header. The expected counts are read off the fixture's kernel text. */
#include "support/test.h"

#define SCHED "fixtures/x86_64-6.12-sched"

struct seen {
	size_t changes, limit;
	struct ftd_change_side before, after; /* of sched_switch */
};

static bool note_change(const struct ftd_change *change, void *context)
{
	struct seen *seen = context;

	if (equal(change->what, "event") && equal(change->name, "sched_switch")) {
		assert_string_equal(change->measure, "count");
		seen->before = change->before;
		seen->after = change->after;
	}
	return ++seen->changes != seen->limit;
}

static bool discard(const void *bytes, size_t size, void *context)
{
	(void)bytes, (void)size, (void)context;
	return true;
}

TEST(each_capture_has_its_own_selection)
{
	AUTO_FREE char *text = read_file(SCHED "/expected.txt", NULL);
	struct ftd_capture *capture = open_capture(SCHED);
	FTD_OPTS(ftd_selection_options, choice, .events = "task:*,sched:sched_process_exit");
	struct ftd_selection *few = ftd_selection_new(capture, &choice, NULL);
	struct seen alike = { 0 }, all = { 0 }, first = { .limit = 1 };
	uint64_t switches = 0;

	for (const char *at = text; (at = strstr(at, " sched_switch: ")); at++)
		switches++;
	assert_non_null(few);
	assert_true(ftd_for_each_change(capture, NULL, capture, NULL, note_change, &alike, NULL));
	assert_int_equal(alike.changes, 0);
	assert_true(ftd_for_each_change(capture, few, capture, NULL, note_change, &all, NULL));
	assert_int_equal(all.before.value, 0);
	assert_int_equal(all.after.value, switches);
	assert_true(ftd_for_each_change(capture, few, capture, NULL, note_change, &first, NULL));
	assert_true(first.changes == 1 && all.changes > 1);
	ftd_selection_free(few);
	ftd_close(capture);
}

TEST(the_answer_needs_a_good_capture_and_sums_up_both)
{
	struct ftd_capture *good = open_capture(SCHED);
	struct ftd_capture *bad = open_capture("fixtures/x86_64-5.10-sched");
	FTD_OPTS(ftd_summary, summary);
	FTD_OPTS(ftd_summary, whole);
	FTD_OPTS(ftd_question, question, .topic = FTD_ASK_DIFF, .good_summary = &summary);
	FTD_OPTS(ftd_write_options, options, .write = discard);
	struct ftd_error error;

	assert_false(ftd_answer(bad, NULL, &question, &options, NULL, &error));
	assert_int_equal(error.code, FTD_ERR_USAGE);
	question.good = good;
	assert_true(ftd_answer(bad, NULL, &question, &options, NULL, &error));
	assert_true(ftd_write(good, NULL, &options, &whole, &error));
	assert_int_equal(summary.records, whole.records);
	ftd_close(good);
	ftd_close(bad);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_capture_has_its_own_selection),
		cmocka_unit_test(the_answer_needs_a_good_capture_and_sums_up_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
