/*
 * The destination of a save: a folder that was new or empty, private to its owner.
 *
 * A side file appears whole or not at all, so a kill or a full disk never leaves half of one, and
 * never spoils the older version that it was to replace.
 */
#include "save/save.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#define UNFINISHED ".unfinished"

static bool refuse(struct save_job *job, const char *reason)
{
	return error_set(&job->error, FTD_ERR_OUTPUT, "%s %s", job->dest_path, reason);
}

static bool refuse_occupied(struct save_job *job)
{
	return refuse(job, "exists and is not an empty folder; name a new one");
}

static bool adopt_existing(struct save_job *job)
{
	AUTO_CLOSEDIR DIR *listing = open_listing(job->dest, ".");
	struct stat folder;

	if (!listing || fstat(job->dest, &folder) != 0)
		return error_errno(&job->error, FTD_ERR_OUTPUT, "cannot list %s", job->dest_path);
	/* Unlike next_name(), this counts hidden files. */
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!equal(entry->d_name, ".") && !equal(entry->d_name, ".."))
			return refuse_occupied(job);
	}
	/* Its owner could read kernel addresses, and redirect what root writes with links. */
	if (folder.st_uid != geteuid())
		return refuse(job, "belongs to another user; name a new folder");
	return true;
}

bool dest_create(struct save_job *job)
{
	const char *path = job->dest_path;
	struct path copy = format_path("%s", path);
	struct statfs mount;
	struct stat folder;

	/* A new folder under instances/ would be a new instance, with buffers of its own. */
	if (statfs(dirname(copy.text), &mount) == 0 && mount.f_type == TRACEFS_MAGIC)
		return refuse(job, "is inside tracefs; name a folder on a disk");
	job->dest_created = mkdir(path, S_IRWXU) == 0;
	if (!job->dest_created && errno != EEXIST)
		return error_errno(&job->error, FTD_ERR_OUTPUT, "cannot create %s", path);
	job->dest = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (job->dest < 0 && errno == ENOTDIR)
		return refuse_occupied(job);
	if (job->dest < 0)
		return error_errno(&job->error, FTD_ERR_OUTPUT, "cannot open %s", path);
	if (!job->dest_created && !adopt_existing(job))
		return false;
	/* Some file systems have no modes. */
	(void)fchmod(job->dest, S_IRWXU);
	if (fstat(job->dest, &folder) != 0 || folder.st_mode & (S_IRWXG | S_IRWXO))
		save_warn(job,
		          "the file system lets other users read the capture's kernel addresses");

	/* Of two saves into one empty folder, only one gets past this. */
	job->dest_claimed = mkdirat(job->dest, "per_cpu", S_IRWXU) == 0;
	if (job->dest_claimed)
		return true;
	return errno == EEXIST ? refuse_occupied(job) : dest_failed(job, "per_cpu", &job->error);
}

void dest_discard(const struct save_job *job)
{
	if (job->dest_claimed)
		remove_contents(job->dest, ".");
	if (job->dest_created)
		rmdir(job->dest_path);
}

uint64_t dest_free_bytes(const struct save_job *job)
{
	struct statvfs disk;

	/* ramfs, and so many an initramfs, has no size. */
	if (fstatvfs(job->dest, &disk) != 0 || disk.f_blocks == 0)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

bool dest_failed(const struct save_job *job, const char *name, struct ftd_error *error)
{
	return error_errno(error, FTD_ERR_OUTPUT, "cannot write %s/%s", job->dest_path, name);
}

int dest_open(const struct save_job *job, const char *name, int flags)
{
	return openat(job->dest, name, flags | O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
	              S_IRUSR | S_IWUSR);
}

bool dest_close(int *fd)
{
	int result = close(*fd);

	*fd = -1;
	return result == 0 || errno == EINTR;
}

/* Gives the unfinished file its name if it is `complete`, and else removes it. */
static bool publish(const struct save_job *job, int *fd, const char *name, bool complete)
{
	if (complete && dest_close(fd) && make_folders(job->dest, name, S_IRWXU) &&
	    renameat(job->dest, UNFINISHED, job->dest, name) == 0)
		return true;
	int cause = errno;

	unlinkat(job->dest, UNFINISHED, 0);
	errno = cause;
	return false;
}

bool dest_put(const struct save_job *job, const char *name, const char *text)
{
	AUTO_CLOSE int to = dest_open(job, UNFINISHED, O_TRUNC);

	return to >= 0 && publish(job, &to, name, write_all(to, text, strlen(text)));
}

/* As read(). /dev/kmsg gives EPIPE past overwritten messages, and EAGAIN at its end. */
static ssize_t read_some(struct save_job *job, int from, char *buffer, size_t size)
{
	ssize_t got;

	keep_following(job);
	do
		got = read(from, buffer, size);
	while (got < 0 && (errno == EINTR || errno == EPIPE));
	return got < 0 && errno == EAGAIN ? 0 : got;
}

bool dest_copy(struct save_job *job, const char *name, struct path from, struct ftd_error *error)
{
	AUTO_CLOSE int source = open_to_read(from);
	char buffer[16384];
	ssize_t got = 0;

	if (source < 0)
		return false;
	AUTO_CLOSE int to = dest_open(job, UNFINISHED, O_TRUNC);
	bool is_written = to >= 0;

	while (is_written && (got = read_some(job, source, buffer, sizeof(buffer))) > 0)
		is_written = write_all(to, buffer, (size_t)got);
	if (publish(job, &to, name, is_written && got == 0))
		return true;
	return got < 0 ? false : dest_failed(job, name, error);
}
