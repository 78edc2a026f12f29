/*
 * hitrace joins the format files into one text, and leaves out which system each is from. These are
 * taken apart again, and HongMeng's scheduler events get the field names that Linux gives them.
 */
#pragma once

#include "contents/contents.h"

bool hitrace_add_formats(struct contents *contents, struct view text, bool is_hongmeng,
                         struct ftd_error *error);
