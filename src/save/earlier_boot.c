/*
 * Buffers in reserved memory, which hold the records of the boot before. The kernel forgets where
 * that boot lay as soon as such a buffer is empty, and removes a backup instance altogether. These
 * only read the kernel's files, and tell the job.
 */
#include "save/steps.h"

#include <errno.h>
#include <stdio.h>

#include "kernel/last_boot.h"
#include "save/io.h"
#include "save/stats.h"

static bool holds_earlier_boot(int instance)
{
	char info[256];

	return !last_boot_is_current(
		save_read_short(instance, "last_boot_info", info, sizeof(info)));
}

static bool has_records(const struct live *live, int instance)
{
	struct live_stats stats;

	for (size_t i = 0; i < live->cpus.count; i++) {
		if (live_read_stats(instance, live->cpus.items[i], &stats) && stats.entries)
			return true;
	}
	return false;
}

void save_find_earlier_boots(struct save_job *job)
{
	AUTO_CLOSEDIR DIR *instances = save_list(job->live.top, "instances");
	const char *own = job->options.instance ? job->options.instance : "";
	char names[128] = "";

	job->out_of_memory |= !instances && errno == ENOMEM;
	job->earlier_boot = holds_earlier_boot(job->live.instance);
	for (const char *name; instances && (name = next_name(instances));) {
		AUTO_CLOSE int other = save_open_folder(dirfd(instances), name);
		size_t used = strlen(names);

		if (!equal(name, own) && holds_earlier_boot(other) &&
		    has_records(&job->live, other))
			snprintf(names + used, sizeof(names) - used, " %.64s", name);
	}
	if (names[0])
		save_warn(
			job,
			"the last boot's records wait in other instances; before tracing there, save them with `.instance`:%s",
			names);
}
