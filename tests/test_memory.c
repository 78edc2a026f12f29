/*
 * Fails each of our allocations in turn. The output is then the usual one, or the call fails with
 * FTD_ERR_MEMORY and has changed nothing.
 */
#include "support/test.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/lines.h"

/* The allocation that takes this from 1 to 0 fails. */
static atomic_long countdown;

static bool fails(void)
{
	if (countdown <= 0 || --countdown)
		return false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, arguments, failure)                                           \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return fails() ? failure : __real_##name arguments;                                \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list args), (text, format, args), -1)
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), NULL)
WRAP(DIR *, opendir, (const char *path), (path), NULL)
WRAP(DIR *, fdopendir, (int fd), (fd), NULL)
WRAP(char *, realpath, (const char *path, char *resolved), (path, resolved), NULL)
WRAP(FILE *, fopen64, (const char *path, const char *mode), (path, mode), NULL)
WRAP(FILE *, fdopen, (int fd, const char *mode), (fd, mode), NULL)
WRAP(FILE *, fopencookie, (void *cookie, const char *mode, cookie_io_functions_t functions),
     (cookie, mode, functions), NULL)

int __wrap_asprintf(char **text, const char *format, ...);

int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int size = __wrap_vasprintf(text, format, args);

	va_end(args);
	return size;
}

struct job {
	const char *name,
		*capture; /* a capture that starts with '+' is among the unpacked fixtures */
	enum ftd_output output;
	bool compress;
	struct ftd_selection_options selection;
	struct ftd_question question; /* asked if its size is set */
	bool is_info, with_log;
	bool is_long; /* it makes thousands of allocations, so ever fewer are tried */
};

static uint64_t digest;

static bool digest_bytes(const void *bytes, size_t size, void *context)
{
	(void)context;
	digest = digest * 31 + view_hash((struct view){ bytes, size });
	return true;
}

/* Files come in any order, so their digests are added up. */
static int digest_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	size_t size = 0;
	AUTO_FREE char *bytes = type == FTW_F ? read_file(path, &size) : NULL;

	(void)status, (void)place;
	digest += view_hash(view_of(path)) * (view_hash((struct view){ bytes, size }) | 1);
	return 0;
}

static uint64_t digest_output(void)
{
	assert_int_equal(nftw(scratch("out").text, digest_file, 8, FTW_PHYS), 0);
	return digest;
}

static void reset_output(const struct job *job)
{
	remove_tree(scratch("out").text);
	write_string(scratch(job->output == FTD_OUTPUT_CAPTURE ? "out/other" : "out/result").text,
	             "older");
	digest = 0;
}

static bool write_result(const struct job *job, const struct ftd_capture *capture,
                         const struct ftd_selection *selection, struct ftd_error *error)
{
	struct path path = scratch("out/result");
	struct ftd_write_options options = { .size = sizeof(options),
		                             .output = job->output,
		                             .path = path.text,
		                             .compress = job->compress,
		                             .threads = 1 };
	struct ftd_info_options info = { .size = sizeof(info),
		                         .selection = selection,
		                         .write = digest_bytes };
	struct ftd_question question = job->question;

	question.good = question.topic == FTD_ASK_DIFF ? capture : NULL;
	if (job->is_info)
		return ftd_write_info(capture, &info, NULL, error);
	return job->question.size ? ftd_answer(capture, selection, &question, &options, NULL, error)
	                          : ftd_write(capture, selection, &options, NULL, error);
}

static bool run(const struct job *job, struct ftd_error *error)
{
	struct path path = job->capture[0] == '+'
	                           ? path_of("%s/fixtures/%s", build_folder(), job->capture + 1)
	                           : path_of("fixtures/%s", job->capture);
	struct ftd_open_options options = { .size = sizeof(options),
		                            .threads = 1,
		                            .flags = job->with_log ? FTD_OPEN_WITH_LOG : 0 };
	struct ftd_capture *capture = ftd_open(path.text, &options, error);
	struct ftd_selection *selection =
		capture && job->selection.size ? ftd_selection_new(capture, &job->selection, error)
					       : NULL;
	bool ok = capture && (selection || !job->selection.size) &&
	          write_result(job, capture, selection, error);

	for (size_t i = 0; ok && ftd_warning(capture, i); i++)
		digest_bytes(ftd_warning(capture, i), strlen(ftd_warning(capture, i)), NULL);
	ftd_selection_free(selection);
	ftd_close(capture);
	return ok;
}

