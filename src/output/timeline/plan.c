#include <fnmatch.h>

#include "base/lines.h"
#include "output/timeline/timeline.h"

struct timeline_task {
	uint64_t key;
	char comm[COMM_SIZE];
	uint32_t named; /* a bit for each track that has been given `comm` */
	uint32_t open[TASK_TRACKS];
	int64_t call_depth; /* of the innermost open call */
};

static struct meaning find_meaning(const struct timeline *timeline, const struct ftd_event *event)
{
	static const struct {
		const char *system, *name;
		unsigned what;
		const char *first, *second;
	} meanings[] = {
		{ "irq", "irq_handler_entry", MEANS_INTERRUPT_ENTRY, "irq", "name" },
		{ "irq", "irq_handler_exit", MEANS_INTERRUPT_EXIT, NULL, NULL },
		{ "irq", "softirq_entry", MEANS_INTERRUPT_ENTRY, "vec", NULL },
		{ "irq", "softirq_exit", MEANS_INTERRUPT_EXIT, NULL, NULL },
		{ "irq_vectors", "*_entry", MEANS_INTERRUPT_ENTRY, NULL, NULL },
		{ "irq_vectors", "*_exit", MEANS_INTERRUPT_EXIT, NULL, NULL },
		{ "ipi", "ipi_entry", MEANS_INTERRUPT_ENTRY, NULL, NULL },
		{ "ipi", "ipi_exit", MEANS_INTERRUPT_EXIT, NULL, NULL },
		{ "ftrace", "f*graph_*entry", MEANS_CALL, "depth", "func" },
		{ "ftrace", "funcgraph_exit", MEANS_RETURN, "depth", NULL },
		{ "ftrace", "print", MEANS_MARKER, NULL, "buf" },
		{ "syscalls", "sys_enter_*", MEANS_SYSCALL_ENTRY, NULL, NULL },
		{ "syscalls", "sys_exit_*", MEANS_SYSCALL_EXIT, NULL, NULL },
		{ "raw_syscalls", "sys_enter", MEANS_SYSCALL_ENTRY, "id", NULL },
		{ "raw_syscalls", "sys_exit", MEANS_SYSCALL_EXIT, "id", NULL },
		{ "power", "cpu_frequency", MEANS_CPU_COUNTER, "cpu_id", "state" },
		{ "power", "cpu_idle", MEANS_CPU_COUNTER, "cpu_id", "state" },
	};

	if (event == timeline->switch_fields.event)
		return (struct meaning){ .what = MEANS_SWITCH,
			                 .first = event_field(event, "prev_state",
			                                      FTD_FIELD_INTEGER) };
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (!equal(meanings[i].system, event->system) ||
		    fnmatch(meanings[i].name, event->name, 0) != 0)
			continue;
		struct meaning meaning = { .what = meanings[i].what };
		bool is_text =
			meaning.what == MEANS_MARKER || meaning.what == MEANS_INTERRUPT_ENTRY;

		if (meanings[i].first)
			meaning.first = event_field(event, meanings[i].first, FTD_FIELD_INTEGER);
		if (meanings[i].second)
			meaning.second =
				event_field(event, meanings[i].second,
			                    is_text ? FTD_FIELD_STRING : FTD_FIELD_INTEGER);
		if (!meaning.first == !meanings[i].first &&
		    !meaning.second == !meanings[i].second &&
		    (meaning.what != MEANS_CALL || event_style(event)->function))
			return meaning;
	}
	return (struct meaning){ .what = MEANS_INSTANT };
}

struct marker parse_marker(struct span text)
{
	struct marker marker = { 0 };
	uint64_t number;

	text = trim(text);
	if (span_is(text, "E") || take_prefix(&text, "E|"))
		return (struct marker){ .phase = 'E' };
	char phase = (char)(take_prefix(&text, "B|") ? 'B' : take_prefix(&text, "C|") ? 'C' : 0);

	if (!phase || !take_number(&text, 10, &marker.pid) || !take_prefix(&text, "|"))
		return marker;
	marker.name = text;
	if (phase == 'C' &&
	    (!take_until(&text, '|', &marker.name) || !take_until(&text, '|', &marker.value)))
		return marker;
	/* The value goes into JSON as it is, so it must be a number as JSON writes them. */
	struct span rest = marker.value;

	take_prefix(&rest, "-");
	if (phase == 'C' &&
	    ((rest.size > 1 && rest.data[0] == '0' && is_digit(rest.data[1])) ||
	     !take_number(&rest, 10, &number) ||
	     (take_prefix(&rest, ".") && !take_number(&rest, 10, &number)) || rest.size))
		return marker;
	marker.phase = phase;
	return marker;
}

static void close_interrupt(struct timeline_cpu *cpu, struct slice *slice, uint64_t time)
{
	const struct open_interrupt *open = &cpu->open[--cpu->open_count];

	slice_add(slice, &(struct ftd_record){ .kind = ITEM_INTERRUPT,
	                                       .time = open->start,
	                                       .detail = time - MIN(open->start, time),
	                                       .cpu = cpu->run.cpu,
	                                       .data = (const uint8_t *)open->name,
	                                       .size = (uint32_t)strlen(open->name) });
}

