#include "contents/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"

const char *const side_names[SIDE_COUNT] = {
	[SIDE_HEADER_PAGE] = "header_page",
	[SIDE_HEADER_EVENT] = "header_event",
	[SIDE_CMDLINES] = "saved_cmdlines",
	[SIDE_TGIDS] = "saved_tgids",
	[SIDE_PRINTK_FORMATS] = "printk_formats",
	[SIDE_KALLSYMS] = "kallsyms",
	[SIDE_MODULES] = "modules",
	[SIDE_CLOCK] = "trace_clock",
	[SIDE_TRACER] = "current_tracer",
	[SIDE_SUBBUF_SIZE] = "buffer_subbuf_size_kb",
	[SIDE_VERSION] = "version",
	[SIDE_CONFIG] = "config",
	[SIDE_DYNAMIC_EVENTS] = "dynamic_events",
	[SIDE_WALL_CLOCK] = "wall_clock",
	[SIDE_LAST_BOOT] = "last_boot_info",
	[SIDE_VARIABLES] = "variables",
};

static bool has_warning(const struct contents *contents, const char *message)
{
	for (size_t i = 0; i < contents->warnings.count; i++) {
		if (equal(contents->warnings.items[i], message))
			return true;
	}
	return false;
}

void contents_warn(struct contents *contents, const char *format, ...)
{
	struct ftd_error warning;
	char message[sizeof(warning.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	error_set(&warning, FTD_OK, "%s", message);
	pthread_mutex_lock(&contents->lock);
	if (!has_warning(contents, warning.message)) {
		char *copy = strdup(warning.message),
		     **slot = copy ? LIST_ADD(&contents->warnings) : NULL;

		if (slot) {
			*slot = copy;
		} else {
			free(copy);
			contents_out_of_memory(contents);
		}
	}
	pthread_mutex_unlock(&contents->lock);
}

const char *contents_warning(struct contents *contents, size_t index)
{
	pthread_mutex_lock(&contents->lock);
	const char *warning =
		index < contents->warnings.count ? contents->warnings.items[index] : NULL;

	pthread_mutex_unlock(&contents->lock);
	return warning;
}

bool contents_keep(struct contents *contents, void (*release)(void *object), void *object,
                   struct ftd_error *error)
{
	struct contents_keepsake *slot = LIST_ADD(&contents->keepsakes);

	if (!slot) {
		release(object);
		return error_no_memory(error);
	}
	*slot = (struct contents_keepsake){ release, object };
	return true;
}

struct source *source_open(const struct contents_cpu *cpu, struct raw_io *io, size_t read_ahead)
{
	struct source *source = cpu->kind->open(cpu->origin, io, read_ahead);

	if (source)
		*source = (struct source){ cpu->kind, io };
	else
		error_no_memory(&io->error);
	return source;
}

const char *contents_join(struct contents *contents, const char *folder, const char *name)
{
	if (!folder)
		return NULL;
	return arena_printf(&contents->arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/",
	                    name);
}

static bool add_input(struct contents *contents, struct file_id id, struct ftd_error *error)
{
	struct file_id *slot = LIST_ADD(&contents->inputs);

	if (!slot)
		return error_no_memory(error);
	*slot = id;
	return true;
}

static bool note_input(struct contents *contents, const struct stat *status,
                       struct ftd_error *error)
{
	return add_input(contents, (struct file_id){ status->st_dev, status->st_ino }, error);
}

bool contents_has_input(const struct contents *contents, const struct stat *file)
{
	for (size_t i = 0; i < contents->inputs.count; i++) {
		if (contents->inputs.items[i].device == file->st_dev &&
		    contents->inputs.items[i].inode == file->st_ino)
			return true;
	}
	return false;
}

static bool is_live(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 &&
	       (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC);
}

/* Leaves most descriptors to the program that calls us. */
static bool can_keep_descriptor(const struct contents *contents)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       contents->descriptors.count < limit.rlim_cur / 4;
}

bool contents_open_raw(struct contents *contents, const char *path, struct raw_file *file,
                       struct ftd_error *error)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", path);
	if (!status.st_size && is_live(path))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a live buffer, and reading would empty it; run 'ftdecode save DIR' and decode DIR",
			path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is a pipe or a device; save its contents to a file first",
		                 path);
	*file = (struct raw_file){ .path = path, .fd = -1, .size = (uint64_t)status.st_size };
	if (file->size && can_keep_descriptor(contents)) {
		int *kept = LIST_ADD(&contents->descriptors);

		if (!kept)
			return error_no_memory(error);
		file->fd = *kept = open(path, O_RDONLY | O_CLOEXEC);
		if (file->fd < 0)
			return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", path);
	}
	return note_input(contents, &status, error);
}