static void fail_each_allocation(void **state)
{
	const struct job *job = *state;
	struct ftd_error error;

	reset_output(job);
	uint64_t untouched = digest_output();

	reset_output(job);
	if (!run(job, &error))
		FAIL("%s", error.message);
	uint64_t usual = digest_output();

	for (long turn = 1, left = 0; !left; turn += job->is_long ? 1 + turn / 8 : 1) {
		reset_output(job);
		countdown = turn;
		bool ok = run(job, &error);

		left = atomic_exchange(&countdown, 0);
		if (!ok && error.code != FTD_ERR_MEMORY)
			FAIL("allocation %ld: %s", turn, error.message);
		if (!ok)
			digest = 0; /* what went to a callback cannot be taken back */
		if (digest_output() != (ok ? usual : untouched))
			FAIL("allocation %ld: %s", turn,
			     ok ? "another output" : "something was left behind");
		assert_true(turn > 10 || !left);
	}
}

#define SCHED "x86_64-6.12-sched"
#define GRAPH "x86_64-6.12-graph"
#define SELECT(...) .selection = { .size = sizeof(struct ftd_selection_options), __VA_ARGS__ }
#define ASK(...) .question = { .size = sizeof(struct ftd_question), __VA_ARGS__ }

static const struct job jobs[] = {
	{ "text", SCHED, .compress = true },
	{ "call graph", GRAPH, .output = FTD_OUTPUT_TEXT },
	{ "trace_printk", "+x86_64-6.1-printk", .output = FTD_OUTPUT_TEXT },
	{ "probes", "+x86_64-6.12-probes", .output = FTD_OUTPUT_CAPTURE },
	{ "json", SCHED, .output = FTD_OUTPUT_JSON },
	{ "timeline", SCHED, .output = FTD_OUTPUT_TIMELINE },
	{ "trace.dat", SCHED, .output = FTD_OUTPUT_DAT },
	{ "capture", SCHED, .output = FTD_OUTPUT_CAPTURE },
	{ "csv", SCHED, .output = FTD_OUTPUT_CSV },
	{ "perfetto", SCHED, .output = FTD_OUTPUT_PERFETTO },
	{ "perfetto of calls", GRAPH, .output = FTD_OUTPUT_PERFETTO },
	{ "state", SCHED, ASK(.topic = FTD_ASK_STATE) },
	{ "why", "faults.tar.zst/rwsem-userfault", ASK(.topic = FTD_ASK_WHY) },
	{ "path", SCHED, SELECT(.pids = "18"), ASK(.topic = FTD_ASK_WHY) },
	{ "listed tasks", "+miniature/orc", ASK(.topic = FTD_ASK_STATE), .is_long = true },
	{ "latency", SCHED, ASK(.topic = FTD_ASK_LATENCY, .kind = "wakeup") },
	{ "profile", GRAPH, ASK(.topic = FTD_ASK_PROFILE) },
	{ "flame graph", GRAPH, FTD_OUTPUT_FLAME, ASK(.topic = FTD_ASK_PROFILE) },
	{ "count", SCHED, ASK(.topic = FTD_ASK_COUNT, .by = "event,comm") },
	{ "statistics", SCHED, ASK(.topic = FTD_ASK_COUNT, .stats = "prev_state") },
	{ "diff", SCHED, ASK(.topic = FTD_ASK_DIFF), SELECT(.events = "task:*") },
	{ "diff of calls", GRAPH, ASK(.topic = FTD_ASK_DIFF), .is_long = true },
	{ "long calls", GRAPH, SELECT(.min_duration = "2us") },
	{ "archive", "packed/x86_64-7.3-graph-args.tar.zst", .output = FTD_OUTPUT_DAT },
	{ "from trace.dat", "stored/0.1.0.tar.zst/cut.dat", .output = FTD_OUTPUT_CAPTURE },
	{ "crash dump", "+dump/vmcore", .is_long = true },
	{ "log", "+dump/vmcore", FTD_OUTPUT_CAPTURE, .with_log = true, .is_long = true },
	{ "grep", GRAPH, SELECT(.grep = "(read|write).*;") },
	{ "perf.data", "perf/x86_64-6.12.tar.zst/stacks.data", .output = FTD_OUTPUT_TEXT },
	{ "console log", "text/console.log", .output = FTD_OUTPUT_TEXT },
	{ "call graph in text", "text/graph.txt", .output = FTD_OUTPUT_TEXT },
	{ "info", SCHED, .is_info = true },
	{ "selection", SCHED,
	  SELECT(.events = "sched:*", .match = "sw", .cpus = "0-3", .pids = "0-9999", .comms = "*",
	         .where = "prev_state != 1", .last = "5", .before = 1) },
};

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(jobs)];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		tests[i] = (struct CMUnitTest){ .name = jobs[i].name,
			                        .test_func = fail_each_allocation,
			                        .initial_state = (void *)&jobs[i] };
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
