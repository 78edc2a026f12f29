#include "input/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/file.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/unpack.h"
#include "input/text/opening.h"
#include "input/text/text.h"

#define PATIENCE_MS 200 /* between chances to cancel */

/* Fills `buffer`, unless the input ends first. */
static bool receive(struct contents *contents, int fd, char *buffer, size_t size, struct view *got,
                    struct ftd_error *error)
{
	for (*got = (struct view){ buffer, 0 }; got->size < size;) {
		if (!contents_progress(contents, 0, error))
			return false;
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) <= 0)
			continue;
		ssize_t count = read(fd, buffer + got->size, size - got->size);

		if (!count)
			break;
		if (count > 0)
			got->size += (size_t)count;
		else if (errno != EINTR && errno != EAGAIN)
			return error_errno(error, FTD_ERR_INPUT, "%s: cannot read", contents->path);
	}
	return true;
}

bool pipe_open(struct contents *contents, const char *path, struct pipe_start *pipe,
               struct raw_file *file, struct ftd_error *error)
{
	int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                          : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	*pipe = (struct pipe_start){ .fd = -1 };
	if (fd < 0)
		return cannot_open(contents->path, error);
	if (!contents_keep_descriptor(contents, fd, error))
		return false;
	if (isatty(fd))
		return error_set(error, FTD_ERR_USAGE,
		                 "%s is a terminal; pipe a capture into it, or name one",
		                 contents->path);
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0) {
		*file = (struct raw_file){ .path = contents->path,
			                   .fd = fd,
			                   .size = (uint64_t)status.st_size };
		return contents_add_input(contents, &status, error);
	}
	char *buffer = arena_alloc(&contents->arena, FIRST_BYTES);

	pipe->fd = fd;
	return buffer ? receive(contents, fd, buffer, FIRST_BYTES, &pipe->first_bytes, error)
	              : error_no_memory(error);
}

bool pipe_spool(struct contents *contents, const struct pipe_start *pipe, struct raw_file *file,
                struct ftd_error *error)
{
	AUTO_FREE char *buffer = malloc(PIECE_SIZE);

	if (!buffer)
		return error_no_memory(error);
	if (!scratch_open(contents, contents->path, file, error))
		return false;
	bool may_be_endless_text =
		text_recognises(pipe->first_bytes) && !archive_recognises(pipe->first_bytes);
	bool holds_trace = true;

	for (struct view piece = pipe->first_bytes; piece.size && holds_trace;) {
		contents->quota.packed += piece.size;
		if (!quota_claim(contents, piece.size, error) ||
		    !scratch_write(file, file->size, piece, error) ||
		    !receive(contents, pipe->fd, buffer, PIECE_SIZE, &piece, error))
			return false;
		if (!may_be_endless_text || file->size <= MAX_TEXT_BEFORE_TRACE)
			continue;
		may_be_endless_text = false;
		if (!scratch_finish(file, error) || !text_holds_trace(file, &holds_trace, error))
			return false;
	}
	return scratch_finish(file, error);
}
