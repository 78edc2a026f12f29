/* What this folder's files share: rules as they are bound, and the ways to change the model. */
#pragma once

#include "analysis/spans.h"

#define MAX_KEY_FIELDS 6
#define MAX_DEPTH 1024 /* far past the kernel's, so ends are not being recorded */

struct span_key {
	const struct ftd_field *fields[MAX_KEY_FIELDS]; /* NULL stands for the record's CPU */
	size_t count;
};

/* How prev_state has a task's state, for the letters "RSDTtXZPI". */
enum state_encoding {
	STATES_AS_BITS,  /* R is 0, S is 1, D is 2, T is 4 */
	STATES_AS_INDEX, /* Linux 4.14 until a fix: the letter's place */
	STATES_SHIFTED,  /* from that fix until one in 4.20: R is 1, S is 2, D is 4 */
};

#define STATE_PREEMPTED 0x100 /* TASK_REPORT_MAX */
#define LAST_STATE_INDEX 8

/* A rule of kinds.c, bound to an event of this capture when that first appears. */
struct bound_rule {
	action_fn *act;          /* NULL if no watcher needs it */
	struct bound_rule *next; /* another for the same event, which pairs by key */
	uint32_t kinds; /* its kind's bit, or all if the event has no rule; 0 until it is bound */
	enum ftd_span_kind kind;
	const struct span_kind *row;
	const struct span_rule *source;
	const struct ftd_field *fields[FIELD_ROLES]; /* NULL for those that it lacks */
	struct span_key key, name_fields;
	uint64_t first_key; /* tells its kind, and its stem if that varies, from the others */
	struct view stem;   /* the event's name, or the part of it that the rule's '*' stands for */
	/* Of sched_switch: what the bits of prev_state mean. */
	uint64_t not_runnable, dead, no_load;
	enum state_encoding encoding;
};

/* One hit of a tracepoint: its record, with the rule, CPU and task that the engine found for it. */
struct hit {
	struct model *model;
	const struct ftd_record *record;
	const struct bound_rule *rule;
	struct traced_cpu *cpu;
	struct traced_task *task;
};

HOT_INLINE uint64_t hit_integer(const struct hit *hit, enum field_role role)
{
	const struct ftd_field *field = hit->rule->fields[role];

	return field ? record_integer(hit->record, field) : 0;
}

static inline struct view hit_string(const struct hit *hit, enum field_role role)
{
	return value_string(record_bytes(hit->record, hit->rule->fields[role]));
}

static inline bool hit_has_flag(const struct hit *hit, unsigned flags)
{
	return hit->record->data[COMMON_FLAGS_OFFSET] & flags;
}

/* An integer's value, or a hash of anything else. */
static inline uint64_t field_hash(const struct ftd_record *record, const struct ftd_field *field)
{
	if (field->kind == FTD_FIELD_INTEGER)
		return record_integer(record, field);
	struct value bytes = record_bytes(record, field);

	return view_hash(field->kind == FTD_FIELD_STRING
	                         ? value_string(bytes)
	                         : (struct view){ (const char *)bytes.bytes, bytes.size });
}

static inline uint64_t hash_fields(uint64_t hash, const struct ftd_record *record,
                                   const struct ftd_field *const *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = fields[i] ? scatter(hash) + field_hash(record, fields[i]) : hash;
	return hash;
}

/* Whether a record that began one of the rule's kind may be missing. */
static inline bool may_lack_begin(const struct hit *hit)
{
	return hit->model->generation || hit->model->shortened_kinds & hit->rule->kinds;
}

/* ---- bind.c and lookahead.c ---- */

/* Binds all of an event's rules, and notes in the model which kinds it begins and ends. */
void rules_bind(struct model *model, struct bound_rule *first, const struct ftd_event *event);
/* Appends a field to a key. False, with the error, if the event has none of that name. */
bool span_key_add(struct span_key *key, const struct ftd_event *event, struct view name,
                  struct ftd_error *error);
