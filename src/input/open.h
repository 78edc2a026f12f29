/*
 * Opening a capture: from its container to facts, events and sources that fit each other. The
 * caller owns the struct, and the capture owns all that opening it makes, until capture_free.
 */
#pragma once

#include "input/capture.h"

/* `capture` starts zeroed. On failure too, call capture_free. */
bool capture_open(struct ftd_capture *capture, const char *path,
                  const struct ftd_open_options *options, struct ftd_error *error);
void capture_free(struct ftd_capture *capture);
