/* Every command that reads a capture: open it, select, write, and tell how it went. */
#include "cli/commands.h"

#include "cli/destination.h"
#include "cli/usage/signals.h"

struct invocation {
	const struct arguments *arguments;
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	size_t warnings_said;
	struct ftd_summary summary;
	struct ftd_error error;
};

static void say_new_warnings(struct invocation *call)
{
	for (const char *warning; (warning = ftd_warning(call->capture, call->warnings_said));) {
		say_warning(call->arguments->command, warning);
		call->warnings_said++;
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

static bool open_capture(struct invocation *call)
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
	options.progress = bar_update;
	options.context = &bar;
	call->capture = ftd_open(arguments->path, &options, &call->error);
	bar_end(&bar);
	if (!call->capture)
		return false;
	if (arguments->groups & SELECTING_GROUPS)
		call->selection =
			ftd_selection_new(call->capture, &arguments->selection, &call->error);
	say_new_warnings(call);
	return call->selection || !(arguments->groups & SELECTING_GROUPS);
}

static bool write_info(struct invocation *call, const struct ftd_write_options *write)
{
	FTD_OPTS(ftd_info_options, options, .fd = write->fd,
	         .json = write->output == FTD_OUTPUT_JSON, .events = call->arguments->listed_events,
	         .selection = call->selection, .write = write->write, .context = write->context,
	         .text_flags = write->text_flags, .progress = write->progress);

	return ftd_write_info(call->capture, &options, &call->summary, &call->error);
}

static bool write_result(struct invocation *call, const struct ftd_write_options *write)
{
	switch (call->arguments->command->action) {
	case ACTION_INFO:
		return write_info(call, write);
	case ACTION_ANSWER:
		return ftd_answer(call->capture, call->selection, &call->arguments->question, write,
		                  &call->summary, &call->error);
	default:
		return ftd_write(call->capture, call->selection, write, &call->summary,
		                 &call->error);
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
	say_new_warnings(call);
	if (!ok)
		return say_error(call->arguments->command, &call->error);
	say_summary(call->arguments, call->capture, &destination.write, &call->summary);
	return call->summary.damaged ? STATUS_DAMAGED : STATUS_OK;
}

enum status run_on_capture(struct arguments *arguments)
{
	struct invocation call = { .arguments = arguments, .summary.size = sizeof(call.summary) };
	enum status status = choose_kind(arguments);

	if (status != STATUS_GO_ON)
		return status;
	status = open_capture(&call) ? deliver(&call) : say_error(arguments->command, &call.error);
	ftd_selection_free(call.selection);
	ftd_close(call.capture);
	if (status == STATUS_FAILED)
		obey_stop_signal();
	return status;
}
