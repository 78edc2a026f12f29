/*
 * Moves a live kernel's buffers into a new folder, with all that decoding needs. It needs only
 * libc, and keeps nothing after it returns.
 *
 * The steps of one save share a job: both ends, each CPU's progress, and what to tell the caller.
 * save_run owns the job and all that it holds, on one thread, for the length of the call.
 *
 * A step that returns false has set the job's error, or the one that it was given. A step that can
 * be done without only adds to the summary's warning.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/list.h"

struct save_cpu {
	uint64_t number;
	uint64_t saved;    /* bytes in its file */
	uint64_t reserved; /* bytes that the disk has promised to its file */
	uint64_t lost;

	/* While following */
	int held_pages;     /* the live pages, if they are kept open between visits; else -1 */
	uint64_t rest_ends; /* a quiet CPU rests, as older kernels wake us for every record */
	uint64_t due;       /* the next visit, even without a word from the kernel */
};

struct save_job {
	struct ftd_save_options options;
	struct ftd_save_summary summary;
	struct ftd_error error;
	bool out_of_memory; /* in a step that can only warn */

	struct path top; /* the root of tracefs, which has the files that all instances share */
	struct path instance;
	bool mounted;      /* else a plain folder with the same layout stands in for tracefs */
	bool earlier_boot; /* the buffer is a persistent one that outlived a reboot */
	int paused_switch; /* tracing_on, while it is we who hold it off; else -1 */
	uint32_t page_size;
	uint32_t commit_size;       /* the kernel's long, which may be wider than this program's */
	LIST(struct save_cpu) cpus; /* in order of number */

	const char *dest_path;
	int dest;
	bool dest_created; /* else it was there, and empty */
	bool dest_claimed; /* all that is in it is ours */

	char text[16384];       /* what read_short read last */
	char *page;             /* room for two pages */
	size_t kernel_page;     /* the length of the first page that the kernel gave, or 0 */
	uint64_t file_limit;    /* RLIMIT_FSIZE */
	uint64_t latest_pair;   /* the trace time of the last line of wall_clock */
	uint64_t event_sources; /* hash_event_sources() when the formats were saved */
	char *cmdlines, *tgids; /* as they were saved last */

	struct pollfd *polls; /* one for each CPU while following; else NULL */
	size_t held;          /* the first CPUs, whose pages are open */
	uint64_t round_ended;
};

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline bool stop_is_asked(const struct save_job *job)
{
	return job->options.stop && job->options.stop(job->options.context);
}

/* save.c */

/* The two structs are of this version's size. The summary is filled in after a failure too. */
bool save_run(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error);
/* Adds to the summary's warning, unless it says that already. */
PRINTF_LIKE(2) void save_warn(struct save_job *job, const char *format, ...);
/* Warns that errno kept `name` from being saved, which has this `cost`. */
void save_warn_missing(struct save_job *job, const char *name, const char *cost);

/* tracefs.c */

/* Opens a file for reads that never block. */
int open_to_read(struct path path);
/*
 * Reads a short file into job->text with one read(). The kernel composes such a file anew for each
 * read, so a second one could add the tail of another version. Its data is NULL on failure.
 */
struct view read_short(struct save_job *job, struct path path);
/* Finds the instance, its CPUs and its page size, and whether it holds an earlier boot. */
bool tracefs_open(struct save_job *job);
/* Reports errno as "cannot VERB PATH", with what lies behind it. */
bool tracefs_failed(const char *verb, struct path path, struct ftd_error *error);
struct path instance_file(const struct save_job *job, const char *name);
struct path cpu_file(const struct save_job *job, const struct save_cpu *cpu, const char *name);
/* The file to drain, and the report of errno for when it does not open. */
struct path live_pages(const struct save_job *job, const struct save_cpu *cpu);
bool cannot_open_pages(struct save_job *job, const struct save_cpu *cpu);
/* The trace clock in its own units. If false, errno says why. */
bool read_trace_clock(struct save_job *job, uint64_t *now, bool *is_ns);
/* Tracing that is already off stays off. */
void pause_tracing(struct save_job *job);
void resume_tracing(struct save_job *job);

/* dest.c. Names are relative to the folder. All but the first leave a failure's cause in errno. */

bool dest_create(struct save_job *job);
/* Takes back what dest_create and later calls made. */
void dest_discard(const struct save_job *job);
/* UINT64_MAX if the file system does not tell. */
uint64_t dest_free_bytes(const struct save_job *job);
/* Reports errno as the reason why `name` could not be written. */
bool dest_failed(const struct save_job *job, const char *name, struct ftd_error *error);
int dest_open(const struct save_job *job, const char *name, int flags);
/* Closes `fd` and says whether that worked, since network file systems report a full disk there. */
bool dest_close(int *fd);
bool dest_put(const struct save_job *job, const char *name, const char *text);
/* A failure to write also goes into `error`, which may be NULL; one to read does not. */
bool dest_copy(struct save_job *job, const char *name, struct path from, struct ftd_error *error);

/* side_files.c */

void save_task_names(struct save_job *job);
/* All that decoding cannot do without: the formats, the clock, the kernel's version and so on. */
bool save_descriptions(struct save_job *job);
/* Brings the side files up to date with what the kernel has learnt since they were saved. */
void save_refresh(struct save_job *job);
/* The large files, which can also be copied later in the same boot. */
void save_symbols(struct save_job *job);
void save_log(struct save_job *job);
/* The text of a latency tracer's worst case. */
void save_worst_case(struct save_job *job);

/* tasks.c */

void save_tasks(struct save_job *job);

/* pages.c */

/* No less than the bytes of pages that the buffers hold now, as far as the kernel tells. */
uint64_t bytes_waiting(struct save_job *job);
/* Makes each CPU's folder, with an empty file for its pages, and its stats. */
bool prepare_pages(struct save_job *job);
/* Copies each CPU's stats, over any older copy, and takes the losses from them. */
bool save_stats(struct save_job *job, struct ftd_error *error);
/* Takes one CPU's turn. True if it has more pages waiting; a failure shows in the job's error. */
bool visit_cpu(struct save_job *job, struct save_cpu *cpu);
/* Empties every CPU's buffer; a failure shows in the job's error. */
void save_all_pages(struct save_job *job);
/* Gives back the room that was reserved and not used. */
void finish_pages(struct save_job *job);
/* Adds a line for the present moment to wall_clock. */
void save_clock_pair(struct save_job *job);

/* follow.c */

/*
 * Returns when the caller's stop function says so or the duration is over. With `with_symbols` it
 * starts by saving those, which takes too long to leave the buffers alone meanwhile.
 */
bool follow_buffers(struct save_job *job, bool with_symbols);
/* For the loops of long copies: while following, it visits the CPUs that cannot wait. */
void keep_following(struct save_job *job);
