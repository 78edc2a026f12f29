#include "output/export/export.h"

/* The C library's own stream to memory drops bytes without a word when memory runs out. */
static ssize_t append_to_draft(void *cookie, const char *bytes, size_t size)
{
	struct exporter *export = cookie;

	if (!export->job->error.code)
		bytes_append(&export->draft, bytes, size, &export->job->error);
	return (ssize_t)size;
}

bool export_init(struct exporter *export)
{
	const struct ftd_capture *capture = export->capture = export->job->capture;

	for (size_t i = 0; i < cpu_count(capture); i++) {
		const char *name = export_instance(export, i);

		if (name[0] == '.' || strpbrk(name, "/\n") || strlen(name) > NAME_MAX)
			return error_set(
				&export->job->error, FTD_ERR_INPUT,
				"%s: '%s' cannot be an instance's name; export that buffer by itself",
				capture->contents.path, name);
	}
	const char **next = export->buffers;

	*next++ = "";
	FOR_EACH(const struct contents_buffer, buffer, &capture->contents.buffers) {
		if (export_is_merged(export) && buffer->is_wanted && *buffer->name)
			*next++ = buffer->name;
	}
	export->cpus = calloc(cpu_count(capture) + 1, sizeof(*export->cpus));
	export->events = calloc(capture->catalog->count, sizeof(*export->events));
	export->out = fopencookie(export, "w", (cookie_io_functions_t){ .write = append_to_draft });
	if (!export->cpus || !export->events || !export->out)
		return error_no_memory(&export->job->error);
	return columns_init(&export->columns, capture, 0, &export->job->error);
}

void export_free(struct exporter *export)
{
	for (size_t i = 0; export->cpus && i < cpu_count(export->capture); i++) {
		free(export->cpus[i].gaps.items);
		free(export->cpus[i].names.items);
	}
	if (export->out)
		fclose(export->out);
	free(export->draft.items);
	free(export->cpus);
	free(export->events);
	map_free(&export->tasks);
	usage_free(&export->usage);
}
