/* A profile's counts, from the function tracer and from stack traces. */
#include "analysis/profile/profile.h"

#define TRAMPOLINE_MARKER INT32_MAX /* in a stack trace, where the tracer's own code was */

/* The records that are counted, and not timed. A field that is missing is NULL. */
struct sample_fields {
	struct tracer_event {
		const struct ftd_event *event;
		const struct ftd_field *ip, *parent_ip, *count;
	} function, repeats;
	const struct ftd_event *stack, *task_switch;
	const struct ftd_field *callers;
};

static struct tracer_event find_tracer_event(const struct catalog *catalog, const char *name)
{
	const struct ftd_event *event = catalog_find(catalog, "ftrace", name);
	const struct ftd_field *ip = event_field(event, "ip", FTD_FIELD_INTEGER);

	return (struct tracer_event){ ip ? event : NULL, ip,
		                      event_field(event, "parent_ip", FTD_FIELD_INTEGER),
		                      event_field(event, "count", FTD_FIELD_INTEGER) };
}

static uint32_t task_node(struct profile *profile, struct tree *tree,
                          const struct ftd_record *record)
{
	return tree_child(tree, TREE_ROOT, profile_name(profile, view_of(record->comm)));
}

/* The tracer knows a function's caller, and no more of the stack. */
OUT_OF_LINE static void add_traced_call(struct profile *profile, const struct tracer_event *fields,
                                        const struct ftd_record *record)
{
	struct tree *tree = &profile->trees[FROM_TRACER];
	uint32_t name = profile_name_address(profile, record_integer(record, fields->ip));
	uint64_t count = fields->count ? record_integer(record, fields->count) : 1;

	profile->counts[FROM_TRACER] += count;
	profile_function(profile, name)->counts[FROM_TRACER] += count;
	if (!profile->has_trees)
		return;
	uint64_t caller = fields->parent_ip ? record_integer(record, fields->parent_ip) : 0;
	uint32_t node = task_node(profile, tree, record);

	if (caller)
		node = tree_child(tree, node, profile_name_address(profile, caller));
	tree_weigh(tree, tree_child(tree, node, name), ON_CPU, count);
}

/* Old kernels end the list with ULONG_MAX. */
static size_t count_callers(const struct machine *machine, struct value callers)
{
	uint64_t end_mark = extend(UINT64_MAX, machine->long_size, false);
	size_t count = 0;

	while (count < callers.size / machine->long_size &&
	       load_long(machine, callers.bytes + count * machine->long_size) != end_mark)
		count++;
	return count;
}

OUT_OF_LINE static void add_stack(struct profile *profile, const struct ftd_record *record)
{
	const struct machine *machine = &profile->capture->facts->machine;
	struct value callers = record_bytes(record, profile->samples->callers);
	struct tree *tree = &profile->trees[FROM_STACKS];
	uint32_t node = profile->has_trees ? task_node(profile, tree, record) : TREE_ROOT;
	uint64_t serial = ++profile->counts[FROM_STACKS];
	struct profile_function *function = NULL;

	for (size_t i = count_callers(machine, callers); i--;) {
		uint64_t address = load_long(machine, callers.bytes + i * machine->long_size);

		if (!address || address == TRAMPOLINE_MARKER)
			continue;
		uint32_t name = profile_name_address(profile, address);

		function = profile_function(profile, name);
		function->counts[FROM_STACKS] += function->last_stack != serial;
		function->last_stack = serial;
		if (profile->has_trees)
			node = tree_child(tree, node, name);
	}
	if (function)
		function->innermost++;
	tree_weigh(tree, node, ON_CPU, 1);
}

void profile_add_sample(void *context, const struct ftd_record *record)
{
	struct profile *profile = context;
	const struct sample_fields *fields = profile->samples;
	const struct ftd_event *event = record->event;

	if (record->kind != FTD_RECORD_EVENT)
		return;
	profile->has_switches |= event == fields->task_switch;
	if (event == fields->function.event || event == fields->repeats.event) {
		profile->has_evidence[FROM_TRACER] = true;
		if (spans_record_is_selected(profile->spans))
			add_traced_call(profile,
			                event == fields->repeats.event ? &fields->repeats
			                                               : &fields->function,
			                record);
	} else if (event == fields->stack) {
		profile->has_evidence[FROM_STACKS] = true;
		if (spans_record_is_selected(profile->spans))
			add_stack(profile, record);
	}
}

bool profile_find_sample_fields(struct profile *profile)
{
	const struct catalog *catalog = profile->capture->catalog;
	const struct ftd_event *stack = catalog_find(catalog, "ftrace", "kernel_stack");
	struct sample_fields *fields = profile->samples =
		arena_alloc(&profile->arena, sizeof(*fields));

	if (!fields)
		return false;
	fields->function = find_tracer_event(catalog, "function");
	fields->repeats = find_tracer_event(catalog, "func_repeats");
	fields->callers = event_field(stack, "caller", FTD_FIELD_ARRAY);
	fields->stack = fields->callers ? stack : NULL;
	fields->task_switch = catalog_find(catalog, "sched", "sched_switch");
	return true;
}
