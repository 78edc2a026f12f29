/* `ftdecode info --events`: the formats, with their fields. */
#include "base/escape.h"
#include "output/info/report.h"

static void list_for_people(const struct ftd_event *event, struct text *out)
{
	const struct layout *layout = event_layout(event);

	text_printf(out, "%s:%s  (ID %u)\n", event->system, event->name, event->id);
	for (size_t i = layout->common_count; i < layout->count; i++)
		text_printf(out, "    %-24s %s\n", layout->fields[i].name,
		            layout->fields[i].declared_type);
	if (event_style(event)->problem)
		text_printf(out, "    ! %s\n", event_style(event)->problem);
}

static void list_as_json(const struct ftd_event *event, struct text *out)
{
	const struct layout *layout = event_layout(event);

	text_printf(out, "{\"system\":\"%s\",\"event\":\"%s\",\"id\":%u,\"fields\":[",
	            event->system, event->name, event->id);
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];

		text_printf(
			out,
			"%s{\"name\":\"%s\",\"type\":\"%s\",\"offset\":%u,\"size\":%u,\"signed\":%s}",
			i > layout->common_count ? "," : "", field->name, field->declared_type,
			field->offset, field->size, field->element.is_signed ? "true" : "false");
	}
	text_puts(out, "],\"problem\":");
	if (event_style(event)->problem)
		put_json_string(out, span_of(event_style(event)->problem));
	else
		text_puts(out, "null");
	text_putc(out, '}');
}

void report_events(struct report *report, const bool *chosen)
{
	const struct catalog *catalog = report->capture->catalog;
	const char *separator = "\n";

	text_puts(&report->text, report->json ? "[" : "");
	for (size_t i = 0; i < catalog->count && !report->error.code; i++) {
		if (!chosen[i])
			continue;
		text_puts(&report->text, report->json ? separator : "");
		(report->json ? list_as_json : list_for_people)(&catalog->events[i], &report->text);
		separator = ",\n";
		report_flush(report);
	}
	text_puts(&report->text, report->json ? "\n]\n" : "");
	report_flush(report);
}
