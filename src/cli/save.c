#include "cli/save.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ftdecode.h"

#define SHORT_OPTIONS ":fqh"

enum save_status {
	SAVE_GO_ON = -1,
	SAVE_OK,
	SAVE_FAILED,
	SAVE_USAGE,
};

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

static volatile sig_atomic_t stop_signalled;

static void note_signal(int number)
{
	(void)number;
	stop_signalled = 1;
}

static bool should_stop(void *context)
{
	(void)context;
	return stop_signalled;
}

/* No signal that can be caught may end the process while it holds tracing off. */
static void catch_signals(void)
{
	struct sigaction stop = { .sa_handler = note_signal }, hangup;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGQUIT, &stop, NULL);
	/* nohup asks to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* Keeps the message to one harmless line, whatever is in a name. */
static void print_name(const char *name)
{
	for (; *name; name++)
		fputc(iscntrl((unsigned char)*name) ? '?' : *name, stderr);
}

static enum save_status usage_error(const char *before, const char *argument, const char *after)
{
	fprintf(stderr, "ftdecode: %s", before);
	print_name(argument);
	fprintf(stderr, "%s; see 'ftdecode save --help'\n", after);
	return SAVE_USAGE;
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

static enum save_status unknown_option(const char *last_argument)
{
	/* Inside a group such as -xq, getopt has not moved past the argument yet. */
	const char letter[] = { '-', (char)optopt, '\0' };
	bool is_letter = optopt > 0 && optopt <= CHAR_MAX && !strchr(SHORT_OPTIONS, optopt);

	return usage_error("unknown option '", is_letter ? letter : last_argument, "'");
}

static enum save_status parse_arguments(int argc, char **argv, struct save_arguments *arguments)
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
			if (!parse_duration(optarg, &options->duration_ms))
				return usage_error("--duration takes a time such as 30s, not '",
				                   optarg, "'");
			options->follow = true;
			break;
		case 'f':
			options->follow = true;
			break;
		case 'q':
			arguments->quiet = true;
			break;
		case 'h':
			return fputs(help, stdout) < 0 || fflush(stdout) ? SAVE_FAILED : SAVE_OK;
		case ':':
			return usage_error("", argv[optind - 1], " needs a value");
		default:
			return unknown_option(argv[optind - 1]);
		}
	}
	if (optind == argc)
		return usage_error("name a folder to save into", "", "");
	if (optind + 1 < argc)
		return usage_error("save takes one folder, so '", argv[optind + 1],
		                   "' is too many");
	arguments->path = argv[optind];
	return SAVE_GO_ON;
}

static void print_summary(const char *path, const struct ftd_save_summary *summary)
{
	bool large = summary->bytes >= 10 << 20;

	fprintf(stderr, "ftdecode: saved %" PRIu64 " %s of pages from %" PRIu32 " CPU%s in ",
	        summary->bytes >> (large ? 20 : 10), large ? "MiB" : "KiB", summary->cpus,
	        summary->cpus == 1 ? "" : "s");
	print_name(path);
	if (summary->lost)
		fprintf(stderr, "; the kernel lost %" PRIu64 " record%s (raise buffer_size_kb)",
		        summary->lost, summary->lost == 1 ? "" : "s");
	if (!summary->bytes)
		fputs("; the buffers were empty (is tracing_on 1, and an event enabled?)", stderr);
	fputc('\n', stderr);
}

int save_command(int argc, char **argv)
{
	struct save_arguments arguments = {
		.options = { .size = sizeof(arguments.options), .stop = should_stop },
	};
	struct ftd_save_summary summary = { .size = sizeof(summary) };
	struct ftd_error error;
	enum save_status status = parse_arguments(argc, argv, &arguments);

	if (status != SAVE_GO_ON)
		return status;
	catch_signals();
	if (arguments.options.follow && !arguments.quiet && isatty(STDERR_FILENO))
		fputs("ftdecode: following; Ctrl-C finishes the capture\n", stderr);

	bool saved = ftd_save(arguments.path, &arguments.options, &summary, &error);

	if (summary.warning[0] && (saved || summary.bytes))
		fprintf(stderr, "ftdecode: warning: %s\n", summary.warning);
	if (!saved) {
		fprintf(stderr, "ftdecode: %s\n", error.message);
		return error.code == FTD_ERR_USAGE ? SAVE_USAGE : SAVE_FAILED;
	}
	if (!arguments.quiet)
		print_summary(arguments.path, &summary);
	return SAVE_OK;
}
