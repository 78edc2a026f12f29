#include "analysis/prune.h"

bool prune_calls(struct ftd_selection *selection, const struct ftd_selection_options *options,
                 struct ftd_error *error)
{
	(void)selection, (void)options;
	return error_set(error, FTD_ERR_USAGE, "pruning is not built yet");
}
