/* The `save` command, which `ftdecode` and the stand-alone `ftdecode-save` share. */
#include "cli/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/usage/signals.h"

static bool should_stop(void *context)
{
	(void)context;
	return stop_signal();
}

static void say_saved(const char *path, const struct ftd_save_summary *summary)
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

enum status run_save(const struct arguments *arguments)
{
	struct ftd_save_options options = arguments->save;
	FTD_OPTS(ftd_save_summary, summary);
	struct ftd_error error;

	/* No signal that can be caught may end the process while it holds tracing off. */
	catch_stop_signals();
	options.stop = should_stop;
	if (options.follow && !arguments->quiet && isatty(STDERR_FILENO))
		say("following; Ctrl-C finishes the capture");

	bool saved = ftd_save(arguments->path, &options, &summary, &error);

	if (summary.warning[0] && (saved || summary.bytes))
		say_warning(arguments->command, summary.warning);
	if (!saved)
		return say_error(arguments->command, &error);
	if (!arguments->quiet)
		say_saved(arguments->path, &summary);
	return STATUS_OK;
}
