/* What ftd_save copies, and how it leaves the switch. */
#include "base/lines.h"
#include "support/fake_tracefs.h"

/* ---- What is saved ---- */

static void add_thread(const char *folder, const char *start_of_stat, const char *last_ran)
{
	write_string(
		path_of("live/proc/%s/stat", folder).text,
		path_of("%s 0 0 0 0 0 0 0 0 20 0 1 0 5 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 3 0 0\n",
	                start_of_stat)
			.text);
	write_string(
		path_of("live/proc/%s/sched", folder).text,
		path_of("x (1, #threads: 1)\n---\nse.exec_start      :   %s\n", last_ran).text);
	write_string(path_of("live/proc/%s/stack", folder).text,
	             "[<0>] jbd2_log_wait_commit+0xd8/0x140 [jbd2]\n[<0>] do_fsync+0x39/0x70\n");
}

static void keeps_the_log_and_the_tasks_that_are_blocked_or_stopped(void **state)
{
	char text[TEXT_MAX];

	write_string("live/kmsg", "6,0,0,-;Linux version 6.1.0\n");
	add_thread("thread-self", "9 (save) R 1 0 0 0 -1 0", "50000.000000");
	add_thread("40/task/40", "40 (sh) S 1 0 0 0 -1 0", "49000.000000");
	add_thread("40/task/41", "41 (a) T\nb\\) D 1 0 0 0 -1 0", "47999.999655");
	add_thread("7/task/7", "7 (kswapd0) T 2 0 0 0 -1 2129984", "0.000000");
	assert_saves(*state);
	assert_same("out/kmsg", "live/kmsg");
	read_text("out/tasks", text);
	assert_contains(text, "clock local 0\nnow 12000345000\n");
	assert_contains(
		text,
		"task pid=41 tgid=40 ppid=1 state=D cpu=3 since=10000344655 comm=a) T\\x0ab\\x5c\n"
		"\tjbd2_log_wait_commit+0xd8/0x140 [jbd2]\n\tdo_fsync+0x39/0x70\n");
	assert_contains(text, "task pid=7 tgid=7 ppid=2 state=T cpu=3 kthread=1 comm=kswapd0\n");
	assert_null(strstr(text, "pid=40 tgid"));
}

static void keeps_the_text_of_a_latency_tracers_worst_case(void **state)
{
	struct fixture *f = *state;

	write_string("live/current_tracer", "wakeup_rt\n");
	write_string("live/trace", "# tracer: wakeup_rt\n");
	assert_saves(f);
	assert_same("out/worst_case.txt", "live/trace");
	assert_contains(f->summary.warning, "out/worst_case.txt");
}

static void copies_pages_formats_and_side_files(void **state)
{
	static const char *const copied[] = {
		"per_cpu/cpu0/trace_pipe_raw",
		"per_cpu/cpu1/trace_pipe_raw",
		"per_cpu/cpu10/trace_pipe_raw",
		"per_cpu/cpu0/stats",
		"per_cpu/cpu10/stats",
		"events/header_page",
		"events/header_event",
		"events/sched/sched_switch/format",
		"events/ftrace/print/format",
		"trace_clock",
		"trace_options",
		"current_tracer",
		"saved_cmdlines",
		"saved_tgids",
		"printk_formats",
		"dynamic_events",
		"version",
		"kallsyms",
		"modules",
		"btf/vmlinux",
		"btf/loop",
	};
	struct fixture *f = *state;

	assert_saves(f);
	for (size_t i = 0; i < sizeof(copied) / sizeof(copied[0]); i++)
		assert_same(path_of("%s/%s", "out", copied[i]).text,
		            path_of("%s/%s", "live", copied[i]).text);
	assert_holds("out/config", "CONFIG_HZ=250\n");
	assert_false(exists("out/events/sched/sched_switch/enable"));
	assert_false(exists("out/.unfinished"));
	assert_int_equal(f->summary.cpus, 3);
	assert_int_equal(f->summary.bytes, 4 * PAGE);
	assert_int_equal(f->summary.lost, 0);
	assert_string_equal(f->summary.warning, "");
}

