#include "cli/arguments.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum long_option {
	/* Input */
	CPU_DIR = 256,
	FORMATS,
	INSTANCE,
	CMDLINES,
	PRINTK_FORMATS,
	KALLSYMS,
	BTF,
	CLOCK,
	KERNEL_VERSION,
	ENDIAN,
	PAGE_SIZE,
	/* Selection */
	CPU,
	PID,
	COMM,
	MATCH,
	WHERE,
	SINCE,
	UNTIL,
	LAST,
	COMMON_WINDOW,
	/* Output */
	TO,
	LEVEL,
	THREADS,
	STRICT,
	JSON,
	EVENTS,
	TEXT_FLAG = 1 << 16, /* plus an ftd_text_flag */
};

/* clang-format off */
#define INPUT_OPTIONS \
	{ "cpu-dir", required_argument, NULL, CPU_DIR }, \
	{ "formats", required_argument, NULL, FORMATS }, \
	{ "instance", required_argument, NULL, INSTANCE }, \
	{ "cmdlines", required_argument, NULL, CMDLINES }, \
	{ "printk-formats", required_argument, NULL, PRINTK_FORMATS }, \
	{ "kallsyms", required_argument, NULL, KALLSYMS }, \
	{ "btf", required_argument, NULL, BTF }, \
	{ "clock", required_argument, NULL, CLOCK }, \
	{ "kernel-version", required_argument, NULL, KERNEL_VERSION }, \
	{ "endian", required_argument, NULL, ENDIAN }, \
	{ "page-size", required_argument, NULL, PAGE_SIZE }, \
	{ "threads", required_argument, NULL, THREADS }, \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

static const struct option decode_options[] = {
	INPUT_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "cpu", required_argument, NULL, CPU },
	{ "pid", required_argument, NULL, PID },
	{ "comm", required_argument, NULL, COMM },
	{ "match", required_argument, NULL, MATCH },
	{ "where", required_argument, NULL, WHERE },
	{ "since", required_argument, NULL, SINCE },
	{ "until", required_argument, NULL, UNTIL },
	{ "last", required_argument, NULL, LAST },
	{ "common-window", no_argument, NULL, COMMON_WINDOW },
	{ "ns", no_argument, NULL, TEXT_FLAG | FTD_TEXT_NS },
	{ "relative", no_argument, NULL, TEXT_FLAG | FTD_TEXT_RELATIVE },
	{ "wall-clock", no_argument, NULL, TEXT_FLAG | FTD_TEXT_WALL_CLOCK },
	{ "tgid", no_argument, NULL, TEXT_FLAG | FTD_TEXT_TGID },
	{ "no-flags", no_argument, NULL, TEXT_FLAG | FTD_TEXT_NO_FLAGS },
	{ "fields", no_argument, NULL, TEXT_FLAG | FTD_TEXT_FIELDS },
	{ "graph-columns", no_argument, NULL, TEXT_FLAG | FTD_TEXT_GRAPH_COLUMNS },
	{ "output", required_argument, NULL, 'o' },
	{ "to", required_argument, NULL, TO },
	{ "compress", no_argument, NULL, 'z' },
	{ "level", required_argument, NULL, LEVEL },
	{ "strict", no_argument, NULL, STRICT },
	{ "quiet", no_argument, NULL, 'q' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static const struct option info_options[] = {
	INPUT_OPTIONS,
	{ "json", no_argument, NULL, JSON },
	{ "events", optional_argument, NULL, EVENTS },
	{ 0 },
};

static enum status bad_value(const char *option, const char *wanted)
{
	say("%s takes %s, not '%s'", option, wanted, optarg);
	return STATUS_USAGE;
}

/* With an optional K for 1,024. */
static bool parse_number(long least, long most, long *number)
{
	char *end;

	errno = 0;
	*number = strtol(optarg, &end, 10);
	if (end > optarg && (*end == 'K' || *end == 'k') && labs(*number) < INT_MAX / 1024) {
		*number *= 1024;
		end++;
	}
	return !errno && end > optarg && !*end && *number >= least && *number <= most;
}

static int find_word(const char *const *words)
{
	for (int i = 0; words[i]; i++) {
		if (strcmp(words[i], optarg) == 0)
			return i;
	}
	return -1;
}

static enum status take_input_option(int option, struct ftd_open_options *open)
{
	const char **const paths[] = {
		&open->cpu_dir,  &open->formats,        &open->instance,
		&open->cmdlines, &open->printk_formats, &open->kallsyms,
		&open->btf,      &open->clock,          &open->kernel_version
	};
	long number;

	if (option == ENDIAN) {
		int found = find_word((const char *const[]){ "little", "big", NULL });

		if (found < 0)
			return bad_value("--endian", "little or big");
		open->endian = found ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	} else if (option == PAGE_SIZE) {
		if (!parse_number(1, INT_MAX, &number))
			return bad_value("--page-size", "a number of bytes, such as 4096 or 64K");
		open->page_size = (uint32_t)number;
	} else {
		*paths[option - CPU_DIR] = optarg;
	}
	return STATUS_GO_ON;
}

static enum status add_to_list(char **list, const char **option)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? "," : "", optarg) < 0) {
		say("out of memory");
		return STATUS_FAILED;
	}
	free(*list);
	*option = *list = longer;
	return STATUS_GO_ON;
}

