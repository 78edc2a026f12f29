#include "input/containers.h"

#include <fnmatch.h>

#include "base/lines.h"
#include "base/threads.h"
#include "contents/buffers.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/unpack.h"
#include "input/buffers.h"
#include "input/dump/dump.h"
#include "input/folder/folder.h"
#include "input/hitrace/hitrace.h"
#include "input/perf/perf.h"
#include "input/pipe.h"
#include "input/sides.h"
#include "input/text/text.h"
#include "input/tracedat/tracedat.h"

#define MIN_BARE_MEMORY (4 << 20) /* no kernel runs in less */
#define MAX_NESTING 4             /* of archives and compression */

struct container {
	const char *name;
	bool (*recognises)(struct view first_bytes);
	/* The file starts at offset 0, and lasts as long as the contents. `error` holds none yet.
	 */
	bool (*read)(struct contents *contents, const struct raw_file *file,
	             struct ftd_error *error);
	/* If it can take this pipe as it arrives. Any other is copied to scratch space first. */
	bool (*streams)(struct view first_bytes);
	bool (*read_pipe)(struct contents *contents, struct view first_bytes, int fd,
	                  struct ftd_error *error);
	const char *in_folder[2]; /* patterns for the name of its file, if it can be a folder */
	bool takes_formats;
};

static const struct container containers[] = {
	{ .name = "trace.dat", .recognises = tracedat_recognises, .read = tracedat_read },
	{ .name = "perf.data",
	  .recognises = perf_recognises,
	  .read = perf_read,
	  .streams = perf_streams,
	  .read_pipe = perf_read_pipe,
	  .in_folder = { "data" },
	  .takes_formats = true },
	{ .name = "hitrace file", .recognises = hitrace_recognises, .read = hitrace_read },
	{ .name = "crash dump",
	  .recognises = dump_recognises,
	  .read = dump_read,
	  .in_folder = { "vmcore", "dump.[0-9]*" } /* Debian's kdump-tools adds the date */ },
};

/* It has no first bytes to be known by, so any other file that is large enough is searched. */
static const struct container bare_memory = { .name = "crash dump", .read = dump_read };

static const struct container text = { .name = "trace in text", .read = text_read };

struct opening {
	struct contents *contents;
	struct ftd_error *error;
	unsigned nesting;
};

static const struct container *container_of(struct view first_bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		if (containers[i].recognises(first_bytes))
			return &containers[i];
	}
	return !archive_recognises(first_bytes) && text_recognises(first_bytes) ? &text : NULL;
}

static bool is_container(struct view first_bytes)
{
	return container_of(first_bytes) && container_of(first_bytes) != &text;
}

static bool refuse(const struct opening *opening, struct view first_bytes)
{
	const char *cause =
		"is no trace.dat, perf.data, crash dump, hitrace file, text or archive; for raw pages, name their folder";

	if (!first_bytes.size)
		cause = "is empty; copy it again";
	return error_set(opening->error, FTD_ERR_INPUT, "%s %s", opening->contents->path, cause);
}

static bool prepare(const struct opening *opening, const struct container *container)
{
	const struct ftd_open_options *options = opening->contents->options;

	if (options->cpu_dir || (options->formats && !container->takes_formats))
		return error_set(opening->error, FTD_ERR_USAGE,
		                 "%s is a %s, and %s goes with folders %s", opening->contents->path,
		                 container->name, options->cpu_dir ? "`.cpu_dir`" : "`.formats`",
		                 options->cpu_dir ? "only" : "and perf.data only");
	return sides_read_named_btf(opening->contents, opening->error);
}

static bool move_to(const struct opening *opening, const char *path)
{
	struct contents *contents = opening->contents;

	contents->path = contents->formats_path = path;
	if (!path)
		return error_no_memory(opening->error);
	return true;
}

static bool unpack(struct opening *opening, const struct raw_file *file, struct raw_file *single)
{
	if (ends_with(file->path, ".z01"))
		return error_set(
			opening->error, FTD_ERR_INPUT,
			"%s is one piece of a zip; join them with 'zip -s 0 NAME.zip --out whole.zip'",
			file->path);
	if (++opening->nesting > MAX_NESTING)
		return error_set(opening->error, FTD_ERR_LIMIT,
		                 "%s is packed more than the limit of %d times; unpack it yourself",
		                 file->path, MAX_NESTING);
	return archive_unpack(opening->contents, file, single, opening->error);
}

static bool read_path(struct opening *opening, const char *path);

static bool read_unpacked(struct opening *opening, const char *archive)
{
	struct contents *contents = opening->contents;
	const char *path = archive_find_capture(contents, archive, is_container, opening->error);

	if (!path || !read_path(opening, path)) {
		/* Warnings go with the capture, and a damaged archive's is the likely cause. */
		const char *damage = contents->damaged ? contents_warning(contents, 0) : NULL;
		const struct ftd_error effect = *opening->error;

		if (damage && effect.code == FTD_ERR_INPUT)
			error_set(opening->error, FTD_ERR_INPUT, "%s. As it is, %s", damage,
			          effect.message);
		return false;
	}
	if (!tree_member(contents, path) || contents->legend || contents->kallsyms.size ||
	    contents->sides[SIDE_KALLSYMS].size)
		return true;
	/* A file that has no symbols comes with them beside it. */
	const char *folder =
		contents_copy(contents, (struct view){ path, (size_t)(strrchr(path, '/') - path) });
	const char *symbols = find_plain_or_compressed(contents, folder, side_names[SIDE_KALLSYMS]);

	return !symbols ||
	       sides_read(contents, contents->sides, SIDE_KALLSYMS, symbols, opening->error);
}

