/* Opening containers through the API: the current folder, progress and cancelling. */
#include "support/test.h"

#include <fcntl.h>
#include <sys/resource.h>

#define FIXTURE "x86_64-7.3-graph-args"
#define ARCHIVE "fixtures/packed/" FIXTURE ".tar.zst"

static char *text_of(const char *path)
{
	struct ftd_capture *capture = open_capture(path);
	char *text = write_capture(capture, (struct ftd_write_options){ 0 }, NULL);

	ftd_close(capture);
	return text;
}

TEST(files_that_are_opened_for_each_read_survive_a_chdir)
{
	AUTO_FREE char *expected = text_of(ARCHIVE);
	AUTO_CLOSE int home = open(".", O_PATH | O_CLOEXEC);
	struct rlimit usual;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(chdir(path_of("%s/fixtures", build_folder()).text), 0);
	/* Only a quarter of these may stay open, which leaves out kallsyms. */
	struct rlimit few = { (rlim_t)home + 5, usual.rlim_max };

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &few), 0);
	struct ftd_open_options options = { .size = sizeof(options), .threads = 1 };
	struct ftd_capture *capture = ftd_open(FIXTURE, &options, NULL);

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(fchdir(home), 0);
	assert_non_null(capture);
	AUTO_FREE char *text = write_capture(capture, (struct ftd_write_options){ 0 }, NULL);

	assert_same_lines(text, expected);
	ftd_close(capture);
}

struct watch {
	unsigned calls, allowed;
	double done;
};

static bool watch_progress(double done, void *context)
{
	struct watch *watch = context;

	assert_true(done >= watch->done && done <= 1);
	watch->done = done;
	return ++watch->calls <= watch->allowed;
}

TEST(unpacking_shows_progress_and_can_be_cancelled)
{
	struct watch watch = { .allowed = UINT_MAX };
	struct ftd_open_options options = { .size = sizeof(options),
		                            .progress = watch_progress,
		                            .context = &watch };
	struct ftd_error error;

	ftd_close(ftd_open(ARCHIVE, &options, &error));
	assert_true(watch.calls > 3 && watch.done > 0.9);
	watch = (struct watch){ .allowed = 3 };
	assert_null(ftd_open(ARCHIVE, &options, &error));
	assert_int_equal(error.code, FTD_ERR_CANCELLED);
	assert_int_equal(watch.calls, 4);
}

TEST(info_counts_an_archives_damage_once)
{
	size_t size;
	AUTO_FREE char *bytes = read_file(ARCHIVE, &size);
	AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct ftd_summary summary = { .size = sizeof(summary) };

	/* All that is lost is the end of zstd's checksum. */
	write_file(scratch("torn.tar.zst").text, bytes, size - 1);
	struct ftd_capture *capture = open_capture(scratch("torn.tar.zst").text);
	struct ftd_info_options options = { .size = sizeof(options), .fd = fd };

	assert_true(ftd_write_info(capture, &options, &summary, NULL));
	assert_int_equal(summary.damaged, 1);
	ftd_close(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_that_are_opened_for_each_read_survive_a_chdir),
		cmocka_unit_test(unpacking_shows_progress_and_can_be_cancelled),
		cmocka_unit_test(info_counts_an_archives_damage_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
