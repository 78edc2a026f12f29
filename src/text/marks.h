/* The lines that are no records: losses, damage, and the break between groups of context. */
#pragma once

#include "text/columns.h"

/* A loss or damage as a whole line. Those that the kernel would not print start with '#'. */
void print_mark(const struct columns *columns, const struct ftd_record *record, struct text *out);
/* What is wrong, in words, with no newline. */
void describe_damage(const struct ftd_capture *capture, const struct ftd_record *record,
                     struct text *out);

/* Such as "cut-page", and "dropped". A loss that the buffer marks is "lost". */
const char *damage_name(enum ftd_damage damage);
const char *loss_name(enum ftd_loss loss);
/* Such as "DROPPED". */
const char *loss_label(enum ftd_loss loss);

HOT_INLINE void print_group_break(const struct ftd_record *record, struct text *out)
{
	if (UNLIKELY(record->opens_group))
		text_puts(out, "--\n");
}
