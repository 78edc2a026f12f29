/*
 * Lists the system calls that took a millisecond or more, and how much of that was spent asleep.
 *
 *	cc slow_calls.c $(pkg-config --cflags --libs ftdecode) -o slow_calls
 *	./slow_calls CAPTURE
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <ftdecode.h>

static bool print_if_slow(const struct ftd_span *call, void *context)
{
	(void)context;
	if (call->duration >= 1000000)
		printf("%9.3f ms, %9.3f off the CPU: %s-%" PRId32 " %s() = %" PRId64 "\n",
		       (double)call->duration / 1e6, (double)call->off_cpu / 1e6, call->comm,
		       call->pid, call->name, call->result);
	return true;
}

int main(int argc, char **argv)
{
	FTD_OPTS(ftd_span_options, options, .kinds = FTD_SPAN_BIT(FTD_SPAN_SYSCALL));
	struct ftd_error error;

	if (argc != 2)
		errx(2, "usage: slow_calls CAPTURE");
	struct ftd_capture *capture = ftd_open(argv[1], NULL, &error);

	if (!capture)
		errx(1, "%s", error.message);
	if (!ftd_machine_of(capture)->clock_is_ns)
		errx(1, "the clock '%s' does not count time", ftd_machine_of(capture)->clock);
	if (!ftd_for_each_span(capture, NULL, &options, print_if_slow, NULL, &error))
		errx(1, "%s", error.message);
	ftd_close(capture);
	return 0;
}
