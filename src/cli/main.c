#include <signal.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/save.h"

static enum status run_info(const struct ftd_capture *capture, const struct arguments *arguments)
{
	struct ftd_summary summary = { .size = sizeof(summary) };
	struct ftd_error error;

	if (!ftd_write_info(capture, &arguments->info, &summary, &error))
		return say_error(&error);
	return summary.damaged ? STATUS_DAMAGED : STATUS_OK;
}

static enum status run(struct arguments *arguments, bool is_info)
{
	struct ftd_error error;
	struct ftd_capture *capture = ftd_open(arguments->capture, &arguments->open, &error);

	if (!capture)
		return say_error(&error);
	for (size_t i = 0; ftd_warning(capture, i); i++)
		say("warning: %s", ftd_warning(capture, i));
	enum status status =
		is_info ? run_info(capture, arguments) : run_decode(capture, arguments);

	ftd_close(capture);
	return status;
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";
	bool is_info = strcmp(command, "info") == 0;
	struct arguments arguments;

	/* A closed pipe and a full quota come back as errors, which are handled like any other. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (strcmp(command, "save") == 0)
		return save_command(argc - 1, argv + 1);
	enum status status = is_info ? parse_info_arguments(argc - 1, argv + 1, &arguments)
	                             : parse_decode_arguments(argc, argv, &arguments);

	if (status == STATUS_GO_ON)
		status = run(&arguments, is_info);
	arguments_free(&arguments);
	return status;
}
