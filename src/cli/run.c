/* Every command that reads a capture: open it, select, write, and tell how it went. */
#include "cli/commands.h"

#include <inttypes.h>

struct input {
	const char *path;
	const char *label; /* starts what is said of it, so that a diff's two can be told apart */
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	size_t warnings_said;
	struct ftd_summary summary;
};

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

static bool wants_summary(const struct arguments *arguments, const struct ftd_write_options *write,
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

/* The last words of a run: what was written, by `write`, and what is missing from it. */
static void say_summary(const struct arguments *arguments, const struct input *input,
                        const struct ftd_write_options *write)
{
	const struct ftd_summary *summary = &input->summary;
	uint64_t period = summary->last_time - summary->first_time;
	struct phrase line = { "" };

	if (summary->unsaved)
		say("warning: %sthe capture holds %" PRIu64
		    " fewer record%s than its stats counted; it was cut short, or is a part of another",
		    input->label, summary->unsaved, plural(summary->unsaved));
	if (!wants_summary(arguments, write, summary))
		return;
	append(&line, "%s%" PRIu64 " record%s, %u CPU%s, ", input->label, summary->records,
	       plural(summary->records), summary->cpus, plural(summary->cpus));
	if (ftd_machine_of(input->capture)->clock_is_ns)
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

static void say_new_warnings(const struct command *command, struct input *input)
{
	const char *warning;

	while (input->capture && (warning = ftd_warning(input->capture, input->warnings_said))) {
		say_warning(command, phrase_of("%s%s", input->label, warning).text);
		input->warnings_said++;
	}
}

/* Other outputs, and these selections, look through the records before they write any. */
static bool reads_once(const struct arguments *arguments)
{
	const struct ftd_selection_options *selection = &arguments->selection;
	enum ftd_output output = arguments->write.output;

	return arguments->command->action == ACTION_DECODE &&
	       (output == FTD_OUTPUT_TEXT || output == FTD_OUTPUT_JSON) && !selection->last &&
	       !selection->common_window && !selection->under && !selection->min_duration &&
	       !selection->grep && !selection->before && !selection->after;
}

/* A plain count. Selections of tasks and of calls read fields too. */
static bool needs_no_fields(const struct arguments *arguments)
{
	const struct ftd_question *question = &arguments->question;
	const struct ftd_selection_options *selection = &arguments->selection;

	return question->topic == FTD_ASK_COUNT && !question->by && !question->sum &&
	       !question->stats && !selection->where && !selection->pids && !selection->comms &&
	       !selection->under && !selection->min_duration && !arguments->open.log &&
	       !(arguments->open.flags & FTD_OPEN_WITH_LOG);
}

static bool open_capture(const struct arguments *arguments, struct input *input,
                         struct ftd_error *error)
{
	struct ftd_open_options options = arguments->open;

	if (options.instances) {
		options.instance = options.instances[0];
		options.instances = options.instances[1] ? options.instances + 1 : NULL;
	}
	if (reads_once(arguments))
		options.flags |= FTD_OPEN_READ_ONCE;
	if (arguments->listed_events)
		options.flags |= FTD_OPEN_FORMATS_ALONE;
	if (arguments->command->action == ACTION_ANSWER && !arguments->selection.grep)
		options.flags |= FTD_OPEN_FIELDS_ONLY;
	if (options.flags & FTD_OPEN_FIELDS_ONLY && needs_no_fields(arguments))
		options.flags |= FTD_OPEN_NO_FIELDS;
	options.progress = bar_update;
	bar_start("opening ", may_show_progress(arguments));
	input->capture = ftd_open(input->path, &options, error);
	input->summary.size = sizeof(input->summary);
	bar_end();
	if (!input->capture)
		return false;
	if (arguments->groups & SELECTING_GROUPS)
		input->selection = ftd_selection_new(input->capture, &arguments->selection, error);
	say_new_warnings(arguments->command, input);
	return input->selection || !(arguments->groups & SELECTING_GROUPS);
}

static void close_capture(struct input *input)
{
	ftd_selection_free(input->selection);
	ftd_close(input->capture);
}

static bool write_result(const struct arguments *arguments, struct input *input,
                         struct ftd_error *error)
{
	const struct ftd_write_options *write = &arguments->write;

	if (arguments->command->action == ACTION_DECODE)
		return ftd_write(input->capture, input->selection, write, &input->summary, error);
	if (arguments->command->action == ACTION_ANSWER)
		return ftd_answer(input->capture, input->selection, &arguments->question, write,
		                  &input->summary, error);
	FTD_OPTS(ftd_info_options, options, .fd = write->fd,
	         .json = write->output == FTD_OUTPUT_JSON, .events = arguments->listed_events,
	         .selection = input->selection, .write = write->write,
	         .text_flags = write->text_flags, .progress = write->progress);

	return ftd_write_info(input->capture, &options, &input->summary, error);
}

static enum status deliver(struct arguments *arguments, struct input *input, struct input *good)
{
	FILE *pager = open_destination(arguments);
	struct ftd_error error = { 0 };
	bool ok = write_result(arguments, input, &error);

	bar_end();
	/* This waits for the user to leave it. */
	if (pager && pclose(pager) != 0 && (ok || error.code == FTD_ERR_CLOSED)) {
		say("the pager failed; set PAGER, or write to the terminal with -o -");
		return STATUS_FAILED;
	}
	if (!ok && stop_signal())
		return STATUS_FAILED;
	say_new_warnings(arguments->command, good);
	say_new_warnings(arguments->command, input);
	if (!ok)
		return say_error(arguments->command, &error);
	if (good->capture)
		say_summary(arguments, good, &(struct ftd_write_options){ 0 });
	say_summary(arguments, input, &arguments->write);
	return good->summary.damaged || input->summary.damaged ? STATUS_DAMAGED : STATUS_OK;
}

enum status run_on_capture(struct arguments *arguments)
{
	struct input input = { arguments->path, .label = arguments->good_path ? "bad: " : "" };
	struct input good = { arguments->good_path, .label = "good: " }; /* only a diff has one */
	struct ftd_error error;

	choose_kind(arguments);
	bool is_open = (!good.path || open_capture(arguments, &good, &error)) &&
	               open_capture(arguments, &input, &error);

	arguments->question.good = good.capture;
	arguments->question.good_selection = good.selection;
	arguments->question.good_summary = &good.summary;
	enum status status =
		is_open ? deliver(arguments, &input, &good) : say_error(arguments->command, &error);

	close_capture(&good);
	close_capture(&input);
	if (status == STATUS_FAILED)
		obey_stop_signal();
	return status;
}
