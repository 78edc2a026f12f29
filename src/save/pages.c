/*
 * Moves pages from the kernel into per_cpu/cpuN/trace_pipe_raw.
 *
 * Each read() of the live file removes one page from the kernel for good, also the part-filled one
 * that a writer is on, which splice() would leave behind. So room on the disk is reserved before a
 * page is read, and the page is written before the next is read: a full disk loses none, and a kill
 * at most one. Only one CPU's files are open at a time, unless the caller holds some.
 * The job owns the buffers and each CPU's progress.
 */
#include "save/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "save/io.h"
#include "save/stats.h"

#define PAGES_FILE "trace_pipe_raw"
#define BYTES_PER_VISIT (1 << 20)
#define LARGEST_RESERVATION (1 << 20)
#define COMMIT_OFFSET 8
#define COMMIT_LENGTH_MASK 0x3fffffff

bool save_pages_prepare(struct save_job *job)
{
	struct rlimit limit;

	job->file_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
	job->page = malloc(2 * (size_t)job->live.page_size);
	job->cpus = calloc(job->live.cpus.count, sizeof(*job->cpus));
	if (!job->page || !job->cpus)
		return error_no_memory(job->error);
	for (uint32_t i = 0; i < job->live.cpus.count; i++) {
		uint32_t number = job->live.cpus.items[i];
		struct cpu_path path = live_cpu_path(number, PAGES_FILE);

		job->cpus[i] = (struct save_cpu){ .number = number, .held_pages = -1 };
		if (!dest_make_folder(&job->dest, live_cpu_path(number, "").text))
			return dest_failed(&job->dest, path.text, job->error);

		AUTO_CLOSE int fd = dest_open(&job->dest, path.text, O_EXCL);

		if (fd < 0)
			return dest_failed(&job->dest, path.text, job->error);
	}
	return true;
}

void save_pages_finish(struct save_job *job)
{
	for (uint32_t i = 0; i < job->live.cpus.count; i++) {
		struct save_cpu *cpu = &job->cpus[i];

		if (cpu->reserved <= cpu->saved)
			continue;

		/* This also cuts off the start of a page whose write failed. */
		AUTO_CLOSE int fd =
			dest_open(&job->dest, live_cpu_path(cpu->number, PAGES_FILE).text, 0);

		if (fd >= 0 && ftruncate(fd, (off_t)cpu->saved) == 0)
			cpu->reserved = cpu->saved;
	}
}

/* In place, so that the final counts need no new block on a disk that has filled. */
static bool overwrite(const struct dest *dest, const char *name, const char *text)
{
	AUTO_CLOSE int fd = dest_open(dest, name, 0);
	size_t length = strlen(text);

	return fd >= 0 && write_all(fd, text, length) && ftruncate(fd, (off_t)length) == 0 &&
	       save_close_written(&fd);
}

bool save_stats(struct save_job *job)
{
	for (uint32_t i = 0; i < job->live.cpus.count; i++) {
		struct save_cpu *cpu = &job->cpus[i];
		struct cpu_path path = live_cpu_path(cpu->number, "stats");
		struct live_stats stats;

		if (!live_read_stats(job->live.instance, cpu->number, &stats)) {
			save_warn_missing(job, "stats", "losses may be undercounted");
			continue;
		}
		cpu->lost = stats.lost;
		if (!overwrite(&job->dest, path.text, stats.text))
			return dest_failed(&job->dest, path.text, job->error);
	}
	return true;
}

static bool reserve(struct save_job *job, struct save_cpu *cpu, int fd, uint64_t bytes)
{
	if (cpu->saved + bytes > job->file_limit) {
		errno = EFBIG;
		return false;
	}
	if (TEMP_FAILURE_RETRY(
		    fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)cpu->saved, (off_t)bytes))) {
		if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
			return false;
		/* This file system makes no promises, so a look at its free space has to do. */
		if (dest_free_bytes(&job->dest) < bytes + LARGEST_RESERVATION) {
			errno = ENOSPC;
			return false;
		}
	}
	cpu->reserved = cpu->saved + bytes;
	return true;
}

/* Reservations grow with the file, so that thousands of idle CPUs do not hold the disk. */
static bool make_room_for_page(struct save_job *job, struct save_cpu *cpu, int fd)
{
	uint64_t page = job->live.page_size;
	uint64_t ahead = MIN(cpu->saved / 4, LARGEST_RESERVATION) / page * page;

	return cpu->saved + page <= cpu->reserved ||
	       (ahead > page && reserve(job, cpu, fd, ahead)) || reserve(job, cpu, fd, page);
}

