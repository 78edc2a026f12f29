/* The kinds of output, and what a file's name says about them. */
#include "cli/commands.h"

#include <string.h>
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

static enum status choose_by_name(struct arguments *arguments)
{
	const struct command *command = arguments->command;
	const char *name = arguments->write.path;
	size_t size = strlen(name), packing = ending_of(name, size, ".zst .zstd");

	arguments->write.compress |= packing > 0;
	size -= packing;
	for (size_t i = 0; i < COUNT_OF(promises); i++) {
		if (ending_of(name, size, promises[i].endings))
			return refuse("%s: %s", name, promises[i].advice);
	}
	for (size_t i = 0; i < COUNT_OF(kinds) && !arguments->kind; i++) {
		if (!ending_of(name, size, kinds[i].endings))
			continue;
		/* An answer's JSON is one object, so it takes the usual ending. */
		bool is_json = i == FTD_OUTPUT_TIMELINE && command->action == ACTION_ANSWER;

		arguments->kind = is_json ? "json" : kinds[i].name;
		if (has_word(command->outputs, arguments->kind))
			break;
		if (has_word(command_named("profile")->outputs, arguments->kind))
			return refuse("%s: only 'ftdecode profile' writes that", name);
		return refuse("%s: '%s' writes only %s", name, show_command(command).text,
		              show_choices(command->outputs).text);
	}
	return STATUS_GO_ON;
}

enum status choose_kind(struct arguments *arguments)
{
	bool is_told = arguments->kind;
	enum status status = arguments->write.path ? choose_by_name(arguments) : STATUS_GO_ON;

	if (status != STATUS_GO_ON)
		return status;
	if (arguments->json) {
		if (arguments->kind && strcmp(arguments->kind, "json") != 0 &&
		    (is_told || strcmp(arguments->kind, "timeline") != 0))
			return refuse("--json and %s %s ask for different outputs; give one",
			              is_told ? "--to" : "-o",
			              is_told ? arguments->kind : arguments->write.path);
		arguments->kind = "json";
	}
	for (size_t i = 0; arguments->kind && i < COUNT_OF(kinds); i++) {
		if (strcmp(kinds[i].name, arguments->kind) == 0)
			arguments->write.output = (enum ftd_output)i;
	}
	return STATUS_GO_ON;
}

bool is_readable(const struct ftd_write_options *write)
{
	return kinds[write->output].is_readable && !write->compress;
}

const char *choose_default_name(const struct command *command, struct ftd_write_options *write)
{
	const struct kind *kind = &kinds[write->output];

	if (command->action != ACTION_DECODE && kind->is_readable)
		return NULL;
	write->compress |= !kind->file && kind->compressed_file;
	return write->compress ? kind->compressed_file : kind->file;
}
