#include "input/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/file.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/unpack.h"
#include "input/text/text.h"

#define PATIENCE_MS 200 /* between chances to cancel */

struct view pipe_receive(struct contents *contents, int fd, char *buffer, size_t size)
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

int pipe_open(struct contents *contents, const char *path, struct raw_file *file)
{
	int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                          : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		cannot_open(contents->path, &contents->error);
	else if (contents_keep_descriptor(contents, fd, &contents->error) && isatty(fd))
		contents_fail(contents, FTD_ERR_USAGE,
		              "%s is a terminal; pipe a capture into it, or name one",
		              contents->path);
	if (contents->error.code)
		return -1;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0)
		return fd;
	*file = (struct raw_file){ .path = contents->path,
		                   .fd = fd,
		                   .size = (uint64_t)status.st_size };
	contents_add_input(contents, &status, &contents->error);
	return -1;
}

void pipe_spool(struct contents *contents, int fd, struct view first_bytes, struct raw_file *file)
{
	struct ftd_error *error = &contents->error;
	AUTO_FREE char *buffer = malloc(PIECE_SIZE);
	bool may_be_endless_text = text_recognises(first_bytes) && !archive_recognises(first_bytes);
	bool holds_trace = true;

	if (!buffer)
		error_no_memory(error);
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
		piece = pipe_receive(contents, fd, buffer, PIECE_SIZE);
	}
	if (!error->code)
		scratch_finish(file, error);
}
