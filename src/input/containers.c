#include "input/containers.h"

#include "base/file.h"
#include "base/threads.h"
#include "input/folder/folder.h"
#include "input/tracedat/tracedat.h"

static bool read_by_kind(struct contents *contents, const char *path,
                         const struct ftd_open_options *options, struct ftd_error *error)
{
	if (!path || !is_file(path))
		return folder_read(contents, path, options, error);
	if (options->cpu_dir || options->formats)
		return error_set(error, FTD_ERR_USAGE,
		                 "%s is a file, and --cpu-dir and --formats go with folders only",
		                 path);
	return tracedat_read(contents, contents->path, options->instance, error);
}

bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error)
{
	if (!path && !options->cpu_dir)
		return error_set(
			error, FTD_ERR_USAGE,
			"no capture given; name a folder or a trace.dat, or use --cpu-dir");
	contents->path = arena_copy(&contents->arena, span_of(path ? path : options->cpu_dir));
	contents->formats_path = contents->path;
	contents->threads = options->threads;
	if (!contents->path)
		return error_no_memory(error);
	return threads_check(options->threads, error) &&
	       read_by_kind(contents, path, options, error) &&
	       contents_read_named(contents, options, error) &&
	       contents_finish_cpus(contents, error);
}
