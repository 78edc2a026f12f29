/* The main command: decides where output goes, and tells how it went. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/arguments.h"

#define BAR_WIDTH 40
#define BAR_INTERVAL 0.1 /* seconds */

struct bar {
	bool wanted, drawn;
	double next_time;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool show_progress(double done, void *context)
{
	static const char full[BAR_WIDTH + 1] = "########################################";
	struct bar *bar = context;

	if (bar->wanted && now() >= bar->next_time) {
		fprintf(stderr, "\r[%-*.*s] %3d%%", BAR_WIDTH, (int)(done * BAR_WIDTH), full,
		        (int)(done * 100));
		bar->drawn = true;
		bar->next_time = now() + BAR_INTERVAL;
	}
	return !stop_signal();
}

static bool has_ending(const char *name, size_t size, const char *ending)
{
	return size >= strlen(ending) &&
	       strncmp(name + size - strlen(ending), ending, strlen(ending)) == 0;
}

static void choose_by_name(struct arguments *arguments)
{
	struct ftd_write_options *write = &arguments->write;
	size_t size = strlen(write->path);

	if (has_ending(write->path, size, ".zst")) {
		write->compress = true;
		size -= strlen(".zst");
	}
	if (!arguments->has_kind)
		write->output = has_ending(write->path, size, ".jsonl")  ? FTD_OUTPUT_JSON
		                : has_ending(write->path, size, ".json") ? FTD_OUTPUT_TIMELINE
		                : has_ending(write->path, size, ".dat")  ? FTD_OUTPUT_DAT
		                                                         : FTD_OUTPUT_TEXT;
}

static FILE *start_pager(struct ftd_write_options *write)
{
	const char *pager = getenv("PAGER");

	setenv("LESS", "FX", 0);
	/* The user's own command, so a shell is what is wanted. NOLINTNEXTLINE(cert-env33-c) */
	FILE *pipe = popen(pager && *pager ? pager
	                                   : "command -v less >/dev/null && exec less || exec cat",
	                   "w");

	write->text_flags |= FTD_TEXT_ESCAPE;
	if (pipe) {
		write->fd = fileno(pipe);
		/* Ctrl-C belongs to the pager now. */
		signal(SIGINT, SIG_IGN);
	}
	return pipe;
}

/* Returns the pager, if there is to be one. */
static FILE *choose_destination(struct arguments *arguments)
{
	static const char *const default_names[] = { "trace.txt.zst", "trace.jsonl.zst",
		                                     "trace.json", "trace.dat", NULL };
	struct ftd_write_options *write = &arguments->write;

	if (!write->path && isatty(STDOUT_FILENO)) {
		if (arguments->has_selection && write->output <= FTD_OUTPUT_JSON &&
		    !write->compress)
			return start_pager(write);
		write->path = default_names[write->output];
		if (write->compress &&
		    (write->output == FTD_OUTPUT_TIMELINE || write->output == FTD_OUTPUT_DAT))
			write->path = write->output == FTD_OUTPUT_DAT ? "trace.dat.zst"
			                                              : "trace.json.zst";
		write->keep_existing = true;
	}
	if (write->path && strcmp(write->path, "-") == 0)
		write->path = NULL;
	if (write->path)
		choose_by_name(arguments);
	return NULL;
}

static void say_summary(const struct ftd_capture *capture, const struct ftd_summary *summary,
                        const char *path)
{
	uint64_t span = summary->last_time - summary->first_time;
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	if (!out)
		return;
	fprintf(out, "%ju record%s, %u CPU%s, ", (uintmax_t)summary->records,
	        plural(summary->records), summary->cpus, plural(summary->cpus));
	if (ftd_machine_of(capture)->clock_is_ns)
		fprintf(out, "%.6f s", (double)span / 1e9);
	else
		fprintf(out, "%ju counts", (uintmax_t)span);
	fprintf(out, ", %ju%s lost", (uintmax_t)summary->lost,
	        summary->uncounted_losses ? "+" : "");
	if (summary->fallbacks)
		fprintf(out, ", %ju printed as field=value", (uintmax_t)summary->fallbacks);
	if (summary->damaged)
		fprintf(out, ", %ju damaged place%s", (uintmax_t)summary->damaged,
		        plural(summary->damaged));
	fprintf(out, ", %s%s%s", show_size(summary->bytes).text, path ? " written to " : "",
	        path ? path : "");
	if (fclose(out) == 0)
		say("%s", line);
	free(line);
}

/* A file that is written under another name first, as against a pipe or a device. */
static bool needs_tidying(const char *path)
{
	struct stat status;

	return path &&
	       (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static enum status write_output(const struct ftd_capture *capture,
                                const struct ftd_selection *selection, struct arguments *arguments)
{
	FILE *pager = choose_destination(arguments);
	struct ftd_write_options write = arguments->write;
	struct ftd_summary summary = { .size = sizeof(summary) };
	struct bar bar = { .next_time = now() + BAR_INTERVAL };
	struct ftd_error error;
	struct stat status;

	/* A bar would get in the way of whatever reads a pipe and draws on the same terminal. */
	bar.wanted = !arguments->quiet && isatty(STDERR_FILENO) &&
	             (write.path ? needs_tidying(write.path)
	                         : fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode));
	write.progress = show_progress;
	write.context = &bar;
	if (needs_tidying(write.path))
		catch_stop_signals();
	bool ok = ftd_write(capture, selection, &write, &summary, &error);

	if (bar.drawn)
		fputs("\r\033[K", stderr);
	if (pager && pclose(pager) != 0 && (ok || error.code == FTD_ERR_CLOSED)) {
		say("the pager failed; set PAGER, or write to the terminal with -o -");
		return STATUS_FAILED;
	}
	if (!ok && error.code == FTD_ERR_CANCELLED) {
		signal(stop_signal(), SIG_DFL);
		raise(stop_signal());
	}
	if (!ok)
		return say_error(&error);
	if (!arguments->quiet || summary.damaged || write.keep_existing)
		say_summary(capture, &summary, write.path);
	return summary.damaged ? STATUS_DAMAGED : STATUS_OK;
}

enum status run_decode(const struct ftd_capture *capture, struct arguments *arguments)
{
	struct ftd_selection *selection = NULL;
	struct ftd_error error;

	if (arguments->has_selection &&
	    !(selection = ftd_selection_new(capture, &arguments->selection, &error)))
		return say_error(&error);
	enum status status = write_output(capture, selection, arguments);

	ftd_selection_free(selection);
	return status;
}