static bool read_file(struct opening *opening, const struct raw_file *file)
{
	struct raw_file *kept = arena_alloc(&opening->contents->arena, sizeof(*kept));
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if (!kept)
		return error_no_memory(opening->error);
	if (!read_first_bytes(file, buffer, &first_bytes, opening->error))
		return false;
	if (opening->contents->options->flags & FTD_OPEN_FORMATS_ALONE &&
	    take_prefix(&first_bytes, "name: "))
		return sides_read_named_btf(opening->contents, opening->error) &&
		       contents_add_buffer(opening->contents, "", false, opening->error) &&
		       loose_format_read(opening->contents, file, opening->error);
	const struct container *container = container_of(first_bytes);

	if (!container && archive_recognises(first_bytes))
		return unpack(opening, file, kept) &&
		       (kept->path ? read_file(opening, kept) : read_unpacked(opening, file->path));
	if (!container && (file->size < MIN_BARE_MEMORY || opening->contents->options->formats))
		return refuse(opening, first_bytes);
	container = container ? container : &bare_memory;
	*kept = *file;
	if ((!file->offset || scratch_copy(opening->contents, kept, opening->error)) &&
	    prepare(opening, container) && container->read(opening->contents, kept, opening->error))
		return true;
	return opening->error->code ? false : refuse(opening, first_bytes);
}

static bool read_pipe(struct opening *opening, const char *path)
{
	struct contents *contents = opening->contents;
	struct pipe_start pipe;
	struct raw_file file;

	if (!pipe_open(contents, path, &pipe, &file, opening->error))
		return false;
	if (pipe.fd < 0)
		return read_file(opening, &file);
	const struct container *container = container_of(pipe.first_bytes);

	if (container && container->streams && container->streams(pipe.first_bytes))
		return prepare(opening, container) &&
		       container->read_pipe(contents, pipe.first_bytes, pipe.fd, opening->error);
	if (!container && !archive_recognises(pipe.first_bytes))
		return refuse(opening, pipe.first_bytes);
	return pipe_spool(contents, &pipe, &file, opening->error) && read_file(opening, &file);
}

static bool is_containers_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(containers[i].in_folder); j++) {
			const char *pattern = containers[i].in_folder[j];

			if (pattern && fnmatch(pattern, name, 0) == 0)
				return true;
		}
	}
	return false;
}

static bool read_path(struct opening *opening, const char *path)
{
	struct contents *contents = opening->contents;
	struct raw_file file;
	struct stat status;

	if (!move_to(opening, path))
		return false;
	enum tree_kind kind = tree_kind(contents, path);
	const char *inner =
		kind == TREE_FOLDER ? tree_find(contents, path, is_containers_name) : NULL;

	/* A folder stands for the container in it, unless it is a capture by itself. */
	if (inner && tree_kind(contents, inner) == TREE_FILE && !cpu_files_are_in(contents, path))
		return read_path(opening, inner);
	if (kind == TREE_NOTHING && dump_lists_banks(path))
		return prepare(opening, &bare_memory) && dump_read(contents, NULL, opening->error);
	if (kind == TREE_FOLDER || kind == TREE_NOTHING)
		return sides_read_named_btf(contents, opening->error) &&
		       folder_read(contents, path, opening->error);
	if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return read_pipe(opening, path);
	return contents_open_raw(contents, path, &file, opening->error) &&
	       read_file(opening, &file);
}

/* Unpacks each archive on the way to a path such as "report.zip/second/trace.dat". */
static bool unpack_parents(struct opening *opening, const char *path)
{
	struct contents *contents = opening->contents;
	char buffer[FIRST_BYTES];
	struct raw_file file, single;
	struct view first_bytes;

	for (const char *slash = path; tree_kind(contents, path) == TREE_NOTHING && *slash &&
	                               (slash = strchr(slash + 1, '/'));) {
		const char *parent =
			contents_copy(contents, (struct view){ path, (size_t)(slash - path) });

		if (tree_kind(contents, parent) == TREE_FILE &&
		    !(contents_open_raw(contents, parent, &file, opening->error) &&
		      read_first_bytes(&file, buffer, &first_bytes, opening->error) &&
		      (!archive_recognises(first_bytes) || unpack(opening, &file, &single))))
			return false;
	}
	return true;
}

static bool read_named(struct opening *opening, const char *path)
{
	struct contents *contents = opening->contents;
	const char *name = path ? path : opening->contents->options->cpu_dir;

	if (!name)
		return error_set(opening->error, FTD_ERR_USAGE,
		                 "no capture given; name a folder or a file, or use `.cpu_dir`");
	if (path && equal(path, "-"))
		return move_to(opening, STANDARD_INPUT) && read_pipe(opening, path);
	if (!move_to(opening, contents_copy(contents, view_of(name))) ||
	    !unpack_parents(opening, contents->path))
		return false;
	return path ? read_path(opening, contents->path)
	            : sides_read_named_btf(contents, opening->error) &&
	                       folder_read(contents, NULL, opening->error);
}

bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error)
{
	struct ftd_error failure = { 0 };
	struct opening opening = { contents, &failure, 0 };

	contents->options = options;
	contents->threads = options->threads;
	bool ok = threads_check(options->threads, &failure) && read_named(&opening, path) &&
	          sides_read_named(contents, &failure) && buffers_merge(contents, &failure);

	contents->options = NULL;
	if (!contents_check_memory(contents, error))
		return false;
	if (!ok)
		return error_copy(error, &failure);
	return true;
}
