/*
 * Copies the files that say what the pages mean, from tracefs and from the rest of the machine.
 *
 * A plain folder that stands in for tracefs may bring its own kallsyms, btf/ and so on. If it has a
 * `version`, it describes another kernel, and nothing is taken from the running one.
 */
#include "save/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "kernel/kallsyms.h"
#include "save/io.h"

/* A file to copy from. */
struct live_file {
	int folder;
	const char *name;
};

static bool folder_has(int folder, const char *name)
{
	return faccessat(folder, name, F_OK, 0) == 0;
}

static bool comes_from_stand_in(const struct live *live, const char *name)
{
	return !live->mounted && (folder_has(live->top, name) || folder_has(live->top, "version"));
}

static struct live_file machine_file(const struct live *live, const char *name, const char *path)
{
	if (comes_from_stand_in(live, name))
		return (struct live_file){ live->top, name };
	return (struct live_file){ AT_FDCWD, path };
}

/* A file that this kernel does not have is no loss. */
static bool copy_or_warn(struct save_job *job, const char *name, struct live_file from,
                         const char *cost)
{
	if (dest_copy(&job->dest, name, from.folder, from.name) == COPY_DONE)
		return true;
	if (errno != ENOENT)
		save_warn_missing(job, name, cost);
	return false;
}

/* Takes the one line that decoding needs. False if `from` is not a kernel's configuration. */
static bool save_tick_rate(struct save_job *job, struct live_file from)
{
	struct stat file;
	char line[64];

	if (fstatat(from.folder, from.name, &file, 0) != 0 || !S_ISREG(file.st_mode) ||
	    file.st_size > (16 << 20))
		return false;

	AUTO_FREE char *config = save_read_text(job, from.folder, from.name);
	uint64_t rate = config ? number_after(view_of(config), "CONFIG_HZ=") : 0;

	if (!rate)
		return false;
	snprintf(line, sizeof(line), "CONFIG_HZ=%ju\n", (uintmax_t)rate);
	return dest_put(&job->dest, "config", line, strlen(line));
}

static bool save_plain_config(struct save_job *job)
{
	static const struct {
		const char *before_release, *after_release;
	} places[] = {
		{ "/boot/config-", "" },
		{ "/lib/modules/", "/config" },
		{ "/usr/lib/modules/", "/config" },
		{ "/lib/modules/", "/build/.config" },
	};
	struct utsname kernel;
	char path[256];

	if (comes_from_stand_in(&job->live, "config"))
		return save_tick_rate(job, (struct live_file){ job->live.top, "config" });
	uname(&kernel);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s%s%s", places[i].before_release, kernel.release,
		         places[i].after_release);
		if (save_tick_rate(job, (struct live_file){ AT_FDCWD, path }))
			return true;
	}
	/* Its name does not tie this one to the running kernel, so the kernel's own copy wins. */
	return !folder_has(AT_FDCWD, "/proc/config.gz") &&
	       save_tick_rate(job, (struct live_file){ AT_FDCWD, "/config" });
}

static bool save_setting(struct save_job *job, const char *name, struct live_file from)
{
	enum copy_result result = dest_copy(&job->dest, name, from.folder, from.name);

	/* Nothing else says where that boot lay, and it is gone with the last page. */
	if (result == COPY_CANNOT_READ && job->earlier_boot && equal(name, "last_boot_info"))
		return error_errno(job->error, FTD_ERR_INPUT, "cannot read %s/%s", job->live.path,
		                   name);
	if (result == COPY_CANNOT_READ && errno != ENOENT)
		save_warn_missing(job, name, "decoding will assume the default");
	if (result == COPY_CANNOT_WRITE)
		return dest_failed(&job->dest, name, job->error);
	return true;
}

bool save_settings(struct save_job *job)
{
	static const char *const of_instance[] = {
		"trace_clock",           "trace_options",  "current_tracer",
		"buffer_subbuf_size_kb", "last_boot_info",
	};
	const struct live *live = &job->live;

	for (size_t i = 0; i < ARRAY_SIZE(of_instance); i++) {
		if (!save_setting(job, of_instance[i],
		                  (struct live_file){ live->instance, of_instance[i] }))
			return false;
	}
	if (!save_plain_config(job))
		copy_or_warn(job, "config.gz", machine_file(live, "config.gz", "/proc/config.gz"),
		             "jiffies will not print as times");
	return save_setting(job, "version", machine_file(live, "version", "/proc/version"));
}

