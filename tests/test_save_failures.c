/* What ftd_save refuses, and what a failure leaves. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "support/fake_tracefs.h"

/* ---- Refusals ---- */

static void makes_an_empty_folder_private(void **state)
{
	mkdir("out", 0755);
	assert_saves(*state);
	assert_int_equal(status_of("out").st_mode & 0777, 0700);
	assert_int_equal(status_of("out/kallsyms").st_mode & 0777, 0600);
}

static void never_overwrites_a_capture(void **state)
{
	assert_saves(*state);
	add_cpu("live", 0, 1);
	assert_save_fails(*state, FTD_ERR_OUTPUT, "not an empty folder");
	assert_prefix("out/per_cpu/cpu0/trace_pipe_raw", "live/per_cpu/cpu0/trace_pipe_raw",
	              3 * PAGE);
}

static void never_overwrites_a_file(void **state)
{
	write_string("out", "precious");
	assert_save_fails(*state, FTD_ERR_OUTPUT, "not an empty folder");
	assert_holds("out", "precious");
}

static void refuses_a_disk_that_is_too_small(void **state)
{
	write_string("live/per_cpu/cpu0/stats", "entries: 9\nbytes: 900000000000000000\n");
	assert_save_fails(*state, FTD_ERR_OUTPUT, "has room for");
	assert_false(exists("out"));
}

static void refuses_what_is_not_tracefs(void **state)
{
	struct fixture *f = *state;

	f->options.tracefs = "live/events";
	assert_save_fails(f, FTD_ERR_INPUT, "live/events has no per_cpu");
	assert_false(exists("out"));
}

static void refuses_unknown_instances(void **state)
{
	struct fixture *f = *state;

	f->options.instance = "wifi";
	assert_save_fails(f, FTD_ERR_USAGE, "no instance 'wifi'");
	f->options.instance = "..";
	assert_save_fails(f, FTD_ERR_USAGE, "not the name of an instance");
}

static void refuses_a_missing_or_empty_snapshot(void **state)
{
	struct fixture *f = *state;

	f->options.snapshot = true;
	assert_save_fails(f, FTD_ERR_INPUT, "CONFIG_TRACER_SNAPSHOT");
	write_string("live/per_cpu/cpu0/snapshot_raw", "");
	write_string("live/snapshot", "# tracer: nop\n#\n#\n# * Snapshot is freed *\n#\n");
	assert_save_fails(f, FTD_ERR_INPUT, "snapshot is empty");
	assert_false(exists("out"));
}

static void refuses_options_that_contradict(void **state)
{
	struct fixture *f = *state;

	f->options.follow = true;
	assert_save_fails(f, FTD_ERR_USAGE, "never ends");
	f->options.snapshot = true;
	assert_save_fails(f, FTD_ERR_USAGE, "cannot be followed");
	assert_false(ftd_save(NULL, &f->options, NULL, NULL));
}

/* ---- Failures on the way ---- */

static void takes_back_a_folder_whose_formats_do_not_fit(void **state)
{
	add_pages("live/events/ftrace/print/format", 2, PAGE);
	lower_limit(RLIMIT_FSIZE, PAGE);
	assert_save_fails(*state, FTD_ERR_OUTPUT, "nothing was saved");
	assert_false(exists("out"));
}

/* A pipe gives each page once, as the kernel does. Returns an end that writes and reads. */
static int make_pages_consumable(const char *path, const char *pages)
{
	char page[PAGE];
	FILE *file = fopen(pages, "r");

	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);

	int pipe = open(path, O_RDWR | O_NONBLOCK);

	while (fread(page, PAGE, 1, file))
		assert_int_equal(write(pipe, page, PAGE), PAGE);
	fclose(file);
	return pipe;
}

static void consumes_no_page_that_it_cannot_store(void **state)
{
	char left[8 * PAGE];

	add_pages("pages", 8, PAGE);

	int pipe = make_pages_consumable("live/per_cpu/cpu0/trace_pipe_raw", "pages");

	lower_limit(RLIMIT_FSIZE, 5 * PAGE + 100);
	assert_save_fails(*state, FTD_ERR_OUTPUT, "holds the first 20 KiB");
	assert_prefix("out/per_cpu/cpu0/trace_pipe_raw", "pages", 5 * PAGE);
	assert_int_equal(read(pipe, left, sizeof(left)), 3 * PAGE);
	assert_true(exists("out/events/sched/sched_switch/format"));
	close(pipe);
}

