/* The side files of an export, as text. */
#include "output/export/export.h"

#include "input/log/log.h"
#include "kernel/tasks.h"
#include "stream/lane.h"

/* Written anew, since the capture's own may be missing, wrong, or about another sub-buffer size. */
static void put_header_page(const struct machine *machine, FILE *out)
{
	fprintf(out,
	        "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	        "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
	        "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
	        "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
	        machine->long_size, page_header_size(machine),
	        machine->page_size - page_header_size(machine), machine->char_signed);
}

static void put_cmdlines(const struct exporter *export, FILE *out)
{
	const struct facts *facts = export->capture->facts;

	FOR_EACH(const struct task, saved, &facts->tasks) {
		if (export->is_whole && saved->comm[0] &&
		    !map_find(&export->tasks, saved->key, sizeof(struct exported_task)))
			fprintf(out, "%ju %s\n", (uintmax_t)saved->key, saved->comm);
	}
	FOR_EACH(const struct exported_task, used, &export->tasks) {
		const char *name = facts_task_name(facts, (int32_t)used->key);

		if (name || used->comm[0])
			fprintf(out, "%ju %s\n", (uintmax_t)used->key, name ? name : used->comm);
	}
}

static void put_tgids(const struct exporter *export, FILE *out)
{
	FOR_EACH(const struct exported_task, task, &export->tasks) {
		int32_t tgid = facts_tgid(export->capture->facts, (int32_t)task->key);

		if (tgid)
			fprintf(out, "%ju %d\n", (uintmax_t)task->key, tgid);
	}
}

static void put_capture_format(const struct exporter *export, FILE *out)
{
	const struct catalog *catalog = export->capture->catalog;
	struct view earlier = export->capture->contents.sides[SIDE_CAPTURE_FORMAT], line;

	fprintf(out, VERSION_KEY " %d\n" MERGED_KEY " %d\n", CAPTURE_FORMAT_VERSION,
	        export_is_merged(export));
	/* What an earlier cut left out is still missing. */
	while (take_line(&earlier, &line)) {
		if (value_after(line, CUT_KEY).data)
			put_line(out, line);
	}
	for (size_t i = 0; i < catalog->count; i++) {
		if (export->events[i].cut)
			fprintf(out, "%s %s:%s\n", cut_keys[export->events[i].cut],
			        catalog->events[i].system, catalog->events[i].name);
	}
}

/* A line of gaps or of task_names, unless saved_cmdlines makes it needless. */
static void put_note(const struct exporter *export, const struct cpu_note *note, FILE *out)
{
	const struct exported_task *task = map_find(&export->tasks, note->pid, sizeof(*task));
	bool is_name = note->kind == NOTE_NAME;

	if (is_name && !task->needs_table)
		return;
	fprintf(out, "%ju %ju ", (uintmax_t)note->cpu, (uintmax_t)note->offset);
	if (is_name)
		fprintf(out, "%ju ", (uintmax_t)note->pid);
	else
		fputs(note_names[note->kind], out);
	if (note->kind == NOTE_EPOCH)
		fprintf(out, " %ju", (uintmax_t)note->epoch);
	for (const char *at = note->comm; is_name && *at; at++) {
		if (is_printable(*at) && *at != ' ' && *at != '%')
			fputc(*at, out);
		else
			fprintf(out, "%%%02X", (uint8_t)*at);
	}
	fputc('\n', out);
}

