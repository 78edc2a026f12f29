/* Records that were made from text print as their lines came (event/field.h has their layout). */
#pragma once

#include "text/columns.h"

/* These ask for other columns, or for no print fmt. */
#define RESTYLING_FLAGS                                                                            \
	(FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK | FTD_TEXT_TGID |                   \
	 FTD_TEXT_NO_FLAGS | FTD_TEXT_FIELDS | FTD_TEXT_GRAPH_COLUMNS)

static inline bool prints_as_read(const struct columns *columns)
{
	return columns->capture->is_text && !(columns->flags & RESTYLING_FLAGS);
}

/* These return false, and print nothing, if the record does not have that. */
bool print_line_as_read(const struct ftd_record *record, struct text *out);
bool print_body_as_read(const struct ftd_record *record, struct text *out);
