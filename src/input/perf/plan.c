#include "input/perf/plan.h"

#define MAX_WAITING 65536
#define MAX_RECENT 65536
#define PAGE_STEPS 256U
/* All CPUs are read side by side, so the more there are, the shorter their steps. */
#define STEPS_IN_ALL (2U << 20)
#define SHORT_STEP (8U << 10)
#define LONG_STEP (64U << 10)

struct cpu_plan *plan_cpu(struct perf_plan *plan, uint32_t number, struct ftd_error *error)
{
	while (plan->cpus.count <= number) {
		if (!LIST_ADD(&plan->cpus)) {
			error_no_memory(error);
			return NULL;
		}
	}
	return &plan->cpus.items[number];
}

static bool spill(struct perf_plan *plan, struct cpu_plan *cpu, struct ftd_error *error)
{
	size_t done = 0;

	for (; cpu->recent.count - done >= PAGE_STEPS; done += PAGE_STEPS) {
		if (!LIST_PUSH(&cpu->pages, error, spool_size(plan->spool)) ||
		    !spool_add(plan->spool, cpu->recent.items + done,
		               PAGE_STEPS * sizeof(struct plan_step), error))
			return false;
	}
	cpu->recent.count -= done;
	plan->recent -= done;
	if (done)
		memmove(cpu->recent.items, cpu->recent.items + done,
		        cpu->recent.count * sizeof(struct plan_step));
	return true;
}

static bool release_step(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step,
                         uint64_t limit, struct ftd_error *error)
{
	cpu->limit = step.limit = MAX(cpu->limit, limit);
	cpu->last = MAX(cpu->last, step.last);
	if (!LIST_PUSH(&cpu->recent, error, step))
		return false;
	return ++plan->recent <= MAX_RECENT || spill(plan, cpu, error);
}

static int by_time(const void *left, const void *right)
{
	const struct plan_step *a = left, *b = right;

	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->order, b->order);
}

/* Releases up to `most` of a CPU's steps that start before the horizon. */
static bool release_cpu(struct perf_plan *plan, struct cpu_plan *cpu, uint64_t horizon, size_t most,
                        struct ftd_error *error)
{
	const struct plan_step *steps = cpu->waiting.items;
	size_t count = cpu->waiting.count, done = 0;

	LIST_SORT(&cpu->waiting, by_time);
	for (; done < MIN(count, most) && steps[done].first < horizon; done++) {
		uint64_t limit = done + 1 < count ? MIN(steps[done + 1].first, horizon) : horizon;

		if (!release_step(plan, cpu, steps[done], limit, error))
			return false;
	}
	cpu->waiting.count -= done;
	plan->waiting -= done;
	if (done)
		memmove(cpu->waiting.items, steps + done, cpu->waiting.count * sizeof(*steps));
	return true;
}

bool plan_release(struct perf_plan *plan, uint64_t horizon, struct ftd_error *error)
{
	plan_break(plan);
	plan->spool_needed = spool_size(plan->spool);
	for (size_t i = 0; i < plan->cpus.count; i++) {
		struct cpu_plan *cpu = &plan->cpus.items[i];

		if (!release_cpu(plan, cpu, horizon, SIZE_MAX, error))
			return false;
		for (size_t j = 0; j < cpu->waiting.count; j++) {
			const struct plan_step *step = &cpu->waiting.items[j];

			if (step->file == IN_SPOOL)
				plan->spool_needed = MIN(plan->spool_needed, step->position);
		}
		bool holds_back = cpu->limit && cpu->last >= cpu->limit && horizon > cpu->limit;

		if (holds_back && !release_step(plan, cpu, (struct plan_step){ .kind = STEP_LIMIT },
		                                horizon, error))
			return false;
	}
	return spool_flush(plan->spool, error);
}

/* No recording has so much disorder that new steps belong in the earlier half of those waiting. */
static bool make_room(struct perf_plan *plan, struct ftd_error *error)
{
	plan_break(plan);
	for (size_t i = 0; i < plan->cpus.count; i++) {
		struct cpu_plan *cpu = &plan->cpus.items[i];

		if (!release_cpu(plan, cpu, PERF_END_OF_TIME, cpu->waiting.count / 2, error))
			return false;
	}
	return spool_flush(plan->spool, error);
}

bool plan_add(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step,
              struct ftd_error *error)
{
	if (plan->waiting == MAX_WAITING && !make_room(plan, error))
		return false;
	step.last = step.first;
	step.order = plan->steps++;
	if (!LIST_PUSH(&cpu->waiting, error, step))
		return false;
	if (step.kind == STEP_SAMPLES && (!cpu->first_time || step.first < cpu->first_time))
		cpu->first_time = step.first;
	plan->waiting++;
	cpu->open_until = step.kind == STEP_SAMPLES ? plan->breaks + 1 : 0;
	cpu->open_end =
		step.position + MIN(MAX(STEPS_IN_ALL / plan->cpus.count, SHORT_STEP), LONG_STEP);
	cpu->bytes += step.kind == STEP_SAMPLES || step.kind == STEP_WILD ? step.size : MARK_WEIGHT;
	return true;
}

bool plan_step(const struct perf_plan *plan, uint32_t cpu, uint64_t index, struct raw_io *io,
               struct plan_step *step)
{
	const struct cpu_plan *own = &plan->cpus.items[cpu];
	uint64_t spilled = (uint64_t)own->pages.count * PAGE_STEPS;

	if (index < spilled)
		return raw_read(io, &plan->spool->file,
		                own->pages.items[index / PAGE_STEPS] +
		                        index % PAGE_STEPS * sizeof(*step),
		                (uint8_t *)step, sizeof(*step), sizeof(*step));
	if (index - spilled >= own->recent.count)
		return false;
	*step = own->recent.items[index - spilled];
	return true;
}

void plan_free(struct perf_plan *plan)
{
	for (size_t i = 0; i < plan->cpus.count; i++) {
		free(plan->cpus.items[i].waiting.items);
		free(plan->cpus.items[i].recent.items);
		free(plan->cpus.items[i].pages.items);
	}
	free(plan->cpus.items);
}
