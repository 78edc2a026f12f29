/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time, so threads share them out.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/threads.h"
#include "contents/files.h"
#include "input/folder/folder.h"

#define FILES_PER_THREAD 256

struct format_file {
	const char *path;
	struct contents_format format; /* its text's data is NULL if there is no such file */
	size_t size;                   /* on disk */
};

struct format_files {
	struct contents *contents;
	LIST(struct format_file) all;
	int folder;  /* Walking each whole path would be a third of the cost of a file. */
	size_t skip; /* how much of each path names that folder */
	atomic_size_t found;
};

struct format_reader {
	struct arena arena;
	char bytes[MAX_FORMAT_SIZE + 1];
};

static bool list_system(struct format_files *files, const char *system, struct ftd_error *error)
{
	struct contents *contents = files->contents;
	const char *folder = tree_join(contents, contents->formats_path, system);
	struct listing events;

	if (!tree_list(contents, folder, &events, error))
		return false;
	files->skip = strlen(folder) - strlen(system);
	for (size_t i = 0; i < events.count; i++) {
		const char *path =
			tree_join(contents, tree_join(contents, folder, events.names[i]), "format");

		if (!path)
			return error_no_memory(error);
		if (!LIST_PUSH(&files->all, error,
		               (struct format_file){ path, .format.system = system }))
			return false;
	}
	return true;
}

/* One read tells its size and its kind. A stat as well would take an eighth longer. */
static bool read_from_disk(struct loop_thread *thread)
{
	struct format_files *files = thread->loop->shared;
	struct format_file *file = &files->all.items[thread->item];
	struct format_reader *reader = thread->state;

	/* Too many are refused later, and must not fill the memory first. */
	if (files->found > MAX_FORMATS)
		return true;
	AUTO_CLOSE int fd =
		openat(files->folder, file->path + files->skip, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size =
		fd < 0 ? -1
		       : TEMP_FAILURE_RETRY(pread(fd, reader->bytes, sizeof(reader->bytes), 0));

	if (size < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ESPIPE))
		return true;
	if (size < 0)
		return cannot_open(file->path, &thread->error);
	struct view bytes = { reader->bytes, file->size = (size_t)size };

	if (!contents_check_size(&(struct raw_file){ .path = file->path, .size = bytes.size },
	                         MAX_FORMAT_SIZE, &thread->error) ||
	    !contents_check_encoding(file->path, bytes, &thread->error))
		return false;
	bytes.size = clean_text(reader->bytes, bytes.size);
	file->format.text = (struct view){ arena_copy(&reader->arena, bytes), bytes.size };
	files->found++;
	if (!file->format.text.data)
		return error_no_memory(&thread->error);
	return true;
}

static bool keep_texts(struct loop_thread *thread)
{
	const struct format_files *files = thread->loop->shared;

	arena_take(&files->contents->arena, &((struct format_reader *)thread->state)->arena);
	return true;
}

static void free_reader(void *state)
{
	arena_free(&((struct format_reader *)state)->arena);
}

static bool read_listed(struct format_files *files, struct ftd_error *error)
{
	struct contents *contents = files->contents;
	bool is_unpacked = tree_is_unpacked(contents, contents->formats_path);
	AUTO_CLOSE int folder = is_unpacked ? -1 : open(contents->formats_path, O_PATH | O_CLOEXEC);
	struct parallel_loop loop = {
		.items = files->all.count,
		.threads = threads_count(contents->threads, files->all.count, FILES_PER_THREAD),
		.state_size = sizeof(struct format_reader),
		.shared = files,
		.run = read_from_disk,
		.gather = keep_texts,
		.free_state = free_reader,
	};

	files->folder = folder;
	if (!is_unpacked && folder < 0)
		return cannot_open(contents->formats_path, error);
	if (!is_unpacked && !parallel_loop_run(&loop, error))
		return false;
	for (size_t i = 0; i < files->all.count; i++) {
		struct format_file *file = &files->all.items[i];
		const struct tree_member *member = tree_member(contents, file->path);

		if (member && !member->is_link && !member->file.cut &&
		    !contents_read_text(contents, &member->file, MAX_FORMAT_SIZE,
		                        &file->format.text, error))
			return false;
		if (file->format.text.data &&
		    (!LIST_PUSH(&contents->inputs.format_sizes, error, file->size) ||
		     !contents_add_format(contents, file->format, error)))
			return false;
	}
	return true;
}

bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error)
{
	struct format_files files = { .contents = contents };
	struct listing systems;

	if (!tree_has_folder(contents, folder))
		return error_set(error, FTD_ERR_INPUT,
		                 "%s: no such folder; `.formats` takes the saved events/ folder",
		                 folder);
	if (is_in_tracefs(folder))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a part of the running kernel; copy it with 'cp -r', or use 'ftdecode save'",
			folder);
	contents->formats_path = contents_copy(contents, view_of(folder));
	contents->inputs.formats_folder = tree_absolute(contents, contents->formats_path);
	bool ok = tree_list(contents, contents->formats_path, &systems, error);

	for (size_t i = 0; ok && i < systems.count; i++)
		ok = list_system(&files, systems.names[i], error);
	ok = ok && read_listed(&files, error);
	free(files.all.items);
	return ok;
}
