/* Who had the CPU while a task waited for it. It only reads the model. */
#include "analysis/spans/engine.h"

#define MAX_CANDIDATES 32

struct candidates {
	struct candidate {
		struct past_run run; /* its task's latest */
		uint64_t time;
	} items[MAX_CANDIDATES];
	size_t count;
	int32_t waiter, priority;
	struct holder *answer; /* which has the sums */
	struct period wait;
	bool was_queued_here; /* at the end of the wait, so it cannot have been moved away */
	uint64_t idle_end;    /* of the last idle run that began in the wait, or 0 */
};

/* When there are too many, the one with the least time so far makes way. */
static void add_run(struct candidates *candidates, const struct past_run *run)
{
	uint64_t start = MAX(run->start, candidates->wait.first),
		 end = MIN(run->end, candidates->wait.last);
	struct candidate *least = candidates->items;

	if (end <= start || run->pid == candidates->waiter || (run->pid && candidates->idle_end))
		return;
	candidates->answer->seen += end - start;
	candidates->answer->idle += run->pid ? 0 : end - start;
	candidates->answer->higher +=
		run->pid && run->priority < candidates->priority ? end - start : 0;
	if (!run->pid && run->start == start && candidates->was_queued_here)
		candidates->idle_end = MAX(candidates->idle_end, end);
	for (struct candidate *candidate = candidates->items;
	     candidate < candidates->items + candidates->count; candidate++) {
		if (candidate->run.pid == run->pid) {
			candidate->time += end - start;
			return;
		}
		least = candidate->time < least->time ? candidate : least;
	}
	if (candidates->count < MAX_CANDIDATES)
		least = &candidates->items[candidates->count++];
	else if (least->time >= end - start)
		return;
	*least = (struct candidate){ *run, end - start };
}

bool holder_of(const struct model *model, const struct ftd_span *wait, uint32_t cpu_number,
               uint64_t end, struct holder *holder)
{
	const struct traced_cpu *cpu = cpu_find(model, cpu_number);
	const struct traced_task *waiter = task_find(model, wait->pid);
	struct candidates candidates = { .waiter = wait->pid,
		                         .priority = waiter ? waiter->priority : 0,
		                         .answer = holder,
		                         .wait = { wait->start, end },
		                         .was_queued_here = wait->cpu == cpu_number };
	uint64_t most = 0;

	if (!cpu || !cpu->runs)
		return false;
	*holder = (struct holder){ .cpu = cpu->number };
	if (cpu->task && cpu->task->state) {
		struct past_run run = { cpu->task->state->is.start, end, cpu->task->pid,
			                cpu->task->priority, "" };

		memcpy(run.comm, cpu->task->comm, COMM_SIZE);
		add_run(&candidates, &run);
	}
	for (uint64_t back = 1; back <= MIN(cpu->run_count, PAST_RUNS); back++) {
		const struct past_run *run = &cpu->runs[(cpu->run_count - back) % PAST_RUNS];

		if (run->end <= wait->start)
			break;
		add_run(&candidates, run);
	}
	for (size_t i = 0; i < candidates.count; i++) {
		const struct candidate *candidate = &candidates.items[i];
		bool is_passed_over = !candidate->run.pid && candidates.idle_end;
		uint64_t share =
			is_passed_over ? candidates.idle_end - wait->start : candidate->time;

		if (share <= most)
			continue;
		most = share;
		holder->pid = candidate->run.pid;
		holder->priority = candidate->run.priority;
		memcpy(holder->comm, candidate->run.comm, COMM_SIZE);
		holder->time = candidate->time;
		holder->is_passed_over = is_passed_over;
	}
	return candidates.count;
}