static bool check_size(const char *path, uint64_t size, size_t limit, struct ftd_error *error)
{
	return size <= limit ||
	       error_set(error, FTD_ERR_LIMIT,
	                 "%s is larger than the limit of %zu MiB; is it the right file?", path,
	                 limit >> 20);
}

bool contents_read_text(struct contents *contents, const char *path, size_t limit,
                        struct span *text, struct ftd_error *error)
{
	struct stat status;

	if (!path)
		return error_no_memory(error);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return true;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", path);
	if (!S_ISREG(status.st_mode))
		return true;
	if (!check_size(path, (uint64_t)status.st_size, limit, error))
		return false;
	size_t size = (size_t)status.st_size;
	char *data = arena_alloc(&contents->arena, size + 1);

	if (!data)
		return error_no_memory(error);
	if (!read_at(fd, path, data, size, 0, error))
		return false;
	if (starts_with(data, UTF16_MARK))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is in UTF-16, as PowerShell's '>' writes; convert it with 'iconv -f utf-16 -t utf-8'",
			path);
	*text = (struct span){ data, clean_text(data, size) };
	return note_input(contents, &status, error);
}

bool contents_read_side(struct contents *contents, enum side side, const char *path,
                        struct ftd_error *error)
{
	if (side != SIDE_KALLSYMS)
		return contents_read_text(contents, path, MAX_SECTION_SIZE, &contents->sides[side],
		                          error);
	if (!is_file(path))
		return true;
	contents->sides[side] = (struct span){ 0 };
	return contents_open_raw(contents, path, &contents->kallsyms, error) &&
	       check_size(path, contents->kallsyms.size, MAX_SECTION_SIZE, error);
}

struct contents_cpu *contents_add_cpu(struct contents *contents, uint64_t number,
                                      struct ftd_error *error)
{
	if (number >= MAX_CPUS || contents->cpus.count >= MAX_CPUS) {
		error_set(error, FTD_ERR_LIMIT, "%s: CPU %ju is past the limit of %d CPUs",
		          contents->path, (uintmax_t)number, MAX_CPUS);
		return NULL;
	}
	struct contents_cpu *cpu = LIST_ADD(&contents->cpus);

	if (!cpu) {
		error_no_memory(error);
		return NULL;
	}
	cpu->about.number = (uint32_t)number;
	cpu->pages = (struct raw_file){ .path = contents->path, .fd = -1 };
	contents->possible_cpus = MAX(contents->possible_cpus, cpu->about.number + 1);
	return cpu;
}

bool contents_add_format(struct contents *contents, struct contents_format format,
                         struct ftd_error *error)
{
	if (contents->formats.count >= MAX_FORMATS)
		return error_set(error, FTD_ERR_LIMIT, "%s: more than the limit of %d formats",
		                 contents->formats_path, MAX_FORMATS);
	struct contents_format *slot = format.system ? LIST_ADD(&contents->formats) : NULL;

	if (!slot)
		return error_no_memory(error);
	*slot = format;
	return true;
}

bool contents_take_formats(struct contents *contents, struct contents *other,
                           struct ftd_error *error)
{
	bool ok = true;

	arena_take(&contents->arena, &other->arena);
	for (size_t i = 0; ok && i < other->formats.count; i++)
		ok = contents_add_format(contents, other->formats.items[i], error);
	for (size_t i = 0; ok && i < other->inputs.count; i++)
		ok = add_input(contents, other->inputs.items[i], error);
	return ok;
}

