/*
 * Copies the files that say what the pages mean, from tracefs and from the rest of the machine.
 *
 * A plain folder that stands in for tracefs may bring its own kallsyms, btf/ and so on. If it has a
 * `version`, it describes another kernel, and nothing is taken from the running one.
 */
#include "save/save.h"

#include <sys/utsname.h>

#include "kernel/kallsyms.h"

#define LARGEST_CONFIG (16 << 20)

static struct path top_file(const struct save_job *job, const char *name)
{
	return format_path("%s/%s", job->top.text, name);
}

static bool comes_from_stand_in(const struct save_job *job, const char *name)
{
	return !job->mounted && (access(top_file(job, name).text, F_OK) == 0 ||
	                         access(top_file(job, "version").text, F_OK) == 0);
}

/* A file that the running kernel has in `folder`. */
static struct path machine_file(const struct save_job *job, const char *folder, const char *name)
{
	return format_path("%s/%s", comes_from_stand_in(job, name) ? job->top.text : folder, name);
}

static bool is_saved(const struct save_job *job, const char *name)
{
	return faccessat(job->dest, name, F_OK, 0) == 0;
}

/* A string that the caller frees, or NULL. Files in tracefs and procfs do not tell their size. */
static char *read_whole(struct save_job *job, struct path path)
{
	FILE *file = fopen(path.text, "re");
	char *text = NULL;
	size_t capacity = 0;

	if (file && (getdelim(&text, &capacity, '\0', file) < 0 || ferror(file))) {
		free(text);
		text = feof(file) ? strdup("") : NULL;
	}
	job->out_of_memory |= !text && errno == ENOMEM;
	if (file)
		fclose(file);
	return text;
}

/* A file that this kernel does not have is no loss. */
static bool copy_or_warn(struct save_job *job, const char *name, struct path from, const char *cost)
{
	if (dest_copy(job, name, from, NULL))
		return true;
	if (errno != ENOENT)
		save_warn_missing(job, name, cost);
	return false;
}

/* Old kernels have the headers only at the top. */
static bool save_header(struct save_job *job, const char *name, struct ftd_error *error)
{
	if (dest_copy(job, name, instance_file(job, name), error))
		return true;
	return !error->code && dest_copy(job, name, top_file(job, name), error);
}

/* Files such as `enable` lie among the events, and a probe or a module may go away meanwhile. */
static void note_unreadable_formats(struct save_job *job)
{
	if (errno != ENOTDIR && errno != ENOENT && errno != ENODEV)
		save_warn_missing(job, "some formats", "their records will not decode");
}

static void save_system(struct save_job *job, const char *system, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *events =
		opendir(format_path("%s/events/%s", job->instance.text, system).text);

	if (!events)
		note_unreadable_formats(job);
	for (const char *event; !error->code && (event = next_name(events)); keep_following(job)) {
		struct path name = format_path("events/%s/%s/format", system, event);

		if (!is_saved(job, name.text) &&
		    !dest_copy(job, name.text, instance_file(job, name.text), error) &&
		    !error->code)
			note_unreadable_formats(job);
	}
}

/* Keeps the formats that are saved already, so a later call only adds new events. */
static bool save_formats(struct save_job *job, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *systems = opendir(instance_file(job, "events").text);

	if (!systems)
		return tracefs_failed("list", instance_file(job, "events"), error);
	if (!save_header(job, "events/header_page", error) && !error->code)
		tracefs_failed("read", instance_file(job, "events/header_page"), error);
	if (!error->code)
		save_header(job, "events/header_event", error);
	for (const char *system; !error->code && (system = next_name(systems));)
		save_system(job, system, error);
	return !error->code;
}

