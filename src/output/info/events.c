/* `ftdecode info --events`: the formats, with their fields and what their print fmts lack. */
#include "base/c_locale.h"
#include "output/info/info.h"
#include "stream/select/select.h"

static void print_event(struct printout *printout, const struct ftd_event *event)
{
	const struct lacks lacks = program_lacks(event_style(event)->line);
	const struct layout *layout = event_layout(event);
	struct text *words = &printout->words;

	printout_color(printout, COLOR_HEADING);
	text_printf(&printout->text, "%s:%s", event->system, event->name);
	printout_color(printout, COLOR_NONE);
	text_printf(&printout->text, "  (ID %u)\n", event->id);
	for (size_t i = layout->common_count; i < layout->count; i++)
		printout_paragraph(printout, 29, "    %-24s %s", layout->fields[i].name,
		                   layout->fields[i].declared_type);
	if (event_style(event)->problem)
		printout_paragraph(printout, 6, "    ! %s", event_style(event)->problem);
	for (unsigned cause = 0; cause < UNKNOWN_CAUSES; cause++) {
		for (size_t i = 0; i < lacks.count; i++) {
			if (lacks.items[i].cause != 1U << cause)
				continue;
			if (text_size(words))
				text_puts(words, ", ");
			else
				text_printf(words, "    ! prints <?...> for %s: ",
				            unknown_causes[cause].what);
			text_put(words, lacks.items[i].name.data, lacks.items[i].name.size);
		}
		printout_end_paragraph(printout, 6, COLOR_NONE);
	}
}

static void put_event(struct document *doc, const struct ftd_event *event)
{
	const struct lacks lacks = program_lacks(event_style(event)->line);
	const struct layout *layout = event_layout(event);

	doc_object(doc, NULL);
	doc_string(doc, "system", event->system);
	doc_string(doc, "event", event->name);
	doc_number(doc, "id", event->id);
	doc_array(doc, "fields");
	for (size_t i = layout->common_count; doc_row(doc, i < layout->count); i++) {
		doc_string(doc, "name", layout->fields[i].name);
		doc_string(doc, "type", layout->fields[i].declared_type);
		doc_number(doc, "offset", layout->fields[i].offset);
		doc_number(doc, "size", layout->fields[i].size);
		doc_bool(doc, "signed", layout->fields[i].element.is_signed);
	}
	doc_string(doc, "problem", event_style(event)->problem);
	doc_array(doc, "unknown");
	for (size_t i = 0; doc_row(doc, i < lacks.count); i++) {
		doc_text(doc, "name", lacks.items[i].name);
		doc_string(doc, "cause", unknown_causes[__builtin_ctz(lacks.items[i].cause)].key);
	}
	doc_end(doc);
}

bool list_events(struct document *doc, const char *patterns)
{
	USE_C_LOCALE;
	struct printout *printout = doc->printout;
	const struct ftd_selection *selection = printout->job->selection;
	const struct catalog *catalog = printout->capture->catalog;
	bool json = printout->job->options.output == FTD_OUTPUT_JSON;
	AUTO_FREE bool *chosen = malloc((catalog->count + 1) * sizeof(bool));

	if (!chosen)
		return error_no_memory(&printout->job->error);
	for (size_t i = 0; i < catalog->count; i++)
		chosen[i] = !selection || !selection->events || selection->events[i];
	if (!select_events(catalog, patterns, chosen, NULL, &printout->job->error))
		return false;
	if (json)
		doc_rows(doc, NULL, NULL);
	for (size_t i = 0; i < catalog->count && printout_spill(printout); i++) {
		if (chosen[i] && json)
			put_event(doc, &catalog->events[i]);
		else if (chosen[i])
			print_event(printout, &catalog->events[i]);
	}
	if (json)
		doc_end(on_new_line(doc));
	return true;
}
