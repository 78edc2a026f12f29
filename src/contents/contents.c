#include "contents/contents.h"

#include "base/escape.h"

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
	[SIDE_PANIC] = "panic",
	[SIDE_TASKS] = "tasks",
	[SIDE_KMSG] = "kmsg",
};

void contents_warn(struct contents *contents, const char *format, ...)
{
	char message[sizeof(contents->error.message)];

	PRINT_ARGUMENTS(message, sizeof(message), format);
	mask_controls(message);
	pthread_mutex_lock(&contents->warnings_lock);
	if (!dictionary_add(&contents->warnings, view_of(message), sizeof(struct term)))
		contents_out_of_memory(contents);
	pthread_mutex_unlock(&contents->warnings_lock);
}

const char *contents_warning(struct contents *contents, size_t index)
{
	pthread_mutex_lock(&contents->warnings_lock);
	const struct term *terms = contents->warnings.map.items;
	const char *message = index < contents->warnings.map.count ? terms[index].text.data : NULL;

	pthread_mutex_unlock(&contents->warnings_lock);
	return message;
}

void *contents_new(struct contents *contents, size_t size, void (*release)(void *object),
                   struct ftd_error *error)
{
	void *object = allocated(arena_alloc(&contents->arena, size), error);

	if (object && release &&
	    !LIST_PUSH(&contents->cleanups, error, (struct cleanup){ release, object }))
		return NULL;
	return object;
}

struct source *source_open(const struct contents_cpu *cpu, struct raw_io *io, size_t read_ahead)
{
	struct source *source = calloc(1, cpu->kind->size);

	if (source)
		*source = (struct source){ .kind = cpu->kind, .cpu = cpu, .io = io };
	if (source && cpu->kind->open && !cpu->kind->open(source, read_ahead))
		source_close(&source);
	return allocated(source, &io->error);
}

bool contents_progress(const struct contents *contents, double done, struct ftd_error *error)
{
	const struct ftd_open_options *options = contents->options;

	if (options->progress && !options->progress(done, options->context))
		return error_set(error, FTD_ERR_CANCELLED, "cancelled");
	return true;
}

const char *contents_or_empty(struct contents *contents, const char *text)
{
	if (!text)
		contents_out_of_memory(contents);
	return text ? text : "";
}

struct view contents_keep(struct contents *contents, struct view text)
{
	const char *copy = arena_copy(&contents->arena, text);

	return (struct view){ contents_or_empty(contents, copy), copy ? text.size : 0 };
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
	struct contents_cpu cpu = { .about.number = (uint32_t)number,
		                    .pages = { .path = contents->path, .fd = -1 } };

	if (!LIST_PUSH(&contents->cpus, error, cpu))
		return NULL;
	contents->possible_cpus = MAX(contents->possible_cpus, cpu.about.number + 1);
	return &contents->cpus.items[contents->cpus.count - 1];
}

bool contents_add_format(struct contents *contents, struct contents_format format,
                         struct ftd_error *error)
{
	if (contents->formats.count >= MAX_FORMATS)
		return error_set(error, FTD_ERR_LIMIT, "%s: more than the limit of %d formats",
		                 contents->formats_path, MAX_FORMATS);
	return LIST_PUSH(&contents->formats, error, format);
}

const char *wanted_instance(const struct ftd_open_options *options, size_t index)
{
	if (options->instance && !index--)
		return options->instance;
	return options->instances ? options->instances[index] : NULL;
}

static bool is_wanted(const struct contents *contents, const char *name, bool is_snapshot)
{
	const struct ftd_open_options *options = contents->options;

	if (is_snapshot != !!(options->flags & FTD_OPEN_SNAPSHOT))
		return false;
	if (options->flags & FTD_OPEN_ALL_INSTANCES)
		return true;
	for (size_t i = 0; wanted_instance(options, i); i++) {
		if (equal(wanted_instance(options, i), name))
			return true;
	}
	return !wanted_instance(options, 0) && (!*name || contents->merges_all);
}

struct contents_buffer *contents_add_buffer(struct contents *contents, const char *name,
                                            bool is_snapshot, struct ftd_error *error)
{
	struct contents_buffer buffer = { .name = contents_keep(contents, view_of(name)).data,
		                          .is_snapshot = is_snapshot,
		                          .is_wanted = is_wanted(contents, name, is_snapshot),
		                          .records = UINT64_MAX };

	if (contents->buffers.count == MAX_BUFFERS)
		error_set(error, FTD_ERR_LIMIT, "%s: more than the limit of %d instances",
		          contents->path, MAX_BUFFERS);
	else if (LIST_PUSH(&contents->buffers, error, buffer))
		return &contents->buffers.items[contents->buffers.count - 1];
	return NULL;
}

struct contents_buffer *contents_find_buffer(const struct contents *contents, struct view name)
{
	FOR_EACH(struct contents_buffer, buffer, &contents->buffers) {
		if (!buffer->is_snapshot && view_is(name, buffer->name))
			return buffer;
	}
	return NULL;
}

const struct contents_buffer *contents_buffer_of(const struct contents *contents,
                                                 const struct contents_cpu *cpu)
{
	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		if (buffer->is_wanted &&
		    (!cpu->about.instance || equal(buffer->name, cpu->about.instance)))
			return buffer;
	}
	return NULL;
}

bool side_is_per_buffer(enum side side)
{
	return side == SIDE_CLOCK || side == SIDE_TRACER || side == SIDE_SUBBUF_SIZE ||
	       side == SIDE_WALL_CLOCK || side == SIDE_LAST_BOOT || side == SIDE_TASK_NAMES ||
	       side == SIDE_GAPS;
}

void contents_free(struct contents *contents)
{
	for (size_t i = contents->cleanups.count; i--;)
		contents->cleanups.items[i].release(contents->cleanups.items[i].object);
	dictionary_free(&contents->warnings);
	free(contents->cleanups.items);
	free(contents->buffers.items);
	free(contents->btf.items);
	for (size_t i = 0; i < contents->tree.descriptors.count; i++)
		close_descriptor(&contents->tree.descriptors.items[i]);
	free(contents->tree.descriptors.items);
	free(contents->cpus.items);
	free(contents->formats.items);
	free(contents->tree.members.items);
	free(contents->inputs.files.items);
	free(contents->inputs.format_sizes.items);
	free(contents->inputs.folders.items);
	arena_free(&contents->arena);
}
