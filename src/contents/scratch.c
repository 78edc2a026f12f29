#include "contents/scratch.h"

#include <errno.h>
#include <fcntl.h>

#include "contents/files.h"

/* docs/inputs.md lists these for users. */
#define MAX_UNPACKED_SIZE (64ULL << 30) /* of all that a capture unpacks, or takes from a pipe */
/* Past FREE_UNPACKED_SIZE, input may grow only this many times. */
#define MAX_UNPACKED_RATIO 1000
#define FREE_UNPACKED_SIZE (1ULL << 30)

static const char *scratch_folder(void)
{
	const char *folder = secure_getenv("TMPDIR");

	return folder && *folder ? folder : P_tmpdir;
}

static bool cannot_write(const char *name, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_INPUT,
	                   "%s needs scratch space, so set TMPDIR to a folder with room; %s", name,
	                   scratch_folder());
}

static int open_nameless(void)
{
	char path[PATH_MAX];
	int fd = open(scratch_folder(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	/* NFS and some others have no O_TMPFILE. */
	snprintf(path, sizeof(path), "%s/.ftdecode-XXXXXX", scratch_folder());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

bool scratch_open(struct contents *contents, const char *name, struct raw_file *file,
                  struct ftd_error *error)
{
	*file = (struct raw_file){ .path = name, .fd = open_nameless(), .is_scratch = true };
	return file->fd < 0 ? cannot_write(name, error)
	                    : contents_keep_descriptor(contents, file->fd, error);
}

bool scratch_write(struct raw_file *file, uint64_t start, struct view bytes,
                   struct ftd_error *error)
{
	file->size = MAX(file->size, start + bytes.size);
	if (!all_zero((const uint8_t *)bytes.data, bytes.size) &&
	    !write_at(file->fd, bytes, file->offset + start))
		return cannot_write(file->path, error);
	return true;
}

bool scratch_finish(const struct raw_file *file, struct ftd_error *error)
{
	if (ftruncate(file->fd, (off_t)(file->offset + file->size)) != 0)
		return cannot_write(file->path, error);
	return true;
}

void scratch_discard(const struct raw_file *file, uint64_t end)
{
	fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)file->offset,
	          (off_t)end);
}

bool quota_check(const struct contents *contents, uint64_t total, struct ftd_error *error)
{
	static const char cure[] = "unpack it yourself, and name what it holds";

	if (total > MAX_UNPACKED_SIZE)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s holds more than the limit of %llu GiB; %s", contents->path,
		                 MAX_UNPACKED_SIZE >> 30, cure);
	if (total > FREE_UNPACKED_SIZE && total / MAX_UNPACKED_RATIO > contents->quota.packed)
		return error_set(error, FTD_ERR_LIMIT,
		                 "%s unpacks to more than the limit of %d times its size; %s",
		                 contents->path, MAX_UNPACKED_RATIO, cure);
	return true;
}

bool quota_claim(struct contents *contents, uint64_t size, struct ftd_error *error)
{
	contents->quota.unpacked += MIN(size, MAX_UNPACKED_SIZE + 1);
	return quota_check(contents, contents->quota.unpacked, error);
}
