/* Every command that reads a capture: open it, select, write, and tell how it went. */
#include "cli/commands.h"

struct input {
	const char *path;
	const char *label; /* starts what is said of it, so that a diff's two can be told apart */
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	size_t warnings_said;
	struct ftd_summary summary;
};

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
		say_summary(arguments, good->label, good->capture, &(struct ftd_write_options){ 0 },
		            &good->summary);
	say_summary(arguments, input->label, input->capture, &arguments->write, &input->summary);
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
