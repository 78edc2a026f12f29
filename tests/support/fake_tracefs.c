#include "fake_tracefs.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>

const char fake_header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

/* ---- Files ---- */

static struct path cpu_file(const char *root, unsigned cpu, const char *name)
{
	return path_of("%s/per_cpu/cpu%u/%s", root, cpu, name);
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

void read_text(const char *path, char text[TEXT_MAX])
{
	FILE *file = fopen(path, "r");

	if (!file)
		FAIL("%s is missing", path);
	text[fread(text, 1, TEXT_MAX - 1, file)] = '\0';
	fclose(file);
}

bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status;
}

void assert_holds(const char *path, const char *expected)
{
	char text[TEXT_MAX];

	read_text(path, text);
	assert_string_equal(text, expected);
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

/* The first `length` bytes of `original` are all that `copy` holds. */
void assert_prefix(const char *copy, const char *original, off_t length)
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

void assert_same(const char *copy, const char *original)
{
	assert_prefix(copy, original, status_of(original).st_size);
}

void assert_pages_saved(const char *root, unsigned cpu)
{
	assert_same(cpu_file("out", cpu, "trace_pipe_raw").text,
	            cpu_file(root, cpu, "trace_pipe_raw").text);
}

/* ---- The fake tracefs ---- */

/* Appends pages that no others equal. The last one is nearly empty, like a writer's page. */
void add_pages(const char *path, unsigned count, size_t page_size)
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

void put_stats(const char *root, unsigned cpu, unsigned overrun, const char *now)
{
	char text[TEXT_MAX];

	snprintf(
		text, sizeof(text),
		"entries: 3\noverrun: %u\ncommit overrun: 0\nbytes: 72\noldest event ts:     1.000000\n"
		"now ts: %s\ndropped events: 0\nread events: 0\n",
		overrun, now);
	write_string(cpu_file(root, cpu, "stats").text, text);
}

void add_cpu(const char *root, unsigned cpu, unsigned pages)
{
	add_pages(cpu_file(root, cpu, "trace_pipe_raw").text, pages, PAGE);
	put_stats(root, cpu, 0, "   12.000345");
}

void add_instance(const char *root, const char *clock)
{
	write_string(path_of("%s/%s", root, "tracing_on").text, "1\n");
	write_string(path_of("%s/%s", root, "trace_clock").text, clock);
	write_string(path_of("%s/%s", root, "trace_options").text, "overwrite\n");
	write_string(path_of("%s/%s", root, "current_tracer").text, "nop\n");
	write_string(path_of("%s/%s", root, "events/header_page").text, fake_header_page);
	write_string(path_of("%s/%s", root, "events/header_event").text,
	             "# compressed entry header\n");
	write_string(path_of("%s/%s", root, "events/enable").text, "X\n");
	write_string(path_of("%s/%s", root, "events/sched/enable").text, "1\n");
	write_string(path_of("%s/%s", root, "events/sched/sched_switch/enable").text, "1\n");
	write_string(path_of("%s/%s", root, "events/sched/sched_switch/format").text,
	             "name: sched_switch\nID: 7\n");
	write_string(path_of("%s/%s", root, "events/ftrace/print/format").text,
	             "name: print\nID: 5\n");
}

static void add_machine_files(void)
{
	write_string("live/saved_cmdlines", "1 init\n40 sh\n");
	write_string("live/saved_tgids", "40 40\n");
	write_string("live/printk_formats", "0xffffffff81000100 : \"hello\"\n");
	write_string("live/dynamic_events", "e:lab/switched sched.sched_switch\n");
	write_string("live/version", "Linux version 6.1.0\n");
	write_string("live/kallsyms",
	             "0000000000000000 A fixed_percpu_data\nffffffff81000000 T _stext\n");
	write_string("live/modules", "loop 32768 0 - Live 0xffffffffc0000000\n");
	write_string("live/config", "CONFIG_HZ_250=y\nCONFIG_HZ=250\nCONFIG_SMP=y\n");
	write_string("live/btf/vmlinux", "the kernel's types");
	write_string("live/btf/loop", "a module's types");
}

int set_up_tracefs(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	const char *temporary = getenv("TMPDIR");

	snprintf(f->folder, sizeof(f->folder), "%s/test-save-XXXXXX",
	         temporary ? temporary : "/tmp");
	f->previous_folder = open(".", O_PATH);
	if (!mkdtemp(f->folder) || chdir(f->folder) != 0)
		return -1;
	/* A limit on the size of files stands in for a full disk. */
	signal(SIGXFSZ, SIG_IGN);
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

int tear_down_tracefs(void **state)
{
	struct fixture *f = *state;

	setrlimit(RLIMIT_NOFILE, &f->descriptors);
	setrlimit(RLIMIT_FSIZE, &f->file_size);

	int result = fchdir(f->previous_folder);

	remove_tree(f->folder);
	close(f->previous_folder);
	free(f);
	return result;
}

void lower_limit(unsigned resource, rlim_t value)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
	assert_int_equal(setrlimit(resource, &limit), 0);
}

void assert_saves(struct fixture *f)
{
	if (!ftd_save("out", &f->options, &f->summary, &f->error))
		fail_msg("%s", f->error.message);
}

void assert_save_fails(struct fixture *f, enum ftd_code code, const char *message_part)
{
	assert_false(ftd_save("out", &f->options, &f->summary, &f->error));
	assert_contains(f->error.message, message_part);
	assert_int_equal(f->error.code, code);
	assert_holds("live/tracing_on", "1\n");
}

uint64_t real_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool expect_tracing_on(void *context)
{
	((struct fixture *)context)->calls++;
	assert_holds("live/tracing_on", "1\n");
	return false;
}
