/*
 * The kernel's log as people save it: from a console, `dmesg` or syslog. Each line has some of
 * these before its message:
 *
 *	Jan  4 17:09:53 host kernel: <4>[   19.703436][  T85] message
 */
#pragma once

#include "base/text.h"

struct console_prefix {
	bool has_time;
	uint64_t time;      /* in nanoseconds */
	uint8_t level;      /* with the facility; KERN_INFO if the line does not say */
	struct view caller; /* such as "T85" or "C0"; may be empty */
};

/* False, and the line is left alone, if it has no prefix. */
bool console_take_prefix(struct view *line, struct console_prefix *prefix);
/* Writes one line of the side file `kmsg`. */
void console_put_message(struct text *out, const struct console_prefix *prefix, uint64_t sequence,
                         struct view message);
