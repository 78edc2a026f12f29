#include "save/io.h"

#include <errno.h>
#include <fcntl.h>

int save_open_folder(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int save_open_file(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

struct view save_read_short(int parent, const char *name, char *text, size_t capacity)
{
	AUTO_CLOSE int fd = save_open_file(parent, name);
	ssize_t length = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, capacity - 1));

	text[MAX(length, 0)] = '\0';
	return length < 0 ? (struct view){ 0 } : view_of(text);
}

char *save_read_whole(int parent, const char *name)
{
	AUTO_CLOSE int fd = save_open_file(parent, name);
	AUTO_FREE char *text = NULL;
	size_t length = 0, capacity = 0;
	ssize_t got;

	if (fd < 0)
		return NULL;
	do {
		if (length + 1 >= capacity) {
			capacity = MAX(2 * capacity, 16384);
			char *grown = realloc(text, capacity);

			if (!grown)
				return NULL;
			text = grown;
		}
		got = TEMP_FAILURE_RETRY(read(fd, text + length, capacity - length - 1));
		if (got < 0)
			return NULL;
		length += (size_t)got;
	} while (got > 0);

	char *whole = text;

	whole[length] = '\0';
	text = NULL;
	return whole;
}

bool save_close_written(int *fd)
{
	int result = close(*fd);

	*fd = -1;
	return result == 0 || errno == EINTR;
}

DIR *save_list(int parent, const char *name)
{
	int fd = save_open_folder(parent, name);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		close_descriptor(&fd);
	return listing;
}
