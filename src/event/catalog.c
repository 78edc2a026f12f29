#include "event/catalog.h"

static enum event_class classify(const char *system, const char *name)
{
	static const struct {
		const char *system, *prefix;
		enum event_class class;
	} classes[] = {
		{ "ftrace", "function", EVENT_FUNCTION },
		{ "ftrace", "kernel_stack", EVENT_STACK },
		{ "ftrace", "funcgraph_entry", EVENT_GRAPH_ENTRY },
		{ "ftrace", "fgraph_retaddr_entry", EVENT_GRAPH_ENTRY },
		{ "ftrace", "funcgraph_exit", EVENT_GRAPH_EXIT },
		{ "ftrace", "", EVENT_FTRACE },
		{ "syscalls", "sys_enter_", EVENT_SYSCALL_ENTER },
		{ "syscalls", "sys_exit_", EVENT_SYSCALL_EXIT },
		{ "synthetic", "", EVENT_SYNTHETIC },
		{ "log", "kmsg", EVENT_LOG },
	};

	FOR_EACH_ROW(row, classes) {
		if (equal(system, row->system) && starts_with(name, row->prefix))
			return row->class;
	}
	return EVENT_PLAIN;
}

/* Names end up in paths, in JSON and on terminals, so they must be plain. */
static bool is_plain_name(struct view name)
{
	for (size_t i = 0; i < name.size; i++) {
		if (!is_word(name.data[i]) &&
		    (!i || !strchr("-.:+ ", name.data[i]) || !name.data[i]))
			return false;
	}
	return name.size && name.size <= MAX_EVENT_NAME;
}

static bool add_event(struct catalog *catalog, const struct contents_format *format)
{
	struct view name = value_after(format->text, "name:"),
		    id_text = value_after(format->text, "ID:");
	uint64_t id;

	if (!is_plain_name(name) || !is_plain_name(view_of(format->system)) ||
	    !take_number(&id_text, 10, &id) || id > UINT16_MAX)
		return true;
	struct ftd_event *event = &catalog->events[catalog->count++];

	event->system = format->system;
	event->name = arena_copy(&catalog->arena, name);
	if (!event->name)
		return false;
	event->id = (uint32_t)id;
	event->class = classify(event->system, event->name);
	event->format = format;
	event->catalog = catalog;
	catalog->id_limit = MAX(catalog->id_limit, event->id + 1);
	return true;
}

/* Then by arrival: systems arrive in any order, but the formats of each keep theirs. */
static int by_name(const void *left, const void *right)
{
	const struct ftd_event *a = left, *b = right;
	int order = strcmp(a->system, b->system);

	if (!order)
		order = strcmp(a->name, b->name);
	return order || !a->format ? order : COMPARE(a->format, b->format); /* a key has none */
}

static bool index_events(struct catalog *catalog)
{
	qsort(catalog->events, catalog->count, sizeof(*catalog->events), by_name);
	catalog->by_id =
		arena_alloc(&catalog->arena, catalog->id_limit * sizeof(struct ftd_event *));
	for (uint32_t i = 0; catalog->by_id && i < catalog->count; i++) {
		struct ftd_event *event = &catalog->events[i], **slot = &catalog->by_id[event->id];

		event->index = i;
		if (!*slot)
			*slot = event;
		else if (!equal((*slot)->name, event->name))
			(*slot)->id_is_shared = event->id_is_shared = true;
	}
	return catalog->by_id;
}

bool catalog_load(struct catalog *catalog, struct contents *contents, struct facts *facts,
                  struct ftd_error *error)
{
	static const char cure[] =
		"tar reads tracefs files as empty; copy events/ with 'cp -r' or use 'ftdecode save'";
	size_t empty = 0;

	*catalog = (struct catalog){ .facts = facts,
		                     .contents = contents,
		                     .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
	catalog->events =
		arena_alloc(&catalog->arena, contents->formats.count * sizeof(*catalog->events));
	if (!catalog->events)
		return error_no_memory(error);
	for (size_t i = 0; i < contents->formats.count; i++) {
		empty += !contents->formats.items[i].text.size;
		if (!add_event(catalog, &contents->formats.items[i]))
			return error_no_memory(error);
	}
	if (!catalog->count && empty)
		return error_set(error, FTD_ERR_INPUT, "%s: the format files have length zero; %s",
		                 contents->formats_path, cure);
	if (!catalog->count)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no format has a name and an ID; copy events/ from the traced machine again",
			contents->formats_path);
	if (empty)
		contents_warn(contents, "%s: %zu format files have length zero; %s",
		              contents->formats_path, empty, cure);
	if (!index_events(catalog))
		return error_no_memory(error);
	return true;
}

void catalog_free(struct catalog *catalog)
{
	arena_free(&catalog->arena);
}

const struct ftd_event *catalog_find(const struct catalog *catalog, const char *system,
                                     const char *name)
{
	const struct ftd_event key = { .system = system, .name = name };

	if (system)
		return bsearch(&key, catalog->events, catalog->count, sizeof(key), by_name);
	for (size_t i = 0; i < catalog->count; i++) {
		if (equal(catalog->events[i].name, name))
			return &catalog->events[i];
	}
	return NULL;
}

const void *make_layout(const struct ftd_event *event, struct arena *arena)
{
	static const struct layout no_memory = { .problem = "out of memory" };
	static const struct layout shared = { .problem = "another format has the same ID" };
	bool irregular = equal(event->system, "ftrace") || equal(event->system, "user_events") ||
	                 event->class == EVENT_SYNTHETIC;

	if (event->id_is_shared)
		return &shared;
	struct layout *layout = arena_alloc(arena, sizeof(*layout));

	if (!layout || !layout_parse(layout, event->format->text, &event->catalog->facts->machine,
	                             irregular, arena)) {
		contents_out_of_memory(event->catalog->contents);
		return &no_memory;
	}
	for (size_t i = 0; i < layout->count; i++)
		layout->fields[i].event = event;
	return layout;
}

const void *event_make_part(const struct ftd_event *event, enum event_part part, part_maker *make)
{
	struct catalog *catalog = event->catalog;

	pthread_mutex_lock(&catalog->lock);
	if (!event->parts[part])
		catalog->events[event->index].parts[part] = make(event, &catalog->arena);
	pthread_mutex_unlock(&catalog->lock);
	return event->parts[part];
}

const struct ftd_field *event_field(const struct ftd_event *event, const char *name,
                                    enum ftd_field_kind kind)
{
	const struct ftd_field *field =
		event ? layout_find(event_layout(event), view_of(name)) : NULL;

	return field && field->kind == kind ? field : NULL;
}

bool event_mentions(const struct ftd_event *event, const char *words)
{
	return event && view_has(event->format->text, words);
}

void suggest_fields(struct suggestion *suggestion, const struct catalog *catalog,
                    const bool *events)
{
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		for (size_t j = 0; (!events || events[i]) && j < event_layout(event)->count; j++)
			suggest(suggestion, event_layout(event)->fields[j].name);
	}
}
