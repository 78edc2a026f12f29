/* Checks JSON by RFC 8259, and its UTF-8 by RFC 3629, with none of the library's code. */
#pragma once

#include "base/bytes.h"

bool is_json(struct view text);
bool is_json_lines(struct view text);
