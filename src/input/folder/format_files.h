/* An events/ folder, on disk or in an archive. Its formats' texts go into the contents. */
#pragma once

#include "contents/contents.h"

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error);
