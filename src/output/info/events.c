/* `ftdecode info --events`: the formats, with their fields. */
#include "base/escape.h"
#include "output/info/report.h"

static void list_for_people(const struct ftd_event *event, struct printout *printout)
{
	const struct layout *layout = event_layout(event);
	struct text *out = &printout->text;

	printout_color(printout, COLOR_HEADING);
	text_printf(out, "%s:%s", event->system, event->name);
	printout_color(printout, COLOR_NONE);
	text_printf(out, "  (ID %u)\n", event->id);
	for (size_t i = layout->common_count; i < layout->count; i++)
		printout_paragraph(printout, 29, "    %-24s %s", layout->fields[i].name,
		                   layout->fields[i].declared_type);
	if (event_style(event)->problem)
		printout_paragraph(printout, 6, "    ! %s", event_style(event)->problem);
}

static void list_as_json(const struct ftd_event *event, struct text *out)
{
	const struct layout *layout = event_layout(event);

	text_printf(out, "{\"system\":\"%s\",\"event\":\"%s\",\"id\":%u,\"fields\":[",
	            event->system, event->name, event->id);
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];

		text_puts(out, i > layout->common_count ? ",{\"name\":" : "{\"name\":");
		put_json_string(out, view_of(field->name));
		text_puts(out, ",\"type\":");
		put_json_string(out, view_of(field->declared_type));
		text_printf(out, ",\"offset\":%u,\"size\":%u,\"signed\":%s}", field->offset,
		            field->size, field->element.is_signed ? "true" : "false");
	}
	text_puts(out, "],\"problem\":");
	if (event_style(event)->problem)
		put_json_string(out, view_of(event_style(event)->problem));
	else
		text_puts(out, "null");
	text_putc(out, '}');
}

void report_events(struct report *report, const bool *chosen, bool json)
{
	const struct catalog *catalog = report->capture->catalog;
	struct text *out = &report->printout.text;
	const char *separator = "\n";

	text_puts(out, json ? "[" : "");
	for (size_t i = 0; i < catalog->count && printout_spill(&report->printout); i++) {
		if (chosen[i] && json) {
			text_puts(out, separator);
			list_as_json(&catalog->events[i], out);
			separator = ",\n";
		} else if (chosen[i]) {
			list_for_people(&catalog->events[i], &report->printout);
		}
	}
	text_puts(out, json ? "\n]\n" : "");
}