/* For interrupts whose exits are not in the trace: their length is not known, so they get none. */
static void abandon_interrupts(struct timeline_cpu *cpu, struct slice *slice)
{
	while (cpu->open_count)
		close_interrupt(cpu, slice, cpu->open[cpu->open_count - 1].start);
}

void timeline_close_cpu(struct timeline_cpu *cpu, struct slice *slice, uint64_t time,
                        bool at_switch)
{
	while (cpu->open_count)
		close_interrupt(cpu, slice, time);
	cpu->run.detail = time - MIN(cpu->run.time, time);
	if (cpu->has_task && cpu->run.pid && cpu->run.detail && (at_switch || cpu->run_is_known))
		slice_add(slice, &cpu->run);
	cpu->has_task = false;
}

static void start_run(struct timeline_cpu *cpu, const struct ftd_record *record, int32_t pid,
                      struct span comm, bool known)
{
	cpu->run = (struct ftd_record){
		.kind = ITEM_RUN, .time = record->time, .cpu = record->cpu, .pid = pid
	};
	set_comm(cpu->run.comm, comm);
	cpu->has_task = true;
	cpu->run_is_known = known;
}

static void plan_switch(const struct switch_fields *fields, struct timeline_cpu *cpu,
                        struct slice *slice, const struct ftd_record *record)
{
	abandon_interrupts(cpu, slice);
	set_comm(cpu->run.comm, value_string(record_bytes(record, fields->prev_comm)));
	timeline_close_cpu(cpu, slice, record->time, true);
	start_run(cpu, record, (int32_t)record_integer(record, fields->next_pid),
	          value_string(record_bytes(record, fields->next_comm)), true);
}