/* Takes the one line that decoding needs. False if `from` is not a kernel's configuration. */
static bool save_tick_rate(struct save_job *job, struct path from)
{
	struct stat file;
	char line[64];

	if (stat(from.text, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > LARGEST_CONFIG)
		return false;
	AUTO_FREE char *config = read_whole(job, from);
	uint64_t rate = config ? number_after(view_of(config), "CONFIG_HZ=") : 0;

	snprintf(line, sizeof(line), "CONFIG_HZ=%ju\n", (uintmax_t)rate);
	return rate && dest_put(job, "config", line);
}

static bool save_plain_config(struct save_job *job)
{
	static const char *const places[] = { "/boot/config-%s", "/lib/modules/%s/config",
		                              "/usr/lib/modules/%s/config",
		                              "/lib/modules/%s/build/.config" };
	struct utsname kernel;

	if (comes_from_stand_in(job, "config"))
		return save_tick_rate(job, top_file(job, "config"));
	uname(&kernel);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (save_tick_rate(job, format_path(places[i], kernel.release)))
			return true;
	}
	/* Its name does not tie this one to the running kernel, so the kernel's own copy wins. */
	return !is_file("/proc/config.gz") && save_tick_rate(job, format_path("/config"));
}

static bool save_setting(struct save_job *job, const char *name, struct path from)
{
	if (dest_copy(job, name, from, &job->error) || job->error.code)
		return !job->error.code;
	/* Nothing else says where that boot lay, and it is gone with the last page. */
	if (job->earlier_boot && equal(name, "last_boot_info"))
		return tracefs_failed("read", from, &job->error);
	if (errno != ENOENT)
		save_warn_missing(job, name, "decoding will assume the default");
	return true;
}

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

/* The kernel remembers few tasks (128 by default), so each copy keeps those of the one before. */
static bool update_task_table(struct save_job *job, const char *name, char **saved)
{
	AUTO_FREE char *newer = read_whole(job, top_file(job, name));
	char *merged = newer ? merge_by_pid(view_of(*saved ? *saved : ""), view_of(newer)) : NULL;
	bool ok = merged && ((*saved && equal(*saved, merged)) || dest_put(job, name, merged));

	free(ok ? *saved : merged);
	if (ok)
		*saved = merged;
	return ok;
}

void save_task_names(struct save_job *job)
{
	/* The running boot's pids are other tasks. */
	if (job->earlier_boot)
		return;
	if (!update_task_table(job, "saved_cmdlines", &job->cmdlines))
		save_warn_missing(job, "saved_cmdlines", "some tasks will have no name");
	if (!update_task_table(job, "saved_tgids", &job->tgids) && errno != ENOENT)
		save_warn_missing(job, "saved_tgids", "some tasks will have no thread group");
}

/* The strings and probes that records refer to, which grow as the kernel runs. */
static void save_definitions(struct save_job *job)
{
	copy_or_warn(job, "printk_formats", top_file(job, "printk_formats"),
	             "some strings will print as addresses");
	copy_or_warn(job, "dynamic_events", top_file(job, "dynamic_events"),
	             "event probes will not name their events");
}

/* Of each line of a file, up to `stop`. */
static uint64_t hash_lines(struct save_job *job, struct path from, char stop)
{
	AUTO_FREE char *text = read_whole(job, from);
	struct view rest = view_of(text ? text : ""), line, start;
	uint64_t hash = 0;

	while (take_line(&rest, &line)) {
		if (take_until(&line, stop, &start))
			hash = scatter(hash) + view_hash(start);
	}
	return hash;
}

/* A number that changes when a module or a dynamic event comes or goes. */
static uint64_t hash_event_sources(struct save_job *job)
{
	/* Only a module's name counts: the number of its users changes all the time. */
	return hash_lines(job, machine_file(job, "/proc", "modules"), ' ') +
	       hash_lines(job, top_file(job, "dynamic_events"), '\n');
}

