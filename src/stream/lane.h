/*
 * A lane: one CPU's selected records in that CPU's own order, checked against their formats and
 * named, with losses and damage in place. It reads a source of its own, and holds one record at a
 * time, its head. lane.c chooses what to read, lane_filter.c which records to give, lane_names.c
 * names their tasks, and lane_marks.c gives what lies between. The kernel's log may have a lane.
 *
 * The lanes of one thread share a struct lanes, which borrows the capture and the selection and
 * must outlive them. A failure sticks there, and ends every lane.
 */
#pragma once

#include "event/expr/node.h"
#include "stream/index.h"
#include "stream/selection.h"

/* What the records of one event ID need. It is worked out when the first appears. */
struct id_rule {
	const struct ftd_event *event;
	const struct node *filter;
	uint32_t min_size, size_range; /* a record of a size in this range needs no more checks */
	bool known;
	bool selected;   /* some of its records may pass by themselves */
	bool needs_name; /* to tell whether a record is selected */
	bool has_pid;
	bool is_stack;
	uint8_t stack_choice;
};

struct lanes {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	struct raw_io io;
	struct id_rule *rules; /* by ID; the last is for all that are higher */
	size_t last_rule;
	struct evaluator evaluator; /* runs the rules' filters */
	struct arena arena;         /* holds them */
	struct switch_fields {
		const struct ftd_event *event; /* NULL if the capture has no usable sched_switch */
		const struct ftd_field *prev_pid, *prev_comm, *next_pid, *next_comm;
	} switch_fields;
	size_t side_by_side; /* how many are read at once, and so must share memory; at first, 1 */
	bool big_endian;
	bool unnamed;         /* the caller has no use for task names */
	bool shows_gaps;      /* it wants silent gaps too, as marks of DAMAGE_GAP */
	bool repeats_console; /* and the log's messages that printk:console shows already */
	bool merged; /* they stop where a merge must choose: at a new epoch, and before blocking */
	uint64_t epoch; /* that the merge has reached */
};

/* False if memory runs out. On failure too, call lanes_free. */
bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection);
void lanes_free(struct lanes *lanes);
/* False, with the error, if reading has failed. */
bool lanes_check(const struct lanes *lanes, struct ftd_error *error);
/* Only the tests of its event and its fields, for a record that was read with no selection. */
bool lanes_select_fields(struct lanes *lanes, const struct ftd_record *record);

enum lane_state {
	LANE_DONE,
	LANE_READY,   /* the head is set */
	LANE_PARKED,  /* its next record is in a later epoch */
	LANE_WAITING, /* for a pipe; nothing will come before its key */
};

/* What comes next, in this order, when no entry is left. */
enum lane_phase {
	PHASE_BATCH,
	PHASE_GAP,
	PHASE_EARLIER_FLAW,
	PHASE_EPOCH,
	PHASE_OVERWRITTEN,
	PHASE_WILD,
	PHASE_LOSS,
	PHASE_RECORDS,
	PHASE_FLAW,
	PHASE_DROPPED, /* these follow the last batch */
	PHASE_UNSAVED,
	PHASE_END,
};

enum verdict_on_record {
	NOT_SEEN,
	ACCEPTED,
	REJECTED,
};

/* What the tests of a selection remember of one CPU. A zeroed one is at the start. */
struct filter_memory {
	/* How each context's last record fared: an interrupt may come before its stack trace. */
	uint8_t owners[16];
	bool only_follows;    /* the last that was tested is a stack trace that cannot pass alone */
	char comm[COMM_SIZE]; /* the last name that was tested */
	uint8_t comm_verdict;
};

/* A second reader of a lane's CPU, which looks for the switches around a record. */
struct comm_lookup {
	struct source *source; /* opened when it is first needed */
	struct batch batch;
	uint32_t next_entry;
	struct task_switch {
		bool valid;
		uint64_t page, position; /* its batch's offset, and that plus its index there */
		int32_t prev_pid, next_pid;
		char prev_comm[COMM_SIZE], next_comm[COMM_SIZE];
	} before, after; /* the last record that was asked about */
};

struct lane {
	struct ftd_record head;
	uint64_t key; /* the head's place in the merge (cpu_position.h), KEY_PARKED or KEY_DONE */
	const struct entry *entry, *entries_end;
	uint64_t latest_key; /* that this batch may give: a wild one is held to its place */
	enum lane_state state;
	bool tests_records;   /* there is a selection or a seek's target */
	bool comm_is_settled; /* head.comm also serves the next record of the same pid */
	enum lane_phase phase;
	struct lanes *shared;
	struct source *source;
	struct batch batch;
	struct cpu_position before, position; /* before and after that batch */
	size_t next_gap;                      /* among the CPU's listed gaps */
	uint64_t first_drop; /* after this many records, any page may follow dropped ones */
	uint64_t epoch;      /* as the capture counts them */
	uint64_t parked_key;

