#include "save/names.h"

#include <ctype.h>
#include <errno.h>

#include "save/io.h"

#define PID_LIMIT (4 << 20) /* the kernel's PID_MAX_LIMIT */

/* A task's name may hold a newline, so not every line starts with a pid. */
static bool line_pid(const char *line, size_t *pid)
{
	char *end;

	if (!isdigit((unsigned char)*line))
		return false;
	*pid = strtoul(line, &end, 10);
	return *end == ' ' && *pid < PID_LIMIT;
}

/* The lines of `older` whose pids `newer` lacks, then all of `newer`. NULL without memory. */
static char *merge_by_pid(const char *older, const char *newer)
{
	AUTO_FREE uint64_t *in_newer = calloc(PID_LIMIT / 64, sizeof(*in_newer));
	char *merged = in_newer ? malloc(strlen(older) + strlen(newer) + 1) : NULL;
	char *end = merged;
	bool keep = false;
	size_t pid;

	if (!merged)
		return NULL;
	for (const char *line = newer; *line; line = next_line(line)) {
		if (line_pid(line, &pid))
			in_newer[pid / 64] |= UINT64_C(1) << pid % 64;
	}
	for (const char *line = older; strchr(line, '\n'); line = next_line(line)) {
		if (line_pid(line, &pid))
			keep = !(in_newer[pid / 64] >> pid % 64 & 1);
		if (keep)
			end = mempcpy(end, line, (size_t)(next_line(line) - line));
	}
	strcpy(end, newer);
	return merged;
}

static bool update_table(struct save_job *job, const char *name)
{
	AUTO_FREE char *newer = save_read_text(job->live.top, name);

	if (!newer)
		return false;

	AUTO_FREE char *older = save_read_text(job->dest.fd, name);
	AUTO_FREE char *merged = merge_by_pid(older ? older : "", newer);

	if (!merged)
		return false;
	return (older && equal(older, merged)) ||
	       dest_put(&job->dest, name, merged, strlen(merged));
}

void save_task_names(struct save_job *job)
{
	if (!update_table(job, "saved_cmdlines"))
		save_warn_missing(job, "saved_cmdlines", "some tasks will have no name");
	if (!update_table(job, "saved_tgids") && errno != ENOENT)
		save_warn_missing(job, "saved_tgids", "some tasks will have no thread group");
}
