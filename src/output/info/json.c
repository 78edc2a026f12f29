/* `ftdecode info --json`. */
#include "output/json.h"

#include "base/escape.h"
#include "output/info/missing.h"
#include "output/info/report.h"
#include "text/marks.h"

#define BUSIEST_TASKS 100

static void put_member(struct text *out, const char *name, bool known, uint64_t value)
{
	text_printf(out, ",\"%s\":", name);
	if (known)
		text_decimal(out, value);
	else
		text_puts(out, "null");
}

static void put_string_or_null(struct text *out, const char *string)
{
	if (*string)
		put_json_string(out, view_of(string));
	else
		text_puts(out, "null");
}

static void put_times(struct report *report, bool known, uint64_t first, uint64_t last)
{
	uint64_t origin = report->columns.origin;

	put_member(&report->printout.text, "first_time", known, first - MIN(origin, first));
	put_member(&report->printout.text, "last_time", known, last - MIN(origin, last));
}

static void put_totals(struct report *report, const struct ftd_summary *summary)
{
	struct text *out = &report->printout.text;

	put_member(out, "records", true, summary->records);
	put_times(report, summary->records, summary->first_time, summary->last_time);
	put_member(out, "lost", true, summary->lost);
	put_member(out, "uncounted_losses", true, summary->uncounted_losses);
	put_member(out, "damaged", true, summary->damaged);
}

static void put_machine(struct text *out, const struct ftd_machine *machine)
{
	text_puts(out, "{\"machine\":{\"release\":");
	put_string_or_null(out, machine->release);
	text_printf(out,
	            ",\"long_size\":%u,\"endian\":\"%s\",\"page_size\":%u},\n\"architecture\":",
	            machine->long_size, machine->big_endian ? "big" : "little", machine->page_size);
	put_string_or_null(out, machine->architecture);
	text_puts(out, ",\"tracer\":");
	put_json_string(out, view_of(machine->tracer));
	text_puts(out, ",\"clock\":");
	put_json_string(out, view_of(machine->clock));
	text_printf(out, ",\"clock_is_ns\":%s", machine->clock_is_ns ? "true" : "false");
}

static void put_crash(struct text *out, const struct ftd_crash *crash)
{
	text_puts(out, ",\n\"crash\":");
	if (!crash) {
		text_puts(out, "null");
		return;
	}
	text_puts(out, "{\"message\":");
	put_string_or_null(out, crash->message);
	put_member(out, "real_time", crash->real_time, crash->real_time);
	put_member(out, "cpu", crash->cpu >= 0, (uint64_t)crash->cpu);
	text_putc(out, '}');
}

static void put_buffers(struct printout *printout, const struct contents *contents)
{
	struct text *out = &printout->text;

	text_puts(out, ",\n\"buffers\":[");
	for (size_t i = 0; i < contents->buffers.count && printout_spill(printout); i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		text_puts(out, i ? ",\n{\"instance\":" : "\n{\"instance\":");
		put_json_string(out, view_of(buffer->name));
		text_printf(out, ",\"snapshot\":%s", buffer->is_snapshot ? "true" : "false");
		put_member(out, "records", buffer->records != UINT64_MAX, buffer->records);
		text_putc(out, '}');
	}
	text_putc(out, ']');
}

static void put_window(struct report *report, struct period common)
{
	struct text *out = &report->printout.text;

	text_puts(out, ",\n\"common_window\":");
	if (period_is_empty(common)) {
		text_puts(out, "null");
		return;
	}
	char *comma = out->at;

	put_times(report, true, common.first, common.last);
	*comma = '{';
	text_putc(out, '}');
}

static void put_damage(struct text *out, const struct cpu_census *cpu)
{
	const char *separator = "";

	text_puts(out, ",\"damage\":{");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		if (cpu->damage[kind]) {
			text_printf(out, "%s\"%s\":%ju", separator,
			            damage_name((enum ftd_damage)kind),
			            (uintmax_t)cpu->damage[kind]);
			separator = ",";
		}
	}
	text_putc(out, '}');
}

