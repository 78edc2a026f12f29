/* The last words of a run, on standard error: what was written, and what is missing from it. */
#include "cli/commands.h"

#include <inttypes.h>

static void add_count(struct phrase *line, uint64_t count, const char *words, bool has_plural)
{
	if (count)
		append(line, ", %" PRIu64 " %s%s", count, words, has_plural ? plural(count) : "");
}

static bool lacks_records(const struct ftd_summary *summary)
{
	return summary->lost || summary->uncounted_losses || summary->overwritten ||
	       summary->dropped || summary->unsaved;
}

static void add_losses(struct phrase *line, const struct ftd_summary *summary)
{
	/* The pages count overwritten records too, so the two counts must not read as a sum. */
	bool is_within = summary->overwritten && summary->overwritten <= summary->lost;

	if (summary->lost || !lacks_records(summary))
		append(line, ", %" PRIu64 "%s lost", summary->lost,
		       summary->uncounted_losses ? "+" : "");
	else if (summary->uncounted_losses && !summary->overwritten)
		append(line, ", some lost");
	if (is_within)
		append(line, " (%" PRIu64 " overwritten)", summary->overwritten);
	else
		add_count(line, summary->overwritten, "overwritten", false);
	add_count(line, summary->dropped, "dropped", false);
}

static void add_unknown(struct phrase *line, const struct ftd_summary *summary)
{
	static const struct {
		enum ftd_unknown cause;
		const char *words;
	} remedies[] = {
		{ FTD_UNKNOWN_SYMBOL, "--kallsyms" }, { FTD_UNKNOWN_STRING, "--printk-formats" },
		{ FTD_UNKNOWN_TYPE, "--btf" },        { FTD_UNKNOWN_CONFIG, "a side file" },
		{ FTD_UNKNOWN_FUNCTION, "--plugin" }, { FTD_UNKNOWN_VARIABLE, "a crash dump" },
	};
	size_t named = 0;

	add_count(line, summary->unknown, "with a <?...>", false);
	for (size_t i = 0; i < COUNT_OF(remedies); i++) {
		if (summary->unknown_causes & remedies[i].cause)
			append(line, "%s%s", named++ ? ", " : " (needs ", remedies[i].words);
	}
	if (named)
		append(line, ")");
}

static bool is_wanted(const struct arguments *arguments, const struct ftd_write_options *write,
                      const struct ftd_summary *summary)
{
	enum command_action action = arguments->command->action;

	if (action == ACTION_INFO)
		return false;
	if (summary->damaged || write->keep_existing)
		return true;
	/* An answer that rests on a whole trace speaks for itself. */
	return !arguments->quiet && (action == ACTION_DECODE || write->path ||
	                             lacks_records(summary) || summary->other_samples);
}

void say_summary(const struct arguments *arguments, const char *label,
                 const struct ftd_capture *capture, const struct ftd_write_options *write,
                 const struct ftd_summary *summary)
{
	uint64_t period = summary->last_time - summary->first_time;
	struct phrase line = { "" };

	if (summary->unsaved)
		say("warning: %sthe capture holds %" PRIu64
		    " fewer record%s than its stats counted; it was cut short, or is a part of another",
		    label, summary->unsaved, plural(summary->unsaved));
	if (!is_wanted(arguments, write, summary))
		return;
	append(&line, "%s%" PRIu64 " record%s, %u CPU%s, ", label, summary->records,
	       plural(summary->records), summary->cpus, plural(summary->cpus));
	if (ftd_machine_of(capture)->clock_is_ns)
		append(&line, "%.6f s", (double)period / 1e9);
	else
		append(&line, "%" PRIu64 " counts", period);
	add_losses(&line, summary);
	add_count(&line, summary->messages, "log message", true);
	add_count(&line, summary->other_samples, "other sample", true);
	add_count(&line, summary->fallbacks, "printed as field=value", false);
	add_unknown(&line, summary);
	add_count(&line, summary->damaged, "damaged place", true);
	if (write->path || arguments->command->action == ACTION_DECODE)
		append(&line, ", %s", show_size(summary->bytes).text);
	if (write->path)
		append(&line, " written to %s", write->path);
	say("%s", line.text);
}
