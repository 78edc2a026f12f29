/*
 * Copies saved_cmdlines and saved_tgids. The kernel remembers few tasks (128 by default), so over a
 * long save each copy keeps the tasks that the one before it had.
 */
#include "save/steps.h"

#include <errno.h>

#include "base/lines.h"
#include "base/list.h"

/* A task's name may hold a newline, so not every line starts with a pid. */
static bool line_pid(struct view line, uint64_t *pid)
{
	return take_number(&line, 10, pid) && take_prefix(&line, " ");
}

/* The lines of `older` whose pids `newer` lacks, then all of `newer`. NULL without memory. */
static char *merge_by_pid(struct view older, struct view newer)
{
	CLEANUP(map_free) struct map in_newer = { 0 };
	struct view line;
	bool keep = false;
	uint64_t pid;

	for (struct view rest = newer; take_line(&rest, &line);) {
		if (line_pid(line, &pid) && !map_add(&in_newer, pid, sizeof(pid)))
			return NULL;
	}
	char *merged = malloc(older.size + 1 + newer.size + 1), *end = merged;

	if (!merged)
		return NULL;
	while (take_line(&older, &line)) {
		if (line_pid(line, &pid))
			keep = !map_find(&in_newer, pid, sizeof(pid));
		if (keep)
			end = mempcpy(mempcpy(end, line.data, line.size), "\n", 1);
	}
	memcpy(end, newer.data, newer.size + 1);
	return merged;
}

static bool update_table(struct save_job *job, const char *name)
{
	AUTO_FREE char *newer = save_read_text(job, job->live.top, name);

	if (!newer)
		return false;

	AUTO_FREE char *older = save_read_text(job, job->dest.fd, name);

	if (!older && errno != ENOENT)
		return false;

	AUTO_FREE char *merged = merge_by_pid(view_of(older ? older : ""), view_of(newer));

	return merged && ((older && equal(older, merged)) ||
	                  dest_put(&job->dest, name, merged, strlen(merged)));
}

void save_task_names(struct save_job *job)
{
	/* The running boot's pids are other tasks. */
	if (job->earlier_boot)
		return;
	if (!update_table(job, "saved_cmdlines"))
		save_warn_missing(job, "saved_cmdlines", "some tasks will have no name");
	if (!update_table(job, "saved_tgids") && errno != ENOENT)
		save_warn_missing(job, "saved_tgids", "some tasks will have no thread group");
}