static void open_interrupt(struct timeline_cpu *cpu, const struct meaning *meaning,
                           const struct ftd_record *record)
{
	static const char *const softirqs[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
		                                "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	struct open_interrupt *open = &cpu->open[cpu->open_count++];
	uint64_t number = meaning->first ? record_integer(record, meaning->first) : 0;
	struct span name = { record->event->name, strlen(record->event->name) - strlen("_entry") };
	char *at = open->name;

	if (meaning->second) {
		at = mempcpy(put_decimal(mempcpy(at, "irq ", 4), (uint32_t)number), " ", 1);
		name = value_string(record_bytes(record, meaning->second));
	} else if (meaning->first && number < ARRAY_SIZE(softirqs)) {
		at = mempcpy(at, "softirq ", 8);
		name = span_of(softirqs[number]);
	}
	*(char *)mempcpy(at, name.data, MIN(name.size, MAX_EXTRA_BYTES - 16)) = '\0';
	open->start = record->time;
}

/* Every CPU has an idle task of its own. */
static struct timeline_task *find_task(struct timeline *timeline, const struct ftd_record *record)
{
	struct timeline_cpu *cpu = &timeline->cpus[record->lane];
	uint64_t key = record->pid ? (uint32_t)record->pid : 1ULL << 32 | record->cpu;
	struct timeline_task *task =
		cpu->task ? (struct timeline_task *)timeline->tasks.items + cpu->task - 1 : NULL;

	if (!task || task->key != key)
		task = map_add(&timeline->tasks, key, sizeof(*task));
	if (task)
		cpu->task = (size_t)(task - (struct timeline_task *)timeline->tasks.items) + 1;
	return task;
}

static void name_track(struct timeline_task *task, struct slice *slice,
                       const struct ftd_record *record, unsigned track)
{
	if (memcmp(task->comm, record->comm, COMM_SIZE) != 0 &&
	    (!task->comm[0] || !equal(record->comm, UNKNOWN_COMM))) {
		memcpy(task->comm, record->comm, COMM_SIZE);
		task->named = 0;
	}
	if (task->named & 1U << track)
		return;
	struct ftd_record name = {
		.kind = ITEM_TRACK, .cpu = record->cpu, .pid = record->pid, .shape = (uint8_t)track
	};

	memcpy(name.comm, task->comm, COMM_SIZE);
	slice_add(slice, &name);
	task->named |= 1U << track;
}

/* Ends that have no beginning in the trace are left out, and so are never more than is open. */
static void plan_slice(struct timeline *timeline, struct planner *planner, struct lane *lane,
                       unsigned track, bool begins)
{
	const struct meaning *meaning = &timeline->meanings[lane->head.event->index];
	struct timeline_task *task = find_task(timeline, &lane->head);
	int64_t ends = track != SHAPE_MARKER || !begins;

	planner->out_of_memory |= !task;
	if (!task) {
		planner_pass(planner, lane);
		return;
	}
	if (track == SHAPE_CALL) {
		int64_t depth = (int32_t)record_integer(&lane->head, meaning->first);

		ends = MAX(task->call_depth - depth + 1, 0);
		task->call_depth = begins ? depth : MIN(task->call_depth, depth - 1);
	}
	name_track(task, planner->slice, &lane->head, track);
	struct ftd_record *record = planner_take(planner, lane);

	record->detail = MIN((uint64_t)ends, task->open[track]);
	record->shape = (uint8_t)(track + (begins ? 0 : SHAPE_ENDS_ONLY));
	task->open[track] += begins - (uint32_t)record->detail;
}

/* exit() never returns, and must not look like a call that hung. */
static void plan_death(struct timeline *timeline, const struct meaning *meaning,
                       struct slice *slice, const struct ftd_record *record)
{
	uint32_t version = timeline->capture->facts->machine.version;
	/* TASK_DEAD, and later the two states that print as X and Z. */
	uint64_t dead = version && version < LINUX(4, 14, 0) ? 0x40 : 0x30;

	if (!meaning->first || !(record_integer(record, meaning->first) & dead))
		return;
	struct timeline_task *task = find_task(timeline, record);

	for (unsigned track = 0; task && track < TASK_TRACKS; track++) {
		if (task->open[track])
			slice_add(slice, &(struct ftd_record){ .kind = ITEM_TASK_END,
			                                       .time = record->time,
			                                       .detail = task->open[track],
			                                       .cpu = record->cpu,
			                                       .pid = record->pid,
			                                       .shape = (uint8_t)track });
		task->open[track] = 0;
	}
}

static void plan_marker(struct timeline *timeline, struct planner *planner, struct lane *lane,
                        const struct meaning *meaning)
{
	char phase = parse_marker(value_string(record_bytes(&lane->head, meaning->second))).phase;

	if (phase == 'B' || phase == 'E')
		plan_slice(timeline, planner, lane, SHAPE_MARKER, phase == 'B');
	else
		planner_take(planner, lane)->shape = phase ? SHAPE_MARKER_COUNTER : SHAPE_INSTANT;
}

static void plan_event(struct timeline *timeline, struct timeline_cpu *cpu, struct planner *planner,
                       struct lane *lane)
{
	const struct ftd_record *head = &lane->head;
	struct meaning *meaning = &timeline->meanings[head->event->index];

	if (UNLIKELY(!meaning->what))
		*meaning = find_meaning(timeline, head->event);
	if (meaning->what == MEANS_CALL || meaning->what == MEANS_RETURN) {
		plan_slice(timeline, planner, lane, SHAPE_CALL, meaning->what == MEANS_CALL);
	} else if (meaning->what == MEANS_SYSCALL_ENTRY || meaning->what == MEANS_SYSCALL_EXIT) {
		plan_slice(timeline, planner, lane,
		           meaning->first ? SHAPE_RAW_SYSCALL : SHAPE_SYSCALL,
		           meaning->what == MEANS_SYSCALL_ENTRY);
	} else if (meaning->what == MEANS_MARKER) {
		plan_marker(timeline, planner, lane, meaning);
	} else if (meaning->what == MEANS_SWITCH) {
		plan_switch(&timeline->switch_fields, cpu, planner->slice, head);
		plan_death(timeline, meaning, planner->slice, head);
		planner_pass(planner, lane);
	} else if (meaning->what == MEANS_INTERRUPT_ENTRY) {
		/* Interrupts do not nest this deep, so their exits are not being traced. */
		if (cpu->open_count == MAX_OPEN_INTERRUPTS)
			abandon_interrupts(cpu, planner->slice);
		open_interrupt(cpu, meaning, head);
		planner_pass(planner, lane);
	} else if (meaning->what == MEANS_INTERRUPT_EXIT && cpu->open_count) {
		close_interrupt(cpu, planner->slice, head->time);
		planner_pass(planner, lane);
	} else {
		planner_take(planner, lane)->shape =
			meaning->what == MEANS_CPU_COUNTER ? SHAPE_CPU_COUNTER : SHAPE_INSTANT;
	}
}

void plan_timeline(void *state, struct planner *planner, struct lane *lane)
{
	struct timeline *timeline = state;
	struct ftd_record *head = &lane->head;
	struct timeline_cpu *cpu = &timeline->cpus[head->lane];
	uint64_t time = head->wild ? lane->key : head->time;

	/* One wild time would stretch the whole view. */
	head->time = time;
	if (head->kind != FTD_RECORD_EVENT) {
		uint64_t start = cpu->last_time ? MIN(cpu->last_time, time) : time;

		timeline_close_cpu(cpu, planner->slice, start, false);
		struct ftd_record *gap = planner_take(planner, lane);

		if (gap->kind == FTD_RECORD_LOSS)
			gap->gap_start = start;
	} else {
		if (!cpu->has_task || cpu->run.pid != head->pid) {
			abandon_interrupts(cpu, planner->slice);
			timeline_close_cpu(cpu, planner->slice, cpu->last_time, false);
			start_run(cpu, head, head->pid, span_of(head->comm), false);
		}
		plan_event(timeline, cpu, planner, lane);
	}
	cpu->last_time = time;
}