/* Notes in the rule how this kernel writes sched_switch's prev_state. */
void find_state_bits(struct model *model, const struct ftd_event *event, struct bound_rule *rule);
/* Whether a call graph has returns only, as the kernel writes it with tracing_thresh. */
bool graph_has_returns_only(struct model *model);

/* ---- filter.c ---- */

/* False if memory runs out. On failure too, call span_filter_free. */
bool span_filter_init(struct span_filter *filter, const struct ftd_capture *capture,
                      const struct ftd_selection *selection);
void span_filter_free(struct span_filter *filter);
/* Whether a record passes the selection's events and filter. Ask only if `tests_records`. */
bool span_filter_passes(struct span_filter *filter, const struct queued_record *queued);

/* ---- names.c ---- */

/* What the rule's `name` or `name_follows` makes of the record. It lasts until the next call. */
struct view hit_print_name(const struct hit *hit);
/* The same, trimmed and kept; or the rule's stem. */
const char *hit_name(const struct hit *hit);
const char *hit_syscall_name(const struct hit *hit);

/* ---- open_span.c: making a span, telling the watchers of it, and taking it back ---- */

/* A span of the task that begins now; its id is the task's serial. NULL if memory runs out. */
HOT_INLINE struct open_span *span_new(struct model *model, enum ftd_span_kind kind,
                                      const struct traced_task *task)
{
	struct open_span *span = model->spare_spans;

	if (UNLIKELY(!span) && !(span = model_alloc(model, sizeof(*span) + model->note_size)))
		return NULL;
	model->spare_spans = span->next_spare;
	*span = model->blank_span;
	span->is.kind = kind;
	span->is.start = model->now;
	span->is.cpu = task->last_cpu;
	span->is.pid = task->pid;
	span->is.id = task->serial;
	memcpy(span->is.comm, task->comm, COMM_SIZE);
	span->generation = model->generation;
	span->off_cpu_before = task->open->off_cpu;
	span->passes = model->record_passes;
	return span;
}

/* Likewise with no id, for the record's own task, under the name that its text gives that. */
HOT_INLINE struct open_span *span_new_at(const struct hit *hit)
{
	struct open_span *span = span_new(hit->model, hit->rule->kind, hit->task);

	if (!span)
		return NULL;
	span->is.id = 0;
	if (LIKELY(hit->record->comm[0] != UNKNOWN_COMM[0]))
		memcpy(span->is.comm, hit->record->comm, COMM_SIZE);
	return span;
}

HOT_INLINE void span_begin(const struct hit *hit, struct open_span *span)
{
	for (struct span_watcher *each = hit->model->watchers[span->is.kind]; each;
	     each = each->next) {
		if (each->begin && !hit->model->out_of_memory)
			each->begin(each->context, &span->is, hit->record);
	}
}

/* Gives it a copy of the name, which goes when it ends. */
void span_set_name(struct model *model, struct open_span *span, struct view name);
/* Sets its end and its duration, and returns it. Time that steps back makes a whole span void. */
struct open_span *span_measure(struct open_span *span, enum ftd_span_fate fate, uint64_t end);
/* Tells the watchers of a span that has been measured, and takes it back. */
void span_release(struct model *model, struct open_span *span, const struct ftd_record *record);
void span_make_spare(struct model *model, struct open_span *span);

/* ---- stacks.c: the spans that nest in one task ---- */

HOT_INLINE void stack_push(const struct hit *hit, enum stack stack, struct open_span *span)
{
	span->is.parent = (struct ftd_span *)hit->task->open->stacks[stack];
	if (stack != STACK_CALLS && span->is.parent)
		span->is.depth = span->is.parent->depth + 1;
	hit->task->open->stacks[stack] = span;
	span_begin(hit, span);
}

HOT_INLINE struct open_span *stack_pop(struct traced_task *task, enum stack stack,
                                       enum ftd_span_fate fate, uint64_t end)
{
	struct open_span *span = task->open->stacks[stack];

