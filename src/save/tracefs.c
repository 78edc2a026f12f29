/* The live side of a save: one tracing instance, its CPUs and its switch. No page is consumed. */
#include "save/save.h"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

#include "kernel/machine.h"
#include "kernel/modules.h"

#define SMALLEST_PAGE 256
#define LARGEST_PAGE (64 << 20)
#define SNAPSHOT_HELP_SIZE 256 /* what follows may be records, which can hold any text */

#define LOCKDOWN_CURE "only a boot with lockdown=integrity or none lifts that"

int open_to_read(struct path path)
{
	return open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

struct view read_short(struct save_job *job, struct path path)
{
	AUTO_CLOSE int fd = open_to_read(path);
	ssize_t size = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, job->text, sizeof(job->text) - 1));

	job->text[MAX(size, 0)] = '\0';
	return size < 0 ? (struct view){ 0 } : view_of(job->text);
}

bool tracefs_failed(const char *verb, struct path path, struct ftd_error *error)
{
	const char *hint = "";

	/* A lack of rights gives EACCES. EPERM is security_locked_down()'s, and stops root too. */
	if (errno == EPERM)
		hint = " (the kernel is locked down; " LOCKDOWN_CURE ")";
	else if (errno == EACCES)
		hint = geteuid() ? " (saving needs root)"
		                 : " (a security policy or a container forbids it)";
	return error_errno(error, FTD_ERR_INPUT, "cannot %s %s%s", verb, path.text, hint);
}

struct path instance_file(const struct save_job *job, const char *name)
{
	return format_path("%s/%s", job->instance.text, name);
}

struct path cpu_file(const struct save_job *job, const struct save_cpu *cpu, const char *name)
{
	return format_path("%s/per_cpu/cpu%ju/%s", job->instance.text, cpu->number, name);
}

struct path live_pages(const struct save_job *job, const struct save_cpu *cpu)
{
	return cpu_file(job, cpu, job->options.snapshot ? "snapshot_raw" : "trace_pipe_raw");
}

bool cannot_open_pages(struct save_job *job, const struct save_cpu *cpu)
{
	const char *hint = "";

	if (job->options.snapshot && errno == ENOENT)
		hint = " (snapshots need CONFIG_TRACER_SNAPSHOT)";
	else if (errno == EBUSY)
		hint = " (the current tracer keeps that buffer for itself; a plain save keeps its text)";
	return tracefs_failed("open", format_path("%s%s", live_pages(job, cpu).text, hint),
	                      &job->error);
}

/* Before Linux 4.1, the tracing folder was a part of debugfs. */
static bool is_tracing_mount(const char *path)
{
	struct statfs mount;

	return statfs(path, &mount) == 0 &&
	       (mount.f_type == TRACEFS_MAGIC || mount.f_type == DEBUGFS_MAGIC);
}

static bool find_tracefs(struct save_job *job)
{
	static const char *const usual[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	struct mntent mount;
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		job->top = format_path("%s", usual[i]);
		if (is_tracing_mount(usual[i]))
			return true;
	}
	FILE *table = setmntent("/proc/self/mounts", "re");

	if (!table && errno == ENOMEM)
		return error_no_memory(&job->error);
	while (table && !found && getmntent_r(table, &mount, job->text, sizeof(job->text)))
		found = equal(mount.mnt_type, "tracefs");
	if (table)
		endmntent(table);
	if (!found)
		return error_set(
			&job->error, FTD_ERR_INPUT,
			"tracefs is not mounted; as root, run: mount -t tracefs nodev /sys/kernel/tracing");
	job->top = format_path("%s", mount.mnt_dir);
	return true;
}

static bool can_list(struct path path)
{
	AUTO_CLOSEDIR DIR *listing = opendir(path.text);

	return listing;
}

