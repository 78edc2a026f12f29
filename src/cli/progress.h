/*
 * A progress bar on standard error. It appears only once the work has taken a moment, and leaves
 * nothing behind. A bar lives on its caller's stack; the library may call it from any thread.
 */
#pragma once

#include <stdbool.h>

struct bar {
	const char *label;
	bool wanted, drawn;
	double next_time;
};

/* Nothing is drawn unless it is `wanted` and standard error is a terminal. */
struct bar bar_new(const char *label, bool wanted);
/* An ftd_progress_fn, whose context is the bar. It cancels once a signal has asked to stop. */
bool bar_update(double done, void *context);
/* Erases it for good. */
void bar_end(struct bar *bar);
