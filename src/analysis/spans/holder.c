/* Who had the CPU while a task waited for it. It only reads the model. */
#include "analysis/spans/engine.h"

#define MAX_CANDIDATES 32

struct candidate {
	const struct past_run *run; /* its task's latest; NULL past the last candidate */
	uint64_t time;
};

/* A new task takes a free place, which has no time, or else that of the one with the least. */
static void add_time(struct candidate *candidates, const struct past_run *run, uint64_t time)
{
	struct candidate *least = candidates;

	for (struct candidate *other = least; other < candidates + MAX_CANDIDATES && least->run;
	     other++) {
		if (other->run && other->run->pid == run->pid) {
			other->time += time;
			return;
		}
		least = other->time < least->time ? other : least;
	}
	if (least->time < time)
		*least = (struct candidate){ run, time };
}

bool holder_of(const struct model *model, const struct ftd_span *wait, uint32_t cpu_number,
               uint64_t end, struct holder *holder)
{
	const struct traced_cpu *cpu = cpu_find(model, cpu_number);
	const struct traced_task *waiter = task_find(model, wait->pid);
	struct candidate candidates[MAX_CANDIDATES] = { 0 };
	uint64_t idle_end = 0; /* of the last idle run that began in the wait */
	uint64_t most = 0;
	struct past_run current = { 0 };

	if (!cpu || !cpu->runs)
		return false;
	if (cpu->task && cpu->task->state) {
		current = (struct past_run){ cpu->task->state->is.start, end, cpu->task->pid,
			                     cpu->task->priority, "" };
		memcpy(current.comm, cpu->task->comm, COMM_SIZE);
	}
	*holder = (struct holder){ .cpu = cpu->number };
	for (uint64_t back = 0; back <= MIN(cpu->run_count, PAST_RUNS); back++) {
		const struct past_run *run =
			back ? &cpu->runs[(cpu->run_count - back) % PAST_RUNS] : &current;
		uint64_t first = MAX(run->start, wait->start), last = MIN(run->end, end);

		if (back && run->end <= wait->start)
			break;
		if (last <= first || run->pid == wait->pid || (run->pid && idle_end))
			continue;
		holder->seen += last - first;
		holder->idle += run->pid ? 0 : last - first;
		if (run->pid && run->priority < (waiter ? waiter->priority : 0))
			holder->higher += last - first;
		/* A task that ended its wait here cannot have been moved away. */
		if (!run->pid && run->start == first && wait->cpu == cpu_number)
			idle_end = MAX(idle_end, last);
		add_time(candidates, run, last - first);
	}
	for (size_t i = 0; i < MAX_CANDIDATES && candidates[i].run; i++) {
		const struct past_run *run = candidates[i].run;
		bool is_passed_over = !run->pid && idle_end;
		uint64_t share = is_passed_over ? idle_end - wait->start : candidates[i].time;

		if (share <= most)
			continue;
		most = share;
		holder->pid = run->pid;
		holder->priority = run->priority;
		memcpy(holder->comm, run->comm, COMM_SIZE);
		holder->time = candidates[i].time;
		holder->is_passed_over = is_passed_over;
	}
	return candidates->run;
}
