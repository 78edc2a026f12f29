/* Spans through the public header. The expected values are read off the fixtures' kernel text. */
#include "support/test.h"

#define GRAPH "fixtures/x86_64-6.12-graph"
#define SCHED "fixtures/x86_64-6.12-sched"

struct tally {
	uint64_t fates[FTD_SPAN_EXITED + 1];
	uint64_t count, limit;
	uint32_t kinds;
	int32_t pid;
	bool has_other_pids;
};

static bool count_span(const struct ftd_span *span, void *context)
{
	struct tally *tally = context;

	assert_true(span->start <= span->end);
	assert_true(span->children <= span->duration && span->off_cpu <= span->duration);
	if (span->kind == FTD_SPAN_CALL) {
		assert_true(*span->name && (!span->parent || *span->parent->name));
		assert_true(!span->parent || span->parent->depth <= span->depth);
	}
	tally->fates[span->fate]++;
	tally->kinds |= FTD_SPAN_BIT(span->kind);
	tally->has_other_pids |= span->pid != tally->pid;
	return ++tally->count != tally->limit;
}

static uint64_t count_in_text(const char *fixture, const char *words)
{
	AUTO_FREE char *text = read_file(path_of("%s/expected.txt", fixture).text, NULL);
	uint64_t count = 0;

	for (const char *at = text; (at = strstr(at, words)); at++)
		count++;
	return count;
}

static struct tally tally_spans(const char *fixture, const char *pids,
                                struct ftd_span_options options, struct tally tally)
{
	struct ftd_capture *capture = open_capture(fixture);
	struct ftd_selection_options choice = { .size = sizeof(choice), .pids = pids };
	struct ftd_selection *selection = ftd_selection_new(capture, &choice, NULL);

	options.size = sizeof(options);
	assert_true(ftd_for_each_span(capture, selection, &options, count_span, &tally, NULL));
	ftd_selection_free(selection);
	ftd_close(capture);
	return tally;
}

TEST(every_call_that_the_text_opens_is_a_span)
{
	struct ftd_span_options options = { .kinds = FTD_SPAN_BIT(FTD_SPAN_CALL), .partial = true };
	struct tally tally = tally_spans(GRAPH, NULL, options, (struct tally){ 0 });

	assert_int_equal(tally.kinds, options.kinds);
	assert_int_equal(tally.count - tally.fates[FTD_SPAN_NO_BEGIN],
	                 count_in_text(GRAPH, "() {") + count_in_text(GRAPH, "();"));
	assert_int_equal(tally.fates[FTD_SPAN_NO_END], 0);
}

TEST(only_whole_spans_are_given_unless_others_are_asked_for)
{
	struct ftd_span_options options = { .kinds = FTD_SPAN_BIT(FTD_SPAN_SOFTIRQ) };
	struct tally softirqs = tally_spans(SCHED, NULL, options, (struct tally){ 0 });
	struct tally whole =
		tally_spans(SCHED, NULL, (struct ftd_span_options){ 0 }, (struct tally){ 0 });
	struct tally all = tally_spans(SCHED, NULL, (struct ftd_span_options){ .partial = true },
	                               (struct tally){ 0 });

	assert_int_equal(softirqs.count, count_in_text(SCHED, " softirq_exit: "));
	assert_int_equal(whole.count, whole.fates[FTD_SPAN_WHOLE]);
	assert_int_equal(whole.count, all.fates[FTD_SPAN_WHOLE]);
	assert_true(all.fates[FTD_SPAN_OPEN]);
}

TEST(a_selection_picks_a_task_s_waits_though_others_woke_it)
{
	struct ftd_span_options options = { .kinds = FTD_SPAN_BIT(FTD_SPAN_WAKEUP) };
	struct tally tally = tally_spans(SCHED, "18", options, (struct tally){ .pid = 18 });

	assert_int_equal(tally.count,
	                 count_in_text(SCHED, "sched_wakeup: comm=rcu_preempt pid=18 "));
	assert_true(tally.count && !tally.has_other_pids);
}

