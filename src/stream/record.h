/*
 * What a lane yields: an event's record, a loss, or a place of damage. It borrows its bytes from
 * the lane's source, so it lasts until that lane moves on.
 */
#pragma once

#include "event/catalog.h"

struct ftd_record {
	uint64_t time;
	const uint8_t *data; /* fits its event's layout, and has READ_SLACK */
	const struct ftd_event *event;
	uint32_t size;
	int32_t pid;
	union {
		char comm[COMM_SIZE]; /* of an event's record; padded with NULs */
		uint64_t lost;        /* of a loss: its count, or FTD_LOST_UNCOUNTED */
		struct {
			uint64_t offset, size; /* among its CPU's bytes */
		} damaged;
	};
	uint16_t cpu, lane; /* the CPU's number, and its index in the capture */
	uint8_t kind;       /* enum ftd_record_kind */
	union {
		uint8_t damage; /* enum ftd_damage */
		uint8_t loss;   /* enum ftd_loss */
	};
	bool wild : 1;        /* its batch's times cannot be trusted */
	bool follows_gap : 1; /* the selection left out the record before it on its CPU */
	bool opens_group : 1; /* it starts a group of context, after a "--" */
};

/*
 * Copies a lane's head, and points the copy at `data`. The members before `pid` have only just been
 * stored, and a wider load of them would wait until they reach the cache.
 */
HOT_INLINE void record_copy(struct ftd_record *copy, const struct ftd_record *head,
                            const uint8_t *data)
{
	copy->time = head->time;
	copy->data = data;
	copy->event = head->event;
	copy->size = head->size;
	memcpy((char *)copy + offsetof(struct ftd_record, pid),
	       (const char *)head + offsetof(struct ftd_record, pid),
	       sizeof(*head) - offsetof(struct ftd_record, pid));
}

/* A message of the kernel's log. */
HOT_INLINE bool is_log_message(const struct ftd_record *record)
{
	return UNLIKELY(record->cpu == FTD_NO_CPU);
}

/* Only lanes that ask for them give these. */
HOT_INLINE bool is_silent_gap(const struct ftd_record *record)
{
	return UNLIKELY(record->kind == FTD_RECORD_DAMAGE) && record->damage == DAMAGE_GAP;
}

HOT_INLINE uint64_t record_integer(const struct ftd_record *record, const struct ftd_field *field)
{
	return load_integer(&field->place, record->data);
}

static inline struct value record_bytes(const struct ftd_record *record,
                                        const struct ftd_field *field)
{
	return field_bytes(field, record->data, record->size, 0);
}

HOT_INLINE void record_copy_comm(const struct ftd_record *record, const struct ftd_field *field,
                                 char *comm)
{
	struct value name = record_bytes(record, field);

	copy_comm(comm, (struct view){ (const char *)name.bytes, name.size });
}

/* Adds a record to the totals of a summary that started zeroed. */
HOT_INLINE void summary_add(struct ftd_summary *summary, const struct ftd_record *record)
{
	if (is_log_message(record)) {
		summary->messages++;
	} else if (LIKELY(record->kind == FTD_RECORD_EVENT)) {
		summary->records++;
		if (UNLIKELY(record->wild))
			return;
		/* A first time of 0 stands for none, until there is a last one. */
		if (UNLIKELY(record->time <= summary->first_time - 1) &&
		    (summary->first_time || !summary->last_time))
			summary->first_time = record->time;
		summary->last_time = MAX(summary->last_time, record->time);
	} else if (record->kind == FTD_RECORD_DAMAGE) {
		summary->damaged++;
	} else if (record->loss != FTD_LOSS_MARKED) {
		return; /* summary_finish() takes these from the counters */
	} else if (record->lost == FTD_LOST_UNCOUNTED) {
		summary->uncounted_losses++;
	} else {
		summary->lost += record->lost;
	}
}

/* Adds one CPU's totals. */
static inline void summary_merge(struct ftd_summary *sum, const struct ftd_summary *part)
{
	if (part->last_time && (!sum->last_time || part->first_time < sum->first_time))
		sum->first_time = part->first_time;
	sum->last_time = MAX(sum->last_time, part->last_time);
	sum->records += part->records;
	sum->cpus += part->records != 0;
	sum->lost += part->lost;
	sum->uncounted_losses += part->uncounted_losses;
	sum->damaged += part->damaged;
}
