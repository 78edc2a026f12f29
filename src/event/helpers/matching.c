/* Comparing strings, for filters. The subject comes with the most bytes that it may have. */
#include <fnmatch.h>

#include "event/helpers/general.h"
#include "event/printf/lookup.h"

static struct span subject(const struct helper_call *call)
{
	return value_string(bytes_value(call->args[0].bytes,
	                                (size_t)MIN(call->args[0].size, call->args[1].bits)));
}

bool string_equals(struct helper_call *call)
{
	call->result = span_equal(subject(call), value_string(call->args[2]));
	return true;
}

bool string_matches(struct helper_call *call)
{
	struct span a = subject(call), pattern = value_string(call->args[2]);
	char *start = call->out->at;

	text_put(call->out, a.data, a.size);
	text_putc(call->out, '\0');
	text_put(call->out, pattern.data, pattern.size);
	text_putc(call->out, '\0');
	call->result = !call->out->overflowed && fnmatch(start + a.size + 1, start, 0) == 0;
	call->out->at = start;
	return true;
}

bool string_at(struct helper_call *call)
{
	struct span string = printer_find_string(call->printer, call->args[0].bits);

	if (string.data)
		text_put(call->out, string.data, string.size);
	return string.data;
}
