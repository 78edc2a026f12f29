/* An events/ folder. */
#pragma once

#include "contents/contents.h"

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error);
