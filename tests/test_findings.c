/* Findings and paths through the public header. The values are read off the fixture's kernel text.
 */
#include "support/test.h"

#define STALL "fixtures/packed/x86_64-6.12-stall.tar.zst"
#define FEEDER 164
#define INDEXER 166
#define FEEDER_WOKEN 11172163602ULL

static bool check_finding(const struct ftd_finding *finding, void *context)
{
	const struct ftd_link *victim = finding->chain;

	assert_string_equal(finding->kind, "starved");
	assert_true(finding->is_open && finding->since == FEEDER_WOKEN);
	assert_int_equal(victim->pid, FEEDER);
	assert_string_equal(victim->state, "runnable");
	assert_string_equal(victim->link, "proven");
	assert_string_equal(victim->next->comm, "indexer");
	assert_null(victim->next->next);
	++*(int *)context;
	return true;
}

TEST(a_finding_is_a_chain_from_the_victim_to_the_cause)
{
	struct ftd_capture *capture = open_capture(STALL);
	int count = 0;

	assert_true(ftd_for_each_finding(capture, NULL, check_finding, &count, NULL));
	assert_int_equal(count, 1);
	ftd_close(capture);
}

static bool keep_part(const struct ftd_path_part *part, void *context)
{
	struct ftd_path_part *last = context;

	assert_true(!last->start || part->start == last->start + last->duration);
	*last = *part;
	return true;
}

TEST(the_parts_of_a_path_follow_each_other)
{
	struct ftd_capture *capture = open_capture(STALL);
	struct ftd_path_part last = { 0 };
	struct ftd_error error;

	assert_true(ftd_for_each_path_part(capture, NULL, FEEDER, keep_part, &last, NULL));
	assert_true(last.start == FEEDER_WOKEN && last.behind == INDEXER);
	assert_false(ftd_for_each_path_part(capture, NULL, 99999, keep_part, &last, &error));
	assert_int_equal(error.code, FTD_ERR_INPUT);
	ftd_close(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_finding_is_a_chain_from_the_victim_to_the_cause),
		cmocka_unit_test(the_parts_of_a_path_follow_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
