/*
 * Numbers out of the "field:" lines of a format or of header_page, for when the machine is not yet
 * known well enough to parse them whole. Each is 0 if the text does not say. Nothing is kept.
 */
#pragma once

#include "base/bytes.h"

/* The number after `label` on the first line of `text` that holds `field`. */
uint32_t declared_number(struct view text, const char *field, const char *label);

static inline uint32_t declared_long_size(struct view header_page)
{
	return declared_number(header_page, " commit;", "size:");
}

static inline uint32_t declared_page_size(struct view header_page)
{
	return declared_number(header_page, " data;", "offset:") +
	       declared_number(header_page, " data;", "size:");
}
