/*
 * libtraceevent's plugins. An event that one has a handler for, or whose print fmt calls a function
 * that one supplies, is printed by libtraceevent, as in trace-cmd. The catalog owns them.
 *
 * That library keeps globals, so one lock covers all calls to it, from every capture.
 */
#pragma once

#include "base/text.h"
#include "event/catalog.h"

/* `names` ends in NULL, or is NULL. On failure too, call plugins_free. */
bool plugins_load(struct catalog *catalog, const char *const *names, struct ftd_error *error);
void plugins_free(struct plugins *plugins);

/* Whether a plugin prints the event. Ask once, and say if its print fmt may call a function. */
bool plugins_claim(const struct ftd_event *event, bool may_call);
/* The event's name, its text and a newline. */
void plugins_print(const struct ftd_event *event, struct view record, uint64_t time, uint32_t cpu,
                   struct text *out);