	struct moment target; /* of a seek */
	uint64_t skip;
	uint64_t next_ordinal;         /* of the record that would adjoin the last one given */
	const struct segment *segment; /* the next to begin; NULL if the index is not used */
	struct filter_memory memory;
	struct comm_lookup lookup;
};

/* Starts at the first selected record at or after `target`. Then advance. */
void lane_open(struct lane *lane, struct lanes *shared, size_t cpu, struct moment target);
void lane_free(struct lane *lane);
/* Whether the CPU's counters say that another reader took records from before its first. */
bool lane_was_read_before(const struct lane *lane);

/* How many of the CPU's records, selected or not, come before the one in `head`. */
static inline uint64_t lane_ordinal(const struct lane *lane)
{
	return lane->before.entries + (uint64_t)(lane->entry - lane->batch.entries) - 1;
}

/* The head's time, or its batch's place if that time is wild. */
static inline uint64_t lane_time(const struct lane *lane)
{
	return lane->head.wild ? lane->batch.time : lane->head.time;
}

static inline struct moment lane_moment(const struct lane *lane)
{
	return (struct moment){ lane->epoch, lane->key };
}

/* How many of the CPU's bytes lie behind it. */
static inline uint64_t lane_offset(const struct lane *lane)
{
	return lane->batch.offset + lane->batch.size;
}

static inline const struct contents_cpu *lane_cpu(const struct lane *lane)
{
	return cpu_at(lane->shared->capture, lane->head.lane);
}

/* The rest, but for lane_advance(), is only for the lane's own code. */

/* From the bits of common_flags for softirq, hardirq and NMI. */
HOT_INLINE uint8_t *owner_verdict(struct filter_memory *memory, const uint8_t *record)
{
	return &memory->owners[record[COMMON_FLAGS_OFFSET] >> 3 & 0xb];
}

/* NULL if memory runs out, with the error in the lanes. */
struct source *lane_open_source(const struct lane *lane);
void lanes_find_switch_fields(struct lanes *lanes);
void lane_name_task(struct lane *lane);
/* For a record whose size is not in its rule's range. */
enum ftd_damage lanes_check_record(struct lanes *lanes, struct id_rule *rule, const uint8_t *record,
                                   uint32_t size);
/* Whether the head, which covers `times`, is in the period, among the last N, and past any seek. */
bool lane_is_in_range(struct lane *lane, struct period times);
bool lane_selects_record(struct lane *lane, const struct id_rule *rule);
/* Reads the next batch that can hold something selected. At the end, it frees the source. */
void lane_read_batch(struct lane *lane);
/* Makes a record that does not fit its format the head. True if it is selected. */
bool lane_mark_record(struct lane *lane, const struct entry *entry, enum ftd_damage damage);
/* What lane_advance() does unless the very next entry is selected. */
bool lane_search(struct lane *lane);

/* Checks the next entry against its format, and makes it the head. True if it is selected. */
HOT_INLINE bool lane_take_entry(struct lane *lane)
{
	struct lanes *shared = lane->shared;
	const struct entry *entry = lane->entry++;
	const uint8_t *data = lane->batch.bytes + entry->offset;
	size_t id = load16(data, shared->big_endian);
	struct id_rule *rule = &shared->rules[MIN(id, shared->last_rule)];
	struct ftd_record *head = &lane->head;

	if (UNLIKELY(entry->size - rule->min_size >= rule->size_range)) {
		enum ftd_damage damage = lanes_check_record(shared, rule, data, entry->size);

		if (damage)
			return lane_mark_record(lane, entry, damage);
	}
	lane->key = MAX(lane->key, MIN(entry->time, lane->latest_key));
	if (!rule->selected && LIKELY(!rule->is_stack)) {
		*owner_verdict(&lane->memory, data) = REJECTED;
		return false;
	}
	int32_t pid = LIKELY(rule->has_pid)
	                      ? (int32_t)load32(data + COMMON_PID_OFFSET, shared->big_endian)
	                      : 0;

	head->time = entry->time;
	head->data = data;
	head->event = rule->event;
	head->size = entry->size;
	/* The rest stays as it is for a run of one task's records. */
	if (!lane->comm_is_settled || pid != head->pid || !rule->has_pid) {
		lane->comm_is_settled = false;
		head->pid = pid;
		head->kind = FTD_RECORD_EVENT;
		head->damage = FTD_DAMAGE_NONE;
		head->wild = lane->batch.wild;
	}
	if (lane->tests_records && !lane_selects_record(lane, rule))
		return false;
	if (!lane->comm_is_settled && !shared->unnamed)
		lane_name_task(lane);
	return true;
}

/* Sets the next head. False at the end, after a failure, and where a merged lane stops. */
HOT_INLINE bool lane_advance(struct lane *lane)
{
	return LIKELY(lane->entry != lane->entries_end && lane_take_entry(lane)) ||
	       lane_search(lane);
}
