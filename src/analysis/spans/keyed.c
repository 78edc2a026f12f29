#include "analysis/spans/keyed.h"

#include <stdio.h>

#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"
#include "base/lines.h"

#define MINOR_BITS 20
#define IDLE_KEYS (1ULL << 62) /* each CPU has an idle task of its own, all with pid 0 */

static void begin(const struct hit *hit, struct map *spans, struct open_span *span)
{
	if (map_set_pointer(spans, span->key, span)) {
		span_begin(hit->model, span, hit->record);
		return;
	}
	hit->model->out_of_memory = true;
	span_release(hit->model, span, NULL);
}

/* For a span that no record ends. One that is held has been measured already. */
static void drop(struct model *model, struct map *spans, struct open_span *span,
                 enum ftd_span_fate fate)
{
	map_remove_pointer(spans, span->key);
	if (!span->is_held) {
		fate = model_doubts(model, span->generation) ? FTD_SPAN_VOID : fate;
		span_measure(span, fate, fate == FTD_SPAN_OPEN ? model->now : 0);
	}
	span_release(model, span, NULL);
}

static void measure(const struct model *model, struct open_span *span)
{
	span_measure(span, model_doubts(model, span->generation) ? FTD_SPAN_VOID : FTD_SPAN_WHOLE,
	             model->now);
}

void keyed_settle(struct model *model, struct map *spans)
{
	for (size_t i = spans->count; i--;) {
		struct open_span *span = map_pointer_at(spans, i);

		if (span->is_held || model_doubts(model, span->generation))
			drop(model, spans, span, FTD_SPAN_VOID);
	}
}

void keyed_clear(struct model *model, struct map *spans, enum ftd_span_fate fate)
{
	while (spans->count)
		drop(model, spans, map_pointer_at(spans, spans->count - 1), fate);
}

/* ---- Block requests ---- */

/* From the letters of blk_fill_rwbs(), where an F before the operation asks for a flush first. */
static const char *operation_of(struct view letters)
{
	static const struct {
		const char *letters, *name;
	} operations[] = { { "R", "read" },  { "W", "write" },   { "DE", "erase" },
		           { "E", "erase" }, { "D", "discard" }, { "F", "flush" },
		           { "Z", "zone" },  { "N", "other" } };

	if (letters.size > 1 && letters.data[0] == 'F' && strchr("RWDEFZN", letters.data[1]))
		letters = view_after(letters, 1);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (take_prefix(&letters, operations[i].letters))
			return operations[i].name;
	}
	return "other";
}

/* A request with no data has no sector either, whatever its records hold there. */
static uint64_t request_key(const struct hit *hit, uint64_t sectors_on)
{
	uint64_t sector = hit_integer(hit, BLOCK_SECTORS)
	                          ? hit_integer(hit, BLOCK_SECTOR) + sectors_on
	                          : UINT64_MAX;
	const char *operation = operation_of(hit_string(hit, BLOCK_FLAGS));

	return scatter(hit_integer(hit, BLOCK_DEVICE) << 8 | (uint8_t)*operation) ^ sector;
}

static struct open_span *new_request(const struct hit *hit)
{
	struct open_span *span = span_new_at(hit);
	uint32_t device = (uint32_t)hit_integer(hit, BLOCK_DEVICE);
	char name[48];

	if (!span)
		return NULL;
	snprintf(name, sizeof(name), "%u:%u %s", device >> MINOR_BITS,
	         device & ((1U << MINOR_BITS) - 1), operation_of(hit_string(hit, BLOCK_FLAGS)));
	span->is.name = model_keep_name(hit->model, view_of(name));
	span->sectors = (uint32_t)hit_integer(hit, BLOCK_SECTORS);
	span->is.id = span->sectors ? hit_integer(hit, BLOCK_SECTOR) : 0;
	span->key = request_key(hit, 0);
	return span;
}

/*
 * A second issue of an open request's key is either a requeue that was not traced, or another
 * request for the same sector. Only the number of completions tells which.
 */
void act_issue(const struct hit *hit)
{
	struct model *model = hit->model;
	struct open_span *earlier = map_find_pointer(&model->requests, request_key(hit, 0));
	bool has_rival = earlier && !earlier->is_held && !model_doubts(model, earlier->generation);

	if (earlier)
		drop(model, &model->requests, earlier, FTD_SPAN_NO_END);
	struct open_span *span = new_request(hit);

	if (span) {
		span->has_rival = has_rival;
		begin(hit, &model->requests, span);
	}
}

