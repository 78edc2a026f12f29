/* Block requests. No record has their address, so the key is the device, operation and sector. */

#include "analysis/spans/engine.h"
#include "event/helpers/blktrace.h"

#define MINOR_BITS 20

struct block_operation {
	const char *letters, *name;
	bool may_append; /* to a zone. Older kernels have no letters for that, and write N. */
};

static bool is_from_tracer(const struct hit *hit)
{
	return hit->rule->act == act_blk_tracer;
}

/* The operation's letters, as the events would have them. */
static const char *tracer_letters(const struct hit *hit)
{
	uint64_t action = hit_integer(hit, FIELD_FLAGS);

	return action & BLK_PASSTHROUGH       ? "N"
	       : action & BLK_DISCARD         ? "D"
	       : action & BLK_ZONE_APPEND     ? "ZA"
	       : action & BLK_ZONE_COMMANDS   ? "Z"
	       : action & BLK_WRITE           ? "W"
	       : hit_integer(hit, FIELD_SIZE) ? "R"
	       : action & BLK_FLUSH           ? "F"
	                                      : "N";
}

/* The tracer counts bytes, even those of a driver's own command, which has no sectors. */
static uint32_t sectors_of(const struct hit *hit)
{
	uint32_t count = (uint32_t)hit_integer(hit, FIELD_SIZE);

	if (!is_from_tracer(hit))
		return count;
	return hit_integer(hit, FIELD_FLAGS) & BLK_PASSTHROUGH ? 0 : count >> BLK_SECTOR_BITS;
}

/* From the letters of blk_fill_rwbs(), where an F before the operation asks for a flush first. */
static const struct block_operation *operation_of(const struct hit *hit)
{
	static const struct block_operation operations[] = {
		{ "R", "read", false },  { "W", "write", false },   { "DE", "erase", false },
		{ "E", "erase", false }, { "D", "discard", false }, { "F", "flush", false },
		{ "ZA", "zone", true },  { "Z", "zone", false },    { "", "other", true },
	};
	const struct block_operation *operation = operations;
	struct view letters =
		is_from_tracer(hit) ? view_of(tracer_letters(hit)) : hit_string(hit, FIELD_FLAGS);

	if (letters.size > 1 && letters.data[0] == 'F' && strchr("RWDEFZN", letters.data[1]))
		letters = view_after(letters, 1);
	while (!take_prefix(&letters, operation->letters))
		operation++;
	return operation;
}

/* A request with no data has no sector either, whatever its records hold there. */
static uint64_t sector_of(const struct hit *hit)
{
	return sectors_of(hit) ? hit_integer(hit, FIELD_ID) : UINT64_MAX;
}

/* The keys of one device and operation lie as far apart as their sectors. */
static uint64_t request_key(const struct hit *hit)
{
	uint64_t device = hit_integer(hit, FIELD_DEVICE) << 8 | (uint8_t)*operation_of(hit)->name;

	return key_with(key_with(FTD_SPAN_BLOCK, device), sector_of(hit));
}

/*
 * An append is issued at its zone's start, and completes at the sector that the device chose. A
 * zone's size is a power of two, so its start is that sector with some low bits cleared.
 */
static uint64_t completed_key(const struct hit *hit)
{
	uint64_t sector = sector_of(hit), base = request_key(hit) - sector, start = sector;

	if (!operation_of(hit)->may_append || sector == UINT64_MAX)
		return base + sector;
	while (start && !keyed_find(hit, base + start))
		start &= start - 1;
	const struct open_span *span = keyed_find(hit, base + start);

	if (span && (span->rivals || span->sectors == sectors_of(hit)))
		return base + start;
	return base + sector;
}

void describe_request(const struct hit *hit, struct open_span *span)
{
	uint32_t device = (uint32_t)hit_integer(hit, FIELD_DEVICE);
	char name[48];

	snprintf(name, sizeof(name), "%u:%u %s", device >> MINOR_BITS,
	         device & ((1U << MINOR_BITS) - 1), operation_of(hit)->name);
	span->is.name = model_keep_name(hit->model, view_of(name));
	span->sectors = sectors_of(hit);
	span->is.id = span->sectors ? hit_integer(hit, FIELD_ID) : 0;
}

void act_issue(const struct hit *hit)
{
	if (!is_from_tracer(hit) && !hit->model->has_block_events) {
		hit->model->has_block_events = true;
		/* The tracer may have just begun this one. */
		if (keyed_find(hit, request_key(hit)))
			return;
	}
	keyed_begin(hit, request_key(hit));
}

void act_requeue(const struct hit *hit)
{
	keyed_cancel(hit, request_key(hit));
}

void act_complete(const struct hit *hit)
{
	uint64_t key = completed_key(hit);
	struct open_span *span = keyed_find(hit, key);
	uint32_t sectors = sectors_of(hit);

	/* A flush sequence completes its request once more, with no data and no issue. */
	if (!span && !sectors)
		return;
	if (!span || span->rivals || !sectors || sectors >= span->sectors) {
		keyed_end(hit, key);
		return;
	}
	/* The rest of a request that has completed in part starts at a later sector. */
	if (hit_integer(hit, FIELD_STATUS))
		span->is.result = (int64_t)hit_integer(hit, FIELD_STATUS);
	span->sectors -= sectors;
	keyed_move(hit->model, span, key + sectors);
}

/* The tracer sits on the same tracepoints as the events, so it counts only until one is seen. */
void act_blk_tracer(const struct hit *hit)
{
	uint64_t action = hit_integer(hit, FIELD_FLAGS);

	if (hit->model->has_block_events || action & BLK_NOTIFY)
		return;
	if (BLK_ACTION(action) == BLK_ISSUE)
		act_issue(hit);
	else if (BLK_ACTION(action) == BLK_REQUEUE)
		act_requeue(hit);
	else if (BLK_ACTION(action) == BLK_COMPLETE)
		act_complete(hit);
}
