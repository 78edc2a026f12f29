/*
 * Where spans with one key may overlap, the latest stands for all and counts the others as its
 * rivals. After an end it stays, `is_held`, until each rival has had an end too. None of them is
 * measured, unless the one rival never ends: then the second beginning was only a retry.
 */
#include "analysis/spans/keyed.h"

#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"
#include "analysis/spans/tasks.h"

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
	       hit_integer(hit, KEYED_FLAGS) & rule->source->ignored_flags;
}

void describe_by_rule(const struct hit *hit, struct open_span *span)
{
	const struct bound_rule *rule = hit->rule;
	const struct span_key *key = &rule->key;
	const struct ftd_field *id = key->fields[rule->row->is_named_by_key ? 0 : key->count - 1];

	span->is.id = id ? field_hash(hit->record, id) : hit->record->cpu;
	span->is.bytes = hit_integer(hit, KEYED_BYTES);
	if (rule->row->is_named_by_key)
		span_set_name(hit->model, span,
		              model_print_fields(hit->model, hit->record, key->fields, key->count));
	else
		span->is.name = hit_name(hit);
}

/* NULL if memory runs out. */
static struct open_span *new_keyed(const struct hit *hit, uint64_t key, describe_fn *describe)
{
	struct open_span *span = span_new_at(hit);

	if (!span)
		return NULL;
	span->key = key;
	span->owner = hit->rule->row->stays_in_task ? hit->task->serial : 0;
	describe(hit, span);
	return span;
}

/* Its task has exited, and another may have the pid by now. */
static bool is_orphan(const struct model *model, const struct open_span *span)
{
	const struct traced_task *task = span->owner ? task_find(model, span->is.pid) : NULL;

	return span->owner && (!task || task->serial != span->owner);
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
static bool insert(struct model *model, struct open_span *span, enum key_reuse reuse)
{
	struct open_span *earlier = map_find_pointer(&model->keyed, span->key);

	if (earlier && reuse == REUSE_OVERLAPS && !model_doubts(model, earlier->generation)) {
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

	return span && !model_doubts(hit->model, span->generation) && !is_orphan(hit->model, span)
	               ? span
	               : NULL;
}

struct open_span *keyed_begin(const struct hit *hit, uint64_t key, describe_fn *describe)
{
	struct open_span *span = new_keyed(hit, key, describe);

	if (!span || !insert(hit->model, span, hit->rule->source->reuse))
		return NULL;
	span_begin(hit->model, span, hit->record);
	return span;
}

void keyed_move(struct model *model, struct open_span *span, uint64_t key)
{
	map_remove_pointer(&model->keyed, span->key);
	span->key = key;
	insert(model, span, REUSE_OVERLAPS);
}

void keyed_cancel(struct model *model, struct open_span *span)
{
	span->rivals -= span->is_held;
	span_measure(span, FTD_SPAN_NO_END, 0);
	span->is_held = true;
	if (!span->rivals)
		drop(model, span, FTD_SPAN_NO_END);
}

void keyed_end(const struct hit *hit, uint64_t key, describe_fn *describe)
{
	struct model *model = hit->model;
	struct open_span *span = keyed_find(hit, key);

	if (span && is_orphan(model, span)) {
		drop(model, span, FTD_SPAN_EXITED);
		span = NULL;
	}
	if (!span) {
		if ((span = new_keyed(hit, key, describe)))
			span_end(model, span, FTD_SPAN_NO_BEGIN, model->now, hit->record);
		return;
	}
	if (span->rivals && (span->is_held || !span->may_be_retry)) {
		keyed_cancel(model, span);
		return;
	}
	if (hit_integer(hit, KEYED_STATUS))
		span->is.result = (int64_t)hit_integer(hit, KEYED_STATUS);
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
		keyed_begin(hit, key_of(hit), describe_by_rule);
}

void act_end(const struct hit *hit)
{
	if (!is_ignored(hit))
		keyed_end(hit, key_of(hit), describe_by_rule);
}

void act_repeat(const struct hit *hit)
{
	struct open_span *span = keyed_find_certain(hit, key_of(hit));

	/* After a gap, the record that began it may be what is missing. */
	if (span)
		span->is.name = hit_name(hit);
	else if ((span = keyed_begin(hit, key_of(hit), describe_by_rule)))
		span->began_unseen = model_may_lack_begin(hit->model, hit->rule->kind);
}

void act_fail(const struct hit *hit)
{
	struct open_span *span = keyed_find(hit, key_of(hit));

	if (span)
		span->is.result = -hit->rule->source->error;
}

void act_cancel(const struct hit *hit)
{
	struct open_span *span = keyed_find(hit, key_of(hit));

	if (span)
		keyed_cancel(hit->model, span);
}

void keyed_settle(struct model *model)
{
	for (size_t i = model->keyed.count; i--;) {
		struct open_span *span = map_pointer_at(&model->keyed, i);

		if (span->is_held || model_doubts(model, span->generation) ||
		    is_orphan(model, span))
			drop(model, span, FTD_SPAN_VOID);
	}
}

void keyed_clear(struct model *model, enum ftd_span_fate fate)
{
	while (model->keyed.count)
		drop(model, map_pointer_at(&model->keyed, model->keyed.count - 1), fate);
}
