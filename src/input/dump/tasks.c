/* Every thread, as kernel/tasks.h describes the list. */
#include "input/dump/steps.h"
#include "input/dump/unwind.h"
#include "kernel/facts.h"

#define MAX_PRINTED_FRAMES 64 /* as in /proc/PID/stack */
#define PF_KTHREAD 0x200000
#define TASK_REPORT 0x7f
#define TASK_IDLE 0x402
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000

struct task_writer {
	struct unwinder unwinder;
	struct address_range scheduler_text, lock_text;
	uint64_t gaps; /* tasks and lists of them that could not be read */
};

/* task_state_to_char() */
static char state_of(struct object task)
{
	uint64_t state = object_number(task, "__state|state");
	uint64_t reported = (state | object_number(task, "exit_state")) & TASK_REPORT;

	if (state & (TASK_RTLOCK_WAIT | TASK_FROZEN))
		return 'D';
	if ((state & TASK_IDLE) == TASK_IDLE)
		return 'I';
	return "RSDTtXZP"[reported ? 64 - __builtin_clzll(reported) : 0];
}

static bool is_on_cpu(struct object task, uint64_t cpu)
{
	if (object_has(task, "on_cpu"))
		return object_number(task, "on_cpu");
	return object_number(object_on_cpu(object_named(task.walk, "rq", "runqueues"), cpu),
	                     "curr") == task.address;
}

/*
 * When it came onto its CPU, began to wait for it, or left it. The last is exec_start, whose clock
 * may leave out the time of interrupts and the hypervisor; the start of that run then comes closer.
 */
static uint64_t in_state_since(struct object task, char state, bool on_cpu)
{
	uint64_t arrival = object_number(task, "sched_info.last_arrival");

	if (on_cpu)
		return arrival;
	if (state == 'R')
		return object_number(task, "sched_info.last_queued");
	return MAX(arrival, object_number(task, "se.exec_start"));
}

/* /proc leaves out the frames by which every task goes to sleep (in_sched_functions). */
static void write_stack(const struct task_writer *writer, const struct unwound_stack *stack,
                        bool on_cpu)
{
	struct walk *walk = writer->unwinder.walk;

	for (size_t i = 0, printed = 0; i < stack->count && printed < MAX_PRINTED_FRAMES; i++) {
		const struct symbol_match *symbol = &stack->frames[i].symbol;
		uint64_t pc = stack->frames[i].pc;

		if (!on_cpu &&
		    (range_has(writer->scheduler_text, pc) || range_has(writer->lock_text, pc)))
			continue;
		walk_put(walk, view_of("\t"));
		walk_put_escaped(walk, symbol->name);
		walk_print(walk, "+0x%jx", symbol->offset);
		if (symbol->size)
			walk_print(walk, "/0x%jx", symbol->size);
		if (symbol->module.size) {
			walk_put(walk, view_of(" ["));
			walk_put_escaped(walk, symbol->module);
			walk_put(walk, view_of("]"));
		}
		walk_put(walk, view_of("\n"));
		printed++;
	}
}

static void write_task(struct task_writer *writer, struct object task)
{
	struct walk *walk = task.walk;
	uint64_t misses = walk->misses, pid = object_number(task, "pid");
	struct object cpu_member = object_member(task, "cpu|thread_info.cpu");
	uint32_t cpu = cpu_member.type ? (uint32_t)object_number(cpu_member, "") : 0;
	char state = state_of(task), *comm = OBJECT_STRING(task, "comm");
	bool on_cpu = is_on_cpu(task, cpu);
	struct unwound_stack stack;

	if (walk->misses != misses) {
		writer->gaps++;
		return;
	}
	/* A task that has died has given its stack back. */
	if (!unwind_task(&writer->unwinder, task, on_cpu ? (int64_t)cpu : -1, &stack) &&
	    !strchr("ZX", state))
		writer->gaps++;
	walk_print(walk, "task pid=%ju tgid=%ju ppid=%ju state=%c cpu=%u since=%ju%s%s", pid,
	           object_number(task, "tgid"), object_number(task, "real_parent.tgid"), state, cpu,
	           in_state_since(task, state, on_cpu), on_cpu ? " on_cpu=1" : "",
	           object_number(task, "flags") & PF_KTHREAD ? " kthread=1" : "");
	if (state != 'R' && !on_cpu)
		locks_write(&writer->unwinder, task, &stack);
	walk_put(walk, view_of(" comm="));
	walk_put_escaped(walk, view_of(comm));
	walk_put(walk, view_of("\n"));
	write_stack(writer, &stack, on_cpu);
}

static struct linked_list tasks_in(struct task_writer *writer, struct object head, const char *link)
{
	struct linked_list list = list_at(head, "task_struct", link);

	writer->gaps += list.gap != SIZE_MAX;
	return list;
}

void tasks_write(struct walk *walk, struct symbols *symbols)
{
	struct object processes =
		object_member(object_named(walk, "task_struct", "init_task"), "tasks");
	struct task_writer writer = {
		.scheduler_text = { walk_symbol(walk, "__sched_text_start"),
		                    walk_symbol(walk, "__sched_text_end") },
		.lock_text = { walk_symbol(walk, "__lock_text_start"),
		               walk_symbol(walk, "__lock_text_end") },
	};

	unwinder_start(&writer.unwinder, walk, symbols);
	walk_print(walk, "now %ju\n", walk->scheduler_now);
	FOR_EACH_ENTRY(process, tasks_in(&writer, processes, "tasks")) {
		struct object threads = object_member(process, "signal.thread_head");

		FOR_EACH_ENTRY(thread, tasks_in(&writer, threads, "thread_node"))
			write_task(&writer, thread);
	}
	if (writer.gaps)
		walk_warn_of_lack(walk, "some tasks, or their stacks");
	map_free(&writer.unwinder.orc_tables);
	map_free(&writer.unwinder.lock_waiters);
}
