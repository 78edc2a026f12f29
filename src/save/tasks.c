/*
 * Writes `tasks` (see kernel/tasks.h) from /proc: each thread that is blocked or stopped. The task
 * that hangs has often been silent since before the trace began.
 */
#include "base/escape.h"
#include "save/save.h"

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
	struct save_job *job;
	struct path proc;
	FILE *out;
	uint64_t now;           /* on the list's clock */
	uint64_t scheduler_now; /* the same moment, as se.exec_start counts; 0 if unknown */
};

/* When the task was last on a CPU, in nanoseconds; 0 if the kernel does not say. */
static uint64_t last_ran(struct save_job *job, struct path sched)
{
	struct view value = value_after(value_after(read_short(job, sched), "se.exec_start"), ":");
	uint64_t milliseconds, rest;

	if (!take_number(&value, 10, &milliseconds) || !take_prefix(&value, ".") ||
	    !take_number(&value, 10, &rest))
		return 0;
	return milliseconds * 1000000 + rest;
}

/* `fields` starts at the state. */
static uintmax_t stat_number(struct view fields, int wanted)
{
	struct view skipped;

	for (int number = STAT_STATE; number < wanted; number++)
		take_until(&fields, ' ', &skipped);
	return number_after(fields, "");
}

static void write_task(const struct task_writer *writer, const char *tgid, const char *pid)
{
	struct save_job *job = writer->job;
	struct path folder = format_path("%s/%s/task/%s", writer->proc.text, tgid, pid);
	char stat[1024];

	read_short(job, format_path("%s/stat", folder.text));
	snprintf(stat, sizeof(stat), "%.1023s", job->text);
	/* A name may hold any byte, so only the last parenthesis ends it. */
	const char *name = strchr(stat, '('), *name_end = strrchr(stat, ')');

	if (!name || !name_end || strlen(name_end) < 3 || !strchr(LISTED_STATES, name_end[2]))
		return;
	struct view fields = view_of(name_end + 2), line, address;
	uint64_t ran = last_ran(job, format_path("%s/sched", folder.text));
	uint64_t elapsed = writer->scheduler_now - ran;
	struct view stack = read_short(job, format_path("%s/stack", folder.text));

	fprintf(writer->out, "task pid=%s tgid=%s ppid=%ju state=%c cpu=%ju", pid, tgid,
	        stat_number(fields, STAT_PPID), fields.data[0],
	        stat_number(fields, STAT_PROCESSOR));
	if (stat_number(fields, STAT_FLAGS) & PF_KTHREAD)
		fputs(" kthread=1", writer->out);
	if (ran && ran < writer->scheduler_now && elapsed < writer->now)
		fprintf(writer->out, " since=%ju", (uintmax_t)(writer->now - elapsed));
	fputs(" comm=", writer->out);
	while (++name < name_end)
		fputs(escape_byte(*name).text, writer->out);
	fputc('\n', writer->out);
	while (take_line(&stack, &line) && take_until(&line, ' ', &address))
		fprintf(writer->out, "\t%.*s\n", (int)line.size, line.data);
}

/* False, with errno set, if memory runs out. A process may end at any moment, which is no fault. */
static bool write_process(const struct task_writer *writer, const char *tgid)
{
	AUTO_CLOSEDIR DIR *threads =
		opendir(format_path("%s/%s/task", writer->proc.text, tgid).text);

	for (const char *pid; (pid = next_name(threads));)
		write_task(writer, tgid, pid);
	return threads || errno != ENOMEM;
}

/* Times are on the trace's clock if that counts nanoseconds, and else on the scheduler's. */
static void write_clock(struct task_writer *writer)
{
	struct save_job *job = writer->job;
	uint64_t now;
	bool is_ns;

	/* Reading its own CPU time makes the kernel bring this task's se.exec_start up to date. */
	clock_ns(CLOCK_THREAD_CPUTIME_ID);
	writer->now = writer->scheduler_now =
		last_ran(job, format_path("%s/thread-self/sched", writer->proc.text));
	if (read_trace_clock(job, &now, &is_ns) && is_ns) {
		struct view rest = read_short(job, instance_file(job, "trace_clock")), clock;

		if (take_until(&rest, '[', &clock) && take_until(&rest, ']', &clock)) {
			writer->now = now;
			fprintf(writer->out, "clock %.*s 0\n", (int)clock.size, clock.data);
		}
	}
	fprintf(writer->out, "now %ju\n", (uintmax_t)writer->now);
}

static bool write_tasks(struct save_job *job)
{
	/* A folder that stands in for tracefs has nothing to do with this machine's tasks. */
	struct task_writer writer = { job, .proc = format_path("%s/proc",
		                                               job->mounted ? "" : job->top.text) };
	AUTO_CLOSEDIR DIR *proc = opendir(writer.proc.text);
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	bool complete = true;

	if (!proc)
		return errno == ENOENT;
	writer.out = open_memstream(&text, &size);
	if (!writer.out)
		return false;
	write_clock(&writer);
	for (const char *entry; complete && (entry = next_name(proc));) {
		if (is_digit(entry[0]))
			complete = write_process(&writer, entry);
	}
	complete = !ferror(writer.out) && complete;
	return fclose(writer.out) == 0 && complete && dest_put(job, "tasks", text);
}

void save_tasks(struct save_job *job)
{
	if (!write_tasks(job))
		save_warn_missing(job, "tasks", "only tasks that the trace shows will be known");
}
