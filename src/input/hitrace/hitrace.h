/*
 * A capture that is a raw file of OpenHarmony's hitrace: formats, task names and pages, which are
 * Linux's or HongMeng's. The pages stay where they are, and all else goes into the contents.
 */
#pragma once

#include "contents/contents.h"

bool hitrace_recognises(struct view first_bytes);
bool hitrace_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
