/* ftd_save against a plain folder that stands in for tracefs. tests/guest/ tries real kernels. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ftdecode.h"

#define PAGE 4096
#define TEXT_MAX 4096

static const char header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

/* Each test runs in a folder of its own, where "live" is the fake tracefs and "out" the capture. */
struct fixture {
	char folder[PATH_MAX];
	int previous_folder;
	struct rlimit descriptors, file_size;
	struct ftd_save_options options;
	struct ftd_save_summary summary;
	struct ftd_error error;
	unsigned calls; /* of the stop function */
};

/* ---- Files ---- */

struct path {
	char text[256];
};

static struct path cpu_file(const char *root, unsigned cpu, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/per_cpu/cpu%u/%s", root, cpu, name);
	return path;
}

static struct path join(const char *root, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", root, name);
	return path;
}

static FILE *open_with_parents(const char *path, const char *mode)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0755);
	}

	FILE *file = fopen(path, mode);

	assert_non_null(file);
	return file;
}

static void put(const char *path, const char *text)
{
	FILE *file = open_with_parents(path, "w");

	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void get(const char *path, char text[TEXT_MAX])
{
	FILE *file = fopen(path, "r");

	if (!file)
		fail_msg("%s is missing", path);
	text[fread(text, 1, TEXT_MAX - 1, file)] = '\0';
	fclose(file);
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status;
}

static void assert_holds(const char *path, const char *expected)
{
	char text[TEXT_MAX];

	get(path, text);
	assert_string_equal(text, expected);
}

static void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

/* The first `length` bytes of `original` are all that `copy` holds. */
static void assert_prefix(const char *copy, const char *original, off_t length)
{
	FILE *a = fopen(copy, "r"), *b = fopen(original, "r");

	assert_true(a && b);
	assert_int_equal(status_of(copy).st_size, length);
	for (off_t at = 0; at < length; at++) {
		if (getc_unlocked(a) != getc_unlocked(b))
			fail_msg("%s differs at byte %jd", copy, (intmax_t)at);
	}
	fclose(a);
	fclose(b);
}

static void assert_same(const char *copy, const char *original)
{
	assert_prefix(copy, original, status_of(original).st_size);
}

static void assert_pages_saved(const char *root, unsigned cpu)
{
	assert_same(cpu_file("out", cpu, "trace_pipe_raw").text,
	            cpu_file(root, cpu, "trace_pipe_raw").text);
}

/* ---- The fake tracefs ---- */

/* Appends pages that no others equal. The last one is nearly empty, like a writer's page. */
static void add_pages(const char *path, unsigned count, size_t page_size)
{
	static uint64_t time;
	FILE *file = open_with_parents(path, "a");
	uint64_t *page = calloc(1, page_size);

	for (unsigned i = 0; i < count; i++) {
		page[0] = ++time;
		page[1] = i + 1 < count ? page_size - 16 : 24;
		page[page_size / sizeof(*page) - 1] = time;
		assert_int_equal(fwrite(page, page_size, 1, file), 1);
	}
	free(page);
	assert_int_equal(fclose(file), 0);
}

static void put_stats(const char *root, unsigned cpu, unsigned overrun, const char *now)
{
	char text[TEXT_MAX];

	snprintf(
		text, sizeof(text),
		"entries: 3\noverrun: %u\ncommit overrun: 0\nbytes: 72\noldest event ts:     1.000000\n"
		"now ts: %s\ndropped events: 0\nread events: 0\n",
		overrun, now);
	put(cpu_file(root, cpu, "stats").text, text);
}

static void add_cpu(const char *root, unsigned cpu, unsigned pages)
{
	add_pages(cpu_file(root, cpu, "trace_pipe_raw").text, pages, PAGE);
	put_stats(root, cpu, 0, "   12.000345");
}

static void add_instance(const char *root, const char *clock)
{
	put(join(root, "tracing_on").text, "1\n");
	put(join(root, "trace_clock").text, clock);
	put(join(root, "trace_options").text, "overwrite\n");
	put(join(root, "current_tracer").text, "nop\n");
	put(join(root, "events/header_page").text, header_page);
	put(join(root, "events/header_event").text, "# compressed entry header\n");
	put(join(root, "events/enable").text, "X\n");
	put(join(root, "events/sched/enable").text, "1\n");
	put(join(root, "events/sched/sched_switch/enable").text, "1\n");
	put(join(root, "events/sched/sched_switch/format").text, "name: sched_switch\nID: 7\n");
	put(join(root, "events/ftrace/print/format").text, "name: print\nID: 5\n");
}

static void add_machine_files(void)
{
	put("live/saved_cmdlines", "1 init\n40 sh\n");
	put("live/saved_tgids", "40 40\n");
	put("live/printk_formats", "0xffffffff81000100 : \"hello\"\n");
	put("live/dynamic_events", "e:lab/switched sched.sched_switch\n");
	put("live/version", "Linux version 6.1.0\n");
	put("live/kallsyms", "0000000000000000 A fixed_percpu_data\nffffffff81000000 T _stext\n");
	put("live/modules", "loop 32768 0 - Live 0xffffffffc0000000\n");
	put("live/config", "CONFIG_HZ_250=y\nCONFIG_HZ=250\nCONFIG_SMP=y\n");
	put("live/btf/vmlinux", "the kernel's types");
	put("live/btf/loop", "a module's types");
}

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	const char *temporary = getenv("TMPDIR");

	snprintf(f->folder, sizeof(f->folder), "%s/test-save-XXXXXX",
	         temporary ? temporary : "/tmp");
	f->previous_folder = open(".", O_PATH);
	if (!mkdtemp(f->folder) || chdir(f->folder) != 0)
		return -1;
	getrlimit(RLIMIT_NOFILE, &f->descriptors);
	getrlimit(RLIMIT_FSIZE, &f->file_size);
	add_instance("live", "[local] global counter\n");
	add_machine_files();
	add_cpu("live", 0, 3);
	add_cpu("live", 1, 0);
	add_cpu("live", 10, 1);
	f->options = (struct ftd_save_options){ .size = sizeof(f->options),
		                                .tracefs = "live",
		                                .context = f };
	f->summary.size = sizeof(f->summary);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	setrlimit(RLIMIT_NOFILE, &f->descriptors);
	setrlimit(RLIMIT_FSIZE, &f->file_size);

	int result = fchdir(f->previous_folder) || remove_tree(f->folder);

	close(f->previous_folder);
	free(f);
	return result;
}

