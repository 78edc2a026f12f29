/* The `save` command, which `ftdecode` and the stand-alone `ftdecode-save` share. */
#include "cli/commands.h"

static bool should_stop(void *context)
{
	(void)context;
	return stop_signal();
}

static void say_saved(const char *path, const struct ftd_save_summary *summary)
{
	struct phrase lost = phrase_of("; the kernel lost %ju record%s (raise buffer_size_kb)",
	                               (uintmax_t)summary->lost, plural(summary->lost));

	say("saved %s of pages from %u CPU%s in %s%s%s", show_size(summary->bytes).text,
	    summary->cpus, plural(summary->cpus), path, summary->lost ? lost.text : "",
	    summary->bytes ? ""
	                   : "; the buffers were empty (is tracing_on 1, and an event enabled?)");
}

enum status run_save(struct arguments *arguments)
{
	FTD_OPTS(ftd_save_summary, summary);
	struct ftd_error error;

	/* No signal that can be caught may end the process while it holds tracing off. */
	catch_stop_signals();
	arguments->save.stop = should_stop;
	if (arguments->save.follow && !arguments->quiet && isatty(STDERR_FILENO))
		say("following; Ctrl-C finishes the capture");

	bool saved = ftd_save(arguments->path, &arguments->save, &summary, &error);

	if (summary.warning[0] && (saved || summary.bytes))
		say_warning(arguments->command, summary.warning);
	if (!saved)
		return say_error(arguments->command, &error);
	if (!arguments->quiet)
		say_saved(arguments->path, &summary);
	return STATUS_OK;
}