void act_requeue(const struct hit *hit)
{
	struct open_span *span = map_find_pointer(&hit->model->requests, request_key(hit, 0));

	if (span)
		drop(hit->model, &hit->model->requests, span, FTD_SPAN_NO_END);
}

/* The rest of a request that has completed in part starts at a later sector. */
static void advance_request(const struct hit *hit, struct open_span *span, uint32_t sectors)
{
	struct map *requests = &hit->model->requests;
	struct open_span *other = map_find_pointer(requests, request_key(hit, sectors));

	if (other) {
		span->has_rival |= !other->is_held;
		drop(hit->model, requests, other, FTD_SPAN_NO_END);
	}
	map_remove_pointer(requests, span->key);
	span->key = request_key(hit, sectors);
	span->sectors -= sectors;
	map_set_pointer(requests, span->key, span); /* it has room, so cannot fail */
}

void act_complete(const struct hit *hit)
{
	struct model *model = hit->model;
	struct open_span *span = map_find_pointer(&model->requests, request_key(hit, 0));
	uint32_t sectors = (uint32_t)hit_integer(hit, BLOCK_SECTORS);
	int64_t error = (int64_t)hit_integer(hit, BLOCK_ERROR);

	if (!span) {
		/* A flush sequence completes its request once more, with no data and no issue. */
		if (sectors && (span = new_request(hit)))
			span_end(model, span, FTD_SPAN_NO_BEGIN, model->now, hit->record);
		return;
	}
	if (span->is_held) {
		span->is.fate = FTD_SPAN_NO_END;
		drop(model, &model->requests, span, FTD_SPAN_NO_END);
		return;
	}
	span->is.result = error ? error : span->is.result;
	if (sectors && sectors < span->sectors) {
		advance_request(hit, span, sectors);
		return;
	}
	measure(model, span);
	span->passes |= model->record_passes;
	span->is_held = span->has_rival;
	if (span->is_held)
		return;
	map_remove_pointer(&model->requests, span->key);
	span_release(model, span, hit->record);
}

/* ---- The user's own kind ---- */

static uint64_t custom_key(const struct ftd_record *record, const struct ftd_field *key)
{
	if (!key)
		return record->cpu;
	if (!record->pid && equal(key->name, "common_pid"))
		return IDLE_KEYS | record->cpu;
	if (key->kind == FTD_FIELD_INTEGER)
		return record_integer(record, key);
	struct value bytes = record_bytes(record, key);

	return view_hash(key->kind == FTD_FIELD_STRING
	                         ? value_string(bytes)
	                         : (struct view){ (const char *)bytes.bytes, bytes.size });
}

static struct open_span *new_custom(const struct hit *hit, const struct ftd_field *key)
{
	struct open_span *span = span_new_at(hit);
	char number[16];

	if (!span)
		return NULL;
	span->is.kind = FTD_SPAN_CUSTOM;
	span->key = custom_key(hit->record, key);
	span->is.id = span->key == (IDLE_KEYS | hit->record->cpu) ? 0 : span->key;
	if (!key)
		snprintf(number, sizeof(number), "%u", hit->record->cpu);
	span_set_name(hit->model, span,
	              key ? model_print_field(hit->model, hit->record, key) : view_of(number));
	return span;
}

void custom_begin(const struct hit *hit, const struct ftd_field *key)
{
	struct model *model = hit->model;
	struct open_span *span = map_find_pointer(&model->customs, custom_key(hit->record, key));

	model->begun |= FTD_SPAN_BIT(FTD_SPAN_CUSTOM);
	if (span)
		drop(model, &model->customs, span, FTD_SPAN_NO_END);
	if ((span = new_custom(hit, key)))
		begin(hit, &model->customs, span);
}

void custom_end(const struct hit *hit, const struct ftd_field *key)
{
	struct model *model = hit->model;
	struct open_span *span = map_find_pointer(&model->customs, custom_key(hit->record, key));

	model->ended |= FTD_SPAN_BIT(FTD_SPAN_CUSTOM);
	if (span) {
		map_remove_pointer(&model->customs, span->key);
		measure(model, span);
		span_release(model, span, hit->record);
	} else if ((span = new_custom(hit, key))) {
		span_end(model, span, FTD_SPAN_NO_BEGIN, model->now, hit->record);
	}
}
