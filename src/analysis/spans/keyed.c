#include "analysis/spans/keyed.h"

#include <stdio.h>

#include "analysis/spans/life.h"
#include "analysis/spans/names.h"
#include "base/lines.h"

#define MINOR_BITS 20
#define IDLE_KEYS (1ULL << 62) /* each CPU has an idle task of its own, all with pid 0 */

static void begin(const struct cue *cue, struct map *spans, struct open_span *span)
{
	if (map_set_pointer(spans, span->key, span)) {
		span_begin(cue->model, span, cue->record);
		return;
	}
	cue->model->out_of_memory = true;
	span_release(cue->model, span, NULL);
}

/* For a span that no record ends. One that is held has been measured already. */
static void drop(struct model *model, struct map *spans, struct open_span *span,
                 enum ftd_span_fate fate)
{
	map_remove_pointer(spans, span->key);
	if (!span->is_held) {
		fate = model_doubts(model, span->era) ? FTD_SPAN_VOID : fate;
		span_measure(span, fate, fate == FTD_SPAN_OPEN ? model->now : 0);
	}
	span_release(model, span, NULL);
}

static void measure(const struct model *model, struct open_span *span)
{
	span_measure(span, model_doubts(model, span->era) ? FTD_SPAN_VOID : FTD_SPAN_WHOLE,
	             model->now);
}

void keyed_settle(struct model *model, struct map *spans)
{
	for (size_t i = spans->count; i--;) {
		struct open_span *span = map_pointer_at(spans, i);

		if (span->is_held || model_doubts(model, span->era))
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
static uint64_t request_key(const struct cue *cue, uint64_t sectors_on)
{
	uint64_t sector = cue_integer(cue, BLOCK_SECTORS)
	                          ? cue_integer(cue, BLOCK_SECTOR) + sectors_on
	                          : UINT64_MAX;
	const char *operation = operation_of(cue_string(cue, BLOCK_FLAGS));

	return scatter(cue_integer(cue, BLOCK_DEVICE) << 8 | (uint8_t)*operation) ^ sector;
}

static struct open_span *new_request(const struct cue *cue)
{
	struct open_span *span = span_new_at(cue);
	uint32_t device = (uint32_t)cue_integer(cue, BLOCK_DEVICE);
	char name[48];

	if (!span)
		return NULL;
	snprintf(name, sizeof(name), "%u:%u %s", device >> MINOR_BITS,
	         device & ((1U << MINOR_BITS) - 1), operation_of(cue_string(cue, BLOCK_FLAGS)));
	span->is.name = model_keep_name(cue->model, view_of(name));
	span->sectors = (uint32_t)cue_integer(cue, BLOCK_SECTORS);
	span->is.id = span->sectors ? cue_integer(cue, BLOCK_SECTOR) : 0;
	span->key = request_key(cue, 0);
	return span;
}

/*
 * A second issue of an open request's key is either a requeue that was not traced, or another
 * request for the same sector. Only the number of completions tells which.
 */
void act_issue(const struct cue *cue)
{
	struct model *model = cue->model;
	struct open_span *earlier = map_find_pointer(&model->requests, request_key(cue, 0));
	bool has_rival = earlier && !earlier->is_held && !model_doubts(model, earlier->era);

	if (earlier)
		drop(model, &model->requests, earlier, FTD_SPAN_NO_END);
	struct open_span *span = new_request(cue);

	if (span) {
		span->has_rival = has_rival;
		begin(cue, &model->requests, span);
	}
}

void act_requeue(const struct cue *cue)
{
	struct open_span *span = map_find_pointer(&cue->model->requests, request_key(cue, 0));

	if (span)
		drop(cue->model, &cue->model->requests, span, FTD_SPAN_NO_END);
}

/* The rest of a request that has completed in part starts at a later sector. */
static void advance_request(const struct cue *cue, struct open_span *span, uint32_t sectors)
{
	struct map *requests = &cue->model->requests;
	struct open_span *other = map_find_pointer(requests, request_key(cue, sectors));

	if (other) {
		span->has_rival |= !other->is_held;
		drop(cue->model, requests, other, FTD_SPAN_NO_END);
	}
	map_remove_pointer(requests, span->key);
	span->key = request_key(cue, sectors);
	span->sectors -= sectors;
	map_set_pointer(requests, span->key, span); /* it has room, so cannot fail */
}

void act_complete(const struct cue *cue)
{
	struct model *model = cue->model;
	struct open_span *span = map_find_pointer(&model->requests, request_key(cue, 0));
	uint32_t sectors = (uint32_t)cue_integer(cue, BLOCK_SECTORS);
	int64_t error = (int64_t)cue_integer(cue, BLOCK_ERROR);

	if (!span) {
		/* A flush sequence completes its request once more, with no data and no issue. */
		if (sectors && (span = new_request(cue)))
			span_end(model, span, FTD_SPAN_NO_BEGIN, model->now, cue->record);
		return;
	}
	if (span->is_held) {
		span->is.fate = FTD_SPAN_NO_END;
		drop(model, &model->requests, span, FTD_SPAN_NO_END);
		return;
	}
	span->is.result = error ? error : span->is.result;
	if (sectors && sectors < span->sectors) {
		advance_request(cue, span, sectors);
		return;
	}
	measure(model, span);
	span->passes |= model->record_passes;
	span->is_held = span->has_rival;
	if (span->is_held)
		return;
	map_remove_pointer(&model->requests, span->key);
	span_release(model, span, cue->record);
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

static struct open_span *new_custom(const struct cue *cue, const struct ftd_field *key)
{
	struct open_span *span = span_new_at(cue);
	char number[16];

	if (!span)
		return NULL;
	span->is.kind = FTD_SPAN_CUSTOM;
	span->key = custom_key(cue->record, key);
	span->is.id = span->key == (IDLE_KEYS | cue->record->cpu) ? 0 : span->key;
	if (!key)
		snprintf(number, sizeof(number), "%u", cue->record->cpu);
	span_set_name(cue->model, span,
	              key ? model_print_field(cue->model, cue->record, key) : view_of(number));
	return span;
}

void custom_begin(const struct cue *cue, const struct ftd_field *key)
{
	struct model *model = cue->model;
	struct open_span *span = map_find_pointer(&model->customs, custom_key(cue->record, key));

	model->begun |= FTD_SPAN_BIT(FTD_SPAN_CUSTOM);
	if (span)
		drop(model, &model->customs, span, FTD_SPAN_NO_END);
	if ((span = new_custom(cue, key)))
		begin(cue, &model->customs, span);
}

void custom_end(const struct cue *cue, const struct ftd_field *key)
{
	struct model *model = cue->model;
	struct open_span *span = map_find_pointer(&model->customs, custom_key(cue->record, key));

	model->ended |= FTD_SPAN_BIT(FTD_SPAN_CUSTOM);
	if (span) {
		map_remove_pointer(&model->customs, span->key);
		measure(model, span);
		span_release(model, span, cue->record);
	} else if ((span = new_custom(cue, key))) {
		span_end(model, span, FTD_SPAN_NO_BEGIN, model->now, cue->record);
	}
}
