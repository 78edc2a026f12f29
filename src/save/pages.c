/*
 * Moves pages from the kernel into per_cpu/cpuN/trace_pipe_raw, and ties their clock to real time.
 *
 * Each read() of the live file removes one page from the kernel for good, also the part-filled one
 * that a writer is on, which splice() would leave behind. So room on the disk is reserved before a
 * page is read, and the page is written before the next is read: a full disk loses none, and a kill
 * at most one. Only one CPU's files are open at a time, unless the follower holds some.
 */
#include "save/save.h"

#include <sys/resource.h>

#define BYTES_PER_VISIT (1 << 20)
#define LARGEST_RESERVATION (1 << 20)
#define COMMIT_OFFSET 8
#define COMMIT_LENGTH_MASK 0x3fffffff
/* The reader's own page and the writer's part-filled one come on top of any count of bytes. */
#define SPARE_PAGES 2
#define LONGEST_PAGE_HEADER 16
#define CLOCK_TRIES 5

static struct path saved_pages(const struct save_cpu *cpu)
{
	return format_path("per_cpu/cpu%ju/trace_pipe_raw", cpu->number);
}

static bool write_failed(struct save_job *job, const struct save_cpu *cpu)
{
	return dest_failed(job, saved_pages(cpu).text, &job->error);
}

static uint64_t as_whole_pages(const struct save_job *job, uint64_t data_bytes)
{
	return (data_bytes / (job->page_size - LONGEST_PAGE_HEADER) + 1 + SPARE_PAGES) *
	       job->page_size;
}

/* No less than the bytes of pages in a CPU's buffer when it is full; UINT64_MAX if unknown. */
static uint64_t capacity_of(struct save_job *job, const struct save_cpu *cpu)
{
	struct view kilobytes = read_short(job, cpu_file(job, cpu, "buffer_size_kb"));

	if (!job->mounted || !kilobytes.data)
		return UINT64_MAX;
	return as_whole_pages(job, number_after(kilobytes, "") * 1024);
}

uint64_t bytes_waiting(struct save_job *job)
{
	uint64_t total = 0;
	struct stat file;

	FOR_EACH(const struct save_cpu, cpu, &job->cpus) {
		uint64_t bytes = capacity_of(job, cpu);
		struct view stats = read_short(job, cpu_file(job, cpu, "stats"));
		uint64_t data = number_after(stats, "entries:") ? number_after(stats, "bytes:") : 0;

		/* Stats never describe the snapshot. Older kernels let `bytes` run below zero. */
		if (stats.data && !job->options.snapshot && data <= INT64_MAX)
			bytes = MIN(bytes, data ? as_whole_pages(job, data) : 0);
		if (bytes == UINT64_MAX)
			bytes = 0;
		if (!job->mounted && stat(live_pages(job, cpu).text, &file) == 0)
			bytes = MAX(bytes, (uint64_t)file.st_size);
		total += bytes;
	}
	return total;
}

bool prepare_pages(struct save_job *job)
{
	struct rlimit limit;

	job->file_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
	job->page = malloc(2 * (size_t)job->page_size);
	if (!job->page)
		return error_no_memory(&job->error);
	for (size_t i = 0; i < job->cpus.count; i++) {
		struct path name = saved_pages(&job->cpus.items[i]);
		bool has_folder = make_folders(job->dest, name.text, S_IRWXU);
		AUTO_CLOSE int fd = has_folder ? dest_open(job, name.text, O_EXCL) : -1;

		if (fd < 0)
			return dest_failed(job, name.text, &job->error);
	}
	return job->options.snapshot || save_stats(job, &job->error);
}

void finish_pages(struct save_job *job)
{
	FOR_EACH(struct save_cpu, cpu, &job->cpus) {
		if (cpu->reserved <= cpu->saved)
			continue;
		/* This also cuts off the start of a page whose write failed. */
		AUTO_CLOSE int fd = dest_open(job, saved_pages(cpu).text, 0);

		if (fd >= 0 && ftruncate(fd, (off_t)cpu->saved) == 0)
			cpu->reserved = cpu->saved;
	}
}

