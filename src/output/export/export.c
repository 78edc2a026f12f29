#include "output/export/export.h"

#include "base/bounds.h"
#include "ring/page.h"

#define PROGRESS_STEP 16384 /* records */

struct exported_task {
	uint64_t key;
	char comm[COMM_SIZE];
	bool varies; /* its records show more than one name */
};

bool export_init(struct exporter *export, struct write_job *job, unsigned passes)
{
	const struct ftd_capture *capture = job->capture;

	*export = (struct exporter){ .job = job,
		                     .page = malloc(capture->facts->machine.page_size),
		                     .events = calloc(capture->catalog->count, sizeof(bool)) };
	for (size_t i = 0; i < cpu_count(capture); i++)
		export->bytes_to_read += passes * cpu_at(capture, i)->pages.size;
	return (lanes_init(&export->lanes, capture, job->selection) && export->page &&
	        export->events) ||
	       error_no_memory(&job->error);
}

void export_free(struct exporter *export)
{
	lanes_free(&export->lanes);
	map_free(&export->tasks);
	renderer_free(export->renderer);
	text_free(&export->line);
	free(export->page);
	free(export->events);
}

static bool note_task(struct exporter *export, const struct ftd_record *record)
{
	struct exported_task *task = map_add(&export->tasks, (uint32_t)record->pid, sizeof(*task));

	if (!task)
		return error_no_memory(&export->job->error);
	task->varies |= task->comm[0] && !equal(task->comm, record->comm);
	if (!task->comm[0] || !equal(record->comm, UNKNOWN_COMM))
		memcpy(task->comm, record->comm, COMM_SIZE);
	return true;
}

static void note_facts(struct exporter *export, const struct ftd_record *record)
{
	const struct style *style = event_style(record->event);

	text_clear(&export->line);
	render_body(export->renderer, record, style, &export->line);
	if (style->bare)
		render_program(export->renderer, style->bare, record, &export->line);
}

static bool survey_record(struct exporter *export, const struct lane *lane,
                          struct ftd_record *previous)
{
	const struct ftd_record *record = &lane->head;

	summary_add(&export->job->summary, record);
	if (record->kind != FTD_RECORD_EVENT)
		return record->kind == FTD_RECORD_LOSS || job_accept_damage(export->job, record);
	export->job->summary.cpus += !previous->event;
	export->events[record->event->index] = true;
	if (export->renderer)
		note_facts(export, record);
	if (previous->event && previous->pid == record->pid &&
	    memcmp(previous->comm, record->comm, COMM_SIZE) == 0)
		return true;
	*previous = *record;
	return note_task(export, record);
}

bool export_cpu(struct exporter *export, size_t index, bool survey, page_fn *emit, void *context)
{
	struct write_job *job = export->job;
	struct page_writer writer = { .machine = &job->capture->facts->machine,
		                      .emit = emit,
		                      .context = context,
		                      .page = export->page };
	struct ftd_record previous = { 0 };
	CLEANUP(lane_free) struct lane lane;

	export->lanes.unnamed = !survey;
	lane_init(&lane, &export->lanes, index, 1);
	lane_rewind(&lane);
	for (uint64_t count = 0; lane_advance(&lane); count++) {
		if ((survey && !survey_record(export, &lane, &previous)) ||
		    (lane.head.kind != FTD_RECORD_DAMAGE && !page_writer_add(&writer, &lane.head)))
			return false;
		if (count % PROGRESS_STEP == 0 &&
		    !job_report_progress(job, (double)(export->bytes_read + lane_offset(&lane)) /
		                                      (double)(export->bytes_to_read + 1)))
			return false;
	}
	export->bytes_read += cpu_at(job->capture, index)->pages.size;
	if (export->lanes.io.error.code)
		return error_copy(&job->error, &export->lanes.io.error);
	export->has_pages |= writer.end != 0;
	/* A capture with no page at all would look like a failed copy. */
	if (!export->has_pages && index + 1 == cpu_count(job->capture))
		return page_writer_add_blank(&writer);
	return page_writer_flush(&writer);
}

/* Written anew, since the capture's own may be missing, wrong, or about another sub-buffer size. */
void export_header_page(const struct exporter *export, FILE *out)
{
	const struct machine *machine = &export->job->capture->facts->machine;

	fprintf(out,
	        "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	        "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
	        "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
	        "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
	        machine->long_size, page_header_size(machine),
	        machine->page_size - page_header_size(machine), machine->char_signed);
}

/*
 * A name that came from a sched_switch is written down, as that record may not be selected. A task
 * that had several is left to the switches, if any are selected.
 */
void export_cmdlines(const struct exporter *export, bool used_only, FILE *out)
{
	const struct facts *facts = export->job->capture->facts;
	const struct ftd_event *switches = export->lanes.switch_fields.event;
	const struct exported_task *used = export->tasks.items;
	const struct task *saved = facts->tasks.items;

	for (size_t i = 0; !used_only && i < facts->tasks.count; i++) {
		if (saved[i].comm[0] && !map_find(&export->tasks, saved[i].key, sizeof(*used)))
			fprintf(out, "%ju %s\n", (uintmax_t)saved[i].key, saved[i].comm);
	}
	for (size_t i = 0; i < export->tasks.count; i++) {
		if ((int32_t)used[i].key > 0 && used[i].comm[0] &&
		    !equal(used[i].comm, UNKNOWN_COMM) &&
		    !(used[i].varies && switches && export->events[switches->index]))
			fprintf(out, "%ju %s\n", (uintmax_t)used[i].key, used[i].comm);
	}
}

void export_tgids(const struct exporter *export, FILE *out)
{
	const struct exported_task *used = export->tasks.items;

	for (size_t i = 0; i < export->tasks.count; i++) {
		const struct task *task =
			facts_task(export->job->capture->facts, (int32_t)used[i].key);

		if (task && task->tgid)
			fprintf(out, "%ju %d\n", (uintmax_t)task->key, task->tgid);
	}
}

/* The release, and the stable version too where the release hides it. */
void export_release(const struct exporter *export, FILE *out)
{
	const struct facts *facts = export->job->capture->facts;
	uint32_t version = facts->machine.version;
	char number[16];

	snprintf(number, sizeof(number), "%u.%u.%u", version / 1000000, version / 1000 % 1000,
	         version % 1000);
	fputs(facts->release, out);
	if (!starts_with(facts->release, number))
		fprintf(out, " %s", number);
}

/* Cycles were scaled to nanoseconds as they were read, and trace-cmd has a name for that clock. */
const char *export_clock(const struct exporter *export)
{
	const struct ftd_capture *capture = export->job->capture;

	return capture->contents.time_map.multiplier ? "tsc2nsec" : capture->facts->clock;
}
