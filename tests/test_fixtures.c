/* Each fixture decodes to the kernel's own text. See fixtures/README.md. */
#include "support/test.h"

#include <libgen.h>

static unsigned flag_of(const char *option)
{
	static const struct {
		const char *option;
		unsigned flag;
	} flags[] = {
		{ "--tgid", FTD_TEXT_TGID },
		{ "--no-flags", FTD_TEXT_NO_FLAGS },
		{ "--graph-columns", FTD_TEXT_GRAPH_COLUMNS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (equal(option, flags[i].option))
			return flags[i].flag;
	}
	FAIL("unknown option %s", option);
}

static unsigned read_flags(const char *folder)
{
	struct path path = path_of("%s/options", folder);
	unsigned flags = 0;

	if (access(path.text, F_OK) != 0)
		return 0;
	AUTO_FREE char *options = read_file(path.text, NULL);

	for (char *option = strtok(options, "\n"); option; option = strtok(NULL, "\n"))
		flags |= flag_of(option);
	return flags;
}

static void prints_as_the_kernel_does(void **state)
{
	const char *folder = *state;
	struct ftd_capture *capture = open_capture(folder);
	struct ftd_write_options options = { .text_flags = read_flags(folder) };
	struct ftd_summary summary;
	AUTO_FREE char *expected = read_file(path_of("%s/expected.txt", folder).text, NULL);
	AUTO_FREE char *actual = write_capture(capture, options, &summary);

	const char *compared = actual;

	while (expected[0] != '#' && compared[0] == '#')
		compared = strchr(compared, '\n') + 1;
	assert_same_lines(compared, expected);
	assert_true(summary.records > 0);
	assert_int_equal(summary.damaged, 0);
	assert_int_equal(summary.fallbacks, 0);
	ftd_close(capture);
}

int main(void)
{
	CLEANUP(globfree) glob_t found = find_fixtures();
	AUTO_FREE struct CMUnitTest *tests = calloc(found.gl_pathc, sizeof(*tests));

	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *folder = dirname(found.gl_pathv[i]);

		tests[i] = (struct CMUnitTest){ .name = folder,
			                        .test_func = prints_as_the_kernel_does,
			                        .initial_state = folder };
	}
	return _cmocka_run_group_tests("fixtures", tests, found.gl_pathc, NULL, NULL) != 0;
}
