#include "stream/selection.h"

#include "base/c_locale.h"
#include "base/lines.h"

bool number_range_parse(struct number_range *range, struct view text)
{
	if (!take_number(&text, 10, &range->first))
		return false;
	range->last = range->first;
	if (take_prefix(&text, "-") && !take_number(&text, 10, &range->last))
		return false;
	return !text.size && range->first <= range->last;
}

bool selection_has_comm(const struct ftd_selection *selection, const char *comm)
{
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (equal(selection->comms.items[i], comm) ||
		    match_glob(selection->comms.items[i], comm) == 0)
			return true;
	}
	return !selection->comms.count;
}
