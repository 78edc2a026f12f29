/* Being told to stop. */
#include "cli/usage/usage.h"

#include <stdatomic.h>

/* Atomic, not only volatile: the handler runs on any thread, and every worker reads this. */
static atomic_int caught;
static struct sigaction after_forgiving;

static void note_signal(int number)
{
	caught = number;
}

static void forgive(int number)
{
	sigaction(number, &after_forgiving, NULL);
}

void ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void catch_stop_signals(void)
{
	struct sigaction stop = { .sa_handler = note_signal }, hangup;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGQUIT, &stop, NULL);
	/* nohup asks to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
}

void forgive_one_interrupt(void)
{
	struct sigaction once = { .sa_handler = forgive, .sa_flags = SA_RESTART };

	sigaction(SIGINT, NULL, &after_forgiving);
	sigaction(SIGINT, &once, NULL);
}

int stop_signal(void)
{
	return caught;
}

void obey_stop_signal(void)
{
	if (caught) {
		signal(caught, SIG_DFL);
		raise(caught);
	}
}