static void put_cpu(struct report *report, size_t index)
{
	const struct ftd_cpu *about = &cpu_at(report->capture, index)->about;
	const struct cpu_census *cpu = &report->census.cpus[index];
	struct text *out = &report->printout.text;

	text_printf(out, "{\"cpu\":%u", about->number);
	if (about->instance) {
		text_puts(out, ",\"instance\":");
		put_json_string(out, view_of(about->instance));
	}
	put_totals(report, &cpu->summary);
	put_member(out, "losses", true, cpu->losses);
	put_member(out, "overrun", about->has_stats, about->overrun);
	put_member(out, "commit_overrun", about->has_stats, about->commit_overrun);
	put_member(out, "dropped", about->has_stats, about->dropped);
	put_member(out, "unsaved", about->has_stats, report->capture->index->cpus[index].unsaved);
	put_damage(out, cpu);
	text_puts(out, ",\"activity\":[");
	for (size_t step = 0; step < ACTIVITY_STEPS; step++)
		text_printf(out, "%s%ju", step ? "," : "", (uintmax_t)cpu->steps[step]);
	text_puts(out, "],\"last_records\":[");
	for (size_t i = 0; i < cpu->last_count && printout_spill(&report->printout); i++) {
		text_puts(out, i ? ",\n" : "\n");
		render_json(report->printout.renderer, &cpu->last_records[i], out);
	}
	text_puts(out, "]}");
}

static void put_cpus(struct report *report)
{
	const char *separator = "\n";

	text_puts(&report->printout.text, ",\n\"cpus\":[");
	for (size_t i = 0; i < cpu_count(report->capture) && printout_spill(&report->printout);
	     i++) {
		if (selection_has_cpu(report->census.selection, i)) {
			text_puts(&report->printout.text, separator);
			put_cpu(report, i);
			separator = ",\n";
		}
	}
	text_putc(&report->printout.text, ']');
}

static void put_busiest(struct report *report)
{
	const struct census *census = &report->census;
	const struct count *events = census->events.items, *tasks = census->tasks.items;
	struct text *out = &report->printout.text;

	text_puts(out, ",\n\"events\":[");
	for (size_t i = 0; i < census->events.count && printout_spill(&report->printout); i++) {
		const struct ftd_event *event = &report->capture->catalog->events[events[i].key];

		text_printf(out, "%s\n{\"system\":\"%s\",\"event\":\"%s\",\"records\":%ju}",
		            i ? "," : "", event->system, event->name, (uintmax_t)events[i].records);
	}
	text_puts(out, "],\n\"tasks\":[");
	for (size_t i = 0; i < MIN(census->tasks.count, BUSIEST_TASKS); i++) {
		text_printf(out, "%s\n{\"pid\":%d,\"comm\":", i ? "," : "", (int32_t)tasks[i].key);
		put_json_string(out, view_of(tasks[i].comm));
		text_printf(out, ",\"records\":%ju}", (uintmax_t)tasks[i].records);
	}
	text_putc(out, ']');
}

void report_json(struct report *report)
{
	const struct ftd_summary *total = &report->census.total;
	struct missing missing[MAX_MISSING];
	size_t count = list_missing(report->capture, missing);
	struct text *out = &report->printout.text;

	put_machine(out, &report->capture->machine);
	put_totals(report, total);
	put_member(out, "overwritten", true, total->overwritten);
	put_member(out, "dropped", true, total->dropped);
	put_member(out, "unsaved", true, total->unsaved);
	put_member(out, "other_samples", true, total->other_samples);
	put_window(report, report->census.common);
	put_crash(out, report->capture->contents.crash);
	put_buffers(&report->printout, &report->capture->contents);
	put_cpus(report);
	put_busiest(report);
	text_puts(out, ",\n\"missing\":[");
	for (size_t i = 0; i < count; i++)
		text_printf(out, "%s\n{\"file\":\"%s\",\"cost\":\"%s\"}", i ? "," : "",
		            missing[i].name, missing[i].cost);
	text_puts(out, "]}\n");
}
