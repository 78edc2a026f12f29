#include "text/marker.h"

/* What may follow the pid, for each phase but B and E. 'n' is a name, and '#' a number. */
static const char *const forms[] = { "In", "Cn#", "Sn#", "Fn#", "Nnn", "Gnn#", "Hn#", "Hnn#" };

/* Vendors name their events freely, so the print fmt counts too. */
bool event_may_be_marker(const struct ftd_event *event)
{
	static const char *const openings[] = { "%c|", "%s|%d|", "B|", "E|", "E\"", "C|" };

	if (equal(event->system, "ftrace"))
		return equal(event->name, "print") || equal(event->name, "bprint") ||
		       equal(event->name, "bputs");
	if (strstr(event->name, "mark_write") || equal(event->system, "systrace"))
		return true;
	struct view print_fmt = value_after(event->format->text, "print fmt: \"");

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (take_prefix(&print_fmt, openings[i]))
			return true;
	}
	return false;
}

static bool is_number(struct view text)
{
	take_prefix(&text, "-");
	return take_while(&text, is_digit).size &&
	       (!take_prefix(&text, ".") || take_while(&text, is_digit).size) && !text.size;
}

static bool has_form(struct view rest, const char *form)
{
	struct view part;

	for (; *form; form++) {
		if (!take_until(&rest, '|', &part) ||
		    (*form == '#' ? !is_number(part) : !part.size))
			return false;
	}
	return true;
}

static struct marker parse_marker(struct view text)
{
	struct view phase, pid = view_of("");
	uint64_t number = 0;

	if (!take_until(&text, '|', &phase) || phase.size != 1)
		return (struct marker){ 0 };
	take_until(&text, '|', &pid);
	bool has_pid = take_number(&pid, 10, &number) && !pid.size;
	struct marker marker = { .phase = phase.data[0], .pid = (uint32_t)number };

	if (marker.phase == 'E')
		text.size = 0;
	marker.name = marker.rest = text;
	if (marker.phase == 'E' || (marker.phase == 'B' && has_pid))
		return marker;
	for (size_t i = 0; has_pid && i < ARRAY_SIZE(forms); i++) {
		if (forms[i][0] == marker.phase && has_form(text, forms[i] + 1)) {
			take_until(&text, '|', &marker.name);
			take_until(&text, '|', &marker.value);
			return marker;
		}
	}
	return (struct marker){ 0 };
}

/* An event that serves for counters too prints a value after every name. */
static void drop_value(struct marker *marker)
{
	const char *bar = memrchr(marker->name.data, '|', marker->name.size);
	size_t size = bar ? (size_t)(bar - marker->name.data) : 0;

	if (bar && is_number(view_after(marker->name, size + 1)))
		marker->name.size = marker->rest.size = size;
}

struct marker read_marker(struct renderer *renderer, const struct ftd_record *record)
{
	const struct ftd_event *event = record->event;
	const struct style *style = event_style(event);
	const struct program *program = style->bare ? style->bare : style->line;

	if (!program)
		return (struct marker){ 0 };
	text_clear(&renderer->marker);
	render_program(renderer, program, record, &renderer->marker);
	struct view text = text_view(&renderer->marker);

	if (!style->bare && take_prefix(&text, event->name))
		take_prefix(&text, ": ");
	/* Drivers add this so that tools which read the text take the line for a program's. */
	take_prefix(&text, "tracing_mark_write: ");
	struct marker marker = parse_marker(trim(text));

	marker.is_kernels = !style->bare || !equal(event->name, "print");
	if (marker.phase == 'B' && !style->bare)
		drop_value(&marker);
	return marker;
}
