/*
 * Pairing by key: a span ends at the next record of its kind that has the same key. That may come
 * on any CPU, so these spans depend on all of them.
 *
 * Where spans with one key may overlap, the latest stands for all and counts the others as its
 * rivals. After an end it stays, `is_held`, until each rival has had an end too. None of them is
 * measured, unless the one rival never ends: then the second beginning was only a retry.
 */
#include "analysis/spans/engine.h"

#define ZERO_SIZE_POINTER 16   /* what kmalloc(0) returns */
#define IDLE_KEYS (1ULL << 62) /* each CPU has an idle task of its own, all with pid 0 */

static uint64_t key_part(const struct ftd_record *record, const struct ftd_field *field)
{
	if (!field)
		return record->cpu;
	if (!record->pid && equal(field->name, "common_pid"))
		return IDLE_KEYS | record->cpu;
	return field_hash(record, field);
}

uint64_t key_of(const struct hit *hit)
{
	const struct span_key *fields = &hit->rule->key;
	uint64_t key = hit->rule->first_key;

	for (size_t i = 0; i < fields->count; i++) {
		uint64_t ignored = i + 1 == fields->count ? hit->rule->source->ignored_key_bits : 0;

		key = key_with(key, key_part(hit->record, fields->fields[i]) & ~ignored);
	}
	return key;
}

/* A failed allocation, kfree(NULL), or a request that will not be seen to end. */
static bool is_ignored(const struct hit *hit)
{
	const struct bound_rule *rule = hit->rule;

	return (rule->row->has_address &&
	        field_hash(hit->record, rule->key.fields[0]) <= ZERO_SIZE_POINTER) ||
	       hit_integer(hit, FIELD_FLAGS) & rule->source->ignored_flags;
}

/* NULL if memory runs out. */
static struct open_span *new_keyed(const struct hit *hit, uint64_t key)
{
	const struct bound_rule *rule = hit->rule;
	struct open_span *span = span_new_at(hit);

	if (!span)
		return NULL;
	span->key = key;
	span->owner = rule->row->stays_in_task ? hit->task->serial : 0;
	if (rule->kind == FTD_SPAN_BLOCK) {
		describe_request(hit, span);
		return span;
	}
	bool is_custom = rule->kind == FTD_SPAN_CUSTOM;
	const struct ftd_field *id = rule->key.fields[is_custom ? 0 : rule->key.count - 1];

	span->is.id = id ? field_hash(hit->record, id) : hit->record->cpu;
	span->is.bytes = hit_integer(hit, FIELD_SIZE);
	if (is_custom)
		span_set_name(hit->model, span, hit_print_name(hit));
	else
		span->is.name = hit_name(hit);
	return span;
}

/* Its task has exited, and another may have the pid by now. */
static bool is_orphan(const struct model *model, const struct open_span *span)
{
	const struct traced_task *task = span->owner ? task_find(model, span->is.pid) : NULL;

	return span->owner && (!task || task->serial != span->owner);
}

static bool is_certain(const struct model *model, const struct open_span *span)
{
	return !model_doubts(model, span->generation) && !is_orphan(model, span);
}

/* For a span that no record ends. One that is held has its fate already. */
static void drop(struct model *model, struct open_span *span, enum ftd_span_fate fate)
{
	map_remove_pointer(&model->keyed, span->key);
	if (model_doubts(model, span->generation))
		span_measure(span, FTD_SPAN_VOID, 0);
	else if (is_orphan(model, span))
		span_measure(span, FTD_SPAN_EXITED, 0);
	else if (!span->is_held)
		span_measure(span, fate, fate == FTD_SPAN_OPEN ? model->now : 0);
	span_release(model, span, NULL);
}