static void keeps_a_compressed_config_as_it_is(void **state)
{
	unlink("live/config");
	write_string("live/config.gz", "\x1f\x8b and so on");
	assert_saves(*state);
	assert_same("out/config.gz", "live/config.gz");
	assert_false(exists("out/config"));
}

static void sums_every_kind_of_loss(void **state)
{
	struct fixture *f = *state;

	write_string("live/per_cpu/cpu1/stats",
	             "overrun: 100\ncommit overrun: 20\ndropped events: 3\n");
	put_stats("live", 10, 4000, "1.000000");
	assert_saves(f);
	assert_int_equal(f->summary.lost, 4123);
}

static bool advance_the_clock(void *context)
{
	(void)context;
	put_stats("live", 0, 0, "   13.500000");
	return false;
}

static void pairs_the_trace_clock_with_real_time_at_both_ends(void **state)
{
	struct fixture *f = *state;
	uint64_t before = real_time();
	char text[TEXT_MAX];

	f->options.stop = advance_the_clock;
	assert_saves(f);
	read_text("out/wall_clock", text);
	uint64_t first = number_after(view_of(text), "12000345000 ");
	uint64_t last = number_after(view_of(text), "13500000000 ");

	assert_int_equal(text[0], '#');
	assert_true(strstr(text, "\n12000345000 ") < strstr(text, "\n13500000000 "));
	assert_in_range(first, before, last);
	assert_in_range(last, first, real_time());
}

static void pairs_a_counting_clock_in_its_own_units(void **state)
{
	char text[TEXT_MAX];

	put_stats("live", 0, 0, "98765");
	assert_saves(*state);
	read_text("out/wall_clock", text);
	assert_contains(text, "\n98765 ");
}

static void gives_no_real_times_to_a_buffer_from_an_earlier_boot(void **state)
{
	struct fixture *f = *state;

	write_string("live/last_boot_info", "ffffffff9a000000\t[kernel]\n");
	assert_saves(f);
	assert_false(exists("out/wall_clock"));
	assert_false(exists("out/saved_cmdlines"));
	assert_same("out/last_boot_info", "live/last_boot_info");
	assert_contains(f->summary.warning, "earlier boot");
}

static void knows_an_earlier_boot_by_its_deltas_and_does_not_follow_it(void **state)
{
	struct fixture *f = *state;

	write_string("live/last_boot_info", "text delta:\t-2097152\ndata delta:\t-2097152\n");
	f->options.follow = true;
	f->options.duration_ms = 1;
	assert_save_fails(f, FTD_ERR_USAGE, "last boot");
	write_string("live/last_boot_info", "text delta:\t0\ndata delta:\t0\n");
	assert_saves(f);
	assert_true(exists("out/wall_clock"));
}

static void mentions_an_instance_that_holds_the_last_boot(void **state)
{
	struct fixture *f = *state;

	add_instance("live/instances/kept", "[local]\n");
	add_cpu("live/instances/kept", 0, 2);
	write_string("live/instances/kept/last_boot_info", "ffffffff9a000000\t[kernel]\n");
	add_instance("live/instances/reused", "[local]\n");
	add_cpu("live/instances/reused", 0, 2);
	write_string("live/instances/reused/last_boot_info", "# Current\n");
	assert_saves(f);
	assert_contains(f->summary.warning, "last boot");
	assert_true(ends_with(f->summary.warning, ": kept"));
}

static bool remove_later_cpus_once_pages_are_saved(void *context)
{
	(void)context;
	if (status_of("out/per_cpu/cpu0/trace_pipe_raw").st_size) {
		unlink("live/per_cpu/cpu1/trace_pipe_raw");
		unlink("live/per_cpu/cpu10/trace_pipe_raw");
	}
	return false;
}

static void a_backup_instance_may_vanish_once_it_is_read(void **state)
{
	struct fixture *f = *state;

	write_string("live/last_boot_info", "ffffffff9a000000\t[kernel]\n");
	unlink("live/tracing_on");
	f->options.stop = remove_later_cpus_once_pages_are_saved;
	assert_saves(f);
	assert_pages_saved("live", 0);
	assert_null(strstr(f->summary.warning, "pause"));
}

