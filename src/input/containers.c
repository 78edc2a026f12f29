/*
 * Finds out what a path holds, by its content and never by its name, and has that container's
 * reader fill in the contents. Pipes, compression and archives are peeled off first, so a reader
 * sees only a plain file. A new container is one row of the table below.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/file.h"
#include "base/threads.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/unpack.h"
#include "input/buffers.h"
#include "input/capture.h"
#include "input/dump/dump.h"
#include "input/folder/folder.h"
#include "input/hitrace/hitrace.h"
#include "input/perf/perf.h"
#include "input/sides.h"
#include "input/text/text.h"
#include "input/tracedat/tracedat.h"

#define MIN_BARE_MEMORY (4 << 20) /* no kernel runs in less */
#define MAX_NESTING 4             /* of archives and compression */
#define PATIENCE_MS 200           /* between chances to cancel, while a pipe is silent */
#define SEARCH_DEPTH 2            /* below a folder that is no capture, which may be a whole disk */

struct container {
	const char *name;
	bool (*recognises)(struct view first_bytes);
	/* The file lasts as long as the contents, whose error this is. */
	bool (*read)(struct contents *contents, const struct raw_file *file,
	             struct ftd_error *error);
	bool takes_formats;
};

static const struct container containers[] = {
	{ .name = "trace.dat", .recognises = tracedat_recognises, .read = tracedat_read },
	{ "perf.data", perf_recognises, perf_read, .takes_formats = true },
	{ .name = "hitrace file", .recognises = hitrace_recognises, .read = hitrace_read },
	{ .name = "crash dump", .recognises = dump_recognises, .read = dump_read },
};

/* It has no first bytes to be known by, so any other file that is large enough is searched. */
static const struct container bare_memory = { .name = "crash dump", .read = dump_read };

static const struct container text = { .name = "trace in text", .read = text_read };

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

static void refuse(struct contents *contents, struct view first_bytes)
{
	contents_fail(
		contents, FTD_ERR_INPUT, "%s %s", contents->path,
		first_bytes.size
			? "is no trace.dat, perf.data, crash dump, hitrace file, text or archive; for raw pages, name their folder"
			: "is empty; copy it again");
}

static bool prepare(struct contents *contents, const struct container *container)
{
	const struct ftd_open_options *options = contents->options;

	if (options->cpu_dir || (options->formats && !container->takes_formats))
		contents_fail(contents, FTD_ERR_USAGE, "%s is a %s, and %s goes with folders %s",
		              contents->path, container->name,
		              options->cpu_dir ? "`.cpu_dir`" : "`.formats`",
		              options->cpu_dir ? "only" : "and perf.data only");
	sides_read_named_btf(contents);
	return !contents->error.code;
}

static bool unpack(struct contents *contents, const struct raw_file *file, struct raw_file *single)
{
	if (ends_with(file->path, ".z01"))
		return contents_fail(
			contents, FTD_ERR_INPUT,
			"%s is one piece of a zip; join them with 'zip -s 0 NAME.zip --out whole.zip'",
			file->path);
	if (++contents->nesting > MAX_NESTING)
		return contents_fail(
			contents, FTD_ERR_LIMIT,
			"%s is packed more than the limit of %d times; unpack it yourself",
			file->path, MAX_NESTING);
	return archive_unpack(contents, file, single, &contents->error);
}

static void read_path(struct contents *contents, const char *path);

static void read_unpacked(struct contents *contents, const char *archive)
{
	const char *path = archive_find_capture(contents, archive, is_container, &contents->error);

	if (path)
		read_path(contents, path);
	const struct ftd_error effect = contents->error;

	/* Warnings go with the capture, and a damaged archive's is the likely cause. */
	if (effect.code == FTD_ERR_INPUT && contents->damaged && contents_warning(contents, 0))
		error_set(&contents->error, FTD_ERR_INPUT, "%s. As it is, %s",
		          contents_warning(contents, 0), effect.message);
	if (!path || !tree_member(contents, path) || contents->legend || contents->kallsyms.size ||
	    contents->sides[SIDE_KALLSYMS].size)
		return;
	/* A file that has no symbols comes with them beside it. */
	const char *folder =
		contents_printf(contents, "%.*s", (int)(strrchr(path, '/') - path), path);

	sides_read(contents, contents->sides, SIDE_KALLSYMS,
	           find_plain_or_compressed(contents, folder, side_names[SIDE_KALLSYMS]));
}