static enum status take_selection_option(int option, struct arguments *arguments)
{
	static const char *const names[] = { "--match", "--where", "--since", "--until", "--last" };
	struct ftd_selection_options *selection = &arguments->selection;
	const char **const lists[] = { &selection->cpus, &selection->pids, &selection->comms,
		                       &selection->events };
	const char **const singles[] = { &selection->match, &selection->where, &selection->since,
		                         &selection->until, &selection->last };
	int list = option == 'e' ? 3 : option - CPU;

	arguments->has_selection = true;
	if (option < MATCH)
		return add_to_list(&arguments->lists[list], lists[list]);
	if (option == COMMON_WINDOW) {
		selection->common_window = true;
	} else if (*singles[option - MATCH]) {
		say("%s is given twice; give it once", names[option - MATCH]);
		return STATUS_USAGE;
	} else {
		*singles[option - MATCH] = optarg;
	}
	return STATUS_GO_ON;
}

static enum status take_other_option(int option, struct arguments *arguments)
{
	struct ftd_write_options *write = &arguments->write;
	long number;

	switch (option) {
	case 'o':
		write->path = optarg;
		return *optarg ? STATUS_GO_ON
		               : bad_value("-o", "a file's name, or - for standard output");
	case TO:
		number = find_word((const char *const[]){ "text", "json", "timeline", "dat",
		                                          "capture", NULL });
		if (number < 0)
			return bad_value("--to", "text, json, timeline, dat or capture");
		write->output = (enum ftd_output)number;
		arguments->has_kind = true;
		break;
	case LEVEL:
		if (!parse_number(-100, 22, &number))
			return bad_value("--level",
			                 "a zstd level from 1 to 22, or a negative one for speed");
		write->level = (int)number;
		break;
	case THREADS:
		if (!parse_number(1, 256, &number))
			return bad_value("--threads", "a number from 1 to 256");
		write->threads = arguments->open.threads = (unsigned)number;
		break;
	case EVENTS:
		arguments->info.events = optarg ? optarg : "*";
		break;
	case 'V':
		return printf("ftdecode %s\n", ftd_version()) < 0 ? STATUS_FAILED : print_help("");
	default:
		write->text_flags |= option & TEXT_FLAG ? (unsigned)(option & ~TEXT_FLAG) : 0;
		write->compress |= option == 'z';
		write->strict |= option == STRICT;
		arguments->quiet |= option == 'q';
		arguments->info.json |= option == JSON;
	}
	return STATUS_GO_ON;
}

static enum status parse_options(int argc, char **argv, bool is_info, struct arguments *arguments)
{
	const char *letters = is_info ? ":h" : ":e:o:zqVh";
	enum status status = STATUS_GO_ON;

	*arguments = (struct arguments){ .open.size = sizeof(arguments->open),
		                         .selection.size = sizeof(arguments->selection),
		                         .write.size = sizeof(arguments->write),
		                         .info.size = sizeof(arguments->info) };
	for (int option;
	     status == STATUS_GO_ON &&
	     (option = getopt_long(argc, argv, letters, is_info ? info_options : decode_options,
	                           NULL)) != -1;) {
		if (option == 'h')
			status = print_help(is_info ? info_help : decode_help);
		else if (option == ':' || option == '?')
			status = say_bad_option(option, argv, letters,
			                        is_info ? "ftdecode info" : "ftdecode");
		else if (option >= CPU_DIR && option <= PAGE_SIZE)
			status = take_input_option(option, &arguments->open);
		else if (option == 'e' || (option >= CPU && option <= COMMON_WINDOW))
			status = take_selection_option(option, arguments);
		else
			status = take_other_option(option, arguments);
	}
	return status;
}

static enum status take_capture(int count, char **names, struct arguments *arguments)
{
	if (count > 1) {
		say("'%s' is one capture too many; the output is named with -o", names[1]);
		return STATUS_USAGE;
	}
	if (!count && !arguments->open.cpu_dir) {
		say("no capture given; name a saved folder or a trace.dat, or see 'ftdecode --help'");
		return STATUS_USAGE;
	}
	if (count && strcmp(names[0], "-") == 0) {
		say("a capture cannot be read from a pipe; save it to a file or a folder first");
		return STATUS_FAILED;
	}
	arguments->capture = count ? names[0] : NULL;
	return STATUS_GO_ON;
}

enum status parse_decode_arguments(int argc, char **argv, struct arguments *arguments)
{
	enum status status = parse_options(argc, argv, false, arguments);

	return status == STATUS_GO_ON ? take_capture(argc - optind, argv + optind, arguments)
	                              : status;
}

enum status parse_info_arguments(int argc, char **argv, struct arguments *arguments)
{
	enum status status = parse_options(argc, argv, true, arguments);
	int count = argc - optind;
	char **names = argv + optind;

	if (status != STATUS_GO_ON)
		return status;
	/* The pattern of --events may stand before or after the capture, which is the one that
	 * exists. */
	if (arguments->info.events && count == (arguments->open.cpu_dir ? 1 : 2)) {
		bool is_first = count == 1 || access(names[1], F_OK) == 0;

		if (is_first && count == 2 && access(names[0], F_OK) == 0)
			is_first =
				strcmp(argv[optind - 1], "--events") == 0 && !strchr(names[0], '/');
		arguments->info.events = names[!is_first];
		names += is_first;
		count--;
	}
	return take_capture(count, names, arguments);
}

void arguments_free(struct arguments *arguments)
{
	for (size_t i = 0; i < sizeof(arguments->lists) / sizeof(arguments->lists[0]); i++)
		free(arguments->lists[i]);
}
