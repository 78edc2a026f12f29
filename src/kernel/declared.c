#include "base/lines.h"
#include "kernel/machine.h"

uint32_t declared_number(struct view text, const char *field, const char *label)
{
	const char *at = text.size ? memmem(text.data, text.size, field, strlen(field)) : NULL;
	struct view line, part;

	text = view_after(text.size ? text : view_of(""),
	                  at ? (size_t)(at - text.data) : text.size);
	if (!take_line(&text, &line))
		return 0;
	while (take_until(&line, ';', &part)) {
		if (value_after(part, label).data)
			return (uint32_t)MIN(number_after(part, label), UINT32_MAX / 2);
	}
	return 0;
}
