/* `ftdecode info --json`. */
#include "output/json.h"

#include "base/escape.h"
#include "output/info/report.h"

#define BUSIEST_TASKS 100

static void put_member(struct text *out, const char *name, bool known, uint64_t value)
{
	text_printf(out, ",\"%s\":", name);
	if (known)
		text_decimal(out, value);
	else
		text_puts(out, "null");
}

static void put_totals(struct text *out, const struct ftd_summary *summary)
{
	put_member(out, "records", true, summary->records);
	put_member(out, "first_time", summary->records, summary->first_time);
	put_member(out, "last_time", summary->records, summary->last_time);
	put_member(out, "lost", true, summary->lost);
	put_member(out, "uncounted_losses", true, summary->uncounted_losses);
	put_member(out, "damaged", true, summary->damaged);
}

static void put_machine(struct text *out, const struct ftd_machine *machine)
{
	text_puts(out, "{\"machine\":{\"release\":");
	if (*machine->release)
		put_json_string(out, span_of(machine->release));
	else
		text_puts(out, "null");
	text_printf(
		out,
		",\"long_size\":%u,\"endian\":\"%s\",\"page_size\":%u},\n\"tracer\":\"%s\",\"clock\":",
		machine->long_size, machine->big_endian ? "big" : "little", machine->page_size,
		machine->tracer);
	put_json_string(out, span_of(machine->clock));
	text_printf(out, ",\"clock_is_ns\":%s", machine->clock_is_ns ? "true" : "false");
}

static void put_last_record(void *context, const struct ftd_record *record, bool first)
{
	struct report *report = context;

	text_puts(&report->text, first ? "\n" : ",\n");
	render_json(report->renderer, record, &report->text);
}

static void put_cpu(struct report *report, const struct census *census, size_t index)
{
	const struct ftd_cpu *about = &cpu_at(report->capture, index)->about;
	const struct cpu_census *cpu = &census->cpus[index];
	struct text *out = &report->text;
	const char *separator = "";

	text_printf(out, "%s\n{\"cpu\":%u", index ? "," : "", about->number);
	put_totals(out, &cpu->summary);
	put_member(out, "losses", true, cpu->losses);
	put_member(out, "overrun", about->has_stats, about->overrun);
	put_member(out, "commit_overrun", about->has_stats, about->commit_overrun);
	put_member(out, "dropped", about->has_stats, about->dropped);
	text_puts(out, ",\"damage\":{");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		if (cpu->damage[kind]) {
			text_printf(out, "%s\"%s\":%ju", separator,
			            damage_name((enum ftd_damage)kind),
			            (uintmax_t)cpu->damage[kind]);
			separator = ",";
		}
	}
	text_puts(out, "},\"activity\":[");
	for (size_t step = 0; step < ACTIVITY_STEPS; step++)
		text_printf(out, "%s%ju", step ? "," : "", (uintmax_t)cpu->activity[step]);
	text_puts(out, "],\"last_records\":[");
	census_last_records(census, &report->lanes, index, LAST_RECORDS, put_last_record, report);
	text_puts(out, "]}");
	report_flush(report);
}

static void put_busiest(struct report *report, const struct census *census)
{
	const struct count *events = census->events.items, *tasks = census->tasks.items;
	struct text *out = &report->text;

	text_puts(out, "],\n\"events\":[");
	for (size_t i = 0; i < census->events.count; i++) {
		const struct ftd_event *event = &report->capture->catalog->events[events[i].key];

		text_printf(out, "%s\n{\"system\":\"%s\",\"event\":\"%s\",\"records\":%ju}",
		            i ? "," : "", event->system, event->name, (uintmax_t)events[i].records);
	}
	text_puts(out, "],\n\"tasks\":[");
	for (size_t i = 0; i < MIN(census->tasks.count, BUSIEST_TASKS); i++) {
		text_printf(out, "%s\n{\"pid\":%d,\"comm\":", i ? "," : "", (int32_t)tasks[i].key);
		put_json_string(out, span_of(tasks[i].comm));
		text_printf(out, ",\"records\":%ju}", (uintmax_t)tasks[i].records);
	}
}

void report_json(struct report *report, const struct census *census)
{
	struct missing missing[MAX_MISSING];
	size_t count = list_missing(report->capture, missing);
	struct text *out = &report->text;

	put_machine(out, &report->capture->machine);
	put_totals(out, &census->total);
	if (census->total.records && census->common.first <= census->common.last)
		text_printf(out, ",\n\"common_window\":{\"first_time\":%ju,\"last_time\":%ju}",
		            (uintmax_t)census->common.first, (uintmax_t)census->common.last);
	else
		text_puts(out, ",\n\"common_window\":null");
	text_puts(out, ",\n\"cpus\":[");
	for (size_t i = 0; i < cpu_count(report->capture); i++)
		put_cpu(report, census, i);
	put_busiest(report, census);
	text_puts(out, "],\n\"missing\":[");
	for (size_t i = 0; i < count; i++)
		text_printf(out, "%s\n{\"file\":\"%s\",\"cost\":\"%s\"}", i ? "," : "",
		            missing[i].name, missing[i].cost);
	text_puts(out, "]}\n");
	report_flush(report);
}