/*
 * The kernel's log, its tasks and its panic tell of much else than the trace, so a cut keeps only
 * the part that goes with its records. Where no times bound a cut, its own records may.
 */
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
static void put_log(struct exporter *export)
{
	struct write_job *job = export->job;
	struct period period = period_of(job);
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
	FOR_EACH(const struct listed_task, task, &list.tasks) {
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

/* The stable version follows the release where that hides it. */
void export_release(const struct exporter *export)
{
	const struct facts *facts = export->capture->facts;
	uint32_t version = facts->machine.version;
	char number[16];

	snprintf(number, sizeof(number), "%u.%u.%u", version / 1000000, version / 1000 % 1000,
	         version % 1000);
	fputs(version ? facts->release : "unknown", export->out);
	if (version && !starts_with(facts->release, number))
		fprintf(export->out, " %s", number);
	if (*facts->architecture)
		fprintf(export->out, " %s", facts->architecture);
}

/* A cut may leave only one of the merged buffers with records, and must still print as they did. */
static struct view tracer_of(const struct exporter *export, const char *instance)
{
	const struct contents_buffer *buffer =
		export_is_merged(export) && !export->job->selection
			? contents_find_buffer(&export->capture->contents, view_of(instance))
			: NULL;
	struct view own = buffer ? trim(buffer->sides[SIDE_TRACER]) : view_of(""), line;

	return take_line(&own, &line) ? line : view_of(export->capture->facts->tracer);
}

bool export_side(struct exporter *export, const char *instance, enum side side)
{
	struct view original = export->capture->contents.sides[side];
	struct facts *facts = export->capture->facts;
	const struct usage *usage = &export->usage;
	size_t start = export_draft(export).size;
	FILE *out = export->out;
	/* The tasks and the panic are of the end. */
	bool has_end = period_of(export->job).last == UINT64_MAX;

	if (export->job->error.code || (*instance && !side_is_per_buffer(side)))
		return false;
	switch (side) {
	case SIDE_HEADER_PAGE:
		put_header_page(&facts->machine, out);
		break;
	case SIDE_CMDLINES:
		put_cmdlines(export, out);
		return true;
	case SIDE_TGIDS:
		put_tgids(export, out);
		break;
	case SIDE_PRINTK_FORMATS:
		if (!original.data && !usage->strings.count)
			return false;
		strings_write(&facts->strings, export->is_whole ? NULL : &usage->strings, out);
		return true;
	case SIDE_KALLSYMS:
		symbols_write(&facts->symbols, export->is_whole ? NULL : &usage->symbols, out);
		return symbols_table(&facts->symbols);
	case SIDE_MODULES:
		if (export->is_whole || usage->symbols.count)
			put_view(out, original);
		break;
	case SIDE_CLOCK:
		fprintf(out, "[%.40s]\n", export_clock(export->capture));
		break;
	case SIDE_TRACER:
		put_line(out, tracer_of(export, instance));
		break;
	case SIDE_VERSION:
		if (!export_has_release(export))
			return false;
		fputs("Linux version ", out);
		export_release(export);
		fputc('\n', out);
		break;
	case SIDE_CONFIG:
		if (facts->machine.hz)
			fprintf(out, "CONFIG_HZ=%u\n", facts->machine.hz);
		break;
	case SIDE_WALL_CLOCK:
		FOR_EACH(const struct clock_tie, tie, &facts->ties)
			fprintf(out, "%ju %ju\n", (uintmax_t)tie->trace_time,
			        (uintmax_t)tie->real_time);
		break;
	case SIDE_CAPTURE_FORMAT:
		put_capture_format(export, out);
		break;
	case SIDE_GAPS:
	case SIDE_TASK_NAMES:
		for (size_t i = 0; i < cpu_count(export->capture); i++) {
			const note_list *notes =
				side == SIDE_GAPS ? &export->cpus[i].gaps : &export->cpus[i].names;

			for (size_t j = 0;
			     j < notes->count && equal(export_instance(export, i), instance); j++)
				put_note(export, &notes->items[j], out);
		}
		break;
	case SIDE_KMSG:
		put_log(export);
		break;
	case SIDE_TASKS:
		if (has_end)
			put_tasks(export->job, out);
		break;
	case SIDE_PANIC:
		if (has_end && export->capture->contents.crash)
			put_panic(export->capture->contents.crash, out);
		break;
	case SIDE_SUBBUF_SIZE:
	case SIDE_LAST_BOOT:
		return false;
	default:
		put_view(out, original);
	}
	return export_draft(export).size > start;
}

void export_stats(const struct exporter *export, size_t index)
{
	FILE *out = export->out;
	const struct contents_cpu *source = cpu_at(export->capture, index);
	const struct exported_cpu *cpu = &export->cpus[index];
	const bool is_cut = export->job->selection;
	const uint64_t overrun = !is_cut || cpu->overwritten_at || cpu->summary.uncounted_losses
	                                 ? source->about.overrun
	                                 : cpu->summary.lost;
	/* What was drained into the capture now counts among the entries. */
	const uint64_t read =
		cpu->was_read_before ? number_after(source->stats, "read events:") : 0;

	fprintf(out, "entries: %ju\noverrun: %ju\ncommit overrun: %ju\nbytes: %ju\n",
	        (uintmax_t)(cpu->summary.records + cpu->unsaved), (uintmax_t)overrun,
	        (uintmax_t)(is_cut ? 0 : source->about.commit_overrun), (uintmax_t)cpu->size);
	for (struct view rest = source->stats, line; !is_cut && take_line(&rest, &line);) {
		if (value_after(line, "oldest event ts:").data || value_after(line, "now ts:").data)
			put_line(out, line);
	}
	fprintf(out, "dropped events: %ju\nread events: %ju\n",
	        (uintmax_t)(cpu->dropped_at ? source->about.dropped : 0), (uintmax_t)read);
	if (cpu->overwritten_at)
		fprintf(out, OVERWRITTEN_AT_KEY " %ju\n", (uintmax_t)cpu->overwritten_at);
	if (cpu->dropped_at)
		fprintf(out, DROPPED_AT_KEY " %ju\n", (uintmax_t)cpu->dropped_at);
}