bool save_descriptions(struct save_job *job)
{
	static const char *const settings[] = { "trace_clock", "trace_options", "current_tracer",
		                                "buffer_subbuf_size_kb", "last_boot_info" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!save_setting(job, settings[i], instance_file(job, settings[i])))
			return false;
	}
	if (!save_plain_config(job))
		copy_or_warn(job, "config.gz", machine_file(job, "/proc", "config.gz"),
		             "jiffies will not print as times");
	job->event_sources = hash_event_sources(job);
	if (!save_setting(job, "version", machine_file(job, "/proc", "version")) ||
	    !save_formats(job, &job->error))
		return false;
	save_definitions(job);
	return true;
}

void save_refresh(struct save_job *job)
{
	uint64_t sources = hash_event_sources(job);
	struct ftd_error error = { 0 };

	save_task_names(job);
	save_definitions(job);
	if (sources == job->event_sources)
		return;
	job->event_sources = sources;
	if (!save_formats(job, &error)) {
		save_warn(job, "could not save the formats of new events, so they will not decode");
		job->out_of_memory |= error.code == FTD_ERR_MEMORY;
	}
	save_symbols(job);
}

static bool kallsyms_has_addresses(const struct save_job *job)
{
	AUTO_CLOSE int fd = openat(job->dest, "kallsyms", O_RDONLY | O_CLOEXEC);
	char bytes[KALLSYMS_GLANCE_SIZE];

	/* If the file is shorter, this leaves it at its start. */
	lseek(fd, -KALLSYMS_GLANCE_SIZE, SEEK_END);
	ssize_t size = read(fd, bytes, sizeof(bytes));

	return size > 0 && kallsyms_glance((struct view){ bytes, (size_t)size }) == HAS_ADDRESSES;
}

static bool save_btf_file(struct save_job *job, const char *folder, const char *module)
{
	struct path name = format_path("btf/%s", module);

	return is_saved(job, name.text) ||
	       dest_copy(job, name.text, format_path("%s/%s", folder, module), NULL);
}

static bool save_btf(struct save_job *job)
{
	struct path folder = machine_file(job, "/sys/kernel", "btf");
	AUTO_CLOSEDIR DIR *listing = opendir(folder.text);

	if (!listing)
		return errno == ENOENT;
	/* A module's types build on the kernel's, so those go first. */
	if (!save_btf_file(job, folder.text, "vmlinux"))
		return false;
	for (const char *module; (module = next_name(listing));) {
		if (!save_btf_file(job, folder.text, module) && errno != ENOENT)
			return false;
	}
	return true;
}

void save_symbols(struct save_job *job)
{
	copy_or_warn(job, "modules", machine_file(job, "/proc", "modules"),
	             "the ends of modules are unknown");
	if (!dest_copy(job, "kallsyms", machine_file(job, "/proc", "kallsyms"), NULL))
		save_warn_missing(job, "kallsyms", "functions will print as addresses");
	else if (!kallsyms_has_addresses(job))
		save_warn(job, "kallsyms hides its addresses (see sysctl kernel.kptr_restrict), "
		               "so functions will print as addresses");
	if (!save_btf(job))
		save_warn_missing(job, "all of btf/", "some constants will print as numbers");
}

void save_log(struct save_job *job)
{
	copy_or_warn(job, "kmsg", job->mounted ? format_path("/dev/kmsg") : top_file(job, "kmsg"),
	             "the kernel's log will be missing");
}

/* These tracers keep their worst case in a buffer whose pages the kernel does not hand out. */
void save_worst_case(struct save_job *job)
{
	struct view tracer = trim(read_short(job, instance_file(job, "current_tracer")));

	if (!starts_with(job->text, "wakeup") && !strstr(job->text, "irqsoff") &&
	    !view_is(tracer, "preemptoff"))
		return;
	if (copy_or_warn(job, "worst_case.txt", instance_file(job, "trace"),
	                 "the tracer's worst case will be missing"))
		save_warn(
			job,
			"the kernel gives the %.*s tracer's worst case only as text, which is in %s/worst_case.txt",
			(int)tracer.size, tracer.data, job->dest_path);
}