static bool find_instance(struct save_job *job)
{
	const char *name = job->options.instance, *top = job->top.text;

	if (job->options.tracefs)
		job->top = format_path("%s", job->options.tracefs);
	else if (!find_tracefs(job))
		return false;
	if (!can_list(job->top))
		return tracefs_failed("open", job->top, &job->error);
	job->mounted = is_tracing_mount(top);
	job->instance = name ? format_path("%s/instances/%s", top, name) : job->top;
	if (name && (!*name || strchr(name, '/') || equal(name, ".") || equal(name, "..") ||
	             strlen(name) > NAME_MAX))
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "'%s' is not the name of an instance; see %s/instances", name,
		                 top);
	if (!name || can_list(job->instance))
		return true;
	if (errno == ENOENT)
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "there is no instance '%s' in %s/instances", name, top);
	return tracefs_failed("open", job->instance, &job->error);
}

/* A kernel that starts locked down makes none of tracefs's files. */
static bool is_empty_tracefs(const struct save_job *job)
{
	struct stat own, parent;

	return job->mounted && !is_file(format_path("%s/trace", job->top.text).text) &&
	       stat(job->top.text, &own) == 0 &&
	       stat(format_path("%s/..", job->top.text).text, &parent) == 0 &&
	       own.st_dev != parent.st_dev;
}

static bool list_cpus(struct save_job *job)
{
	AUTO_CLOSEDIR DIR *listing = opendir(instance_file(job, "per_cpu").text);
	uint64_t number;

	if (!listing && errno != ENOENT)
		return tracefs_failed("list", instance_file(job, "per_cpu"), &job->error);
	for (const char *entry; (entry = next_name(listing));) {
		struct view name = view_of(entry);

		if (take_prefix(&name, "cpu") && take_number(&name, 10, &number) && !name.size &&
		    !LIST_PUSH(&job->cpus, &job->error,
		               (struct save_cpu){ number, .held_pages = -1 }))
			return false;
	}
	LIST_SORT(&job->cpus, compare_keys);
	if (job->cpus.count)
		return true;
	return error_set(&job->error, FTD_ERR_INPUT, "%s %s", job->instance.text,
	                 is_empty_tracefs(job)
	                         ? "is empty, as when the kernel is locked down; " LOCKDOWN_CURE
	                         : "has no per_cpu/cpuN, so it is not where tracefs is mounted");
}

/* A read of less than a page makes the kernel split it, so too large is the safe side. */
static bool measure_pages(struct save_job *job)
{
	uint64_t kilobytes =
		number_after(read_short(job, instance_file(job, "buffer_subbuf_size_kb")), "");
	struct path path = instance_file(job, "events/header_page");
	struct view header = read_short(job, path);

	if (!header.data)
		header = read_short(job, format_path("%s/events/header_page", job->top.text));
	if (!header.data)
		return tracefs_failed("read", path, &job->error);
	uint64_t size = MAX(declared_page_size(header), kilobytes * 1024);

	if (job->mounted)
		size = MAX(size, (uint64_t)sysconf(_SC_PAGESIZE));
	if (size < SMALLEST_PAGE || size > LARGEST_PAGE)
		return error_set(&job->error, FTD_ERR_INPUT, "%s gives no usable page size",
		                 path.text);
	job->page_size = (uint32_t)size;
	job->commit_size = declared_long_size(header) == 4 ? 4 : 8;
	return true;
}

/* The kernel shows its help in place of an empty snapshot: see print_snapshot_help(). */
static bool snapshot_is_empty(struct save_job *job)
{
	struct view start = read_short(job, instance_file(job, "snapshot"));

	start.size = MIN(start.size, SNAPSHOT_HELP_SIZE);
	return value_after(start, "# * Snapshot is ").data;
}

/*
 * A buffer in reserved memory holds the records of the boot before. The kernel forgets where that
 * boot lay as soon as such a buffer is empty, and removes a backup instance altogether.
 */
static bool is_of_earlier_boot(struct save_job *job, const char *instance)
{
	return !last_boot_is_current(read_short(job, format_path("%s/last_boot_info", instance)));
}

