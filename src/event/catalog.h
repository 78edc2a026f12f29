/*
 * The events of a capture. A kernel has thousands and a trace uses few, so opening reads only each
 * format's name and ID. The fields are parsed when they are first needed, from any thread.
 */
#pragma once

#include "event/field.h"
#include "kernel/facts.h"

/* The events that the kernel prints with code of its own, or that other outputs understand. */
enum event_class {
	EVENT_PLAIN,
	EVENT_FTRACE, /* of the ftrace system, and none of the next four */
	EVENT_FUNCTION,
	EVENT_STACK,
	EVENT_GRAPH_ENTRY,
	EVENT_GRAPH_EXIT,
	EVENT_SYSCALL_ENTER,
	EVENT_SYSCALL_EXIT,
	EVENT_SYNTHETIC,
};

struct ftd_event {
	const char *system, *name;
	uint32_t id, index;
	enum event_class class;
	bool id_is_shared; /* with another format, so that neither can be trusted */
	const struct contents_format *format;
	struct catalog *catalog;
	_Atomic(const struct layout *) layout;
	_Atomic(const struct style *) style; /* how it prints; see render/style.h */
};

struct catalog {
	struct facts *facts;
	const struct contents *contents;
	struct ftd_event *events; /* in order of system and name */
	size_t count;
	struct ftd_event **by_id;
	size_t id_limit;
	pthread_mutex_t lock; /* recursive; guards the arena and all that is made on first use */
	struct arena arena;
};

bool catalog_load(struct catalog *catalog, struct contents *contents, struct facts *facts,
                  struct ftd_error *error);
void catalog_free(struct catalog *catalog);

/* `system` may be NULL for any. NULL if there is no such event. */
const struct ftd_event *catalog_find(const struct catalog *catalog, const char *system,
                                     const char *name);

static inline const struct ftd_event *catalog_by_id(const struct catalog *catalog, uint32_t id)
{
	return id < catalog->id_limit ? catalog->by_id[id] : NULL;
}

const struct layout *event_parse_layout(const struct ftd_event *event);

/* Never NULL, but it may have a problem. The machine's geometry must be known by now. */
HOT_INLINE const struct layout *event_layout(const struct ftd_event *event)
{
	const struct layout *layout = atomic_load_explicit(&event->layout, memory_order_acquire);

	return LIKELY(layout) ? layout : event_parse_layout(event);
}

/* NULL if `event` is NULL, or has no such field of that kind. */
const struct ftd_field *event_field(const struct ftd_event *event, const char *name,
                                    enum ftd_field_kind kind);
/* Whether the format's text holds `words`: a cheap look that parses nothing. */
bool event_mentions(const struct ftd_event *event, const char *words);