TEST(a_kind_of_one_s_own_pairs_by_its_key)
{
	struct ftd_span_options options = { .kinds = FTD_SPAN_BIT(FTD_SPAN_CUSTOM),
		                            .begin = "softirq_entry",
		                            .end = "softirq_exit",
		                            .key = "cpu" };

	assert_int_equal(tally_spans(SCHED, NULL, options, (struct tally){ 0 }).count,
	                 count_in_text(SCHED, " softirq_exit: "));
}

TEST(a_visitor_can_stop)
{
	assert_int_equal(tally_spans(SCHED, NULL, (struct ftd_span_options){ .partial = true },
	                             (struct tally){ .limit = 7 })
	                         .count,
	                 7);
}

TEST(two_readers_take_turns_and_each_gives_every_span)
{
	const struct ftd_span_options options = { .size = sizeof(options),
		                                  .kinds = FTD_SPAN_BIT(FTD_SPAN_SOFTIRQ) };
	struct ftd_capture *capture = open_capture(SCHED);
	struct ftd_span_reader *first = ftd_span_reader_new(capture, NULL, &options, NULL);
	struct ftd_span_reader *second = ftd_span_reader_new(capture, NULL, &options, NULL);
	uint64_t count = 0, timers = 0;

	for (const struct ftd_span *span; (span = ftd_span_reader_next(first)); count++) {
		assert_int_equal(ftd_span_reader_next(second)->start, span->start);
		timers += strcmp(span->name, "TIMER") == 0;
	}
	assert_int_equal(count, count_in_text(SCHED, " softirq_exit: "));
	assert_int_equal(timers, count_in_text(SCHED, " softirq_exit: vec=1 "));
	assert_null(ftd_span_reader_next(first));
	assert_null(ftd_span_reader_error(first));
	ftd_span_reader_free(first);
	ftd_span_reader_free(second);
	ftd_span_reader_free(NULL);
	ftd_close(capture);
}

TEST(spans_that_end_together_keep_their_names_and_parents)
{
	const struct ftd_span_options options = { .size = sizeof(options),
		                                  .kinds = FTD_SPAN_BIT(FTD_SPAN_MARKER),
		                                  .partial = true };
	struct ftd_capture *capture =
		open_capture(path_of("%s/fixtures/x86_64-6.12-stall", build_folder()).text);
	struct ftd_span_reader *reader = ftd_span_reader_new(capture, NULL, &options, NULL);
	bool has_stall = false;

	for (const struct ftd_span *span; (span = ftd_span_reader_next(reader));) {
		has_stall |=
			span->fate == FTD_SPAN_OPEN && strcmp(span->name, "rebuild index") == 0;
		assert_true(!span->parent || *span->parent->name);
	}
	assert_true(has_stall);
	ftd_span_reader_free(reader);
	ftd_close(capture);
}

TEST(wrong_options_are_refused)
{
	const struct ftd_span_options wrong[] = {
		{ .size = 0 },
		{ .size = sizeof(*wrong), .kinds = 1U << 31 },
		{ .size = sizeof(*wrong), .begin = "sched_waking" },
		{ .size = sizeof(*wrong),
		  .begin = "sched_waking",
		  .end = "sched_switch",
		  .key = "pid=nothing" },
	};
	struct ftd_capture *capture = open_capture(SCHED);
	struct tally tally = { 0 };
	struct ftd_error error;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_false(
			ftd_for_each_span(capture, NULL, &wrong[i], count_span, &tally, &error));
		assert_int_equal(error.code, FTD_ERR_USAGE);
	}
	ftd_close(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_that_the_text_opens_is_a_span),
		cmocka_unit_test(only_whole_spans_are_given_unless_others_are_asked_for),
		cmocka_unit_test(a_selection_picks_a_task_s_waits_though_others_woke_it),
		cmocka_unit_test(a_kind_of_one_s_own_pairs_by_its_key),
		cmocka_unit_test(a_visitor_can_stop),
		cmocka_unit_test(two_readers_take_turns_and_each_gives_every_span),
		cmocka_unit_test(spans_that_end_together_keep_their_names_and_parents),
		cmocka_unit_test(wrong_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
