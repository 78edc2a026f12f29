/*
 * What a capture's formats and symbols give away about its kernel, where no side file says it:
 * how old it is, and what it ran on. The guesses are made once, while the capture opens, and are
 * kept in its facts.
 */
#pragma once

#include "event/catalog.h"

void guess_age(const struct catalog *catalog);
/* It may load the symbols, so their witnesses must be in. */
void guess_architecture(const struct catalog *catalog);

/* What the container or the version says, and which family the formats are for; NULL if unknown. */
const char *stated_architecture(const struct facts *facts);
const char *family_of_formats(const struct catalog *catalog);
/* Whether the formats look older or newer than the version says. */
bool formats_belie_version(const struct catalog *catalog);
/* Whether the guess of the age rests on this format, so that a cut-down capture must keep it. */
bool event_tells_age(const struct ftd_event *event);
