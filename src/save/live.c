#include "save/live.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "kernel/declared.h"
#include "save/io.h"

#define SMALLEST_PAGE 256
#define LARGEST_PAGE (64 << 20)

#define LOCKDOWN_CURE "only a boot with lockdown=integrity or none lifts that"

/* A lack of rights gives EACCES. EPERM comes from security_locked_down(), and stops root too. */
static const char *hint_for(int cause)
{
	if (cause == EPERM)
		return " (the kernel is locked down; " LOCKDOWN_CURE ")";
	if (cause != EACCES)
		return "";
	return geteuid() ? " (saving needs root)"
	                 : " (a security policy or a container forbids it)";
}

/* Before Linux 4.1, the tracing folder was a part of debugfs. */
static bool is_tracing_mount(const struct statfs *mount)
{
	return mount->f_type == TRACEFS_MAGIC || mount->f_type == DEBUGFS_MAGIC;
}

static bool find_in_mount_table(char *path, size_t capacity)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char strings[PATH_MAX];
	bool found = false;

	if (!table)
		return false;
	while (!found && getmntent_r(table, &mount, strings, sizeof(strings))) {
		found = equal(mount.mnt_type, "tracefs");
		if (found)
			snprintf(path, capacity, "%s", mount.mnt_dir);
	}
	endmntent(table);
	errno = 0;
	return found;
}

static bool find_tracefs(char *path, size_t capacity)
{
	static const char *const usual[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	struct statfs mount;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (statfs(usual[i], &mount) == 0 && is_tracing_mount(&mount)) {
			snprintf(path, capacity, "%s", usual[i]);
			return true;
		}
	}
	return find_in_mount_table(path, capacity);
}

static bool open_top(struct live *live, const char *given, struct ftd_error *error)
{
	struct statfs mount;

	if (given)
		snprintf(live->path, sizeof(live->path), "%s", given);
	else if (!find_tracefs(live->path, sizeof(live->path)))
		return errno == ENOMEM ? error_no_memory(error)
		                       : error_set(error, FTD_ERR_INPUT,
		                                   "tracefs is not mounted; as root, run: "
		                                   "mount -t tracefs nodev /sys/kernel/tracing");
	live->top = save_open_folder(AT_FDCWD, given ? given : live->path);
	if (live->top < 0)
		return error_errno(error, FTD_ERR_INPUT, "cannot open %s%s", live->path,
		                   hint_for(errno));
	live->mounted = fstatfs(live->top, &mount) == 0 && is_tracing_mount(&mount);
	return true;
}

static bool open_instance(struct live *live, const char *name, struct ftd_error *error)
{
	char relative[sizeof("instances/") + NAME_MAX] = ".";
	size_t used = strlen(live->path);

	if (name) {
		if (!*name || strchr(name, '/') || equal(name, ".") || equal(name, "..") ||
		    strlen(name) > NAME_MAX)
			return error_set(error, FTD_ERR_USAGE,
			                 "'%s' is not the name of an instance; see %s/instances",
			                 name, live->path);
		snprintf(relative, sizeof(relative), "instances/%s", name);
	}
	live->instance = save_open_folder(live->top, relative);
	if (live->instance < 0 && errno == ENOENT && name)
		return error_set(error, FTD_ERR_USAGE, "there is no instance '%s' in %s/instances",
		                 name, live->path);
	if (live->instance < 0)
		return error_errno(error, FTD_ERR_INPUT, "cannot open %s/%s%s", live->path,
		                   relative, hint_for(errno));
	if (name)
		snprintf(live->path + used, sizeof(live->path) - used, "/%s", relative);
	return true;
}

static bool is_root_of_mount(int folder)
{
	struct stat own, parent;

	return fstat(folder, &own) == 0 && fstatat(folder, "..", &parent, 0) == 0 &&
	       own.st_dev != parent.st_dev;
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool list_cpus(struct live *live, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *listing = save_list(live->instance, "per_cpu");
	uint64_t number;

	if (!listing && errno != ENOENT)
		return error_errno(error, FTD_ERR_INPUT, "cannot list %s/per_cpu%s", live->path,
		                   hint_for(errno));
	for (const char *entry; (entry = next_name(listing));) {
		struct view name = view_of(entry);

		if (!take_prefix(&name, "cpu") || !take_number(&name, 10, &number) || name.size)
			continue;
		uint32_t *cpu = LIST_ADD(&live->cpus);

		if (!cpu)
			return error_no_memory(error);
		*cpu = (uint32_t)number;
	}
	LIST_SORT(&live->cpus, by_number);
	if (live->cpus.count)
		return true;
	/* A kernel that starts locked down makes none of tracefs's files. */
	if (live->mounted && faccessat(live->top, "trace", F_OK, 0) != 0 &&
	    is_root_of_mount(live->top))
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is empty, as when the kernel is locked down; " LOCKDOWN_CURE,
		                 live->path);
	return error_set(error, FTD_ERR_INPUT,
	                 "%s has no per_cpu/cpuN, so it is not where tracefs is mounted",
	                 live->path);
}

