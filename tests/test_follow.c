/* ftd_save while tracing goes on. */
#include <time.h>

#include "support/fake_tracefs.h"

/* Adds pages each time that the save has caught up, and the last ones as it is told to stop. */
static bool write_while_followed(void *context)
{
	struct fixture *f = context;

	assert_holds("live/tracing_on", "1\n");
	if (status_of("out/per_cpu/cpu0/trace_pipe_raw").st_size <
	    status_of("live/per_cpu/cpu0/trace_pipe_raw").st_size)
		return false;
	add_cpu("live", 0, 300);
	add_cpu("live", 1, 1);
	put_stats("live", 1, ++f->calls, "20.000000");
	return f->calls == 3;
}

static void follows_until_told_to_stop_and_reports_the_final_losses(void **state)
{
	struct fixture *f = *state;

	f->options.follow = true;
	f->options.stop = write_while_followed;
	assert_saves(f);
	assert_pages_saved("live", 0);
	assert_pages_saved("live", 1);
	assert_same("out/per_cpu/cpu1/stats", "live/per_cpu/cpu1/stats");
	assert_int_equal(f->summary.bytes, (4 + 3 * 301) * PAGE);
	assert_int_equal(f->summary.lost, 3);
	assert_holds("live/tracing_on", "1\n");
}

static void follows_for_a_duration_without_spinning(void **state)
{
	struct fixture *f = *state;
	uint64_t start = real_time();

	f->options.follow = true;
	f->options.duration_ms = 300;
	f->options.stop = expect_tracing_on;
	assert_saves(f);
	assert_true(real_time() - start >= 299000000);
	assert_in_range(f->calls, 1, 60);
}

/* Waits for the refresh that a kill would leave behind, with a limit of some seconds. */
static bool change_tasks_and_probes(void *context)
{
	struct fixture *f = context;

	write_string("live/saved_cmdlines", "40 renamed\n41 new\n");
	write_string("live/dynamic_events", "p:lab/late vfs_read\n");
	write_string("live/events/lab/late/format", "name: late\nID: 2000\n");
	assert_true(++f->calls < 1000);
	return exists("out/events/lab/late/format");
}

static void gathers_names_and_new_formats_while_following(void **state)
{
	struct fixture *f = *state;

	f->options.follow = true;
	f->options.stop = change_tasks_and_probes;
	assert_saves(f);
	assert_holds("out/saved_cmdlines", "1 init\n40 renamed\n41 new\n");
	assert_same("out/dynamic_events", "live/dynamic_events");
	assert_same("out/events/lab/late/format", "live/events/lab/late/format");
}

static bool stop_when_the_last_cpu_is_saved(void *context)
{
	(void)context;
	return status_of("out/per_cpu/cpu4095/trace_pipe_raw").st_size > 0;
}

static void follows_4096_cpus_with_1024_descriptors(void **state)
{
	struct fixture *f = *state;

	for (unsigned cpu = 0; cpu < 4096; cpu++)
		add_cpu("live", cpu, cpu % 64 == 63);
	lower_limit(RLIMIT_NOFILE, 1024);
	f->options.follow = true;
	f->options.stop = stop_when_the_last_cpu_is_saved;
	assert_saves(f);
	assert_int_equal(f->summary.cpus, 4096);
	assert_int_equal(f->summary.bytes, (4 + 64) * PAGE);
	for (unsigned cpu = 63; cpu < 4096; cpu += 64)
		assert_pages_saved("live", cpu);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SAVE_TEST(follows_until_told_to_stop_and_reports_the_final_losses),
		SAVE_TEST(follows_for_a_duration_without_spinning),
		SAVE_TEST(gathers_names_and_new_formats_while_following),
		SAVE_TEST(follows_4096_cpus_with_1024_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
