/* Each event's format file, from its struct trace_event_call. */

#include "input/dump/steps.h"

/* f_show() in trace_events.c. Older kernels keep an array's length in its type. */
static void write_field(struct object field)
{
	char *type = OBJECT_STRING(field, "type"), bounds[NAME_SIZE] = "";
	char *bracket = starts_with(type, "__data_loc") ? NULL : strchr(type, '[');

	if (bracket) {
		if (object_has(field, "len"))
			snprintf(bounds, sizeof(bounds), "[%.0ju]", object_number(field, "len"));
		else
			snprintf(bounds, sizeof(bounds), "%s", bracket);
		*bracket = '\0';
	}
	walk_print(field.walk, "\tfield:%s %s%s;\toffset:%ju;\tsize:%ju;\tsigned:%d;\n", type,
	           OBJECT_STRING(field, "name"), bounds, object_number(field, "offset"),
	           object_number(field, "size"), object_number(field, "is_signed") != 0);
}

/* Each field was added at the front of its list. */
static void write_fields(struct object head)
{
	AUTO_LINKED_LIST struct linked_list fields = list_at(head, "ftrace_event_field", "link");

	for (size_t i = fields.nodes.count; i--;)
		write_field(list_entry(&fields, i));
	walk_print(head.walk, "\n");
}

/* trace_get_fields(). The two classes that have a get_fields() keep the list in the call's data. */
static struct object fields_of(struct object call, const char *system)
{
	if (!object_number(call, "class.get_fields"))
		return object_member(call, "class.fields");
	const char *tag = equal(system, "syscalls") ? "syscall_metadata" : "user_event";

	return object_member(object_at(call.walk, tag, object_number(call, "data")),
	                     "enter_fields|fields");
}

/* trace_event_name() */
static const char *path_of_name(struct object call)
{
	uint64_t flags = object_number(call, "flags");

	if (flags & enumerator_or(call.walk, "TRACE_EVENT_FL_CUSTOM", 0))
		return "name";
	return flags & enumerator_or(call.walk, "TRACE_EVENT_FL_TRACEPOINT", 0) ? "tp.name"
	                                                                        : "name";
}

/* `print_fmt` has room for the largest. */
static void add_format(struct object call, struct view common_fields, char *print_fmt)
{
	struct walk *walk = call.walk;
	struct draft draft = draft_start(walk);
	const char *system = OBJECT_STRING(call, "class.system");

	walk_print(walk, "name: %s\nID: %ju\nformat:\n", OBJECT_STRING(call, path_of_name(call)),
	           object_number(call, "event.type"));
	walk_put(walk, common_fields);
	write_fields(fields_of(call, system));
	/* One that lacks a field is left out, so that its records show as unknown, and not as
	 * wrong. */
	if (!draft_keep(walk, draft))
		return;
	/* Without its print fmt, they still print as fields. */
	draft = draft_start(walk);
	walk_string(walk, object_characters(call, "print_fmt"), print_fmt, MAX_FORMAT_SIZE);
	walk_print(walk, "print fmt: ");
	walk_put(walk, view_of(print_fmt));
	walk_print(walk, "\n");
	walk->misses += walk->text.count > MAX_FORMAT_SIZE;
	draft_keep(walk, draft);
	struct contents_format format = { contents_printf(walk->contents, "%s", system),
		                          walk_take_text(walk) };

	if (walk_ok(walk))
		contents_add_format(walk->contents, format, &walk->error);
}

/* Decoding needs only the event probes' lines, and of those only what each is attached to. */
static void add_event_probes(struct walk *walk)
{
	uint64_t operations = walk_symbol(walk, "eprobe_dyn_event_ops");

	if (!operations)
		return;
	FOR_EACH_ENTRY(probe, list_named(walk, "dyn_event_list", "trace_eprobe", "devent.list")) {
		if (object_number(probe, "devent.ops") == operations)
			walk_print(walk, "e:%s/%s %s.%s\n",
			           OBJECT_STRING(probe, "tp.event.class.system"),
			           OBJECT_STRING(probe, "tp.event.call.name"),
			           OBJECT_STRING(probe, "event_system"),
			           OBJECT_STRING(probe, "event_name"));
	}
	walk->contents->sides[SIDE_DYNAMIC_EVENTS] = walk_take_text(walk);
}

void formats_add(struct walk *walk)
{
	uint64_t misses = walk->misses;
	char *print_fmt = contents_new(walk->contents, MAX_FORMAT_SIZE, NULL, &walk->error);

	write_fields(object_named(walk, "list_head", "ftrace_common_fields"));
	struct view common_fields = walk_take_text(walk);

	if (print_fmt && walk->misses == misses) {
		FOR_EACH_ENTRY(call, list_named(walk, "ftrace_events", "trace_event_call", "list"))
			add_format(call, common_fields, print_fmt);
	}
	if (!walk->contents->formats.count)
		walk_fail(walk, FTD_ERR_INPUT, "the dump lacks the events' formats: %s",
		          walk_why_missing(walk));
	add_event_probes(walk);
}