/* Puts a span under its key, in place of any other. False if memory runs out. */
static bool insert(struct model *model, struct open_span *span, bool overlaps)
{
	struct open_span *earlier = map_find_pointer(&model->keyed, span->key);

	if (earlier && overlaps && !model_doubts(model, earlier->generation)) {
		span->rivals += earlier->rivals + !earlier->is_held;
		span->may_be_retry = !earlier->rivals && span->sectors;
	}
	if (earlier) {
		earlier->is.fate = FTD_SPAN_NO_END;
		drop(model, earlier, FTD_SPAN_NO_END);
	}
	if (map_set_pointer(&model->keyed, span->key, span))
		return true;
	model->out_of_memory = true;
	span_release(model, span, NULL);
	return false;
}

struct open_span *keyed_find_certain(const struct hit *hit, uint64_t key)
{
	struct open_span *span = keyed_find(hit, key);

	return span && is_certain(hit->model, span) ? span : NULL;
}

struct open_span *keyed_begin(const struct hit *hit, uint64_t key)
{
	struct open_span *span = new_keyed(hit, key);

	if (!span || !insert(hit->model, span, hit->rule->source->overlaps))
		return NULL;
	span_begin(hit, span);
	return span;
}

void keyed_move(struct model *model, struct open_span *span, uint64_t key)
{
	map_remove_pointer(&model->keyed, span->key);
	span->key = key;
	insert(model, span, true);
}

void keyed_cancel(const struct hit *hit, uint64_t key)
{
	struct open_span *span = keyed_find(hit, key);

	if (!span)
		return;
	span->rivals -= span->is_held;
	span_measure(span, FTD_SPAN_NO_END, 0);
	span->is_held = true;
	if (!span->rivals)
		drop(hit->model, span, FTD_SPAN_NO_END);
}

void keyed_end(const struct hit *hit, uint64_t key)
{
	struct model *model = hit->model;
	struct open_span *span = keyed_find(hit, key);

	if (span && is_orphan(model, span)) {
		drop(model, span, FTD_SPAN_EXITED);
		span = NULL;
	}
	if (!span) {
		if ((span = new_keyed(hit, key)))
			span_release(model, span_measure(span, FTD_SPAN_NO_BEGIN, model->now),
			             hit->record);
		return;
	}
	if (span->rivals && (span->is_held || !span->may_be_retry)) {
		keyed_cancel(hit, key);
		return;
	}
	if (hit_integer(hit, FIELD_STATUS))
		span->is.result = (int64_t)hit_integer(hit, FIELD_STATUS);
	if (hit->rule->source->error)
		span->is.result = -hit->rule->source->error;
	span_measure(span, model_doubts(model, span->generation) ? FTD_SPAN_VOID : FTD_SPAN_WHOLE,
	             model->now);
	span->passes |= model->record_passes;
	span->is_held = span->rivals;
	if (span->is_held)
		return;
	map_remove_pointer(&model->keyed, key);
	span_release(model, span, hit->record);
}

void act_begin(const struct hit *hit)
{
	if (!is_ignored(hit))
		keyed_begin(hit, key_of(hit));
}

void act_end(const struct hit *hit)
{
	if (!is_ignored(hit))
		keyed_end(hit, key_of(hit));
}

/* Names the open span. If there is none, its request is being tried again. */
void act_repeat(const struct hit *hit)
{
	struct open_span *span = keyed_find_certain(hit, key_of(hit));

	/* After a gap, the record that began it may be what is missing. */
	if (span)
		span->is.name = hit_name(hit);
	else if ((span = keyed_begin(hit, key_of(hit))))
		span->began_unseen = may_lack_begin(hit);
}

/* Gives the open span the rule's error. */
void act_fail(const struct hit *hit)
{
	struct open_span *span = keyed_find(hit, key_of(hit));

	if (span)
		span->is.result = -hit->rule->source->error;
}

/* The open span is over, and was no request: it was refused, or never sent. */
void act_cancel(const struct hit *hit)
{
	keyed_cancel(hit, key_of(hit));
}

void keyed_clear(struct model *model, enum ftd_span_fate fate, bool keeps_certain)
{
	for (size_t i = model->keyed.count; i--;) {
		struct open_span *span = map_pointer_at(&model->keyed, i);

		if (!keeps_certain || span->is_held || !is_certain(model, span))
			drop(model, span, fate);
	}
}