static void stops_between_whole_subbuffers(void **state)
{
	write_string("live/buffer_subbuf_size_kb", "32\n");
	unlink("live/per_cpu/cpu0/trace_pipe_raw");
	add_pages("live/per_cpu/cpu0/trace_pipe_raw", 3, 32768);
	lower_limit(RLIMIT_FSIZE, 90000);
	assert_save_fails(*state, FTD_ERR_OUTPUT, "holds the first 64 KiB");
	assert_holds("out/buffer_subbuf_size_kb", "32\n");
}

static void leaves_out_symbols_that_do_not_fit(void **state)
{
	struct fixture *f = *state;

	add_pages("live/kallsyms", 8, PAGE);
	lower_limit(RLIMIT_FSIZE, 4 * PAGE);
	assert_saves(f);
	assert_pages_saved("live", 0);
	assert_false(exists("out/kallsyms"));
	assert_contains(f->summary.warning, "could not save kallsyms");
}

static void saves_the_other_cpus_when_one_cannot_be_read(void **state)
{
	unlink("live/per_cpu/cpu1/trace_pipe_raw");
	assert_save_fails(*state, FTD_ERR_INPUT, "cpu1/trace_pipe_raw");
	assert_pages_saved("live", 0);
	assert_pages_saved("live", 10);
}

static unsigned flushes;

/* Stands in for the C library's, since a flush leaves nothing to see. */
int syncfs(int fd)
{
	(void)fd;
	flushes++;
	return 0;
}

static bool stop_after_cpu0(void *context)
{
	(void)context;
	return status_of("out/per_cpu/cpu0/trace_pipe_raw").st_size > 0;
}

static void keeps_what_it_read_when_interrupted(void **state)
{
	struct fixture *f = *state;

	f->options.stop = stop_after_cpu0;
	assert_save_fails(f, FTD_ERR_CANCELLED, "holds the first 12 KiB");
	assert_pages_saved("live", 0);
	assert_holds("out/per_cpu/cpu10/trace_pipe_raw", "");
}

static void flushes_what_it_read_when_interrupted(void **state)
{
	struct fixture *f = *state;

	flushes = 0;
	f->options.stop = stop_after_cpu0;
	assert_save_fails(f, FTD_ERR_CANCELLED, "interrupted");
	assert_int_equal(flushes, 1);
}

static bool die_after_cpu0(void *context)
{
	if (stop_after_cpu0(context))
		raise(SIGKILL);
	return false;
}

static void leaves_all_that_decoding_needs_when_killed(void **state)
{
	struct fixture *f = *state;
	pid_t child = fork();
	int status;

	f->options.stop = die_after_cpu0;
	if (child == 0)
		_exit(ftd_save("out", &f->options, NULL, NULL));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
	assert_pages_saved("live", 0);
	assert_same("out/events/header_page", "live/events/header_page");
	assert_same("out/events/ftrace/print/format", "live/events/ftrace/print/format");
	assert_same("out/saved_cmdlines", "live/saved_cmdlines");
	assert_same("out/printk_formats", "live/printk_formats");
	assert_same("out/trace_clock", "live/trace_clock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SAVE_TEST(makes_an_empty_folder_private),
		SAVE_TEST(never_overwrites_a_capture),
		SAVE_TEST(never_overwrites_a_file),
		SAVE_TEST(refuses_a_disk_that_is_too_small),
		SAVE_TEST(refuses_what_is_not_tracefs),
		SAVE_TEST(refuses_unknown_instances),
		SAVE_TEST(refuses_a_missing_or_empty_snapshot),
		SAVE_TEST(refuses_options_that_contradict),
		SAVE_TEST(takes_back_a_folder_whose_formats_do_not_fit),
		SAVE_TEST(consumes_no_page_that_it_cannot_store),
		SAVE_TEST(stops_between_whole_subbuffers),
		SAVE_TEST(leaves_out_symbols_that_do_not_fit),
		SAVE_TEST(saves_the_other_cpus_when_one_cannot_be_read),
		SAVE_TEST(keeps_what_it_read_when_interrupted),
		SAVE_TEST(flushes_what_it_read_when_interrupted),
		SAVE_TEST(leaves_all_that_decoding_needs_when_killed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
