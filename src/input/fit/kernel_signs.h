/*
 * What a capture's formats and symbols give away about its kernel, where no side file says it:
 * how old it is, and what it ran on. The guesses are made once, while the capture opens, and are
 * kept in its facts.
 */
#pragma once

#include "event/catalog.h"

/* The machine's word size and byte order must be known by now. */
void guess_kernel(const struct catalog *catalog);
/* Whether the guess of the age rests on this format, so that a cut-down capture must keep it. */
bool event_tells_age(const struct ftd_event *event);
