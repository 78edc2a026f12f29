/*
 * What the kernel reported beside the records: its log, its tasks and its panic. These tell of much
 * else than the trace, so a cut keeps only the part that goes with its records.
 */
#include "output/export/export.h"

#include "base/lines.h"
#include "input/log/log.h"
#include "kernel/tasks.h"
#include "stream/lane.h"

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

static void put_selected_messages(struct write_job *job, FILE *out)
{
	const struct log_lane *log = job->capture->log;
	CLEANUP(lanes_free) struct lanes lanes;
	CLEANUP(lane_free) struct lane lane = { 0 };

	if (!lanes_init(&lanes, job->capture, job->selection)) {
		error_no_memory(&job->error);
		return;
	}
	lanes.repeats_console = true;
	lane_open(&lane, &lanes, cpu_count(job->capture), FIRST_MOMENT);
	for (; lane_advance(&lane); job->summary.messages++)
		put_line(out, log->messages.items[lane_ordinal(&lane)].is.line);
	lanes_check(&lanes, &job->error);
}

/* An export may lose what tied the clocks, or ruled that out, so the outcome is written down. */
static void put_log(struct exporter *export, struct period period)
{
	struct write_job *job = export->job;
	const struct ftd_selection *selection = job->selection;
	bool chooses_tasks = selection && (selection->pids.ranges.count || selection->comms.count);
	size_t start = export_draft(export).size;
	struct log_message message;
	struct log_reader log;

	if ((chooses_tasks && !job->capture->log) || !log_open(&log, job->capture, &job->error))
		return;
	if (log.clock.is_tied)
		fprintf(export->out, "clock %s %jd\n", export_clock(job->capture),
		        (intmax_t)log.clock.offset);
	else
		fputs(LOG_IS_UNTIED, export->out);
	size_t messages_start = export_draft(export).size;

	if (job->capture->log)
		put_selected_messages(job, export->out);
	while (!job->capture->log && log_next(&log, &message)) {
		if (period_has(period, message.time))
			put_line(export->out, message.line);
	}
	if (export_draft(export).size == messages_start)
		export->draft.count = start;
}

static void put_tasks(struct write_job *job, FILE *out)
{
	const struct ftd_selection *selection = job->selection;
	CLEANUP(task_list_free) struct task_list list;

	if (!task_list_read(&list, job->capture->facts, &job->error))
		return;
	put_view(out, list.heading);
	for (size_t i = 0; i < list.tasks.count; i++) {
		const struct listed_task *task = &list.tasks.items[i];
		struct stack_frame frame;

		if (selection && (!number_set_has(&selection->pids, (uint32_t)task->pid) ||
		                  !selection_has_comm(selection, task->comm)))
			continue;
		put_line(out, task->line);
		for (struct view stack = task->stack; take_frame(&stack, &frame);)
			fprintf(out, "\t%.*s\n", (int)frame.text.size, frame.text.data);
	}
}

static void put_panic(const struct ftd_crash *crash, FILE *out)
{
	if (crash->cpu >= 0)
		fprintf(out, PANIC_CPU_KEY " %d\n", crash->cpu);
	fprintf(out, PANIC_TIME_KEY " %ju\n" PANIC_MESSAGE_KEY " %s\n", (uintmax_t)crash->real_time,
	        crash->message);
}

void export_report(struct exporter *export, enum side side)
{
	const struct ftd_crash *crash = export->capture->contents.crash;
	struct period period = period_of(export->job);
	/* The tasks and the panic are of the end. */
	bool has_end = period.last == UINT64_MAX;

	if (side == SIDE_KMSG)
		put_log(export, period);
	else if (side == SIDE_TASKS && has_end)
		put_tasks(export->job, export->out);
	else if (side == SIDE_PANIC && has_end && crash)
		put_panic(crash, export->out);
}
