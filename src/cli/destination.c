/*
 * What kind of output is written, and where it goes: a file, a pipe, the pager or the terminal
 * itself, with the colour and the progress bar that suit it.
 */
#include "cli/commands.h"

#include <poll.h>
#include <strings.h>

static const struct kind {
	const char *name;
	const char *endings;
	bool is_readable;
	const char *file, *compressed_file; /* for when the terminal is no place for it */
} kinds[] = {
	[FTD_OUTPUT_TEXT] = { "text", NULL, true, NULL, "trace.txt.zst" },
	[FTD_OUTPUT_JSON] = { "json", ".jsonl .ndjson", true, NULL, "trace.jsonl.zst" },
	[FTD_OUTPUT_TIMELINE] = { "timeline", ".json", false, "trace.json", "trace.json.zst" },
	[FTD_OUTPUT_DAT] = { "dat", ".dat", false, "trace.dat", "trace.dat.zst" },
	[FTD_OUTPUT_CAPTURE] = { .name = "capture" },
	[FTD_OUTPUT_CSV] = { "csv", ".csv", true, "trace.csv", "trace.csv.zst" },
	[FTD_OUTPUT_PERFETTO] = { "perfetto", ".pftrace .perfetto-trace .perfetto .pb", false,
	                          "trace.pftrace", "trace.pftrace.zst" },
	[FTD_OUTPUT_FOLDED] = { .name = "folded", ".folded", true },
	[FTD_OUTPUT_FLAME] = { "flame", ".svg", false, "flame.svg", "flame.svg.zst" },
};

/* Endings that promise what no command writes. */
static const struct {
	const char *endings, *advice;
} promises[] = {
	{ ".gz .gzip .xz .bz2 .lz4 .lzma .lz .lzo .br .z .sz .svgz",
	  "ftdecode compresses only with zstd; end the name in .zst, or use a pipe" },
	{ ".tar .tgz .txz .tbz .tbz2 .tzst .zip .7z .rar .cpio",
	  "ftdecode writes no archives; write a folder with --to capture, and pack that" },
	{ ".html .htm .xml .yaml .yml .tsv .xls .xlsx .ods .parquet .arrow .db .sqlite .sqlite3 "
	  ".png .jpg .jpeg .gif .pdf .pcap .pprof .ctf .etl perf.data",
	  "ftdecode does not write that format; 'ftdecode help output' lists its own" },
};

/* The length of the one of `endings` that the first `size` bytes of `name` end in; else 0. */
static size_t ending_of(const char *name, size_t size, const char *endings)
{
	for (size_t length = 0; (length = next_word(&endings, length));) {
		if (size >= length && strncasecmp(name + size - length, endings, length) == 0)
			return length;
	}
	return 0;
}

static void choose_by_name(struct arguments *arguments)
{
	const struct command *command = arguments->command;
	const char *name = arguments->write.path;
	size_t size = strlen(name), packing = ending_of(name, size, ".zst .zstd");

	arguments->write.compress |= packing > 0;
	size -= packing;
	for (size_t i = 0; i < COUNT_OF(promises); i++) {
		if (ending_of(name, size, promises[i].endings))
			refuse("%s: %s", name, promises[i].advice);
	}
	for (size_t i = 0; i < COUNT_OF(kinds) && !arguments->kind; i++) {
		if (!ending_of(name, size, kinds[i].endings))
			continue;
		/* An answer's JSON is one object, so it takes the usual ending. */
		bool is_json = i == FTD_OUTPUT_TIMELINE && command->action == ACTION_ANSWER;

		arguments->kind = is_json ? "json" : kinds[i].name;
		if (has_word(command->outputs, arguments->kind))
			return;
		if (has_word(command_named("profile")->outputs, arguments->kind))
			refuse("%s: only 'ftdecode profile' writes that", name);
		refuse("%s: '%s' writes only %s", name, show_command(command).text,
		       show_choices(command->outputs).text);
	}
}

void choose_kind(struct arguments *arguments)
{
	bool is_told = arguments->kind;

	if (arguments->write.path)
		choose_by_name(arguments);
	if (arguments->json) {
		if (arguments->kind && !is_same(arguments->kind, "json") &&
		    (is_told || !is_same(arguments->kind, "timeline")))
			refuse("--json and %s %s ask for different outputs; give one",
			       is_told ? "--to" : "-o",
			       is_told ? arguments->kind : arguments->write.path);
		arguments->kind = "json";
	}
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (is_same(arguments->kind, kinds[i].name))
			arguments->write.output = (enum ftd_output)i;
	}
}

/* Names the file that stands in for a terminal, if any can, and sets the compression to match. */
static void choose_default_name(const struct command *command, struct ftd_write_options *write)
{
	const struct kind *kind = &kinds[write->output];

	write->keep_existing = true;
	if (command->action != ACTION_DECODE && kind->is_readable)
		return;
	write->compress |= !kind->file && kind->compressed_file;
	write->path = write->compress ? kind->compressed_file : kind->file;
}