static void lower_limit(unsigned resource, rlim_t value)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
	assert_int_equal(setrlimit(resource, &limit), 0);
}

static void save(struct fixture *f)
{
	if (!ftd_save("out", &f->options, &f->summary, &f->error))
		fail_msg("%s", f->error.message);
}

static void assert_save_fails(struct fixture *f, enum ftd_code code, const char *message_part)
{
	assert_false(ftd_save("out", &f->options, &f->summary, &f->error));
	assert_contains(f->error.message, message_part);
	assert_int_equal(f->error.code, code);
	assert_holds("live/tracing_on", "1\n");
}

/* ---- What is saved ---- */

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

	save(f);
	for (size_t i = 0; i < sizeof(copied) / sizeof(copied[0]); i++)
		assert_same(join("out", copied[i]).text, join("live", copied[i]).text);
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
	put("live/config.gz", "\x1f\x8b and so on");
	save(*state);
	assert_same("out/config.gz", "live/config.gz");
	assert_false(exists("out/config"));
}

static void sums_every_kind_of_loss(void **state)
{
	struct fixture *f = *state;

	put("live/per_cpu/cpu1/stats", "overrun: 100\ncommit overrun: 20\ndropped events: 3\n");
	put_stats("live", 10, 4000, "1.000000");
	save(f);
	assert_int_equal(f->summary.lost, 4123);
}

static uint64_t real_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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
	uint64_t before = real_time(), first, last;
	char text[TEXT_MAX];

	f->options.stop = advance_the_clock;
	save(f);
	get("out/wall_clock", text);
	assert_int_equal(sscanf(text, "#%*[^\n] 12000345000 %" SCNu64 " 13500000000 %" SCNu64,
	                        &first, &last),
	                 2);
	assert_in_range(first, before, last);
	assert_in_range(last, first, real_time());
}

static void pairs_a_counting_clock_in_its_own_units(void **state)
{
	char text[TEXT_MAX];

	put_stats("live", 0, 0, "98765");
	save(*state);
	get("out/wall_clock", text);
	assert_contains(text, "\n98765 ");
}

static void gives_no_real_times_to_a_buffer_from_an_earlier_boot(void **state)
{
	struct fixture *f = *state;

	put("live/last_boot_info", "ffffffff9a000000\t[kernel]\n");
	save(f);
	assert_false(exists("out/wall_clock"));
	assert_contains(f->summary.warning, "earlier boot");
}

static void saves_an_instance_with_the_shared_files_of_the_top(void **state)
{
	struct fixture *f = *state;

	add_instance("live/instances/wifi", "local global [counter]\n");
	add_cpu("live/instances/wifi", 0, 2);
	unlink("live/instances/wifi/events/header_page");
	f->options.instance = "wifi";
	save(f);
	assert_pages_saved("live/instances/wifi", 0);
	assert_holds("out/trace_clock", "local global [counter]\n");
	assert_holds("out/events/header_page", header_page);
	assert_same("out/saved_cmdlines", "live/saved_cmdlines");
	assert_int_equal(f->summary.cpus, 1);
}

static bool expect_tracing_on(void *context)
{
	((struct fixture *)context)->calls++;
	assert_holds("live/tracing_on", "1\n");
	return false;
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
	save(f);
	assert_same("out/per_cpu/cpu0/trace_pipe_raw", "live/per_cpu/cpu0/snapshot_raw");
	assert_false(exists("out/per_cpu/cpu0/stats"));
	assert_int_equal(f->summary.lost, 0);
	assert_true(f->calls > 0);
}

static void warns_of_missing_names_and_hidden_addresses(void **state)
{
	struct fixture *f = *state;

	unlink("live/saved_cmdlines");
	put("live/kallsyms", "0000000000000000 T _stext\n0000000000000000 T schedule\n");
	save(f);
	assert_contains(f->summary.warning, "saved_cmdlines");
	assert_contains(f->summary.warning, "kptr_restrict");
	assert_pages_saved("live", 0);
}

