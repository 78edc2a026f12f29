#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

#include "base/file.h"

#define MAX_LINKS 40

char *temporary_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	int folder = slash ? (int)(slash + 1 - path) : 0;
	uint64_t random;
	char *name;

	if (getentropy(&random, sizeof(random)) != 0 ||
	    asprintf(&name, "%.*s.ftdecode-%016jx", folder, path, (uintmax_t)random) < 0)
		return NULL;
	return name;
}

/* Where a write to `path` would land, even through a link to a file that is not there yet. */
static char *follow_links(const char *path)
{
	char *current = strdup(path), target[PATH_MAX], *next;
	ssize_t size;

	for (int i = 0;
	     current && i < MAX_LINKS && (size = readlink(current, target, sizeof(target))) > 0;
	     i++) {
		const char *slash = target[0] == '/' ? NULL : strrchr(current, '/');

		if (asprintf(&next, "%.*s%.*s", slash ? (int)(slash + 1 - current) : 0, current,
		             (int)size, target) < 0)
			next = NULL;
		free(current);
		current = next;
	}
	return current;
}

static bool exists_already(const char *path, struct ftd_error *error)
{
	return error_set(
		error, FTD_ERR_OUTPUT,
		"%s exists already; give `.path` with that name to replace it, or with another",
		path);
}

static bool open_temporary(struct sink *sink, const char *path, struct ftd_error *error)
{
	sink->target = follow_links(path);
	char *name = sink->target ? temporary_name(sink->target) : NULL;

	if (!name)
		return error_no_memory(error);
	sink->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, sink->exists ? 0600 : 0666);
	if (sink->fd < 0) {
		error_errno(error, FTD_ERR_OUTPUT, "%s: cannot create it in its folder", path);
		free(name);
		return false;
	}
	sink->temporary = name;
	/* Some file systems have no modes, which is no reason to fail. */
	if (sink->exists)
		fchmod(sink->fd, sink->status.st_mode & ACCESSPERMS);
	return true;
}

bool sink_open(struct sink *sink, const struct contents *inputs,
               const struct ftd_write_options *options, struct ftd_error *error)
{
	const char *path = options->path;
	int given_fd = options->fd ? options->fd : STDOUT_FILENO;
	struct stat *status = &sink->status;

	*sink = (struct sink){ .fd = path || options->write ? -1 : given_fd,
		               .options = options,
		               .owns_fd = path,
		               .name = path ? path : "the output" };
	sink->exists = (path ? stat(path, status) : fstat(sink->fd, status)) == 0;
	if (!sink_guard(sink, inputs, error))
		return false;
	if (!path)
		return true;
	if (sink->exists && options->keep_existing)
		return exists_already(path, error);
	if (sink->exists && S_ISDIR(status->st_mode))
		return error_set(error, FTD_ERR_OUTPUT, "%s is a folder; name a file in it", path);
	bool is_descriptor = starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
	                     starts_with(path, "/proc/self/fd/");

	if (!sink->exists || (S_ISREG(status->st_mode) && !is_descriptor))
		return open_temporary(sink, path, error);
	sink->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY |
	                              (S_ISREG(status->st_mode) ? O_APPEND : 0));
	if (sink->fd < 0)
		return error_errno(error, FTD_ERR_OUTPUT, "%s: cannot open", path);
	return true;
}

static bool cannot_write(const struct sink *sink, struct ftd_error *error)
{
	return error_errno(error, errno == EPIPE ? FTD_ERR_CLOSED : FTD_ERR_OUTPUT,
	                   "cannot write %s", sink->name);
}

bool sink_write(struct sink *sink, struct view bytes, struct ftd_error *error)
{
	ftd_write_fn *write = sink->options->path ? NULL : sink->options->write;

	sink->bytes += bytes.size;
	if (!write && !write_all(sink->fd, bytes.data, bytes.size))
		return cannot_write(sink, error);
	if (write && bytes.size && !write(bytes.data, bytes.size, sink->options->context))
		return error_set(error, FTD_ERR_CANCELLED, "cancelled");
	return true;
}

void sink_reserve(struct sink *sink, uint64_t size)
{
	sink->bytes = size;
	/* It only saves time. If room is short, a write will say so. */
	fallocate(sink->fd, 0, 0, (off_t)size);
}

bool sink_write_at(const struct sink *sink, uint64_t offset, struct view bytes,
                   struct ftd_error *error)
{
	if (!write_at(sink->fd, bytes, offset))
		return cannot_write(sink, error);
	return true;
}

bool sink_commit(struct sink *sink, struct ftd_error *error)
{
	if (!sink->temporary)
		return true;
	sink->owns_fd = false;
	if (close(sink->fd) != 0)
		return cannot_write(sink, error);
	if (sink->options->keep_existing && access(sink->target, F_OK) == 0)
		return exists_already(sink->name, error);
	if (rename(sink->temporary, sink->target) != 0)
		return cannot_write(sink, error);
	free(sink->temporary);
	sink->temporary = NULL;
	return true;
}

void sink_close(struct sink *sink)
{
	if (sink->owns_fd)
		close_descriptor(&sink->fd);
	if (sink->temporary)
		unlink(sink->temporary);
	free(sink->temporary);
	free(sink->target);
}
