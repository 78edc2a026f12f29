/*
 * The destination of a save: a folder that was new or empty, private to its owner.
 *
 * A side file appears whole or not at all, so a kill or a full disk never leaves half of one, and
 * never spoils the older version that it was to replace.
 */
#include "save/job.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#define UNFINISHED ".unfinished"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static DIR *list_folder(int parent, const char *name)
{
	int fd = openat(parent, name, FOLDER_FLAGS);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		close_descriptor(&fd);
	return listing;
}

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
	AUTO_CLOSEDIR DIR *listing = list_folder(job->dest, ".");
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
	struct path copy = save_path("%s", path);
	struct statfs mount;
	struct stat folder;

	/* A new folder under instances/ would be a new instance, with buffers of its own. */
	if (statfs(dirname(copy.text), &mount) == 0 && mount.f_type == TRACEFS_MAGIC)
		return refuse(job, "is inside tracefs; name a folder on a disk");
	job->dest_created = mkdir(path, S_IRWXU) == 0;
	if (!job->dest_created && errno != EEXIST)
		return error_errno(&job->error, FTD_ERR_OUTPUT, "cannot create %s", path);
	job->dest = open(path, FOLDER_FLAGS);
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

static void remove_contents(int parent, const char *name)
{
	AUTO_CLOSEDIR DIR *listing = list_folder(parent, name);

	for (const char *entry; (entry = next_name(listing));) {
		if (unlinkat(dirfd(listing), entry, 0) != 0 && errno == EISDIR) {
			remove_contents(dirfd(listing), entry);
			unlinkat(dirfd(listing), entry, AT_REMOVEDIR);
		}
	}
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

bool dest_make_folders(const struct save_job *job, const char *name)
{
	for (const char *end = name; (end = strchr(end + 1, '/'));) {
		struct path folder = save_path("%.*s", (int)(end - name), name);

		if (mkdirat(job->dest, folder.text, S_IRWXU) != 0 && errno != EEXIST)
			return false;
	}
	return true;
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
	if (complete && dest_close(fd) && dest_make_folders(job, name) &&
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

static enum copy_result copy_bytes(struct save_job *job, int from, int to)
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
		keep_following(job);
	}
}

enum copy_result dest_copy(struct save_job *job, const char *name, struct path from)
{
	AUTO_CLOSE int source = open_to_read(from);

	if (source < 0)
		return COPY_CANNOT_READ;
	AUTO_CLOSE int to = dest_open(job, UNFINISHED, O_TRUNC);
	enum copy_result result = to < 0 ? COPY_CANNOT_WRITE : copy_bytes(job, source, to);

	if (!publish(job, &to, name, result == COPY_DONE) && result == COPY_DONE)
		return COPY_CANNOT_WRITE;
	return result;
}