static void saves_an_instance_with_the_shared_files_of_the_top(void **state)
{
	struct fixture *f = *state;

	add_instance("live/instances/wifi", "local global [counter]\n");
	add_cpu("live/instances/wifi", 0, 2);
	unlink("live/instances/wifi/events/header_page");
	f->options.instance = "wifi";
	assert_saves(f);
	assert_pages_saved("live/instances/wifi", 0);
	assert_holds("out/trace_clock", "local global [counter]\n");
	assert_holds("out/events/header_page", fake_header_page);
	assert_same("out/saved_cmdlines", "live/saved_cmdlines");
	assert_int_equal(f->summary.cpus, 1);
}

static void saves_a_snapshot_without_a_pause_or_the_main_buffers_stats(void **state)
{
	struct fixture *f = *state;

	add_pages("live/per_cpu/cpu0/snapshot_raw", 2, PAGE);
	add_pages("live/per_cpu/cpu1/snapshot_raw", 0, PAGE);
	add_pages("live/per_cpu/cpu10/snapshot_raw", 0, PAGE);
	put_stats("live", 0, 99, "1.000000");
	f->options.snapshot = true;
	f->options.stop = expect_tracing_on;
	assert_saves(f);
	assert_same("out/per_cpu/cpu0/trace_pipe_raw", "live/per_cpu/cpu0/snapshot_raw");
	assert_false(exists("out/per_cpu/cpu0/stats"));
	assert_int_equal(f->summary.lost, 0);
	assert_true(f->calls > 0);
}

static void warns_of_missing_names_and_hidden_addresses(void **state)
{
	struct fixture *f = *state;

	unlink("live/saved_cmdlines");
	write_string("live/kallsyms", "0000000000000000 T _stext\n0000000000000000 T schedule\n");
	assert_saves(f);
	assert_contains(f->summary.warning, "saved_cmdlines");
	assert_contains(f->summary.warning, "kptr_restrict");
	assert_pages_saved("live", 0);
}

static void fills_no_more_of_a_summary_than_its_size(void **state)
{
	struct fixture *f = *state;

	f->summary.size = offsetof(struct ftd_save_summary, lost);
	f->summary.lost = 77;
	assert_saves(f);
	assert_int_equal(f->summary.bytes, 4 * PAGE);
	assert_int_equal(f->summary.lost, 77);
}

/* ---- The switch ---- */

static bool expect_tracing_off(void *context)
{
	((struct fixture *)context)->calls++;
	assert_holds("live/tracing_on", "0\n");
	return false;
}

static void pauses_tracing_and_resumes_it(void **state)
{
	struct fixture *f = *state;

	f->options.stop = expect_tracing_off;
	assert_saves(f);
	assert_true(f->calls > 0);
	assert_holds("live/tracing_on", "1\n");
}

static void leaves_stopped_tracing_stopped(void **state)
{
	write_string("live/tracing_on", "0\n");
	assert_saves(*state);
	assert_holds("live/tracing_on", "0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SAVE_TEST(copies_pages_formats_and_side_files),
		SAVE_TEST(keeps_the_log_and_the_tasks_that_are_blocked_or_stopped),
		SAVE_TEST(keeps_the_text_of_a_latency_tracers_worst_case),
		SAVE_TEST(keeps_a_compressed_config_as_it_is),
		SAVE_TEST(sums_every_kind_of_loss),
		SAVE_TEST(pairs_the_trace_clock_with_real_time_at_both_ends),
		SAVE_TEST(pairs_a_counting_clock_in_its_own_units),
		SAVE_TEST(gives_no_real_times_to_a_buffer_from_an_earlier_boot),
		SAVE_TEST(knows_an_earlier_boot_by_its_deltas_and_does_not_follow_it),
		SAVE_TEST(mentions_an_instance_that_holds_the_last_boot),
		SAVE_TEST(a_backup_instance_may_vanish_once_it_is_read),
		SAVE_TEST(saves_an_instance_with_the_shared_files_of_the_top),
		SAVE_TEST(saves_a_snapshot_without_a_pause_or_the_main_buffers_stats),
		SAVE_TEST(warns_of_missing_names_and_hidden_addresses),
		SAVE_TEST(fills_no_more_of_a_summary_than_its_size),
		SAVE_TEST(pauses_tracing_and_resumes_it),
		SAVE_TEST(leaves_stopped_tracing_stopped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
