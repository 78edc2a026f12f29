/*
 * Numbers for people to read. Each comes back by value, so it can be an argument of printf:
 *
 *	text_printf(out, "for %s", figure_duration(capture, waited).text);
 */
#pragma once

#include "input/capture.h"

struct figure {
	char text[48];
};

PRINTF_LIKE(1) struct figure figure_printf(const char *format, ...);
/* "1,234,567" */
struct figure figure_count(uint64_t count);
/* Three digits and a unit: "96.7 ms". On a clock that counts: "1,234 counts". */
struct figure figure_duration(const struct ftd_capture *capture, uint64_t duration);
/* "12.5%" */
struct figure figure_share(uint64_t part, uint64_t whole);
/* "ENOENT", or "errno 999"; for a negative number, a device's "status 0x4002". */
struct figure figure_error(const struct ftd_capture *capture, int number);
