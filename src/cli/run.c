/* Every command that reads a capture: open it, select, write, and tell how it went. */
#include "cli/commands.h"

#include "cli/destination.h"
#include "cli/usage/signals.h"

struct input {
	const char *path;
	const char *label; /* starts what is said of it, so that a diff's two can be told apart */
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	size_t warnings_said;
	struct ftd_summary summary;
};

struct invocation {
	const struct arguments *arguments;
	struct input input, good; /* only a diff has the second */
	struct ftd_error error;
};

static void say_new_warnings(const struct invocation *call, struct input *input)
{
	const char *warning;

	while (input->capture && (warning = ftd_warning(input->capture, input->warnings_said))) {
		char line[sizeof(call->error.message) + 8] = "";

		append(line, sizeof(line), "%s%s", input->label, warning);
		say_warning(call->arguments->command, line);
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

static bool open_capture(struct invocation *call, struct input *input)
{
	const struct arguments *arguments = call->arguments;
	struct bar bar = bar_new("opening ", !arguments->quiet && !output_is_piped(arguments));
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
	options.progress = bar_update;
	options.context = &bar;
	input->capture = ftd_open(input->path, &options, &call->error);
	bar_end(&bar);
	if (!input->capture)
		return false;
	if (arguments->groups & SELECTING_GROUPS)
		input->selection =
			ftd_selection_new(input->capture, &arguments->selection, &call->error);
	say_new_warnings(call, input);
	return input->selection || !(arguments->groups & SELECTING_GROUPS);
}

static void close_capture(struct input *input)
{
	ftd_selection_free(input->selection);
	ftd_close(input->capture);
}

static bool write_info(struct invocation *call, const struct ftd_write_options *write)
{
	FTD_OPTS(ftd_info_options, options, .fd = write->fd,
	         .json = write->output == FTD_OUTPUT_JSON, .events = call->arguments->listed_events,
	         .selection = call->input.selection, .write = write->write,
	         .context = write->context, .text_flags = write->text_flags,
	         .progress = write->progress);

	return ftd_write_info(call->input.capture, &options, &call->input.summary, &call->error);
}

static bool write_result(struct invocation *call, const struct ftd_write_options *write)
{
	switch (call->arguments->command->action) {
	case ACTION_INFO:
		return write_info(call, write);
	case ACTION_ANSWER:
		return ftd_answer(call->input.capture, call->input.selection,
		                  &call->arguments->question, write, &call->input.summary,
		                  &call->error);
	default:
		return ftd_write(call->input.capture, call->input.selection, write,
		                 &call->input.summary, &call->error);
	}
}

static enum status deliver(struct invocation *call)
{
	struct destination destination;
	enum status status = destination_open(&destination, call->arguments);

	if (status != STATUS_GO_ON)
		return status;
	bool ok = write_result(call, &destination.write);

	if (!destination_close(&destination) && (ok || call->error.code == FTD_ERR_CLOSED)) {
		say("the pager failed; set PAGER, or write to the terminal with -o -");
		return STATUS_FAILED;
	}
	if (!ok && stop_signal())
		return STATUS_FAILED;
	say_new_warnings(call, &call->good);
	say_new_warnings(call, &call->input);
	if (!ok)
		return say_error(call->arguments->command, &call->error);
	if (call->good.capture)
		say_summary(call->arguments, call->good.label, call->good.capture,
		            &(struct ftd_write_options){ 0 }, &call->good.summary);
	say_summary(call->arguments, call->input.label, call->input.capture, &destination.write,
	            &call->input.summary);
	return call->good.summary.damaged || call->input.summary.damaged ? STATUS_DAMAGED
	                                                                 : STATUS_OK;
}

enum status run_on_capture(struct arguments *arguments)
{
	struct invocation call = {
		.arguments = arguments,
		.input = { arguments->path, arguments->good_path ? "bad: " : "",
		           .summary.size = sizeof(struct ftd_summary) },
		.good = { arguments->good_path,
		          "good: ", .summary.size = sizeof(struct ftd_summary) },
	};
	enum status status = choose_kind(arguments);

	if (status != STATUS_GO_ON)
		return status;
	bool is_open = (!call.good.path || open_capture(&call, &call.good)) &&
	               open_capture(&call, &call.input);

	arguments->question.good = call.good.capture;
	arguments->question.good_selection = call.good.selection;
	arguments->question.good_summary = &call.good.summary;
	status = is_open ? deliver(&call) : say_error(arguments->command, &call.error);
	close_capture(&call.good);
	close_capture(&call.input);
	if (status == STATUS_FAILED)
		obey_stop_signal();
	return status;
}