/* `otherwise` stands in for a variable that is empty, too. */
static const char *variable(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

static bool is_standard_output(const char *path)
{
	return !path || is_same(path, "-");
}

/* A file that is written under another name first, as against a pipe or a device. */
static bool needs_tidying(const char *path)
{
	struct stat status;

	return !is_standard_output(path) &&
	       (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

bool may_show_progress(const struct arguments *arguments)
{
	struct stat status;

	if (arguments->quiet)
		return false;
	if (!is_standard_output(arguments->write.path))
		return needs_tidying(arguments->write.path);
	return fstat(STDOUT_FILENO, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

static bool reads_a_pipe(const struct arguments *arguments)
{
	struct stat status;

	return is_same(arguments->path, "-") && fstat(STDIN_FILENO, &status) == 0 &&
	       S_ISFIFO(status.st_mode);
}

static FILE *start_pager(struct ftd_write_options *write)
{
	const char *options = getenv("LESS");

	if (setenv("LESS", phrase_of("-R %s", options ? options : "-FX").text, 1) != 0)
		fail("out of memory");
	const char *command =
		variable("PAGER", "command -v less >/dev/null && exec less || exec cat");
	/* The user's own command, so a shell is what is wanted. NOLINTNEXTLINE(cert-env33-c) */
	FILE *pager = popen(command, "w");

	if (!pager)
		fail("cannot start the pager: %s; write to the terminal with -o -",
		     strerror(errno));
	write->fd = fileno(pager);
	/* Ctrl-C belongs to the pager now. */
	signal(SIGINT, SIG_IGN);
	return pager;
}

/* An answer is printed once the work is done, so the bar is erased first. */
static bool write_over_bar(const void *bytes, size_t size, void *context)
{
	(void)context;
	bar_end();
	return fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0;
}

enum place {
	PLACE_ELSEWHERE,
	PLACE_TERMINAL,
	PLACE_PAGER,
	PLACE_DEFAULT_FILE,
};

static enum place choose_place(const struct arguments *arguments)
{
	const struct ftd_write_options *write = &arguments->write;
	bool is_readable = kinds[write->output].is_readable && !write->compress;
	bool is_long =
		arguments->listed_events || arguments->question.top ||
		(arguments->command->action == ACTION_ANSWER && write->output != FTD_OUTPUT_TEXT);

	if (!isatty(STDOUT_FILENO) || !is_standard_output(write->path))
		return PLACE_ELSEWHERE;
	if (write->path)
		return is_readable ? PLACE_TERMINAL : PLACE_ELSEWHERE;
	if (!is_readable)
		return PLACE_DEFAULT_FILE;
	if (arguments->command->action == ACTION_DECODE) {
		/* Records that arrive through a pipe are shown as they come. */
		if (reads_a_pipe(arguments))
			return PLACE_TERMINAL;
		if (!(arguments->groups & SELECTING_GROUPS))
			return PLACE_DEFAULT_FILE;
		is_long = true;
	}
	return is_long && !is_same(getenv("PAGER"), "cat") ? PLACE_PAGER : PLACE_TERMINAL;
}

static bool wants_color(const struct arguments *arguments, enum place place)
{
	const char *pager = variable("PAGER", "less");
	/* Less is the one pager that can be asked to pass colours on. */
	bool is_less = strncmp(basename(pager), "less", 4) == 0 && !strpbrk(pager, "|>");

	if (arguments->write.output != FTD_OUTPUT_TEXT)
		return false;
	if (arguments->color && !is_same(arguments->color, "auto"))
		return is_same(arguments->color, "always");
	return (place == PLACE_TERMINAL || (place == PLACE_PAGER && is_less)) &&
	       !variable("NO_COLOR", NULL) && !is_same(getenv("TERM"), "dumb");
}

FILE *open_destination(struct arguments *arguments)
{
	struct ftd_write_options *write = &arguments->write;
	enum place place = choose_place(arguments);
	bool is_shown = place == PLACE_TERMINAL || place == PLACE_PAGER;
	bool is_report = place == PLACE_TERMINAL && arguments->command->action != ACTION_DECODE;

	bar_start("", may_show_progress(arguments) && (!is_shown || is_report));
	write->progress = bar_update;
	write->write = is_report ? write_over_bar : NULL;
	write->text_flags |= (is_shown ? FTD_TEXT_ESCAPE : 0U) |
	                     (wants_color(arguments, place) ? FTD_TEXT_COLOR : 0U);
	if (is_standard_output(write->path))
		write->path = NULL;
	if (place == PLACE_DEFAULT_FILE)
		choose_default_name(arguments->command, write);
	if (needs_tidying(write->path))
		catch_stop_signals();
	/* A pipe that shows no hangup is still being fed. */
	if (reads_a_pipe(arguments) && poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, 0) == 0)
		forgive_one_interrupt();
	return place == PLACE_PAGER ? start_pager(write) : NULL;
}
