/* `ftdecode info --json`. */
#include "output/answers/document.h"
#include "output/info/report.h"
#include "text/marks.h"

#define BUSIEST_TASKS 100

static void put_machine(struct document *doc, const struct ftd_machine *machine)
{
	bool is_text = doc->printout->capture->is_text;

	doc_object(doc, "machine");
	doc_string(if_known(doc, *machine->release), "release", machine->release);
	doc_number(if_known(doc, !is_text), "long_size", machine->long_size);
	doc_string(if_known(doc, !is_text), "endian", machine->big_endian ? "big" : "little");
	doc_number(if_known(doc, !is_text), "page_size", machine->page_size);
	doc_end(doc);
	doc_string(if_known(on_new_line(doc), *machine->architecture), "architecture",
	           machine->architecture);
	doc_string(doc, "tracer", machine->tracer);
	doc_string(doc, "clock", machine->clock);
	doc_bool(doc, "clock_is_ns", machine->clock_is_ns);
}

static void put_totals(struct document *doc, const struct ftd_summary *summary)
{
	doc_number(doc, "records", summary->records);
	doc_time(if_known(doc, summary->records), "first_time", summary->first_time);
	doc_time(if_known(doc, summary->records), "last_time", summary->last_time);
	doc_number(doc, "lost", summary->lost);
	doc_number(doc, "uncounted_losses", summary->uncounted_losses);
	doc_number(doc, "damaged", summary->damaged);
}

static void put_window(struct document *doc, struct period common)
{
	if (period_is_empty(common)) {
		doc_null(doc, "common_window");
		return;
	}
	doc_object(doc, "common_window");
	doc_time(doc, "first_time", common.first);
	doc_time(doc, "last_time", common.last);
	doc_end(doc);
}

static void put_crash(struct document *doc, const struct ftd_crash *crash)
{
	if (!crash) {
		doc_null(doc, "crash");
		return;
	}
	doc_object(doc, "crash");
	doc_string(if_known(doc, *crash->message), "message", crash->message);
	doc_number(if_known(doc, crash->real_time), "real_time", crash->real_time);
	doc_signed(if_known(doc, crash->cpu >= 0), "cpu", crash->cpu);
	doc_end(doc);
}

static void put_buffers(struct document *doc, const struct contents *contents)
{
	doc_rows(doc, "buffers", NULL);
	for (size_t i = 0; i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		doc_object(doc, NULL);
		doc_string(doc, "instance", buffer->name);
		doc_bool(doc, "snapshot", buffer->is_snapshot);
		doc_number(if_known(doc, buffer->records != UINT64_MAX), "records",
		           buffer->records);
		doc_end(doc);
	}
	doc_end(doc);
}

static void put_cpu(struct document *doc, const struct census *census, size_t index)
{
	const struct ftd_cpu *about = &cpu_at(census->capture, index)->about;
	const struct cpu_census *cpu = &census->cpus[index];

	doc_object(doc, NULL);
	doc_number(doc, "cpu", about->number);
	if (about->instance)
		doc_string(doc, "instance", about->instance);
	put_totals(doc, &cpu->summary);
	doc_number(doc, "losses", cpu->losses);
	doc_number(if_known(doc, about->has_stats), "overrun", about->overrun);
	doc_number(if_known(doc, about->has_stats), "commit_overrun", about->commit_overrun);
	doc_number(if_known(doc, about->has_stats), "dropped", about->dropped);
	doc_number(if_known(doc, about->has_stats), "unsaved",
	           census->capture->index->cpus[index].unsaved);
	doc_object(doc, "damage");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		if (cpu->damage[kind])
			doc_number(doc, damage_name((enum ftd_damage)kind), cpu->damage[kind]);
	}
	doc_end(doc);
	doc_array(doc, "activity");
	for (size_t step = 0; step < ACTIVITY_STEPS; step++)
		doc_number(doc, NULL, cpu->steps[step]);
	doc_end(doc);
	doc_rows(doc, "last_records", NULL);
	for (size_t age = (size_t)MIN(LAST_RECORDS, cpu->summary.records); age--;)
		doc_record(doc, NULL, last_record(cpu, age));
	doc_end(doc);
	doc_end(doc);
}

static void put_busiest(struct document *doc, const struct census *census)
{
	const struct census_entry *events = census->events.items, *tasks = census->tasks.items;

	doc_rows(on_new_line(doc), "events", NULL);
	for (size_t i = 0; i < census->events.count; i++) {
		const struct ftd_event *event = &census->capture->catalog->events[events[i].key];

		doc_object(doc, NULL);
		doc_string(doc, "system", event->system);
		doc_string(doc, "event", event->name);
		doc_number(doc, "records", events[i].records);
		doc_end(doc);
	}
	doc_end(doc);
	doc_rows(on_new_line(doc), "tasks", NULL);
	for (size_t i = 0; i < MIN(census->tasks.count, BUSIEST_TASKS); i++) {
		doc_object(doc, NULL);
		doc_signed(doc, "pid", (int32_t)tasks[i].key);
		doc_string(doc, "comm", tasks[i].comm);
		doc_number(doc, "records", tasks[i].records);
		doc_end(doc);
	}
	doc_end(doc);
}

static void put_missing(struct document *doc, const struct ftd_capture *capture)
{
	struct missing missing[MAX_MISSING];
	size_t count = list_missing(capture, missing);

	doc_rows(doc, "missing", NULL);
	for (size_t i = 0; i < count; i++) {
		doc_object(doc, NULL);
		doc_string(doc, "file", missing[i].name);
		doc_string(doc, "cost", missing[i].cost);
		doc_end(doc);
	}
	doc_end(doc);
}

void report_json(struct report *report)
{
	struct document *doc = &(struct document){ .printout = &report->printout };
	const struct ftd_capture *capture = report->capture;
	const struct census *census = &report->census;

	doc_object(doc, NULL);
	put_machine(doc, &capture->machine);
	put_totals(doc, &census->total);
	doc_number(doc, "overwritten", census->total.overwritten);
	doc_number(doc, "dropped", census->total.dropped);
	doc_number(doc, "unsaved", census->total.unsaved);
	doc_number(doc, "other_samples", census->total.other_samples);
	put_window(on_new_line(doc), census->common);
	put_crash(on_new_line(doc), capture->contents.crash);
	put_buffers(on_new_line(doc), &capture->contents);
	doc_rows(on_new_line(doc), "cpus", NULL);
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (selection_has_cpu(census->selection, i))
			put_cpu(doc, census, i);
	}
	doc_end(doc);
	put_busiest(doc, census);
	put_unknown(on_new_line(doc), census);
	put_missing(on_new_line(doc), capture);
	doc_end(doc);
}