void save_definitions(struct save_job *job)
{
	copy_or_warn(job, "printk_formats", (struct live_file){ job->live.top, "printk_formats" },
	             "some strings will print as addresses");
	copy_or_warn(job, "dynamic_events", (struct live_file){ job->live.top, "dynamic_events" },
	             "event probes will not name their events");
}

static bool kallsyms_has_addresses(const struct dest *dest)
{
	AUTO_CLOSE int fd = save_open_file(dest->fd, "kallsyms");
	off_t end = lseek(fd, 0, SEEK_END);
	uint64_t size = (uint64_t)MAX(end, 0);
	char bytes[KALLSYMS_GLANCE_SIZE];
	struct view tail = { bytes, (size_t)MIN(size, sizeof(bytes)) };
	struct kallsyms_glance glance = { 0 };

	if (read_at(fd, "kallsyms", bytes, tail.size, size - tail.size, NULL))
		kallsyms_glance(tail, &glance);
	return glance.has_addresses;
}

static void save_kallsyms(struct save_job *job)
{
	struct live_file from = machine_file(&job->live, "kallsyms", "/proc/kallsyms");

	if (dest_copy(&job->dest, "kallsyms", from.folder, from.name) != COPY_DONE)
		save_warn_missing(job, "kallsyms", "functions will print as addresses");
	else if (!kallsyms_has_addresses(&job->dest))
		save_warn(job, "kallsyms hides its addresses (see sysctl kernel.kptr_restrict), "
		               "so functions will print as addresses");
}

static void save_btf(struct save_job *job)
{
	struct live_file from = machine_file(&job->live, "btf", "/sys/kernel/btf");
	AUTO_CLOSEDIR DIR *listing = save_list(from.folder, from.name);
	char name[sizeof("btf/") + NAME_MAX];

	if (!listing && errno == ENOENT)
		return;

	bool complete = listing && dest_make_folder(&job->dest, "btf");

	/* A module's types build on the kernel's, so those go first. */
	complete = complete &&
	           (dest_has(&job->dest, "btf/vmlinux") ||
	            dest_copy(&job->dest, "btf/vmlinux", dirfd(listing), "vmlinux") == COPY_DONE);
	for (const char *entry; complete && (entry = next_name(listing));) {
		snprintf(name, sizeof(name), "btf/%s", entry);
		complete = dest_has(&job->dest, name) ||
		           dest_copy(&job->dest, name, dirfd(listing), entry) == COPY_DONE ||
		           errno == ENOENT;
	}
	if (!complete)
		save_warn_missing(job, "all of btf/", "some constants will print as numbers");
}

void save_symbols(struct save_job *job)
{
	copy_or_warn(job, "modules", machine_file(&job->live, "modules", "/proc/modules"),
	             "the ends of modules are unknown");
	save_kallsyms(job);
	save_btf(job);
}

void save_log(struct save_job *job)
{
	struct live_file from = { job->live.top, job->live.mounted ? "/dev/kmsg" : "kmsg" };

	copy_or_warn(job, "kmsg", from, "the kernel's log will be missing");
}

/* These tracers keep their worst case in a buffer whose pages the kernel does not hand out. */
void save_worst_case(struct save_job *job)
{
	char text[64];
	struct view tracer =
		trim(save_read_short(job->live.instance, "current_tracer", text, sizeof(text)));

	if (!starts_with(text, "wakeup") && !strstr(text, "irqsoff") &&
	    !view_is(tracer, "preemptoff"))
		return;
	if (copy_or_warn(job, "worst_case.txt", (struct live_file){ job->live.instance, "trace" },
	                 "the tracer's worst case will be missing"))
		save_warn(
			job,
			"the kernel gives the %.*s tracer's worst case only as text, which is in %s/worst_case.txt",
			(int)tracer.size, tracer.data, job->dest.path);
}

/* Of each line of a file, up to `stop`. */
static uint64_t hash_lines(struct save_job *job, struct live_file from, char stop)
{
	AUTO_FREE char *text = save_read_text(job, from.folder, from.name);
	struct view rest = view_of(text ? text : ""), line, start;
	uint64_t hash = 0;

	while (take_line(&rest, &line)) {
		if (take_until(&line, stop, &start))
			hash = scatter(hash) + view_hash(start);
	}
	return hash;
}

uint64_t save_event_sources_hash(struct save_job *job)
{
	/* Only a module's name counts: the number of its users changes all the time. */
	return hash_lines(job, machine_file(&job->live, "modules", "/proc/modules"), ' ') +
	       hash_lines(job, (struct live_file){ job->live.top, "dynamic_events" }, '\n');
}