static bool has_records(struct save_job *job, const char *instance)
{
	for (size_t i = 0; i < job->cpus.count; i++) {
		struct path stats =
			format_path("%s/per_cpu/cpu%ju/stats", instance, job->cpus.items[i].number);

		if (number_after(read_short(job, stats), "entries:"))
			return true;
	}
	return false;
}

static void mention_earlier_boots(struct save_job *job)
{
	AUTO_CLOSEDIR DIR *instances = opendir(format_path("%s/instances", job->top.text).text);
	char names[128] = "";

	job->out_of_memory |= !instances && errno == ENOMEM;
	for (const char *name; (name = next_name(instances));) {
		struct path other = format_path("%s/instances/%s", job->top.text, name);
		size_t used = strlen(names);

		if (!equal(other.text, job->instance.text) && is_of_earlier_boot(job, other.text) &&
		    has_records(job, other.text))
			snprintf(names + used, sizeof(names) - used, " %.64s", name);
	}
	if (names[0])
		save_warn(
			job,
			"the last boot's records wait in other instances; before tracing there, save them with `.instance`:%s",
			names);
}

bool tracefs_open(struct save_job *job)
{
	if (!find_instance(job) || !list_cpus(job) || !measure_pages(job))
		return false;
	AUTO_CLOSE int trial = open_to_read(live_pages(job, job->cpus.items));

	if (trial < 0)
		return cannot_open_pages(job, job->cpus.items);
	if (job->options.snapshot && snapshot_is_empty(job))
		return error_set(&job->error, FTD_ERR_INPUT,
		                 "the snapshot is empty; take one with: echo 1 > %s/snapshot",
		                 job->instance.text);
	job->earlier_boot = is_of_earlier_boot(job, job->instance.text);
	mention_earlier_boots(job);
	if (job->earlier_boot && job->options.follow)
		return error_set(
			&job->error, FTD_ERR_USAGE,
			"%s holds the last boot's records, which tracing into it would erase; save them without `.follow` first",
			job->instance.text);
	return true;
}

/* Nanosecond clocks show as seconds with six decimals, and other clocks as a plain count. */
bool read_trace_clock(struct save_job *job, uint64_t *now, bool *is_ns)
{
	struct view stats = read_short(job, cpu_file(job, job->cpus.items, "stats"));
	struct view time = value_after(stats, "now ts:");
	uint64_t microseconds;

	if (stats.data)
		errno = ENODATA;
	if (!take_number(&time, 10, now))
		return false;
	*is_ns = take_prefix(&time, ".") && take_number(&time, 10, &microseconds);
	if (*is_ns)
		*now = *now * 1000000000 + microseconds * 1000;
	return true;
}

static bool set_switch(int fd, const char *state)
{
	return TEMP_FAILURE_RETRY(pwrite(fd, state, 1, 0)) == 1;
}

void pause_tracing(struct save_job *job)
{
	struct path path = instance_file(job, "tracing_on");
	struct view state = read_short(job, path);

	if (take_prefix(&state, "0"))
		return;
	/* It stays open so that resuming cannot fail for want of a descriptor. */
	int fd = state.data ? open(path.text, O_WRONLY | O_CLOEXEC) : -1;

	if (fd >= 0 && set_switch(fd, "0")) {
		job->paused_switch = fd;
		return;
	}
	close_descriptor(&fd);
	/* A backup instance has no switch, and no writers. */
	if (!job->earlier_boot)
		save_warn(job, "could not pause tracing, so the CPUs may end at different times");
}

void resume_tracing(struct save_job *job)
{
	AUTO_CLOSE int fd = job->paused_switch;

	job->paused_switch = -1;
	if (fd >= 0 && !set_switch(fd, "1"))
		error_errno(&job->error, FTD_ERR_INPUT, "cannot set %s/tracing_on back to 1",
		            job->instance.text);
}
