/*
 * A test for a driver's trace event that needs neither the device nor root: it checks a saved
 * fixture against the fields that tools rely on, and against the text that users expect.
 * sched_switch stands in for your event.
 *
 *	cc format_test.c $(pkg-config --cflags --libs ftdecode) -o format_test
 *	./format_test FIXTURE EXPECTED_TEXT
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <ftdecode.h>

#define EVENT "sched_switch"

static const struct {
	const char *name;
	enum ftd_field_kind kind;
} promised_fields[] = {
	{ "prev_comm", FTD_FIELD_STRING },
	{ "prev_pid", FTD_FIELD_INTEGER },
	{ "next_comm", FTD_FIELD_STRING },
	{ "next_pid", FTD_FIELD_INTEGER },
};

static void check_format(const struct ftd_event *event)
{
	if (!event)
		errx(1, "the fixture has no format for " EVENT);
	if (ftd_event_problem(event))
		errx(1, "the print fmt cannot be used offline: %s", ftd_event_problem(event));
	for (size_t i = 0; i < sizeof(promised_fields) / sizeof(promised_fields[0]); i++) {
		const struct ftd_field *field = ftd_field_find(event, promised_fields[i].name);

		if (!field || ftd_field_kind_of(field) != promised_fields[i].kind)
			errx(1, "the field %s is gone or of another kind", promised_fields[i].name);
	}
}

/* Skips the lines of other events. "" at the end. */
static const char *next_expected(FILE *expected)
{
	static char line[4096];

	while (fgets(line, sizeof(line), expected)) {
		if (strstr(line, ": " EVENT ": "))
			return line;
	}
	return "";
}

static size_t check_text(struct ftd_reader *reader, FILE *expected)
{
	struct ftd_error error;
	size_t count = 0;

	for (const struct ftd_record *record; (record = ftd_next(reader));) {
		if (ftd_record_kind_of(record) == FTD_RECORD_LOSS)
			continue;
		const char *wanted = next_expected(expected);
		const char *line = ftd_render(reader, record, 0, &error);

		if (!line)
			errx(1, "%s", error.message);
		count++;
		if (strcmp(line, wanted) != 0)
			errx(1, "record %zu differs\n- %s+ %s", count, wanted, line);
	}
	if (ftd_reader_error(reader))
		errx(1, "%s", ftd_reader_error(reader)->message);
	if (!count || *next_expected(expected))
		errx(1, "the fixture ends too soon, after %zu records", count);
	return count;
}

int main(int argc, char **argv)
{
	FTD_OPTS(ftd_selection_options, options, .events = EVENT);
	struct ftd_error error;

	if (argc != 3)
		errx(2, "usage: format_test FIXTURE EXPECTED_TEXT");
	FILE *expected = fopen(argv[2], "r");

	if (!expected)
		err(1, "%s", argv[2]);
	struct ftd_capture *capture = ftd_open(argv[1], NULL, &error);

	if (!capture)
		errx(1, "%s", error.message);
	check_format(ftd_event_find(capture, EVENT));

	struct ftd_selection *selection = ftd_selection_new(capture, &options, &error);
	struct ftd_reader *reader = selection ? ftd_reader_new(capture, selection, &error) : NULL;

	if (!reader)
		errx(1, "%s", error.message);
	printf("ok: %zu records of " EVENT "\n", check_text(reader, expected));
	ftd_reader_free(reader);
	ftd_selection_free(selection);
	ftd_close(capture);
	fclose(expected);
	return 0;
}
