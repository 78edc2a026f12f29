/*
 * Does one job of the benchmark through the C API.
 *
 * usage: api write|state|latency|profile|count|why|diff CAPTURE [--OPTION=VALUE]...
 *                                                options are spelled as the program's
 *        api info CAPTURE
 *        api spans CAPTURE                       prints the number of spans
 *        api render CAPTURE                      prints each record by itself
 *        api sum CAPTURE EVENT FIELD             prints the number of records and the field's sum
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ftdecode.h"

static const char *option(char **arguments, const char *prefix)
{
	for (; *arguments; arguments++) {
		if (strncmp(*arguments, prefix, strlen(prefix)) == 0)
			return *arguments + strlen(prefix);
	}
	return NULL;
}

static enum ftd_output output_named(const char *name)
{
	static const char *const names[] = { "text", "json",     "timeline", "dat",  "capture",
		                             "csv",  "perfetto", "folded",   "flame" };

	for (size_t i = 0; name && i < sizeof(names) / sizeof(names[0]); i++) {
		if (strcmp(name, names[i]) == 0)
			return (enum ftd_output)i;
	}
	return FTD_OUTPUT_TEXT;
}

static unsigned threads_in(char **arguments)
{
	const char *threads = option(arguments, "--threads=");

	return threads ? (unsigned)strtoul(threads, NULL, 10) : 0;
}

static bool ask(const struct ftd_capture *capture, const struct ftd_selection *selection,
                char **arguments, const struct ftd_write_options *options, struct ftd_error *error)
{
	static const char *const topics[] = {
		"state", "latency", "profile", "count", "why", "diff"
	};
	const char *good_path = option(arguments, "--good=");
	struct ftd_capture *good = good_path ? ftd_open(good_path, NULL, error) : NULL;
	FTD_OPTS(ftd_question, question, .kind = option(arguments, "--kind="),
	         .by = option(arguments, "--by="), .sum = option(arguments, "--sum="),
	         .stats = option(arguments, "--stats="),
	         .open = option(arguments, "--open") != NULL, .good = good);

	while (question.topic < FTD_ASK_DIFF && strcmp(topics[question.topic], arguments[0]) != 0)
		question.topic++;
	bool ok = ftd_answer(capture, selection, &question, options, NULL, error);

	ftd_close(good);
	return ok;
}

/* `arguments` starts with the job's name. */
static bool write_output(const struct ftd_capture *capture, char **arguments,
                         struct ftd_error *error)
{
	FTD_OPTS(ftd_write_options, options, .output = output_named(option(arguments, "--to=")),
	         .path = option(arguments, "--output="),
	         .compress = option(arguments, "--compress"), .threads = threads_in(arguments),
	         .text_flags =
	                 (option(arguments, "--fields") ? FTD_TEXT_FIELDS : 0U) |
	                 (option(arguments, "--option=sym-offset") ? FTD_TEXT_SYM_OFFSET : 0U));
	FTD_OPTS(ftd_selection_options, wanted, .events = option(arguments, "--event="),
	         .cpus = option(arguments, "--cpu="), .pids = option(arguments, "--pid="),
	         .grep = option(arguments, "--grep="), .where = option(arguments, "--where="),
	         .last = option(arguments, "--last="), .since = option(arguments, "--since="),
	         .until = option(arguments, "--until="), .under = option(arguments, "--under="),
	         .after = option(arguments, "-A")
	                          ? (uint32_t)strtoul(option(arguments, "-A"), NULL, 10)
	                          : 0);
	struct ftd_selection *selection = NULL;

	if (wanted.events || wanted.cpus || wanted.where || wanted.last || wanted.since ||
	    wanted.under || wanted.pids || wanted.grep) {
		selection = ftd_selection_new(capture, &wanted, error);
		if (!selection)
			return false;
	}
	bool ok = strcmp(arguments[0], "write") == 0
	                  ? ftd_write(capture, selection, &options, NULL, error)
	                  : ask(capture, selection, arguments, &options, error);

	ftd_selection_free(selection);
	return ok;
}

static void render_records(struct ftd_reader *reader)
{
	struct ftd_error error;

	for (const struct ftd_record *record; (record = ftd_next(reader));) {
		const char *line = ftd_render(reader, record, 0, &error);

		if (!line)
			errx(1, "%s", error.message);
		fputs(line, stdout);
	}
}

static void sum_field(struct ftd_reader *reader, const struct ftd_event *event, const char *name)
{
	const struct ftd_field *field = event ? ftd_field_find(event, name) : NULL;
	uint64_t records = 0, sum = 0;

	if (!field)
		errx(1, "the capture has no such field");
	for (const struct ftd_record *record; (record = ftd_next(reader));) {
		const struct ftd_event *found = ftd_record_event(record);

		records += found != NULL;
		if (found == event)
			sum += ftd_field_uint(field, record);
	}
	printf("%" PRIu64 " %" PRIu64 "\n", records, sum);
}

static bool count_span(const struct ftd_span *span, void *count)
{
	(void)span;
	++*(uint64_t *)count;
	return true;
}

static bool count_spans(const struct ftd_capture *capture, struct ftd_error *error)
{
	uint64_t count = 0;

	return ftd_for_each_span(capture, NULL, NULL, count_span, &count, error) &&
	       printf("%" PRIu64 "\n", count) > 0;
}

static bool read_records(const struct ftd_capture *capture, int argc, char **argv,
                         struct ftd_error *error)
{
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, error);

	if (!reader)
		return false;
	if (strcmp(argv[1], "render") == 0)
		render_records(reader);
	else if (strcmp(argv[1], "sum") == 0 && argc == 5)
		sum_field(reader, ftd_event_find(capture, argv[3]), argv[4]);
	else
		errx(2, "no such job: %s", argv[1]);
	if (ftd_reader_error(reader))
		errx(1, "%s", ftd_reader_error(reader)->message);
	ftd_reader_free(reader);
	return true;
}

int main(int argc, char **argv)
{
	struct ftd_error error;
	bool ok;

	if (argc < 3)
		errx(2, "usage: api JOB CAPTURE [ARGUMENT]...");
	const char *plugins[] = { option(argv + 3, "--plugin="), NULL };
	FTD_OPTS(ftd_open_options, options, .plugins = plugins[0] ? plugins : NULL,
	         .log = option(argv + 3, "--log="), .threads = threads_in(argv + 3),
	         .kallsyms = option(argv + 3, "--kallsyms="),
	         .flags = option(argv + 3, "--all-instances") ? FTD_OPEN_ALL_INSTANCES : 0);

	if (strcmp(argv[1], "write") != 0 && strcmp(argv[1], "render") != 0)
		options.flags |= FTD_OPEN_FIELDS_ONLY;
	if (strcmp(argv[1], "count") == 0 && argc == 3)
		options.flags |= FTD_OPEN_NO_FIELDS;
	struct ftd_capture *capture = ftd_open(argv[2], &options, &error);

	if (!capture)
		ok = false;
	else if (strcmp(argv[1], "spans") == 0)
		ok = count_spans(capture, &error);
	else if (strcmp(argv[1], "info") == 0)
		ok = ftd_write_info(capture, NULL, NULL, &error);
	else if (strcmp(argv[1], "render") == 0 || strcmp(argv[1], "sum") == 0)
		ok = read_records(capture, argc, argv, &error);
	else
		ok = write_output(capture, argv + 1, &error);
	if (!ok)
		errx(1, "%s", error.message);
	ftd_close(capture);
	return 0;
}
