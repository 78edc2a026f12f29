#include "cli/save.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/messages.h"

#define SHORT_OPTIONS ":fqh"

static const char help[] =
	"Examples:\n"
	"  ftdecode save crash                        move what the buffers hold into crash/\n"
	"  ftdecode save run --follow                 keep draining until Ctrl-C\n"
	"  ftdecode save run --follow --duration 30s\n"
	"  ftdecode save wifi --instance wifi --snapshot\n"
	"\n"
	"Usage: ftdecode save [OPTION]... DIR\n"
	"       ftdecode-save [OPTION]... DIR\n"
	"\n"
	"Moves this machine's ftrace buffers into DIR, with the formats, task names and\n"
	"symbols that decoding needs. The kernel's buffers are empty afterwards. Tracing is\n"
	"paused meanwhile, then left as it was. DIR must be new or empty. Needs root.\n"
	"\n"
	"      --tracefs DIR     where tracefs is mounted (default: find it)\n"
	"      --instance NAME   save this instance instead of the top-level buffer\n"
	"      --snapshot        save the snapshot buffer; tracing is not paused\n"
	"  -f, --follow          keep draining while tracing goes on, until Ctrl-C\n"
	"      --duration TIME   follow for this long: 500ms, 30s, 5m, 2h (default unit: s)\n"
	"  -q, --quiet           print only warnings and errors\n"
	"  -h, --help            print this help\n"
	"\n"
	"Exit status: 0 saved, even if the kernel had lost records; 1 failed; 2 wrong usage.\n";

struct save_arguments {
	struct ftd_save_options options;
	const char *path;
	bool quiet;
};

static bool should_stop(void *context)
{
	(void)context;
	return stop_signal();
}

static bool parse_duration(const char *text, uint64_t *milliseconds)
{
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = { { "", 1e3 }, { "ms", 1 }, { "s", 1e3 }, { "m", 60e3 }, { "h", 3600e3 } };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++) {
		double length = number * units[i].milliseconds;

		if (strcmp(unit, units[i].name) == 0 && length >= 1 && length < 1e15) {
			*milliseconds = (uint64_t)(length + 0.5);
			return true;
		}
	}
	return false;
}

static enum status parse_arguments(int argc, char **argv, struct save_arguments *arguments)
{
	enum {
		TRACEFS = 256,
		INSTANCE,
		SNAPSHOT,
		DURATION
	};
	static const struct option known[] = {
		{ "tracefs", required_argument, NULL, TRACEFS },
		{ "instance", required_argument, NULL, INSTANCE },
		{ "snapshot", no_argument, NULL, SNAPSHOT },
		{ "follow", no_argument, NULL, 'f' },
		{ "duration", required_argument, NULL, DURATION },
		{ "quiet", no_argument, NULL, 'q' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct ftd_save_options *options = &arguments->options;

	optind = 0;
	for (int option; (option = getopt_long(argc, argv, SHORT_OPTIONS, known, NULL)) != -1;) {
		switch (option) {
		case TRACEFS:
			options->tracefs = optarg;
			break;
		case INSTANCE:
			options->instance = optarg;
			break;
		case SNAPSHOT:
			options->snapshot = true;
			break;
		case DURATION:
			if (!parse_duration(optarg, &options->duration_ms)) {
				say("--duration takes a time such as 30s, not '%s'", optarg);
				return STATUS_USAGE;
			}
			options->follow = true;
			break;
		case 'f':
			options->follow = true;
			break;
		case 'q':
			arguments->quiet = true;
			break;
		case 'h':
			return print_help(help);
		default:
			return say_bad_option(option, argv, SHORT_OPTIONS, "ftdecode save");
		}
	}
	if (optind + 1 == argc) {
		arguments->path = argv[optind];
		return STATUS_GO_ON;
	}
	say("name one folder to save into; see 'ftdecode save --help'");
	return STATUS_USAGE;
}

static void say_summary(const char *path, const struct ftd_save_summary *summary)
{
	char lost[96] = "";

	if (summary->lost)
		snprintf(lost, sizeof(lost),
		         "; the kernel lost %ju record%s (raise buffer_size_kb)",
		         (uintmax_t)summary->lost, plural(summary->lost));
	say("saved %s of pages from %u CPU%s in %s%s%s", show_size(summary->bytes).text,
	    summary->cpus, plural(summary->cpus), path, lost,
	    summary->bytes ? ""
	                   : "; the buffers were empty (is tracing_on 1, and an event enabled?)");
}

int save_command(int argc, char **argv)
{
	struct save_arguments arguments = {
		.options = { .size = sizeof(arguments.options), .stop = should_stop },
	};
	struct ftd_save_summary summary = { .size = sizeof(summary) };
	struct ftd_error error;
	enum status status = parse_arguments(argc, argv, &arguments);

	if (status != STATUS_GO_ON)
		return status;
	/* No signal that can be caught may end the process while it holds tracing off. */
	catch_stop_signals();
	if (arguments.options.follow && !arguments.quiet && isatty(STDERR_FILENO))
		say("following; Ctrl-C finishes the capture");

	bool saved = ftd_save(arguments.path, &arguments.options, &summary, &error);

	if (summary.warning[0] && (saved || summary.bytes))
		say("warning: %s", summary.warning);
	if (!saved)
		return say_error(&error);
	if (!arguments.quiet)
		say_summary(arguments.path, &summary);
	return STATUS_OK;
}