static void fills_no_more_of_a_summary_than_its_size(void **state)
{
	struct fixture *f = *state;

	f->summary.size = offsetof(struct ftd_save_summary, lost);
	f->summary.lost = 77;
	save(f);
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
	save(f);
	assert_true(f->calls > 0);
	assert_holds("live/tracing_on", "1\n");
}

static void leaves_stopped_tracing_stopped(void **state)
{
	put("live/tracing_on", "0\n");
	save(*state);
	assert_holds("live/tracing_on", "0\n");
}

/* ---- Refusals ---- */

static void makes_an_empty_folder_private(void **state)
{
	mkdir("out", 0755);
	save(*state);
	assert_int_equal(status_of("out").st_mode & 0777, 0700);
	assert_int_equal(status_of("out/kallsyms").st_mode & 0777, 0600);
}

static void never_overwrites_a_capture(void **state)
{
	save(*state);
	add_cpu("live", 0, 1);
	assert_save_fails(*state, FTD_ERR_OUTPUT, "not an empty folder");
	assert_prefix("out/per_cpu/cpu0/trace_pipe_raw", "live/per_cpu/cpu0/trace_pipe_raw",
	              3 * PAGE);
}

static void never_overwrites_a_file(void **state)
{
	put("out", "precious");
	assert_save_fails(*state, FTD_ERR_OUTPUT, "not an empty folder");
	assert_holds("out", "precious");
}

static void refuses_a_disk_that_is_too_small(void **state)
{
	put("live/per_cpu/cpu0/stats", "entries: 9\nbytes: 900000000000000000\n");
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
	put("live/per_cpu/cpu0/snapshot_raw", "");
	put("live/snapshot", "# tracer: nop\n#\n#\n# * Snapshot is freed *\n#\n");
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
	put("live/buffer_subbuf_size_kb", "32\n");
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
	save(f);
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

/* ---- Following ---- */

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
	save(f);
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
	save(f);
	assert_true(real_time() - start >= 299000000);
	assert_in_range(f->calls, 1, 60);
}

/* Waits for the refresh that a kill would leave behind, with a limit of some seconds. */
static bool change_tasks_and_probes(void *context)
{
	struct fixture *f = context;

	put("live/saved_cmdlines", "40 renamed\n41 new\n");
	put("live/dynamic_events", "p:lab/late vfs_read\n");
	put("live/events/lab/late/format", "name: late\nID: 2000\n");
	assert_true(++f->calls < 1000);
	return exists("out/events/lab/late/format");
}

static void gathers_names_and_new_formats_while_following(void **state)
{
	struct fixture *f = *state;

	f->options.follow = true;
	f->options.stop = change_tasks_and_probes;
	save(f);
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
	save(f);
	assert_int_equal(f->summary.cpus, 4096);
	assert_int_equal(f->summary.bytes, (4 + 64) * PAGE);
	for (unsigned cpu = 63; cpu < 4096; cpu += 64)
		assert_pages_saved("live", cpu);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(copies_pages_formats_and_side_files),
		TEST(keeps_a_compressed_config_as_it_is),
		TEST(sums_every_kind_of_loss),
		TEST(pairs_the_trace_clock_with_real_time_at_both_ends),
		TEST(pairs_a_counting_clock_in_its_own_units),
		TEST(gives_no_real_times_to_a_buffer_from_an_earlier_boot),
		TEST(saves_an_instance_with_the_shared_files_of_the_top),
		TEST(saves_a_snapshot_without_a_pause_or_the_main_buffers_stats),
		TEST(warns_of_missing_names_and_hidden_addresses),
		TEST(fills_no_more_of_a_summary_than_its_size),
		TEST(pauses_tracing_and_resumes_it),
		TEST(leaves_stopped_tracing_stopped),
		TEST(makes_an_empty_folder_private),
		TEST(never_overwrites_a_capture),
		TEST(never_overwrites_a_file),
		TEST(refuses_a_disk_that_is_too_small),
		TEST(refuses_what_is_not_tracefs),
		TEST(refuses_unknown_instances),
		TEST(refuses_a_missing_or_empty_snapshot),
		TEST(refuses_options_that_contradict),
		TEST(takes_back_a_folder_whose_formats_do_not_fit),
		TEST(consumes_no_page_that_it_cannot_store),
		TEST(stops_between_whole_subbuffers),
		TEST(leaves_out_symbols_that_do_not_fit),
		TEST(saves_the_other_cpus_when_one_cannot_be_read),
		TEST(keeps_what_it_read_when_interrupted),
		TEST(flushes_what_it_read_when_interrupted),
		TEST(leaves_all_that_decoding_needs_when_killed),
		TEST(follows_until_told_to_stop_and_reports_the_final_losses),
		TEST(follows_for_a_duration_without_spinning),
		TEST(gathers_names_and_new_formats_while_following),
		TEST(follows_4096_cpus_with_1024_descriptors),
	};

	/* A limit on the size of files stands in for a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