/* The page's length; 0 if there is none now, and -1 on error. */
static ssize_t read_page(struct save_job *job, const struct save_cpu *cpu, int fd)
{
	const struct live *live = &job->live;
	/* The kernel never gives more than a page, so asking for two shows if pages have grown. */
	size_t wanted = (size_t)live->page_size * (live->mounted ? 2 : 1);
	ssize_t length = TEMP_FAILURE_RETRY(read(fd, job->page, wanted));

	/* ENODEV is a CPU that has never been online. */
	if (length == 0 || (length < 0 && (errno == EAGAIN || errno == ENODEV)))
		return 0;
	if (length < 0) {
		error_errno(job->error, FTD_ERR_INPUT, "cannot read %s/%s", live->path,
		            live_cpu_path(cpu->number, live->pages_name).text);
		return -1;
	}
	if (!job->kernel_page)
		job->kernel_page = (size_t)length;
	if (live->mounted && (size_t)length != job->kernel_page) {
		error_set(job->error, FTD_ERR_INPUT,
		          "%s/buffer_subbuf_size_kb changed during the save", live->path);
		return -1;
	}
	return length;
}

static bool page_is_under_half_full(const struct save_job *job)
{
	uint32_t narrow;
	uint64_t wide;

	memcpy(&narrow, job->page + COMMIT_OFFSET, sizeof(narrow));
	memcpy(&wide, job->page + COMMIT_OFFSET, sizeof(wide));
	return ((job->live.commit_size == 4 ? narrow : wide) & COMMIT_LENGTH_MASK) <
	       job->live.page_size / 2;
}

static enum visit_end write_failed(struct save_job *job, const struct save_cpu *cpu)
{
	dest_failed(&job->dest, live_cpu_path(cpu->number, PAGES_FILE).text, job->error);
	return VISIT_FAILED;
}

/*
 * A buffer that is being written may never be empty, since our own reads can be traced. Two thin
 * pages in a row show that we have reached the writer, and would only pad the file from there on.
 * One does not: it may be the rest of the page that the last visit read from.
 */
static enum visit_end move_pages(struct save_job *job, struct save_cpu *cpu, int from, int to,
                                 bool writers_at_work)
{
	unsigned thin_pages = 0;

	for (uint64_t end = cpu->saved + BYTES_PER_VISIT; cpu->saved < end;) {
		if (!make_room_for_page(job, cpu, to))
			return write_failed(job, cpu);

		ssize_t length = read_page(job, cpu, from);

		if (length <= 0)
			return length ? VISIT_FAILED : VISIT_CAUGHT_UP;
		if (!write_all(to, job->page, (size_t)length))
			return write_failed(job, cpu);
		cpu->saved += (uint64_t)length;
		job->summary.bytes += (uint64_t)length;
		thin_pages = page_is_under_half_full(job) ? thin_pages + 1 : 0;
		if (writers_at_work && thin_pages == 2)
			return VISIT_CAUGHT_UP;
	}
	return VISIT_MORE_WAITS;
}

static enum visit_end visit(struct save_job *job, struct save_cpu *cpu, bool writers_at_work)
{
	bool held = cpu->held_pages >= 0;
	AUTO_CLOSE int opened = held ? -1 : live_open_pages(&job->live, cpu->number, job->error);
	int from = held ? cpu->held_pages : opened;

	/* The kernel removes a backup instance once the last of its records is read. */
	if (from < 0 && job->earlier_boot && job->summary.bytes &&
	    (errno == ENODEV || errno == ENOENT))
		return VISIT_CAUGHT_UP;
	if (from < 0)
		return VISIT_FAILED;
	/* Reading does not empty a plain file. */
	if (!job->live.mounted)
		lseek(from, (off_t)cpu->saved, SEEK_SET);

	AUTO_CLOSE int to =
		dest_open(&job->dest, live_cpu_path(cpu->number, PAGES_FILE).text, O_APPEND);

	if (to < 0)
		return write_failed(job, cpu);

	enum visit_end end = move_pages(job, cpu, from, to, writers_at_work);

	return end == VISIT_FAILED || save_close_written(&to) ? end : write_failed(job, cpu);
}

enum visit_end save_new_pages(struct save_job *job, struct save_cpu *cpu)
{
	return visit(job, cpu, true);
}

static bool empty_buffer(struct save_job *job, struct save_cpu *cpu, bool cancellable)
{
	uint64_t start = cpu->saved, capacity = live_capacity(&job->live, cpu->number);
	enum visit_end end;

	do {
		if (cancellable && save_stop_asked(job))
			return error_set(job->error, FTD_ERR_CANCELLED, "interrupted");
		end = visit(job, cpu, false);
		/* A trigger or another program can switch tracing back on. */
		if (end == VISIT_MORE_WAITS && cpu->saved - start > capacity) {
			save_warn(job,
			          "tracing went on during the save, so newer records were left");
			break;
		}
	} while (end == VISIT_MORE_WAITS);
	return end != VISIT_FAILED;
}

bool save_all_pages(struct save_job *job, bool cancellable)
{
	bool complete = true;

	for (uint32_t i = 0; i < job->live.cpus.count; i++) {
		if (empty_buffer(job, &job->cpus[i], cancellable))
			continue;
		/* One CPU that cannot be read is no reason to leave the others. */
		if (job->error->code != FTD_ERR_INPUT)
			return false;
		complete = false;
	}
	return complete;
}
