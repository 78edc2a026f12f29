/*
 * A progress bar on standard error. It appears only once the work has taken a moment, and leaves
 * nothing behind. The library may update it from any thread, so the lock of stderr guards it.
 */
#include "cli/commands.h"

#include <time.h>

#define BAR_WIDTH 40
#define BAR_INTERVAL 0.1 /* seconds */

static const char *bar_label; /* NULL while no bar is wanted */
static bool is_drawn;
static double next_time;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void bar_start(const char *label, bool wanted)
{
	bar_label = wanted && isatty(STDERR_FILENO) ? label : NULL;
	next_time = now() + BAR_INTERVAL;
}

bool bar_update(double done, void *context)
{
	static const char full[BAR_WIDTH + 1] = "########################################";

	(void)context;
	flockfile(stderr);
	if (bar_label && now() >= next_time) {
		fprintf(stderr, "\r%s[%-*.*s] %3d%%", bar_label, BAR_WIDTH, (int)(done * BAR_WIDTH),
		        full, (int)(done * 100));
		is_drawn = true;
		next_time = now() + BAR_INTERVAL;
	}
	funlockfile(stderr);
	return !stop_signal();
}

void bar_end(void)
{
	flockfile(stderr);
	if (is_drawn)
		fputs("\r\033[K", stderr);
	bar_label = NULL;
	is_drawn = false;
	funlockfile(stderr);
}
