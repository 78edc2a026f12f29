/* A record as one JSON object, for JSON Lines and for `info`. */
#pragma once

#include "text/line.h"

void render_json(struct renderer *renderer, const struct ftd_record *record, struct text *out);
