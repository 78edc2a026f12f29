/*
 * Spans that belong to no task: block requests, and the user's own kind. Their ends are found by a
 * key and may come on any CPU, so they depend on all of them.
 */
#pragma once

#include "analysis/spans/model.h"

void act_issue(const struct hit *hit);
void act_requeue(const struct hit *hit);
void act_complete(const struct hit *hit);

/* `key` is NULL for the record's CPU. */
void custom_begin(const struct hit *hit, const struct ftd_field *key);
void custom_end(const struct hit *hit, const struct ftd_field *key);

/* Ends those that are known to be over or in doubt; or all of them, with that fate. */
void keyed_settle(struct model *model, struct map *spans);
void keyed_clear(struct model *model, struct map *spans, enum ftd_span_fate fate);
