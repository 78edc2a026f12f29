#include "save/earlier_boot.h"

#include <errno.h>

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

	job->out_of_memory |= !instances && errno == ENOMEM;
	job->earlier_boot = holds_earlier_boot(job->live.instance);
	for (const char *name; (name = next_name(instances));) {
		AUTO_CLOSE int other = save_open_folder(dirfd(instances), name);

		if (!equal(name, own) && holds_earlier_boot(other) &&
		    has_records(&job->live, other))
			save_warn(
				job,
				"the instance '%.64s' holds records of the last boot, which tracing into it would erase: save it with " OPTION(
					instance),
				name);
	}
}
