#include "analysis/spans/holder.h"

#include "analysis/spans/tasks.h"

#define MAX_RIVALS 32

struct rivals {
	struct holder items[MAX_RIVALS];
	size_t count;
};

/* When there are too many, the one with the least time so far makes way. */
static void add_run(struct rivals *rivals, const struct past_run *run, const struct ftd_span *wait)
{
	uint64_t start = MAX(run->start, wait->start), end = MIN(run->end, wait->end);
	struct holder *least = rivals->items;

	if (end <= start || run->pid == wait->pid)
		return;
	for (struct holder *rival = rivals->items; rival < rivals->items + rivals->count; rival++) {
		if (rival->pid == run->pid) {
			rival->time += end - start;
			return;
		}
		least = rival->time < least->time ? rival : least;
	}
	if (rivals->count < MAX_RIVALS)
		least = &rivals->items[rivals->count++];
	else if (least->time >= end - start)
		return;
	*least = (struct holder){ .pid = run->pid, .priority = run->priority, .time = end - start };
	memcpy(least->comm, run->comm, COMM_SIZE);
}

bool holder_of(const struct model *model, const struct ftd_span *wait, struct holder *holder)
{
	const struct traced_cpu *cpu = cpu_find(model, ((const struct open_span *)wait)->queue);
	struct rivals rivals;

	rivals.count = 0;
	if (!cpu || !cpu->runs)
		return false;
	if (cpu->task && cpu->task->state) {
		struct past_run run = { cpu->task->state->is.start, wait->end, cpu->task->pid,
			                cpu->task->priority, "" };

		memcpy(run.comm, cpu->task->comm, COMM_SIZE);
		add_run(&rivals, &run, wait);
	}
	for (uint64_t back = 1; back <= MIN(cpu->run_count, PAST_RUNS); back++) {
		const struct past_run *run = &cpu->runs[(cpu->run_count - back) % PAST_RUNS];

		if (run->end <= wait->start)
			break;
		add_run(&rivals, run, wait);
	}
	*holder = (struct holder){ 0 };
	for (size_t i = 0; i < rivals.count; i++) {
		if (rivals.items[i].time > holder->time)
			*holder = rivals.items[i];
	}
	holder->cpu = cpu->number;
	return rivals.count;
}
