/*
 * What the kernel reported beside the records: its log, its tasks and its panic. These tell of much
 * else than the trace, so a cut keeps only the part that goes with its records.
 */
#include "output/export/sides.h"

#include "base/lines.h"
#include "input/log/log.h"
#include "kernel/tasks.h"
#include "stream/lane.h"

static bool chooses_tasks(const struct ftd_selection *selection)
{
	return selection && (selection->pids.ranges.count || selection->comms.count);
}

/* Where no times bound a cut, its own records may. */
static struct period period_of(const struct write_job *job)
{
	const struct ftd_selection *selection = job->selection;

	if (!selection)
		return ALL_TIME;
	struct period period = selection->times;

	if (selection->chosen || selection->matches)
		period = (struct period){ job->summary.first_time, job->summary.last_time };
	period.first = MAX(period.first, selection->least.key);
	for (size_t i = 0; i < lane_count(job->capture); i++) {
		if (selection->cpus[i].skip)
			period.first = MAX(period.first, job->summary.first_time);
	}
	return period;
}

static void put_line(struct view line, FILE *out)
{
	put_view(out, line);
	fputc('\n', out);
}

static bool put_selected_messages(struct write_job *job, FILE *out)
{
	const struct log_lane *log = job->capture->log;
	CLEANUP(lanes_free) struct lanes lanes;
	CLEANUP(lane_free) struct lane lane = { 0 };

	if (!lanes_init(&lanes, job->capture, job->selection))
		return error_no_memory(&job->error);
	lanes.repeats_console = true;
	lane_init(&lane, &lanes, cpu_count(job->capture), 1);
	for (lane_rewind(&lane); lane_advance(&lane); job->summary.messages++)
		put_line(log->messages.items[lane_ordinal(&lane)].is.line, out);
	return lanes_check(&lanes, &job->error);
}

/* An export may lose what tied the clocks, or ruled that out, so the outcome is written down. */
static bool put_log(struct write_job *job, struct draft *draft)
{
	struct facts *facts = job->capture->facts;
	struct period period = period_of(job);
	struct log_message message;
	struct log_reader log;

	if (chooses_tasks(job->selection) && !job->capture->log)
		return true;
	if (!log_open(&log, facts, &job->error))
		return false;
	if (log.clock.is_tied)
		fprintf(draft->out, "clock %s %jd\n", export_clock(job->capture),
		        (intmax_t)log.clock.offset);
	else
		fputs(LOG_IS_UNTIED, draft->out);
	size_t start = draft_size(draft);

	if (job->capture->log && !put_selected_messages(job, draft->out))
		return false;
	while (!job->capture->log && log_next(&log, &message)) {
		if (period_has(period, message.time))
			put_line(message.line, draft->out);
	}
	if (draft_size(draft) == start)
		draft->size = 0;
	return true;
}

static bool is_selected(const struct ftd_selection *selection, const struct listed_task *task)
{
	return !selection || (number_set_has(&selection->pids, (uint32_t)task->pid) &&
	                      selection_has_comm(selection, task->comm));
}

static bool put_tasks(struct write_job *job, FILE *out)
{
	CLEANUP(task_list_free) struct task_list list;

	if (!task_list_read(&list, job->capture->facts, &job->error))
		return false;
	put_view(out, list.heading);
	for (size_t i = 0; i < list.tasks.count; i++) {
		const struct listed_task *task = &list.tasks.items[i];
		struct stack_frame frame;

		if (!is_selected(job->selection, task))
			continue;
		put_line(task->line, out);
		for (struct view stack = task->stack; take_frame(&stack, &frame);)
			fprintf(out, "\t%.*s\n", (int)frame.text.size, frame.text.data);
	}
	return true;
}

static void put_panic(const struct ftd_crash *crash, FILE *out)
{
	if (crash->cpu >= 0)
		fprintf(out, PANIC_CPU_KEY " %d\n", crash->cpu);
	fprintf(out, PANIC_TIME_KEY " %ju\n" PANIC_MESSAGE_KEY " %s\n", (uintmax_t)crash->real_time,
	        crash->message);
}

bool export_gather_reports(struct exporter *export)
{
	struct write_job *job = export->job;
	const struct ftd_crash *crash = job->capture->contents.crash;
	/* The tasks and the panic are of the end. */
	bool has_end = period_of(job).last == UINT64_MAX;
	struct draft *log = &export->log, *tasks = &export->listed_tasks, *panic = &export->panic;

	if (!draft_open(log) || !draft_open(tasks) || !draft_open(panic))
		return error_no_memory(&job->error);
	if (!put_log(job, log) || (has_end && !put_tasks(job, tasks->out)))
		return false;
	if (has_end && crash)
		put_panic(crash, panic->out);
	draft_size(tasks);
	draft_size(panic);
	if (log->out_of_memory || tasks->out_of_memory || panic->out_of_memory)
		return error_no_memory(&job->error);
	return true;
}
