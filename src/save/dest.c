#include "save/dest.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "save/io.h"

#define UNFINISHED ".unfinished"

/* A new folder under instances/ would be a new instance, with buffers of its own. */
static bool lies_in_tracefs(const char *path)
{
	char copy[PATH_MAX];
	struct statfs mount;

	snprintf(copy, sizeof(copy), "%s", path);
	return statfs(dirname(copy), &mount) == 0 && mount.f_type == TRACEFS_MAGIC;
}

static bool refuse_occupied(const struct dest *dest, struct ftd_error *error)
{
	return error_set(error, FTD_ERR_OUTPUT,
	                 "%s exists and is not an empty folder; name a new one", dest->path);
}

/* Unlike next_name(), this counts hidden files. */
static bool is_empty(DIR *listing)
{
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!equal(entry->d_name, ".") && !equal(entry->d_name, ".."))
			return false;
	}
	return true;
}

static bool adopt_existing(const struct dest *dest, struct ftd_error *error)
{
	AUTO_CLOSEDIR DIR *listing = save_list(dest->fd, ".");
	struct stat folder;

	if (!listing || fstat(dest->fd, &folder) != 0)
		return error_errno(error, FTD_ERR_OUTPUT, "cannot list %s", dest->path);
	if (!is_empty(listing))
		return refuse_occupied(dest, error);
	/* Its owner could read kernel addresses, and redirect what root writes with links. */
	if (folder.st_uid != geteuid())
		return error_set(error, FTD_ERR_OUTPUT,
		                 "%s belongs to another user; name a new folder", dest->path);
	return true;
}

bool dest_create(struct dest *dest, const char *path, struct ftd_error *error)
{
	dest->path = path;
	if (lies_in_tracefs(path))
		return error_set(error, FTD_ERR_OUTPUT,
		                 "%s is inside tracefs; name a folder on a disk", path);
	dest->created = mkdir(path, S_IRWXU) == 0;
	if (!dest->created && errno != EEXIST)
		return error_errno(error, FTD_ERR_OUTPUT, "cannot create %s", path);
	dest->fd = save_open_folder(AT_FDCWD, path);
	if (dest->fd < 0)
		return errno == ENOTDIR
		               ? refuse_occupied(dest, error)
		               : error_errno(error, FTD_ERR_OUTPUT, "cannot open %s", path);
	if (!dest->created && !adopt_existing(dest, error))
		return false;
	/* Some file systems have no modes: dest_is_private() tells. */
	(void)fchmod(dest->fd, S_IRWXU);

	/* Of two saves into one empty folder, only one gets past this. */
	dest->claimed = mkdirat(dest->fd, "per_cpu", S_IRWXU) == 0;
	if (!dest->claimed)
		return errno == EEXIST ? refuse_occupied(dest, error)
		                       : dest_failed(dest, "per_cpu", error);
	return true;
}

static void remove_contents(int parent, const char *name)
{
	AUTO_CLOSEDIR DIR *listing = save_list(parent, name);

	for (const char *entry; (entry = next_name(listing));) {
		if (unlinkat(dirfd(listing), entry, 0) != 0 && errno == EISDIR) {
			remove_contents(dirfd(listing), entry);
			unlinkat(dirfd(listing), entry, AT_REMOVEDIR);
		}
	}
}

void dest_discard(struct dest *dest)
{
	if (dest->claimed)
		remove_contents(dest->fd, ".");
	if (dest->created)
		rmdir(dest->path);
}

void dest_close(struct dest *dest)
{
	close_descriptor(&dest->fd);
}

bool dest_is_private(const struct dest *dest)
{
	struct stat folder;

	return fstat(dest->fd, &folder) == 0 && !(folder.st_mode & (S_IRWXG | S_IRWXO));
}

uint64_t dest_free_bytes(const struct dest *dest)
{
	struct statvfs disk;

	/* ramfs, and so many an initramfs, has no size. */
	if (fstatvfs(dest->fd, &disk) != 0 || disk.f_blocks == 0)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

bool dest_failed(const struct dest *dest, const char *name, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_OUTPUT, "cannot write %s/%s", dest->path, name);
}

void dest_allow_urgent_work(const struct dest *dest)
{
	if (dest->urgent_work)
		dest->urgent_work(dest->urgent_context);
}

bool dest_has(const struct dest *dest, const char *name)
{
	return faccessat(dest->fd, name, F_OK, 0) == 0;
}

bool dest_make_folder(const struct dest *dest, const char *name)
{
	return mkdirat(dest->fd, name, S_IRWXU) == 0 || errno == EEXIST;
}

int dest_open(const struct dest *dest, const char *name, int flags)
{
	return openat(dest->fd, name, flags | O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
	              S_IRUSR | S_IWUSR);
}

/* Gives the unfinished file its name if it is `complete`, and else removes it. */
static bool publish(const struct dest *dest, int *fd, const char *name, bool complete)
{
	if (complete && save_close_written(fd) &&
	    renameat(dest->fd, UNFINISHED, dest->fd, name) == 0)
		return true;

	int cause = errno;

	unlinkat(dest->fd, UNFINISHED, 0);
	errno = cause;
	return false;
}

bool dest_put(const struct dest *dest, const char *name, const char *bytes, size_t length)
{
	AUTO_CLOSE int to = dest_open(dest, UNFINISHED, O_TRUNC);

	return to >= 0 && publish(dest, &to, name, write_all(to, bytes, length));
}

static enum copy_result copy_bytes(const struct dest *dest, int from, int to)
{
	char buffer[16384];

	for (;;) {
		ssize_t got = read(from, buffer, sizeof(buffer));

		/* /dev/kmsg gives EPIPE past overwritten messages, and EAGAIN at its end. */
		if (got < 0 && (errno == EINTR || errno == EPIPE))
			continue;
		if (got <= 0)
			return got == 0 || errno == EAGAIN ? COPY_DONE : COPY_CANNOT_READ;
		if (!write_all(to, buffer, (size_t)got))
			return COPY_CANNOT_WRITE;
		dest_allow_urgent_work(dest);
	}
}

enum copy_result dest_copy(const struct dest *dest, const char *name, int from_folder,
                           const char *from_name)
{
	AUTO_CLOSE int from = save_open_file(from_folder, from_name);

	if (from < 0)
		return COPY_CANNOT_READ;

	AUTO_CLOSE int to = dest_open(dest, UNFINISHED, O_TRUNC);

	if (to < 0)
		return COPY_CANNOT_WRITE;

	enum copy_result result = copy_bytes(dest, from, to);

	if (!publish(dest, &to, name, result == COPY_DONE) && result == COPY_DONE)
		return COPY_CANNOT_WRITE;
	return result;
}
