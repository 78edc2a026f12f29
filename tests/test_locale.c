/* A program that has called setlocale() gets what one in the C locale gets. */
#include "support/test.h"

#include <locale.h>

#define SCHED "fixtures/x86_64-6.12-sched"
#define GRAPH "fixtures/x86_64-6.12-graph"

/* German has a decimal comma, and sorts a, A, b, B. It is built here, as few machines have it. */
static int build_locale(void **state __attribute__((unused)))
{
	struct path folder = scratch("");

	setenv("LOCPATH", folder.text, true);
	// NOLINTNEXTLINE(cert-env33-c)
	return system(path_of("localedef -i de_DE -f ISO-8859-1 '%s/de_DE'", folder.text).text);
}

static bool append(const void *bytes, size_t size, void *stream)
{
	return fwrite(bytes, 1, size, stream) == size;
}

/* Info, the records and each answer, in each kind of text; or the selection's error. */
static char *write_everything(const char *path, struct ftd_selection_options chosen)
{
	struct ftd_capture *capture = open_capture(path);
	struct ftd_error error = { 0 };
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	chosen.size = sizeof(chosen);
	struct ftd_selection *selection = ftd_selection_new(capture, &chosen, &error);
	const struct ftd_info_options info = {
		.size = sizeof(info), .selection = selection, .write = append, .context = stream
	};

	fputs(error.message, stream);
	assert_true(ftd_write_info(capture, &info, NULL, &error));
	for (enum ftd_output output = FTD_OUTPUT_TEXT; output <= FTD_OUTPUT_FLAME; output++) {
		const struct ftd_write_options options = { .size = sizeof(options),
			                                   .output = output,
			                                   .write = append,
			                                   .context = stream };

		if (output == FTD_OUTPUT_DAT || output == FTD_OUTPUT_PERFETTO)
			continue;
		/* Not every output suits every question, and those that do not write nothing. */
		ftd_write(capture, selection, &options, NULL, &error);
		for (enum ftd_topic topic = FTD_ASK_STATE; topic <= FTD_ASK_COUNT; topic++) {
			const struct ftd_question question = { .size = sizeof(question),
				                               .topic = topic };

			ftd_answer(capture, selection, &question, &options, NULL, &error);
		}
	}
	fclose(stream);
	ftd_selection_free(selection);
	ftd_close(capture);
	return text;
}

static void assert_same_in_german(const char *path, struct ftd_selection_options chosen)
{
	assert_non_null(setlocale(LC_ALL, "C"));
	AUTO_FREE char *plain = write_everything(path, chosen);

	assert_non_null(setlocale(LC_ALL, "de_DE"));
	AUTO_FREE char *german = write_everything(path, chosen);

	assert_string_equal(localeconv()->decimal_point, ",");
	assert_same_lines(german, plain);
}

TEST(numbers_have_a_decimal_point)
{
	assert_same_in_german(SCHED, (struct ftd_selection_options){ .last = "0.5ms" });
	assert_same_in_german(GRAPH, (struct ftd_selection_options){ .min_duration = "1.5us" });
}

/* In German [[=S=]] holds 's' too. */
TEST(patterns_go_by_bytes)
{
	assert_same_in_german(SCHED,
	                      (struct ftd_selection_options){ .events = "[[=S=]]ched_switch" });
	assert_same_in_german(SCHED,
	                      (struct ftd_selection_options){ .match = "^[A-Z]ched_switch" });
	assert_same_in_german(SCHED, (struct ftd_selection_options){ .comms = "[[=S=]]*" });
	assert_same_in_german(SCHED,
	                      (struct ftd_selection_options){ .grep = "[[=S=]]ched_switch" });
	assert_same_in_german(
		SCHED, (struct ftd_selection_options){ .where = "next_comm ~ \"[[=S=]]*\"" });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_a_decimal_point),
		cmocka_unit_test(patterns_go_by_bytes),
	};

	return cmocka_run_group_tests(tests, build_locale, NULL);
}
