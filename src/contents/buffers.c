#include "contents/buffers.h"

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
	for (size_t i = 0; i < contents->buffers.count; i++) {
		struct contents_buffer *buffer = &contents->buffers.items[i];

		if (!buffer->is_snapshot && view_is(name, buffer->name))
			return buffer;
	}
	return NULL;
}

const struct contents_buffer *contents_buffer_of(const struct contents *contents,
                                                 const struct contents_cpu *cpu)
{
	for (size_t i = 0; i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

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
