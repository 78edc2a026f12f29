/*
 * Writes `tasks` (see kernel/tasks.h) from /proc: each thread that is blocked or stopped. The task
 * that hangs has often been silent since before the trace began.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "save/io.h"
#include "save/stats.h"
#include "save/steps.h"

#define PF_KTHREAD 0x00200000
#define LISTED_STATES "DTt"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PPID = 4,
	STAT_FLAGS = 9,
	STAT_PROCESSOR = 39,
};

struct task_writer {
	FILE *out;
	uint64_t now;           /* on the list's clock */
	uint64_t scheduler_now; /* the same moment, as se.exec_start counts; 0 if unknown */
};

/* When the task was last on a CPU, in nanoseconds; 0 if the kernel does not say. */
static uint64_t last_ran(int folder, const char *name)
{
	char text[1024];
	struct view value =
		value_after(save_read_short(folder, name, text, sizeof(text)), "se.exec_start");
	uint64_t milliseconds, rest;

	if (!take_prefix(&value, ":"))
		return 0;
	value = trim(value);
	if (!take_number(&value, 10, &milliseconds) || !take_prefix(&value, ".") ||
	    !take_number(&value, 10, &rest))
		return 0;
	return milliseconds * 1000000 + rest;
}

/* `fields` starts at the state. */
static uint64_t stat_number(struct view fields, int wanted)
{
	struct view field = { 0 };

	for (int number = STAT_STATE; number <= wanted; number++) {
		if (!take_until(&fields, ' ', &field))
			return 0;
	}
	return number_after(field, "");
}

static void write_name(FILE *out, const char *name, const char *end)
{
	for (; name < end; name++) {
		if (is_printable(*name) && *name != '\\')
			fputc(*name, out);
		else
			fprintf(out, "\\x%02x", (uint8_t)*name);
	}
	fputc('\n', out);
}

static void write_stack(FILE *out, int folder)
{
	char text[16384];
	struct view rest = save_read_short(folder, "stack", text, sizeof(text)), line, address;

	while (take_line(&rest, &line) && take_until(&line, ' ', &address))
		fprintf(out, "\t%.*s\n", (int)line.size, line.data);
}

static void write_task(const struct task_writer *writer, int threads, const char *tgid,
                       const char *pid)
{
	AUTO_CLOSE int folder = save_open_folder(threads, pid);
	char text[1024];

	save_read_short(folder, "stat", text, sizeof(text));
	/* A name may hold any byte, so only the last parenthesis ends it. */
	const char *name = strchr(text, '('), *name_end = strrchr(text, ')');

	if (!name || !name_end || strlen(name_end) < 3 || !strchr(LISTED_STATES, name_end[2]))
		return;
	struct view fields = view_of(name_end + 2);
	uint64_t ran = last_ran(folder, "sched"), elapsed = writer->scheduler_now - ran;

	fprintf(writer->out, "task pid=%s tgid=%s ppid=%" PRIu64 " state=%c cpu=%" PRIu64, pid,
	        tgid, stat_number(fields, STAT_PPID), fields.data[0],
	        stat_number(fields, STAT_PROCESSOR));
	if (stat_number(fields, STAT_FLAGS) & PF_KTHREAD)
		fputs(" kthread=1", writer->out);
	if (ran && ran < writer->scheduler_now && elapsed < writer->now)
		fprintf(writer->out, " since=%" PRIu64, writer->now - elapsed);
	fputs(" comm=", writer->out);
	write_name(writer->out, name + 1, name_end);
	write_stack(writer->out, folder);
}

/* False, with errno set, if memory runs out. A process may end at any moment, which is no fault. */
static bool write_process(const struct task_writer *writer, int proc, const char *tgid)
{
	char path[NAME_MAX + sizeof("/task")];

	snprintf(path, sizeof(path), "%s/task", tgid);
	AUTO_CLOSEDIR DIR *threads = save_list(proc, path);

	if (!threads)
		return errno != ENOMEM;
	for (const char *pid; (pid = next_name(threads));)
		write_task(writer, dirfd(threads), tgid, pid);
	return true;
}

/* Times are on the trace's clock if that counts nanoseconds, and else on the scheduler's. */
static void write_clock(struct task_writer *writer, const struct live *live, int proc)
{
	char clocks[256];
	struct view rest = save_read_short(live->instance, "trace_clock", clocks, sizeof(clocks));
	struct view before, clock;
	struct live_stats stats;

	/* Reading its own CPU time makes the kernel bring this task's se.exec_start up to date. */
	clock_ns(CLOCK_THREAD_CPUTIME_ID);
	writer->now = writer->scheduler_now = last_ran(proc, "thread-self/sched");
	if (live_read_stats(live->instance, live->cpus.items[0], &stats) && stats.now_is_ns &&
	    take_until(&rest, '[', &before) && take_until(&rest, ']', &clock)) {
		writer->now = stats.now;
		fprintf(writer->out, "clock %.*s 0\n", (int)clock.size, clock.data);
	}
	fprintf(writer->out, "now %" PRIu64 "\n", writer->now);
}

static bool write_tasks(struct save_job *job, DIR *proc)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	struct task_writer writer = { .out = open_memstream(&text, &size) };
	bool complete = true;

	if (!writer.out)
		return false;
	write_clock(&writer, &job->live, dirfd(proc));
	for (const char *entry; complete && (entry = next_name(proc));) {
		if (is_digit(entry[0]))
			complete = write_process(&writer, dirfd(proc), entry);
	}
	complete = !ferror(writer.out) && complete;
	return fclose(writer.out) == 0 && complete && dest_put(&job->dest, "tasks", text, size);
}

void save_tasks(struct save_job *job)
{
	/* A folder that stands in for tracefs has nothing to do with this machine's tasks. */
	AUTO_CLOSEDIR DIR *proc = save_list(job->live.top, job->live.mounted ? "/proc" : "proc");

	if (proc ? !write_tasks(job, proc) : errno != ENOENT)
		save_warn_missing(job, "tasks", "only tasks that the trace shows will be known");
}
