/*
 * The events of a capture. A kernel has thousands and a trace uses few, so opening reads only each
 * format's name and ID. The rest is made when it is first needed, from any thread.
 *
 * The capture owns the catalog. Its arena holds the events and all that is made for them, so a
 * pointer to any of that is good until the capture is closed.
 */
#pragma once

#include "base/suggest.h"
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
	EVENT_LOG, /* log:kmsg, which is ours and not the kernel's: a message of its log */
};

/* What is made for an event on first use. */
enum event_part {
	PART_LAYOUT,
	PART_STYLE,
	EVENT_PARTS,
};

struct ftd_event {
	const char *system, *name;
	uint32_t id, index;
	enum event_class class;
	bool id_is_shared; /* with another format, so that neither can be trusted */
	const struct contents_format *format;
	struct catalog *catalog;
	_Atomic(const void *) parts[EVENT_PARTS];
};

struct catalog {
	struct facts *facts;
	struct contents *contents;
	struct ftd_event *events; /* in order of system and name */
	size_t count;
	struct ftd_event **by_id;
	size_t id_limit;
	struct plugins *plugins; /* style/plugins.c; NULL unless the user named some */
	pthread_mutex_t lock;    /* recursive; guards the arena and all that is made on first use */
	struct arena arena;
};

#define FOR_EACH_EVENT(event, catalog)                                                             \
	FOR_EACH_OF(const struct ftd_event, event, (catalog)->events, (catalog)->count)

bool catalog_load(struct catalog *catalog, struct contents *contents, struct facts *facts,
                  struct ftd_error *error);
void catalog_free(struct catalog *catalog);

/* `system` may be NULL for any. NULL if there is no such event. */
const struct ftd_event *catalog_find(const struct catalog *catalog, const char *system,
                                     const char *name);

/* One whose common fields are the traced kernel's. */
static inline const struct ftd_event *catalog_any_event(const struct catalog *catalog)
{
	return &catalog->events[catalog->events[0].class == EVENT_LOG && catalog->count > 1];
}

static inline const struct ftd_event *catalog_by_id(const struct catalog *catalog, uint32_t id)
{
	return id < catalog->id_limit ? catalog->by_id[id] : NULL;
}

/* Runs once for an event, under the catalog's lock. It never returns NULL. */
typedef const void *part_maker(const struct ftd_event *event, struct arena *arena);

const void *event_make_part(const struct ftd_event *event, enum event_part part, part_maker *make);

HOT_INLINE const void *event_part(const struct ftd_event *event, enum event_part part,
                                  part_maker *make)
{
	const void *made = atomic_load_explicit(&event->parts[part], memory_order_acquire);

	return LIKELY(made) ? made : event_make_part(event, part, make);
}

part_maker make_layout;

/* Never NULL, but it may have a problem. The machine's geometry must be known by now. */
HOT_INLINE const struct layout *event_layout(const struct ftd_event *event)
{
	return event_part(event, PART_LAYOUT, make_layout);
}

/* NULL if `event` is NULL, or has no such field of that kind. */
const struct ftd_field *event_field(const struct ftd_event *event, const char *name,
                                    enum ftd_field_kind kind);
/* Whether the format's text holds `words`: a cheap look that parses nothing. */
bool event_mentions(const struct ftd_event *event, const char *words);

/* Shows it the name of each field of the `events`, which is by index, or NULL for all. */
void suggest_fields(struct suggestion *suggestion, const struct catalog *catalog,
                    const bool *events);
