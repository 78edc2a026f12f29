#include "analysis/spans/marker.h"

#include "base/lines.h"

struct marker marker_parse(struct view text)
{
	struct marker marker = { 0 };
	uint64_t number;

	text = trim(text);
	if (view_is(text, "E") || take_prefix(&text, "E|"))
		return (struct marker){ .phase = 'E' };
	char phase = (char)(take_prefix(&text, "B|") ? 'B' : take_prefix(&text, "C|") ? 'C' : 0);

	if (!phase || !take_number(&text, 10, &marker.pid) || !take_prefix(&text, "|"))
		return marker;
	marker.name = text;
	if (phase == 'C' &&
	    (!take_until(&text, '|', &marker.name) || !take_until(&text, '|', &marker.value)))
		return marker;
	/* The value goes into JSON as it is, so it must be a number as JSON writes them. */
	struct view rest = marker.value;

	take_prefix(&rest, "-");
	if (phase == 'C' &&
	    ((rest.size > 1 && rest.data[0] == '0' && is_digit(rest.data[1])) ||
	     !take_number(&rest, 10, &number) ||
	     (take_prefix(&rest, ".") && !take_number(&rest, 10, &number)) || rest.size))
		return marker;
	marker.phase = phase;
	return marker;
}
