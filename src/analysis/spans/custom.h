/* The user's own kind of span: two events and a key, looked up in a capture that outlives it. */
#pragma once

#include "event/catalog.h"

struct custom_side {
	const struct ftd_event *event;
	const struct ftd_field *key; /* NULL for the CPU */
};

struct custom_rule {
	struct custom_side begin, end;
};

/* `key` is "FIELD", "FIELD=FIELD", or NULL for the task. */
bool custom_rule_parse(struct custom_rule *rule, const struct catalog *catalog, const char *begin,
                       const char *end, const char *key, struct ftd_error *error);
