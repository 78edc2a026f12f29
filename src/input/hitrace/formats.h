/*
 * hitrace joins the format files into one text, and leaves out which system each is from. These are
 * taken apart again, and HongMeng's scheduler events get the field names that Linux gives them.
 */
#pragma once

#include "contents/contents.h"

/* `text` must last as long as the contents. */
bool hitrace_add_formats(struct contents *contents, struct span text, struct ftd_error *error);