void contents_add_instance(struct contents *contents, const char *name)
{
	size_t used = strlen(contents->instances);

	snprintf(contents->instances + used, sizeof(contents->instances) - used, " %s", name);
}

bool contents_mention_instances(struct contents *contents, struct ftd_error *error)
{
	bool has_pages = false;

	if (!contents->instances[0])
		return true;
	for (size_t i = 0; i < contents->cpus.count; i++)
		has_pages |= contents->cpus.items[i].pages.size != 0;
	if (!has_pages)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s has no pages at the top level; give --instance one of:%s",
		                 contents->path, contents->instances);
	contents_warn(contents, "%s also holds instances, which --instance decodes:%s",
	              contents->path, contents->instances);
	return true;
}

bool contents_lacks_instance(const struct contents *contents, const char *wanted,
                             struct ftd_error *error)
{
	return error_set(error, FTD_ERR_USAGE, "%s has no instance '%s'; it has:%s", contents->path,
	                 wanted, contents->instances[0] ? contents->instances : " none");
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct contents_cpu *)a)->about.number,
	               ((const struct contents_cpu *)b)->about.number);
}

bool contents_finish_cpus(struct contents *contents, struct ftd_error *error)
{
	LIST_SORT(&contents->cpus, by_number);
	for (size_t i = 0; i < contents->cpus.count; i++) {
		struct contents_cpu *cpu = &contents->cpus.items[i];

		if (i && cpu->about.number == cpu[-1].about.number)
			return error_set(error, FTD_ERR_INPUT,
			                 "%s and %s both hold CPU %u; move one of them away",
			                 cpu[-1].pages.path, cpu->pages.path, cpu->about.number);
		cpu->about.bytes = cpu->pages.size;
		cpu->about.has_stats = value_after(cpu->stats, "overrun:").data;
		cpu->about.entries = number_after(cpu->stats, "entries:");
		cpu->about.overrun = number_after(cpu->stats, "overrun:");
		cpu->about.commit_overrun = number_after(cpu->stats, "commit overrun:");
		cpu->about.dropped = number_after(cpu->stats, "dropped events:");
	}
	return true;
}

bool contents_read_named(struct contents *contents, const struct ftd_open_options *options,
                         struct ftd_error *error)
{
	const struct {
		enum side side;
		const char *path;
	} named[] = {
		{ SIDE_CMDLINES, options->cmdlines },
		{ SIDE_PRINTK_FORMATS, options->printk_formats },
		{ SIDE_KALLSYMS, options->kallsyms },
	};
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		const char *path = named[i].path;

		if (!path)
			continue;
		if (stat(path, &status) != 0)
			return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", path);
		if (!S_ISREG(status.st_mode) || (!status.st_size && starts_with(path, "/proc/")))
			return error_set(
				error, FTD_ERR_INPUT,
				"%s is not a saved file; copy %s to one with cat, and name that",
				path, side_names[named[i].side]);
		if (!contents_read_side(contents, named[i].side,
		                        arena_copy(&contents->arena, span_of(path)), error))
			return false;
	}
	if (!options->btf)
		return true;
	if (stat(options->btf, &status) != 0)
		return error_errno(error, FTD_ERR_INPUT, "%s: cannot open", options->btf);
	contents->btf_path = arena_copy(&contents->arena, span_of(options->btf));
	return note_input(contents, &status, error);
}

void contents_free(struct contents *contents)
{
	for (size_t i = contents->keepsakes.count; i--;)
		contents->keepsakes.items[i].release(contents->keepsakes.items[i].object);
	for (size_t i = 0; i < contents->warnings.count; i++)
		free(contents->warnings.items[i]);
	free(contents->keepsakes.items);
	free(contents->buffers.items);
	free(contents->btf.items);
	for (size_t i = 0; i < contents->descriptors.count; i++)
		close_descriptor(&contents->descriptors.items[i]);
	free(contents->descriptors.items);
	free(contents->cpus.items);
	free(contents->formats.items);
	free(contents->inputs.items);
	free(contents->warnings.items);
	arena_free(&contents->arena);
}
