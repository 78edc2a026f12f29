#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli/usage/signals.h"

#define BAR_WIDTH 40
#define BAR_INTERVAL 0.1 /* seconds */

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct bar bar_new(const char *label, bool wanted)
{
	return (struct bar){ label, wanted && isatty(STDERR_FILENO),
		             .next_time = now() + BAR_INTERVAL };
}

bool bar_update(double done, void *context)
{
	static const char full[BAR_WIDTH + 1] = "########################################";
	struct bar *bar = context;

	flockfile(stderr);
	if (bar->wanted && now() >= bar->next_time) {
		fprintf(stderr, "\r%s[%-*.*s] %3d%%", bar->label, BAR_WIDTH,
		        (int)(done * BAR_WIDTH), full, (int)(done * 100));
		bar->drawn = true;
		bar->next_time = now() + BAR_INTERVAL;
	}
	funlockfile(stderr);
	return !stop_signal();
}

void bar_end(struct bar *bar)
{
	flockfile(stderr);
	if (bar->drawn)
		fputs("\r\033[K", stderr);
	bar->wanted = bar->drawn = false;
	funlockfile(stderr);
}
