#include <inttypes.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "input/dump/steps.h"

#define NAME_SIZE 256

/* f_show() in trace_events.c. Older kernels keep an array's length in its type. */
static void write_field(struct object field)
{
	char type[NAME_SIZE], name[NAME_SIZE], bounds[NAME_SIZE] = "";

	OBJECT_STRING(field, "type", type);
	char *bracket = starts_with(type, "__data_loc") ? NULL : strchr(type, '[');

	if (bracket) {
		uint64_t length =
			object_has(field, "len") ? object_number(field, "len") : UINT64_MAX;

		if (length == UINT64_MAX)
			snprintf(bounds, sizeof(bounds), "%s", bracket);
		else
			snprintf(bounds, sizeof(bounds), "[%.0" PRIu64 "]", length);
		*bracket = '\0';
	}
	walk_print(field.walk,
	           "\tfield:%s %s%s;\toffset:%" PRIu64 ";\tsize:%" PRIu64 ";\tsigned:%d;\n", type,
	           OBJECT_STRING(field, "name", name), bounds, object_number(field, "offset"),
	           object_number(field, "size"), object_number(field, "is_signed") != 0);
}

/* Each field was added at the front of its list. */
static void write_fields(struct walk *walk, uint64_t head)
{
	AUTO_LINKED_LIST struct linked_list fields =
		linked_list_at(walk, head, "ftrace_event_field", "link");

	for (size_t i = fields.nodes.count; i--;)
		write_field(linked_list_item(&fields, i));
	walk_put(walk, view_of("\n"));
}

/* trace_get_fields(). The two classes that have a get_fields() keep the list in the call's data. */
static uint64_t fields_of(struct object call, const char *system)
{
	if (!object_number(call, "class.get_fields"))
		return object_member(call, "class.fields").address;
	bool is_syscall = equal(system, "syscalls");
	struct object data = object_at(call.walk, is_syscall ? "syscall_metadata" : "user_event",
	                               object_number(call, "data"));

	return object_member(data, is_syscall ? "enter_fields" : "fields").address;
}

/* trace_event_name() */
static const char *name_of(struct object call, char name[NAME_SIZE])
{
	uint64_t flags = object_number(call, "flags"), tracepoint = 0, custom = 0;

	find_enumerator(call.walk, "TRACE_EVENT_FL_TRACEPOINT", &tracepoint);
	find_enumerator(call.walk, "TRACE_EVENT_FL_CUSTOM", &custom);
	const char *path = (flags & tracepoint) && !(flags & custom) ? "tp.name" : "name";

	return walk_string(call.walk, object_characters(call, path), name, NAME_SIZE);
}

/* Without it, the event's records still print as fields. */
static void write_print_fmt(struct object call)
{
	struct walk *walk = call.walk;
	uint64_t misses = walk->misses;
	size_t start = walk->text.count;

	walk_put(walk, view_of("print fmt: "));
	walk_put_string(walk, object_characters(call, "print_fmt"), MAX_FORMAT_SIZE);
	walk_put(walk, view_of("\n"));
	walk->misses += walk->text.count > MAX_FORMAT_SIZE;
	if (walk->misses != misses)
		walk_drop_text(walk, start);
}

/* One that lacks a field is left out, so that its records show as unknown, and not as wrong. */
static void add_format(struct object call, struct view common_fields)
{
	struct walk *walk = call.walk;
	struct contents *contents = walk->contents;
	uint64_t misses = walk->misses;
	char system[NAME_SIZE], name[NAME_SIZE];

	OBJECT_STRING(call, "class.system", system);
	walk_print(walk, "name: %s\nID: %" PRIu64 "\nformat:\n", name_of(call, name),
	           object_number(call, "event.type"));
	walk_put(walk, common_fields);
	write_fields(walk, fields_of(call, system));
	if (walk->misses != misses) {
		walk_drop_text(walk, 0);
		return;
	}
	write_print_fmt(call);
	struct contents_format format = {
		.system = arena_copy(&contents->arena, view_of(system)),
		.text = walk_take_text(walk),
	};

	if (!format.system)
		walk_no_memory(walk);
	if (walk_ok(walk))
		contents_add_format(contents, format, &walk->error);
}

/* Decoding needs only the event probes' lines, and of those only what each is attached to. */
static void write_event_probes(struct walk *walk)
{
	uint64_t operations = walk_symbol(walk, "eprobe_dyn_event_ops");
	char system[NAME_SIZE], name[NAME_SIZE], target_system[NAME_SIZE], target[NAME_SIZE];

	if (!operations)
		return;
	FOR_EACH_ENTRY (probe,
	                linked_list_named(walk, "dyn_event_list", "trace_eprobe", "devent.list")) {
		if (object_number(probe, "devent.ops") == operations)
			walk_print(walk, "e:%s/%s %s.%s\n",
			           OBJECT_STRING(probe, "tp.event.class.system", system),
			           OBJECT_STRING(probe, "tp.event.call.name", name),
			           OBJECT_STRING(probe, "event_system", target_system),
			           OBJECT_STRING(probe, "event_name", target));
	}
	walk->contents->sides[SIDE_DYNAMIC_EVENTS] = walk_take_text(walk);
}

bool formats_write(struct walk *walk)
{
	uint64_t misses = walk->misses;

	write_fields(walk, walk_symbol(walk, "ftrace_common_fields"));
	struct view common_fields = walk_take_text(walk);

	if (walk->misses == misses) {
		FOR_EACH_ENTRY (
			call, linked_list_named(walk, "ftrace_events", "trace_event_call", "list"))
			add_format(call, common_fields);
	}
	if (!walk->contents->formats.count)
		return walk_fail(walk, FTD_ERR_INPUT, "the dump lacks the events' formats: %s",
		                 walk_why_missing(walk));
	write_event_probes(walk);
	walk_warn_if_missed(walk, misses, "some events' formats");
	return walk_ok(walk);
}
