#include "save/live.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "save/io.h"

#define SMALLEST_PAGE 256
#define LARGEST_PAGE (64 << 20)

static const char *hint_for(int cause)
{
	return cause == EACCES || cause == EPERM ? " (saving needs root)" : "";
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
		return error_set(error, FTD_ERR_INPUT,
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

static bool parse_cpu_name(const char *name, uint32_t *cpu)
{
	char *end;

	if (!starts_with(name, "cpu") || !isdigit((unsigned char)name[3]))
		return false;
	*cpu = (uint32_t)strtoul(name + 3, &end, 10);
	return !*end;
}

static int compare_cpus(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static bool list_cpus(struct live *live, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *listing = save_list(live->instance, "per_cpu");
	size_t capacity = 0;
	uint32_t cpu;

	if (!listing && errno != ENOENT)
		return error_errno(error, FTD_ERR_INPUT, "cannot list %s/per_cpu%s", live->path,
		                   hint_for(errno));
	for (const struct dirent *entry; listing && (entry = save_next_entry(listing));) {
		if (!parse_cpu_name(entry->d_name, &cpu))
			continue;
		if (live->cpu_count == capacity) {
			capacity = MAX(2 * capacity, 64);
			uint32_t *grown = realloc(live->cpus, capacity * sizeof(*grown));

			if (!grown)
				return error_no_memory(error);
			live->cpus = grown;
		}
		live->cpus[live->cpu_count++] = cpu;
	}
	if (!live->cpu_count)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s has no per_cpu/cpuN, so it is not where tracefs is mounted",
		                 live->path);
	qsort(live->cpus, live->cpu_count, sizeof(*live->cpus), compare_cpus);
	return true;
}

/* The number after `key` in a field's line of header_page; 0 if there is none. */
static unsigned long header_number(const char *header, const char *field, const char *key)
{
	const char *line = strstr(header, field);
	const char *at = line ? strstr(line, key) : NULL;

	return at ? strtoul(at + strlen(key), NULL, 10) : 0;
}

/* A read of less than a page makes the kernel split it, so too large is the safe side. */
static bool measure_pages(struct live *live, struct ftd_error *error)
{
	char header[1024], kilobytes[32];

	if (!save_read_short(live->instance, "events/header_page", header, sizeof(header)) &&
	    !save_read_short(live->top, "events/header_page", header, sizeof(header)))
		return error_errno(error, FTD_ERR_INPUT, "cannot read %s/events/header_page%s",
		                   live->path, hint_for(errno));

	uint64_t size = header_number(header, " data;", "offset:") +
	                header_number(header, " data;", "size:");

	if (save_read_short(live->instance, "buffer_subbuf_size_kb", kilobytes, sizeof(kilobytes)))
		size = MAX(size, strtoull(kilobytes, NULL, 10) * 1024);
	if (live->mounted)
		size = MAX(size, (uint64_t)sysconf(_SC_PAGESIZE));
	if (size < SMALLEST_PAGE || size > LARGEST_PAGE)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s/events/header_page gives no usable page size", live->path);
	live->page_size = (uint32_t)size;
	live->commit_size = header_number(header, " commit;", "size:") == 4 ? 4 : 8;
	return true;
}

/* The kernel shows its help in place of an empty snapshot: see print_snapshot_help(). */
static bool check_snapshot(const struct live *live, struct ftd_error *error)
{
	char start[256];

	save_read_short(live->instance, "snapshot", start, sizeof(start));
	if (save_find_line(start, "# * Snapshot is "))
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

	AUTO_CLOSE int trial = live_open_pages(live, live->cpus[0], error);

	return trial >= 0 && (!options->snapshot || check_snapshot(live, error));
}

void live_close(struct live *live)
{
	live_resume(live);
	close_descriptor(&live->instance);
	close_descriptor(&live->top);
	free(live->cpus);
}

static bool set_switch(int fd, const char *state)
{
	return TEMP_FAILURE_RETRY(pwrite(fd, state, 1, 0)) == 1;
}

bool live_pause(struct live *live)
{
	char state[8];

	if (!save_read_short(live->instance, "tracing_on", state, sizeof(state)))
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
		hint = " (the current tracer keeps that buffer for itself)";
	error_errno(error, FTD_ERR_INPUT, "cannot open %s/%s%s", live->path, path.text, hint);
	return -1;
}
