/*
 * Pairing by key: a span ends at the next record of its kind that has the same key. That may come
 * on any CPU, so these spans depend on all of them. The model holds the open ones.
 */
#pragma once

#include "analysis/spans/model.h"

/* The key is the one that the rule names. */
void act_begin(const struct hit *hit);
void act_end(const struct hit *hit);
void act_repeat(const struct hit *hit);
void act_fail(const struct hit *hit);
void act_cancel(const struct hit *hit);

/* Block requests (block.c) work out their own keys. */
void act_issue(const struct hit *hit);
void act_requeue(const struct hit *hit);
void act_complete(const struct hit *hit);
void act_blk_tracer(const struct hit *hit);

/* USB requests (usb.c) get their status from another event. */
void act_usb_event(const struct hit *hit);
void act_give_back(const struct hit *hit);

/* A key starts as its kind, and each part is added in turn. */
static inline uint64_t key_with(uint64_t key, uint64_t part)
{
	key = scatter(key + 1);
	return scatter(key ^ key >> 32) + part;
}

static inline struct open_span *keyed_find(const struct hit *hit, uint64_t key)
{
	return map_find_pointer(&hit->model->keyed, key);
}

/* Gives a new span its name and its id. */
typedef void describe_fn(const struct hit *hit, struct open_span *span);

/* These two do as the rule says. */
uint64_t key_of(const struct hit *hit);
void describe_by_rule(const struct hit *hit, struct open_span *span);

/* The span under that key, unless it is in doubt or was another task's. */
struct open_span *keyed_find_certain(const struct hit *hit, uint64_t key);
/* Returns the span; NULL if memory runs out. */
struct open_span *keyed_begin(const struct hit *hit, uint64_t key, describe_fn *describe);
void keyed_end(const struct hit *hit, uint64_t key, describe_fn *describe);
/* The span is over, and is not to be measured. */
void keyed_cancel(struct model *model, struct open_span *span);
/* The span goes on under another key. */
void keyed_move(struct model *model, struct open_span *span, uint64_t key);

/* Ends those that are known to be over or in doubt; or all of them, with that fate. */
void keyed_settle(struct model *model);
void keyed_clear(struct model *model, enum ftd_span_fate fate);