static void read_file(struct contents *contents, const struct raw_file *file)
{
	struct ftd_error *error = &contents->error;
	struct raw_file *kept = contents_new(contents, sizeof(*kept), NULL, error);
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if (error->code || !read_first_bytes(file, buffer, &first_bytes, error))
		return;
	const struct container *container = container_of(first_bytes);

	if (contents->options->flags & FTD_OPEN_FORMATS_ALONE &&
	    take_prefix(&first_bytes, "name: ")) {
		sides_read_named_btf(contents);
		contents_add_buffer(contents, "", false, error);
		loose_format_read(contents, file);
	} else if (!container && archive_recognises(first_bytes)) {
		if (unpack(contents, file, kept) && kept->path)
			read_file(contents, kept);
		else if (!error->code)
			read_unpacked(contents, file->path);
	} else if (!container && (file->size < MIN_BARE_MEMORY || contents->options->formats)) {
		refuse(contents, first_bytes);
	} else {
		container = container ? container : &bare_memory;
		*kept = *file;
		if (prepare(contents, container) && !container->read(contents, kept, error))
			refuse(contents, first_bytes);
	}
}

/* Fills `buffer`, unless the pipe ends first. Empty after a failure. */
static struct view receive(struct contents *contents, int fd, char *buffer, size_t size)
{
	struct ftd_error *error = &contents->error;
	size_t got = 0;

	while (got < size && !error->code && contents_progress(contents, 0, error)) {
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) <= 0)
			continue;
		ssize_t count = read(fd, buffer + got, size - got);

		if (!count)
			break;
		if (count > 0)
			got += (size_t)count;
		else if (errno != EINTR && errno != EAGAIN)
			error_errno(error, FTD_ERR_INPUT, "%s: cannot read", contents->path);
	}
	return (struct view){ buffer, error->code ? 0 : got };
}

/* Copies the bytes that have been taken from a pipe, and then the rest, to scratch space. */
static void spool(struct contents *contents, int fd, struct view first_bytes, struct raw_file *file)
{
	struct ftd_error *error = &contents->error;
	AUTO_FREE char *buffer = allocated(malloc(PIECE_SIZE), error);
	bool may_be_endless_text = text_recognises(first_bytes) && !archive_recognises(first_bytes);
	bool holds_trace = true;

	if (error->code || !scratch_open(contents, contents->path, file, error))
		return;
	for (struct view piece = first_bytes; piece.size && holds_trace;) {
		contents->quota.packed += piece.size;
		if (quota_claim(contents, piece.size, error))
			scratch_write(file, file->size, piece, error);
		if (may_be_endless_text && file->size > MAX_TEXT_BEFORE_TRACE && !error->code &&
		    scratch_finish(file, error)) {
			may_be_endless_text = false;
			text_holds_trace(file, &holds_trace, error);
		}
		piece = receive(contents, fd, buffer, PIECE_SIZE);
	}
	if (!error->code)
		scratch_finish(file, error);
}

/* A named pipe, or standard input for a `path` of "-", which may be a whole file after all. */
static void read_pipe(struct contents *contents, const char *path)
{
	int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                          : open(path, O_RDONLY | O_CLOEXEC);
	struct raw_file file = { .path = contents->path, .fd = fd };
	char buffer[FIRST_BYTES];
	struct stat status;

	if (fd < 0)
		cannot_open(contents->path, &contents->error);
	else if (contents_keep_descriptor(contents, fd, &contents->error) && isatty(fd))
		contents_fail(contents, FTD_ERR_USAGE,
		              "%s is a terminal; pipe a capture into it, or name one",
		              contents->path);
	if (contents->error.code)
		return;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0) {
		file.size = (uint64_t)status.st_size;
		LIST_PUSH(&contents->inputs.files, &contents->error, status);
		read_file(contents, &file);
		return;
	}
	struct view first_bytes = receive(contents, fd, buffer, sizeof(buffer));
	const struct container *container = container_of(first_bytes);

	/* perf's can be taken as it arrives. Any other is copied to scratch space first. */
	if (container && perf_streams(first_bytes)) {
		if (prepare(contents, container))
			perf_read_pipe(contents, first_bytes, fd, &contents->error);
	} else if (container || archive_recognises(first_bytes)) {
		spool(contents, fd, first_bytes, &file);
		read_file(contents, &file);
	} else {
		refuse(contents, first_bytes);
	}
}

/* In the folders that perf and kdump write. Debian's kdump-tools adds the date. */
static bool is_containers_name(const char *name)
{
	return matches_any("data vmcore dump.[0-9]*", name);
}

struct found_captures {
	size_t count;
	char names[600]; /* each after a space */
};

