/*
 * Reads events/SYSTEM/EVENT/format. A kernel has thousands of these small files, and opening them
 * is most of a short job's time, so threads share them out.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/threads.h"
#include "contents/files.h"
#include "input/folder/folder.h"

#define FILES_PER_THREAD 256
#define BUFFER_SIZE (MAX_FORMAT_SIZE + 1)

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

/* One read tells its size and its kind. A stat as well would take an eighth longer. */
static bool read_from_disk(struct loop_thread *thread)
{
	struct format_files *files = thread->loop->shared;
	struct format_file *file = &files->all.items[thread->item];
	char *buffer = thread->state;

	/* Too many are refused later, and must not fill the memory first. */
	if (files->found > MAX_FORMATS)
		return true;
	AUTO_CLOSE int fd =
		openat(files->folder, file->path + files->skip, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, buffer, BUFFER_SIZE, 0));

	if (size < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ESPIPE))
		return true;
	if (size < 0)
		return cannot_open(file->path, &thread->error);
	struct view bytes = { buffer, file->size = (size_t)size };

	if (!contents_check_size(&(struct raw_file){ .path = file->path, .size = bytes.size },
	                         MAX_FORMAT_SIZE, &thread->error) ||
	    !contents_check_encoding(file->path, bytes, &thread->error))
		return false;
	bytes.size = clean_text(buffer, bytes.size);
	files->found++;
	pthread_mutex_lock(&thread->loop->lock);
	file->format.text = contents_keep(files->contents, bytes);
	pthread_mutex_unlock(&thread->loop->lock);
	return true;
}

static void read_listed(struct format_files *files)
{
	struct contents *contents = files->contents;
	struct parallel_loop loop = {
		.items = files->all.count,
		.threads = threads_count(contents->threads, files->all.count, FILES_PER_THREAD),
		.state_size = BUFFER_SIZE,
		.shared = files,
		.run = read_from_disk,
	};

	files->folder = open(contents->formats_path, O_PATH | O_CLOEXEC);
	if (files->folder < 0)
		cannot_open(contents->formats_path, &contents->error);
	else
		parallel_loop_run(&loop, &contents->error);
	close_descriptor(&files->folder);
}

static void list_files(struct format_files *files, const char *folder)
{
	struct contents *contents = files->contents;
	struct listing systems = tree_list(contents, folder, &contents->error);

	files->skip = strlen(folder) + !ends_with(folder, "/");
	for (size_t i = 0; i < systems.count; i++) {
		const char *system = tree_join(contents, folder, systems.names[i]);
		struct listing events = tree_list(contents, system, &contents->error);
		struct format_file file = { .format.system = systems.names[i] };

		for (size_t j = 0; j < events.count; j++) {
			file.path = tree_join(
				contents, tree_join(contents, system, events.names[j]), "format");
			LIST_PUSH(&files->all, &contents->error, file);
		}
	}
}

void format_files_read(struct contents *contents, const char *folder)
{
	struct format_files files = { .contents = contents };
	struct ftd_error *error = &contents->error;

	if (!tree_has_folder(contents, folder))
		contents_fail(contents, FTD_ERR_INPUT,
		              "%s: no such folder; `.formats` takes the saved events/ folder",
		              folder);
	if (is_in_tracefs(folder))
		contents_fail(
			contents, FTD_ERR_INPUT,
			"%s is a part of the running kernel; copy it with 'cp -r', or use 'ftdecode save'",
			folder);
	if (error->code)
		return;
	contents->formats_path = contents_keep(contents, view_of(folder)).data;
	contents->inputs.formats_folder = tree_absolute(contents, contents->formats_path);
	list_files(&files, folder);
	if (!error->code && contents_check_memory(contents, error) &&
	    !tree_is_unpacked(contents, folder))
		read_listed(&files);
	for (size_t i = 0; i < files.all.count && !error->code; i++) {
		struct format_file *file = &files.all.items[i];
		const struct tree_member *member = tree_member(contents, file->path);

		if (member && !member->is_link && !member->file.cut)
			file->format.text =
				contents_read_text(contents, &member->file, MAX_FORMAT_SIZE);
		if (file->format.text.data &&
		    LIST_PUSH(&contents->inputs.format_sizes, error, file->size))
			contents_add_format(contents, file->format, error);
	}
	free(files.all.items);
}

/* The name two folders up, as in SYSTEM/EVENT/format. A file by itself does not tell. */
static const char *system_of(struct contents *contents, const char *path)
{
	char real[PATH_MAX];
	struct view rest = view_of(realpath(path, real) ? real : path), name = { 0 };
	struct view event = { 0 }, system = { 0 };

	while (take_until(&rest, '/', &name) && rest.size) {
		system = event;
		event = name;
	}
	return view_is(name, "format") && system.size ? contents_keep(contents, system).data
	                                              : "unknown";
}

void loose_format_read(struct contents *contents, const struct raw_file *file)
{
	struct contents_format format = { system_of(contents, file->path),
		                          contents_read_text(contents, file, MAX_FORMAT_SIZE) };

	contents_add_format(contents, format, &contents->error);
}

void loose_formats_read(struct contents *contents, const char *folder, int depth)
{
	const char *own = tree_join(contents, folder, "format");
	struct raw_file file;

	if (contents->error.code)
		return;
	if (tree_kind(contents, own) == TREE_FILE) {
		if (contents_open_raw(contents, own, &file, &contents->error))
			loose_format_read(contents, &file);
	} else if (depth) {
		struct listing inside = tree_list(contents, folder, &contents->error);

		for (size_t i = 0; i < inside.count; i++)
			loose_formats_read(contents, tree_join(contents, folder, inside.names[i]),
			                   depth - 1);
	}
}
