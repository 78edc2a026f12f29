/* `ftdecode info --events`: the formats, with their fields. */
#include "base/c_locale.h"
#include "output/answers/document.h"
#include "output/info/report.h"
#include "stream/select/event_names.h"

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
	print_lacks(printout, event);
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
	put_lacks(doc, event);
	doc_end(doc);
}

static bool choose_events(struct write_job *job, const char *patterns, bool *chosen)
{
	USE_C_LOCALE;
	const bool *selected = job->selection ? job->selection->events : NULL;

	for (size_t i = 0; i < job->capture->catalog->count; i++)
		chosen[i] = !selected || selected[i];
	return select_events(job->capture->catalog, patterns, chosen, &job->error);
}

bool list_events(struct printout *printout, const char *patterns)
{
	struct document *doc = &(struct document){ .printout = printout };
	const struct catalog *catalog = printout->capture->catalog;
	bool json = printout->job->options.output == FTD_OUTPUT_JSON;
	AUTO_FREE bool *chosen = malloc((catalog->count + 1) * sizeof(bool));

	if (!chosen)
		return error_no_memory(&printout->job->error);
	if (!choose_events(printout->job, patterns, chosen))
		return false;
	if (json)
		doc_rows(doc, NULL, NULL);
	for (size_t i = 0; i < catalog->count && printout_spill(printout); i++) {
		if (chosen[i] && json)
			list_as_json(&catalog->events[i], doc);
		else if (chosen[i])
			list_for_people(&catalog->events[i], printout);
	}
	if (json)
		doc_end(on_new_line(doc));
	return true;
}
