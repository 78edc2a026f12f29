/*
 * Where spans with one key may overlap, the latest stands for all and counts the others as its
 * rivals. After an end it stays, `is_held`, until each rival has had an end too. None of them is
 * measured, unless the one rival never ends: then the second beginning was only a retry.
 */
#include "analysis/spans/keyed.h"

#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"

#define IDLE_KEYS (1ULL << 62) /* each CPU has an idle task of its own, all with pid 0 */

static uint64_t key_part(const struct ftd_record *record, const struct ftd_field *field)
{
	if (!field)
		return record->cpu;
	if (!record->pid && equal(field->name, "common_pid"))
		return IDLE_KEYS | record->cpu;
	return field_hash(record, field);
}

static uint64_t key_of(const struct hit *hit)
{
	const struct span_key *fields = &hit->rule->key;
	uint64_t key = hit->rule->kind;

	for (size_t i = 0; i < fields->count; i++)
		key = key_with(key, key_part(hit->record, fields->fields[i]));
	return key;
}

static void describe_by_rule(const struct hit *hit, struct open_span *span)
{
	const struct bound_rule *rule = hit->rule;
	const struct span_key *key = &rule->key;
	struct model *model = hit->model;

	if (key->count)
		span->is.id =
			key->fields[0] ? field_hash(hit->record, key->fields[0]) : hit->record->cpu;
	if (rule->fields[KEYED_GROUP])
		span->is.name = model_printed_name(model, hit->record, rule->fields[KEYED_GROUP]);
	else if (rule->row->is_named_by_key)
		span_set_name(model, span,
		              model_print_fields(model, hit->record, key->fields, key->count));
	else
		span->is.name = model_keep_name(model, rule->stem);
}

/* NULL if memory runs out. */
static struct open_span *new_keyed(const struct hit *hit, uint64_t key, describe_fn *describe)
{
	struct open_span *span = span_new_at(hit);

	if (!span)
		return NULL;
	span->key = key;
	describe(hit, span);
	return span;
}

/* For a span that no record ends. One that is held has its fate already. */
static void drop(struct model *model, struct open_span *span, enum ftd_span_fate fate)
{
	map_remove_pointer(&model->keyed, span->key);
	if (model_doubts(model, span->generation))
		span_measure(span, FTD_SPAN_VOID, 0);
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

void keyed_begin(const struct hit *hit, uint64_t key, describe_fn *describe)
{
	enum key_reuse reuse = hit->rule->row->reuse;
	struct open_span *span = reuse == REUSE_CONTINUES ? keyed_find(hit, key) : NULL;

	if (span && !model_doubts(hit->model, span->generation))
		return;
	span = new_keyed(hit, key, describe);
	if (span && insert(hit->model, span, reuse))
		span_begin(hit->model, span, hit->record);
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
	keyed_begin(hit, key_of(hit), describe_by_rule);
}

void act_end(const struct hit *hit)
{
	keyed_end(hit, key_of(hit), describe_by_rule);
}

void act_whole(const struct hit *hit)
{
	struct open_span *span = new_keyed(hit, 0, describe_by_rule);

	if (!span)
		return;
	span->is.start -= MIN(hit_integer(hit, KEYED_LENGTH), span->is.start);
	span_begin(hit->model, span, hit->record);
	span_end(hit->model, span, FTD_SPAN_WHOLE, hit->model->now, hit->record);
}

void keyed_settle(struct model *model)
{
	for (size_t i = model->keyed.count; i--;) {
		struct open_span *span = map_pointer_at(&model->keyed, i);

		if (span->is_held || model_doubts(model, span->generation))
			drop(model, span, FTD_SPAN_VOID);
	}
}

void keyed_clear(struct model *model, enum ftd_span_fate fate)
{
	while (model->keyed.count)
		drop(model, map_pointer_at(&model->keyed, model->keyed.count - 1), fate);
}
