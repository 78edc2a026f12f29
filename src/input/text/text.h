/*
 * A trace as text: the kernel's, a tool's, or either inside a console log, a mail or a web page.
 * Opening turns its lines into records in scratch space (reader.h), and makes a format for each
 * event from what its lines show (shapes.h).
 */
#pragma once

#include "contents/contents.h"

/* The first record must start within this. */
#define MAX_TEXT_BEFORE_TRACE (64U << 20)

/* Any text. Only reading it shows whether it holds a trace. */
bool text_recognises(struct view first_bytes);
bool text_holds_trace(const struct raw_file *file, bool *holds, struct ftd_error *error);
bool text_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);
