#include "contents/contents.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bounds.h"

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
	[SIDE_CAPTURE_FORMAT] = "capture_format",
	[SIDE_TASK_NAMES] = "task_names",
	[SIDE_GAPS] = "gaps",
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

bool contents_progress(const struct contents *contents, double done, struct ftd_error *error)
{
	const struct ftd_open_options *options = contents->options;

	return !options->progress || options->progress(done, options->context) ||
	       error_set(error, FTD_ERR_CANCELLED, "cancelled");
}

const char *contents_copy(struct contents *contents, struct view text)
{
	const char *copy = arena_copy(&contents->arena, text);

	if (!copy)
		contents_out_of_memory(contents);
	return copy;
}

struct contents_cpu *contents_add_cpu(struct contents *contents, uint64_t number,
                                      struct ftd_error *error)
{
	if (number >= MAX_CPUS || contents->cpus.count >= MAX_CPUS) {
		error_set(error, FTD_ERR_LIMIT, "%s: CPU %ju is past the limit of %d CPUs%s",
		          contents->path, (uintmax_t)number, MAX_CPUS,
		          number < MAX_CPUS ? " in all merged buffers" : "");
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

bool contents_add_btf(struct contents *contents, const char *module, struct view bytes,
                      struct ftd_error *error)
{
	struct contents_btf *slot = LIST_ADD(&contents->btf);

	if (!slot)
		return error_no_memory(error);
	*slot = (struct contents_btf){ module, bytes };
	return true;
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
	free(contents->members.items);
	free(contents->inputs.items);
	free(contents->format_sizes.items);
	free(contents->folders.items);
	free(contents->warnings.items);
	arena_free(&contents->arena);
}