bool save_stats(struct save_job *job, struct ftd_error *error)
{
	FOR_EACH(struct save_cpu, cpu, &job->cpus) {
		struct path name = format_path("per_cpu/cpu%ju/stats", cpu->number);
		struct view stats = read_short(job, instance_file(job, name.text));

		if (!stats.data) {
			save_warn_missing(job, "stats", "losses may be undercounted");
			continue;
		}
		job->summary.lost -= cpu->lost;
		cpu->lost = number_after(stats, "overrun:") +
		            number_after(stats, "commit overrun:") +
		            number_after(stats, "dropped events:");
		job->summary.lost += cpu->lost;
		/* In place, so that the final counts need no new block on a disk that is full. */
		AUTO_CLOSE int fd = dest_open(job, name.text, 0);

		if (fd < 0 || !write_all(fd, stats.data, stats.size) ||
		    ftruncate(fd, (off_t)stats.size) != 0 || !dest_close(&fd))
			return dest_failed(job, name.text, error);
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
		if (dest_free_bytes(job) < bytes + LARGEST_RESERVATION) {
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
	uint64_t page = job->page_size;
	uint64_t ahead = MIN(cpu->saved / 4, LARGEST_RESERVATION) / page * page;

	return cpu->saved + page <= cpu->reserved ||
	       (ahead > page && reserve(job, cpu, fd, ahead)) || reserve(job, cpu, fd, page);
}

/* False if the kernel has none now, or after a failure. */
static bool move_page(struct save_job *job, struct save_cpu *cpu, int from, int to)
{
	if (!make_room_for_page(job, cpu, to))
		return write_failed(job, cpu);
	/* The kernel never gives more than a page, so asking for two shows if pages have grown. */
	size_t wanted = (size_t)job->page_size * (job->mounted ? 2 : 1);
	ssize_t length = TEMP_FAILURE_RETRY(read(from, job->page, wanted));

	/* ENODEV is a CPU that has never been online. */
	if (length == 0 || (length < 0 && (errno == EAGAIN || errno == ENODEV)))
		return false;
	if (length < 0)
		return tracefs_failed("read", live_pages(job, cpu), &job->error);
	if (!job->kernel_page)
		job->kernel_page = (size_t)length;
	if (job->mounted && (size_t)length != job->kernel_page)
		return error_set(&job->error, FTD_ERR_INPUT,
		                 "%s/buffer_subbuf_size_kb changed during the save",
		                 job->instance.text);
	if (!write_all(to, job->page, (size_t)length))
		return write_failed(job, cpu);
	cpu->saved += (uint64_t)length;
	job->summary.bytes += (uint64_t)length;
	return true;
}

/*
 * A buffer that is being written may never be empty, since our own reads can be traced. Two thin
 * pages in a row show that we have reached the writer, and would only pad the file from there on.
 * One does not: it may be the rest of the page that the last visit read from.
 */
static bool move_pages(struct save_job *job, struct save_cpu *cpu, int from, int to)
{
	unsigned thin_pages = 0;

	for (uint64_t end = cpu->saved + BYTES_PER_VISIT; cpu->saved < end;) {
		if (!move_page(job, cpu, from, to))
			return false;
		uint64_t commit = load_uint(job->page + COMMIT_OFFSET, job->commit_size,
		                            BYTE_ORDER == BIG_ENDIAN);

		thin_pages =
			(commit & COMMIT_LENGTH_MASK) < job->page_size / 2 ? thin_pages + 1 : 0;
		if (job->polls && thin_pages == 2)
			return false;
	}
	return true;
}

bool visit_cpu(struct save_job *job, struct save_cpu *cpu)
{
	AUTO_CLOSE int opened = cpu->held_pages < 0 ? open_to_read(live_pages(job, cpu)) : -1;
	int from = cpu->held_pages < 0 ? opened : cpu->held_pages;

	/* The kernel removes a backup instance once the last of its records is read. */
	if (from < 0 && job->earlier_boot && job->summary.bytes &&
	    (errno == ENODEV || errno == ENOENT))
		return false;
	if (from < 0)
		return cannot_open_pages(job, cpu);
	/* Reading does not empty a plain file. */
	if (!job->mounted)
		lseek(from, (off_t)cpu->saved, SEEK_SET);
	AUTO_CLOSE int to = dest_open(job, saved_pages(cpu).text, O_APPEND);
	bool has_more = to >= 0 && move_pages(job, cpu, from, to);

	if (to < 0 || !dest_close(&to))
		return write_failed(job, cpu);
	return has_more;
}

static void empty_buffer(struct save_job *job, struct save_cpu *cpu)
{
	uint64_t start = cpu->saved, capacity = capacity_of(job, cpu);

	do {
		/* To one who follows, a stop means to finish the capture. */
		if (!job->options.follow && stop_is_asked(job)) {
			error_set(&job->error, FTD_ERR_CANCELLED, "interrupted");
			return;
		}
		if (!visit_cpu(job, cpu))
			return;
	} while (cpu->saved - start <= capacity);
	/* A trigger or another program can switch tracing back on. */
	save_warn(job, "tracing went on during the save, so newer records were left");
}

void save_all_pages(struct save_job *job)
{
	/* One CPU that cannot be read is no reason to leave the others. */
	for (size_t i = 0; i < job->cpus.count; i++) {
		if (job->error.code == FTD_OK || job->error.code == FTD_ERR_INPUT)
			empty_buffer(job, &job->cpus.items[i]);
	}
}

/*
 * Each line of wall_clock is a pair of decimal numbers: the trace clock in its own units, and
 * CLOCK_REALTIME in nanoseconds at that moment. Trace times rise from line to line, and a line that
 * starts with '#' is a comment.
 */
static bool append_clock_pair(struct save_job *job)
{
	uint64_t quickest = UINT64_MAX, trace = 0, real = 0, now;
	bool is_ns;

	/* The quickest of a few readings is the one that was disturbed least. */
	for (int try = 0; try < CLOCK_TRIES; try++) {
		uint64_t before = clock_ns(CLOCK_REALTIME);

		if (!read_trace_clock(job, &now, &is_ns))
			return false;
		uint64_t took = clock_ns(CLOCK_REALTIME) - before;

		if (took < quickest) {
			quickest = took;
			trace = now;
			real = before + took / 2;
		}
	}
	if (trace <= job->latest_pair)
		return true;
	AUTO_CLOSE int fd = dest_open(job, "wall_clock", O_APPEND);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (size < 0)
		return false;
	if (dprintf(fd, "%s%ju %ju\n", size ? "" : "# trace clock, real time in ns\n",
	            (uintmax_t)trace, (uintmax_t)real) > 0) {
		job->latest_pair = trace;
		return true;
	}
	/* Half a number would pass for another time. */
	TEMP_FAILURE_RETRY(ftruncate(fd, size));
	return false;
}

void save_clock_pair(struct save_job *job)
{
	if (!job->earlier_boot && !append_clock_pair(job))
		save_warn_missing(job, "wall_clock", "real times may be unknown");
}