/* A read of less than a page makes the kernel split it, so too large is the safe side. */
static bool measure_pages(struct live *live, struct ftd_error *error)
{
	char text[1024], line[32];
	struct view header =
		save_read_short(live->instance, "events/header_page", text, sizeof(text));

	if (!header.data)
		header = save_read_short(live->top, "events/header_page", text, sizeof(text));
	if (!header.data)
		return error_errno(error, FTD_ERR_INPUT, "cannot read %s/events/header_page%s",
		                   live->path, hint_for(errno));

	uint64_t kilobytes = number_after(
		save_read_short(live->instance, "buffer_subbuf_size_kb", line, sizeof(line)), "");
	uint64_t size = MAX(declared_page_size(header), kilobytes * 1024);

	if (live->mounted)
		size = MAX(size, (uint64_t)sysconf(_SC_PAGESIZE));
	if (size < SMALLEST_PAGE || size > LARGEST_PAGE)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s/events/header_page gives no usable page size", live->path);
	live->page_size = (uint32_t)size;
	live->commit_size = declared_long_size(header) == 4 ? 4 : 8;
	return true;
}

/* The kernel shows its help in place of an empty snapshot: see print_snapshot_help(). */
static bool check_snapshot(const struct live *live, struct ftd_error *error)
{
	char start[256];

	if (value_after(save_read_short(live->instance, "snapshot", start, sizeof(start)),
	                "# * Snapshot is ")
	            .data)
		return error_set(error, FTD_ERR_INPUT,
		                 "the snapshot is empty; take one with: echo 1 > %s/snapshot",
		                 live->path);
	return true;
}

bool live_open(struct live *live, const struct ftd_save_options *options, struct ftd_error *error)
{
	live->pages_name = options->snapshot ? "snapshot_raw" : "trace_pipe_raw";
	if (!open_top(live, options->tracefs, error) ||
	    !open_instance(live, options->instance, error) || !list_cpus(live, error) ||
	    !measure_pages(live, error))
		return false;

	AUTO_CLOSE int trial = live_open_pages(live, live->cpus.items[0], error);

	return trial >= 0 && (!options->snapshot || check_snapshot(live, error));
}

void live_close(struct live *live)
{
	live_resume(live);
	close_descriptor(&live->instance);
	close_descriptor(&live->top);
	free(live->cpus.items);
}

static bool set_switch(int fd, const char *state)
{
	return TEMP_FAILURE_RETRY(pwrite(fd, state, 1, 0)) == 1;
}

bool live_pause(struct live *live)
{
	char state[8];

	if (!save_read_short(live->instance, "tracing_on", state, sizeof(state)).data)
		return false;
	if (state[0] == '0')
		return true;

	/* It stays open so that resuming cannot fail for want of a descriptor. */
	int fd = openat(live->instance, "tracing_on", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || !set_switch(fd, "0")) {
		close_descriptor(&fd);
		return false;
	}
	live->paused_switch = fd;
	return true;
}

bool live_resume(struct live *live)
{
	AUTO_CLOSE int fd = live->paused_switch;

	live->paused_switch = -1;
	return fd < 0 || set_switch(fd, "1");
}

struct cpu_path live_cpu_path(uint32_t cpu, const char *name)
{
	struct cpu_path path;

	snprintf(path.text, sizeof(path.text), "per_cpu/cpu%u/%s", cpu, name);
	return path;
}

int live_open_pages(const struct live *live, uint32_t cpu, struct ftd_error *error)
{
	struct cpu_path path = live_cpu_path(cpu, live->pages_name);
	int fd = save_open_file(live->instance, path.text);
	const char *hint = hint_for(errno);

	if (fd >= 0)
		return fd;
	if (equal(live->pages_name, "snapshot_raw") && errno == ENOENT)
		hint = " (snapshots need CONFIG_TRACER_SNAPSHOT)";
	else if (errno == EBUSY)
		hint = " (the current tracer keeps that buffer for itself; a plain save keeps its text)";
	int cause = errno;

	error_errno(error, FTD_ERR_INPUT, "cannot open %s/%s%s", live->path, path.text, hint);
	errno = cause;
	return -1;
}
