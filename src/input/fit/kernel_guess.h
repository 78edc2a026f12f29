/*
 * What a capture's formats and symbols give away about its kernel, where no side file says it:
 * how old it is, and what it ran on. The guesses are made once, while the capture opens, and are
 * kept in its facts.
 */
#pragma once

#include "event/catalog.h"

#define CONVINCING_SIGNS 4

void guess_age(const struct catalog *catalog);
/* It may load the symbols, so their sampler must be set. */
void guess_architecture(const struct catalog *catalog);

/* What the container or the version says, and which family the formats are for; NULL if unknown. */
const char *stated_architecture(const struct facts *facts);
const char *family_of_formats(const struct catalog *catalog);
/* How many formats are older or newer than the version says. A vendor's may have a few. */
unsigned signs_against_version(const struct catalog *catalog);
/* Whether the guess of the age rests on this format, so that a cut-down capture must keep it. */
bool event_tells_age(const struct ftd_event *event);
