#include "save/save.h"
#include "api/checks.h"

bool ftd_save(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error)
{
	struct ftd_save_options known = { .size = sizeof(known) };
	struct ftd_save_summary whole = { .size = sizeof(whole) };

	if (!TAKE_SIZED(&known, options, error) || !CHECK_SIZED(summary, error))
		return false;
	bool complete = save_run(path, &known, &whole, error);

	give_sized(summary, &whole, sizeof(whole));
	return complete;
}