	task->open->stacks[stack] = as_open(span->is.parent);
	span->is.off_cpu = task->open->off_cpu - span->off_cpu_before;
	return span_measure(span, fate, end);
}

/* For the innermost span, which is over, though no record said when. */
void stack_abandon(struct model *model, struct traced_task *task, enum stack stack);
/* Measures the innermost span up to the record; or else makes one that nothing began, or NULL. */
struct open_span *stack_end(const struct hit *hit, enum stack stack, bool is_innermost);
/* Ends all of a stack's spans, though no record does. An `end` of 0 is each one's last trace. */
void stack_clear(struct model *model, struct traced_task *task, enum stack stack,
                 enum ftd_span_fate fate, uint64_t end);
/* A task that leaves its CPU is in no hard interrupt, so the exits of those were not recorded. */
void stack_drop_interrupts(struct model *model, struct traced_task *task);
/* Voids what could have ended on a blind CPU, in a trace that does not show where tasks run. */
void stack_drop_doubtful(struct model *model, struct traced_task *task, enum stack stack);

static inline const struct open_span *syscall_of(const struct traced_task *task)
{
	return task->open
	        ->stacks[task->open->stacks[STACK_SYSCALL] ? STACK_SYSCALL : STACK_RAW_SYSCALL];
}

/* ---- keyed.c: the spans that end at the next record of their kind with the same key ---- */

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

/* The key that the rule names. */
uint64_t key_of(const struct hit *hit);
/* The span under that key, unless it is in doubt or was another task's. */
struct open_span *keyed_find_certain(const struct hit *hit, uint64_t key);
/* Returns the span; NULL if memory runs out. */
struct open_span *keyed_begin(const struct hit *hit, uint64_t key);
void keyed_end(const struct hit *hit, uint64_t key);
/* If there is a span with that key, it is over, and is not to be measured. */
void keyed_cancel(const struct hit *hit, uint64_t key);
/* The span goes on under another key. */
void keyed_move(struct model *model, struct open_span *span, uint64_t key);
/* Ends all that are open with that fate; or only those that are known to be over or in doubt. */
void keyed_clear(struct model *model, enum ftd_span_fate fate, bool keeps_certain);
/* A block request's name and id come from no one field (block.c). */
void describe_request(const struct hit *hit, struct open_span *span);

/* ---- tasks.c: finding tasks, and ending what they have open ---- */

/* Finds or adds it. Each CPU has an idle task of its own. NULL if memory runs out. */
struct traced_task *task_get(const struct hit *hit, int32_t pid);
/* Gives it an `open` of its own, to write to. False if memory runs out. */
bool task_expand(struct model *model, struct traced_task *task);
void task_end_state(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                    uint64_t end, const struct ftd_record *record);
void task_leave_cpu(struct model *model, struct traced_task *task);
/* Ends all that the task has open, and forgets its state. */
void task_clear(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                uint64_t end);
/* Voids what the task has open, if a CPU that could have run it has been blind. */
void task_settle(struct model *model, struct traced_task *task);
/* Likewise, and also what is otherwise doubted only when the task next makes a record. */
void task_settle_all(struct model *model, struct traced_task *task);
/* Clears the task and frees it. */
void task_remove(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                 uint64_t end);
/* Its task has made a record, so the one that was leaving has left. */
void cpu_finish_switch(struct model *model, struct traced_cpu *cpu);
/* Voids what is open on a CPU whose next records are missing. */
void cpu_lose_track(struct model *model, struct traced_cpu *cpu);

/* ---- scheduler.c and exec.c ---- */

/* The task that made a record, where that is not the one that its CPU was known to have. */
struct traced_task *task_of_record(const struct hit *hit);
/* A record has another pid than its CPU's task. If an exec explains that, the task gets the pid. */
void exec_follow_pid(const struct hit *hit, int32_t pid);

static inline bool is_exec_name(const char *syscall)
{
	return starts_with(syscall, "execve");
}