/* Finds folders with per-CPU files, and containers. What cannot be read is neither. */
static void find_captures(struct contents *contents, const char *folder, int depth,
                          struct found_captures *found)
{
	struct listing listing = tree_list(contents, folder, NULL);
	char buffer[FIRST_BYTES];
	struct view first_bytes;
	struct raw_file file;

	for (size_t i = 0; i < listing.count; i++) {
		const char *path = tree_join(contents, folder, listing.names[i]);
		size_t used = strlen(found->names);

		if (cpu_files_are_in(contents, path) ||
		    (contents_open_raw(contents, path, &file, NULL) &&
		     read_first_bytes(&file, buffer, &first_bytes, NULL) &&
		     is_container(first_bytes))) {
			bool fits = used + strlen(path) + sizeof("  ...") <= sizeof(found->names);

			if (!ends_with(found->names, " ..."))
				sprintf(found->names + used, " %s", fits ? path : "...");
			found->count++;
		} else if (depth > 1) {
			find_captures(contents, path, depth - 1, found);
		}
	}
}

/* A folder that is refused for having no pages may be one of captures. */
static void read_folder(struct contents *contents, const char *path)
{
	struct found_captures found = { 0 };

	folder_read(contents, path);
	if (contents->error.code == FTD_ERR_INPUT && contents->buffers.count == 1 &&
	    !contents->cpus.count && !contents->formats.count && !contents->options->cpu_dir)
		find_captures(contents, path, SEARCH_DEPTH, &found);
	if (found.count == 1)
		error_set(&contents->error, FTD_ERR_INPUT,
		          "%s is no capture, but holds one; name that:%s", path, found.names);
	else if (found.count)
		error_set(&contents->error, FTD_ERR_INPUT, "%s holds %zu captures; name one of:%s",
		          path, found.count, found.names);
}

static void read_path(struct contents *contents, const char *path)
{
	enum tree_kind kind = tree_kind(contents, path);
	const char *inner =
		kind == TREE_FOLDER ? tree_find(contents, path, is_containers_name) : NULL;
	struct raw_file file;
	struct stat status;

	contents->path = contents->formats_path = path;
	/* A folder stands for the container in it, unless it is a capture by itself. */
	if (inner && tree_kind(contents, inner) == TREE_FILE && !cpu_files_are_in(contents, path)) {
		read_path(contents, inner);
	} else if (kind == TREE_NOTHING && dump_lists_banks(path)) {
		if (prepare(contents, &bare_memory))
			dump_read(contents, NULL, &contents->error);
	} else if (kind == TREE_FOLDER || kind == TREE_NOTHING) {
		read_folder(contents, path);
	} else if (stat(path, &status) == 0 &&
	           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
		read_pipe(contents, path);
	} else if (contents_open_raw(contents, path, &file, &contents->error)) {
		read_file(contents, &file);
	}
}

/* Unpacks each archive on the way to a path such as "report.zip/second/trace.dat". */
static bool unpack_parents(struct contents *contents, const char *path)
{
	struct ftd_error *error = &contents->error;
	char buffer[FIRST_BYTES];
	struct raw_file file, single;
	struct view first_bytes;

	for (const char *slash = path; !error->code && tree_kind(contents, path) == TREE_NOTHING &&
	                               *slash && (slash = strchr(slash + 1, '/'));) {
		const char *parent = contents_printf(contents, "%.*s", (int)(slash - path), path);

		if (tree_kind(contents, parent) == TREE_FILE &&
		    contents_open_raw(contents, parent, &file, error) &&
		    read_first_bytes(&file, buffer, &first_bytes, error) &&
		    archive_recognises(first_bytes))
			unpack(contents, &file, &single);
	}
	return !error->code;
}

bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error)
{
	const char *name = path ? path : options->cpu_dir;
	bool is_standard_input = path && equal(path, "-");

	if (!threads_check(options->threads, error))
		return false;
	if (!name)
		return error_set(error, FTD_ERR_USAGE,
		                 "no capture given; name a folder or a file, or use `.cpu_dir`");
	name = is_standard_input ? "standard input" : contents_keep(contents, view_of(name)).data;
	contents->path = contents->formats_path = name;
	contents->options = options;
	contents->threads = options->threads;
	if (is_standard_input)
		read_pipe(contents, path);
	else if (unpack_parents(contents, name) && path)
		read_path(contents, name);
	else if (!path)
		folder_read(contents, NULL);
	sides_read_named(contents);
	if (!contents->error.code)
		buffers_merge(contents);
	contents->options = NULL;
	return contents_check_memory(contents, error) && error_check(&contents->error, error);
}
