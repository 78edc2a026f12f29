/* `ftdecode info --events`: the formats, with their fields. */
#include "output/answers/document.h"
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

static void list_as_json(const struct ftd_event *event, struct document *doc)
{
	const struct layout *layout = event_layout(event);

	doc_object(doc, NULL);
	doc_string(doc, "system", event->system);
	doc_string(doc, "event", event->name);
	doc_number(doc, "id", event->id);
	doc_array(doc, "fields");
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];

		doc_object(doc, NULL);
		doc_string(doc, "name", field->name);
		doc_string(doc, "type", field->declared_type);
		doc_number(doc, "offset", field->offset);
		doc_number(doc, "size", field->size);
		doc_bool(doc, "signed", field->element.is_signed);
		doc_end(doc);
	}
	doc_end(doc);
	doc_string(doc, "problem", event_style(event)->problem);
	doc_end(doc);
}

void report_events(struct report *report, const bool *chosen, bool json)
{
	struct document *doc = &(struct document){ .printout = &report->printout };
	const struct catalog *catalog = report->capture->catalog;

	if (json)
		doc_rows(doc, NULL, NULL);
	for (size_t i = 0; i < catalog->count && printout_spill(&report->printout); i++) {
		if (chosen[i] && json)
			list_as_json(&catalog->events[i], doc);
		else if (chosen[i])
			list_for_people(&catalog->events[i], &report->printout);
	}
	if (json)
		doc_end(on_new_line(doc));
}
