#include "cli/run.h"

#include "cli/destination.h"
#include "cli/kinds.h"
#include "cli/summary.h"
#include "cli/usage/signals.h"

struct run {
	const struct arguments *arguments;
	struct ftd_capture *capture;
	struct ftd_selection *selection;
	size_t warnings_said;
	struct ftd_summary summary;
	struct ftd_error error;
};

static void say_new_warnings(struct run *run)
{
	for (const char *warning; (warning = ftd_warning(run->capture, run->warnings_said));) {
		say_warning(run->arguments->command, warning);
		run->warnings_said++;
	}
}

static bool open_capture(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	struct bar bar = bar_new("opening ", !arguments->quiet && !output_is_piped(arguments));
	struct ftd_open_options options = arguments->open;

	if (options.instances) {
		options.instance = options.instances[0];
		options.instances = options.instances[1] ? options.instances + 1 : NULL;
	}
	options.progress = bar_update;
	options.context = &bar;
	run->capture = ftd_open(arguments->path, &options, &run->error);
	bar_end(&bar);
	if (!run->capture)
		return false;
	if (arguments->groups & SELECTING_GROUPS)
		run->selection =
			ftd_selection_new(run->capture, &arguments->selection, &run->error);
	say_new_warnings(run);
	return run->selection || !(arguments->groups & SELECTING_GROUPS);
}

static bool write_info(struct run *run, const struct ftd_write_options *write)
{
	struct ftd_info_options options = {
		.size = sizeof(options),
		.fd = write->fd,
		.json = write->output == FTD_OUTPUT_JSON,
		.events = run->arguments->listed_events,
		.selection = run->selection,
		.write = write->write,
		.context = write->context,
		.text_flags = write->text_flags,
		.progress = write->progress,
	};

	return ftd_write_info(run->capture, &options, &run->summary, &run->error);
}

static bool write_result(struct run *run, const struct ftd_write_options *write)
{
	switch (run->arguments->command->action) {
	case ACTION_INFO:
		return write_info(run, write);
	case ACTION_ANSWER:
		return ftd_answer(run->capture, run->selection, &run->arguments->question, write,
		                  &run->summary, &run->error);
	default:
		return ftd_write(run->capture, run->selection, write, &run->summary, &run->error);
	}
}

static enum status deliver(struct run *run)
{
	struct destination destination;
	enum status status = destination_open(&destination, run->arguments);

	if (status != STATUS_GO_ON)
		return status;
	bool ok = write_result(run, &destination.write);

	if (!destination_close(&destination) && (ok || run->error.code == FTD_ERR_CLOSED)) {
		say("the pager failed; set PAGER, or write to the terminal with -o -");
		return STATUS_FAILED;
	}
	if (!ok && stop_signal())
		return STATUS_FAILED;
	say_new_warnings(run);
	if (!ok)
		return say_error(run->arguments->command, &run->error);
	say_summary(run->arguments, run->capture, &destination.write, &run->summary);
	return run->summary.damaged ? STATUS_DAMAGED : STATUS_OK;
}

enum status run_on_capture(struct arguments *arguments)
{
	struct run run = { .arguments = arguments, .summary.size = sizeof(run.summary) };
	enum status status = choose_kind(arguments);

	if (status != STATUS_GO_ON)
		return status;
	status = open_capture(&run) ? deliver(&run) : say_error(arguments->command, &run.error);
	ftd_selection_free(run.selection);
	ftd_close(run.capture);
	if (status == STATUS_FAILED)
		obey_stop_signal();
	return status;
}
