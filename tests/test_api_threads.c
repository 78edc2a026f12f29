/* What the public header promises about threads. */
#include "support/api.h"

#include <pthread.h>
#include <zstd.h>

struct worker {
	pthread_t thread;
	const char *folder;
	struct ftd_capture *shared; /* else it opens its own */
	struct path output;
	bool ok;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	AUTO_CAPTURE *own = worker->shared ? NULL : ftd_open(worker->folder, NULL, NULL);
	struct ftd_write_options options = { .size = sizeof(options), .path = worker->output.text };
	struct ftd_capture *capture = own ? own : worker->shared;

	worker->ok = capture && ftd_write(capture, NULL, &options, NULL, NULL);
	return NULL;
}

static void run_workers(struct worker *workers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		workers[i].output = scratch(path_of("thread%zu.txt", i).text);
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	}
	for (size_t i = 0; i < count; i++)
		assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
	for (size_t i = 0; i < count; i++) {
		assert_true(workers[i].ok);
		AUTO_FREE char *actual = read_file(workers[i].output.text, NULL);
		AUTO_FREE char *expected =
			read_file(path_of("%s/expected.txt", workers[i].folder).text, NULL);

		assert_same_lines(actual, expected);
	}
}

TEST(threads_may_each_have_a_capture)
{
	struct worker workers[] = { { .folder = SCHED },
		                    { .folder = "fixtures/s390x-6.1-uprobes" },
		                    { .folder = "fixtures/x86_64-6.12-graph" },
		                    { .folder = SCHED } };

	run_workers(workers, ARRAY_SIZE(workers));
}

/* Formats, symbols and BTF load on first use, so each round starts with a new capture. */
TEST(threads_may_share_a_capture)
{
	for (unsigned round = 0; round < 10; round++) {
		AUTO_CAPTURE *capture = open_capture(SCHED);
		struct worker workers[4];

		for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
			workers[i] = (struct worker){ .folder = SCHED, .shared = capture };
		run_workers(workers, ARRAY_SIZE(workers));
	}
}

static char *write_compressed(const struct ftd_capture *capture, enum ftd_output output,
                              unsigned threads, size_t *size)
{
	struct ftd_write_options options = { .output = output,
		                             .compress = true,
		                             .threads = threads };
	struct ftd_summary summary;
	char *bytes = write_capture(capture, options, &summary);

	*size = summary.bytes;
	return bytes;
}

static unsigned count_frames(const char *bytes, size_t size)
{
	unsigned frames = 0;

	for (size_t at = 0, frame; at < size; at += frame, frames++) {
		frame = ZSTD_findFrameCompressedSize(bytes + at, size - at);
		assert_false(ZSTD_isError(frame));
	}
	return frames;
}

TEST(the_bytes_do_not_depend_on_the_number_of_threads)
{
	static const enum ftd_output outputs[] = { FTD_OUTPUT_TEXT, FTD_OUTPUT_JSON };
	AUTO_CAPTURE *capture = open_workload(1000);

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		size_t expected_size, size;
		AUTO_FREE char *expected = write_compressed(capture, outputs[i], 1, &expected_size);

		/* A frame is a slice, and there must be enough to keep all threads busy. */
		assert_in_range(count_frames(expected, expected_size), 8, UINT_MAX);
		for (unsigned threads = 2; threads <= 7; threads += 5) {
			AUTO_FREE char *actual =
				write_compressed(capture, outputs[i], threads, &size);

			assert_int_equal(size, expected_size);
			assert_true(memcmp(actual, expected, size) == 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_may_each_have_a_capture),
		cmocka_unit_test(threads_may_share_a_capture),
		cmocka_unit_test(the_bytes_do_not_depend_on_the_number_of_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
