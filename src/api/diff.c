/* What changed between two captures, for programs. */
#include "analysis/diff/diff.h"

#include "api/selection.h"

bool ftd_for_each_change(const struct ftd_capture *good, const struct ftd_selection *good_selection,
                         const struct ftd_capture *bad, const struct ftd_selection *bad_selection,
                         ftd_change_fn *visit, void *context, struct ftd_error *error)
{
	CLEANUP(diff_free)
	struct diff diff = { .sides = { { good, .selection = good_selection },
		                        { bad, .selection = bad_selection } } };

	if (!take_span_selection(good, &diff.sides[GOOD].selection, error) ||
	    !take_span_selection(bad, &diff.sides[BAD].selection, error) ||
	    !diff_compare(&diff, &(struct parallel_loop){ 0 }, error))
		return false;
	for (size_t i = 0; i < diff.changes.count && visit(&diff.changes.items[i].is, context); i++)
		;
	return true;
}
