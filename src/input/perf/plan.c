#include "input/perf/plan.h"

#include "contents/scratch.h"

#define MAX_IN_MEMORY 65536 /* steps that are waiting, and likewise those that are released */
#define PAGE_STEPS 256U
#define SPOOL_BUFFER_SIZE (256U << 10)
/* All CPUs are read side by side, so the more there are, the shorter their steps. */
#define STEPS_IN_ALL (2U << 20)
#define SHORT_STEP (8U << 10)
#define LONG_STEP (64U << 10)

struct cpu_plan *plan_cpu(struct perf_plan *plan, uint32_t number)
{
	while (plan->cpus.count <= number) {
		if (!LIST_PUSH(&plan->cpus, plan->error, (struct cpu_plan){ 0 }))
			return NULL;
		plan->step_size = MIN(MAX(STEPS_IN_ALL / plan->cpus.count, SHORT_STEP), LONG_STEP);
	}
	return &plan->cpus.items[number];
}

static void flush_spool(struct perf_plan *plan)
{
	struct view bytes = { (const char *)plan->unwritten.items, plan->unwritten.count };

	if (bytes.size && !plan->spool.path)
		scratch_open(plan->contents, plan->contents->path, &plan->spool, plan->error);
	if (bytes.size && !plan->error->code)
		scratch_write(&plan->spool, plan->spool.size, bytes, plan->error);
	plan->unwritten.count = 0;
}

uint64_t plan_spool(struct perf_plan *plan, const void *bytes, size_t size)
{
	uint64_t position = plan->spool.size + plan->unwritten.count;

	if (plan->unwritten.count + size > SPOOL_BUFFER_SIZE)
		flush_spool(plan);
	bytes_append(&plan->unwritten, bytes, size, plan->error);
	return position;
}

void plan_discard(struct perf_plan *plan)
{
	if (plan->spool_needed >= plan->discarded + SPOOL_BUFFER_SIZE) {
		plan->discarded = plan->spool_needed;
		scratch_discard(&plan->spool, plan->discarded);
	}
}

/* Moves whole pages of released steps to the spool. */
static void spill(struct perf_plan *plan, struct cpu_plan *cpu)
{
	struct plan_step *steps = cpu->steps.items;
	size_t done = 0;

	while (cpu->released - done >= PAGE_STEPS &&
	       LIST_PUSH(&cpu->pages, plan->error,
	                 plan_spool(plan, steps + done, PAGE_STEPS * sizeof(*steps))))
		done += PAGE_STEPS;
	cpu->released -= done;
	cpu->steps.count -= done;
	memmove(steps, steps + done, cpu->steps.count * sizeof(*steps));
}

static int by_time(const void *left, const void *right)
{
	const struct plan_step *a = left, *b = right;

	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->order, b->order);
}

/* Of a CPU's waiting steps that start before the horizon, releases all but the last `kept`. */
static void release(struct perf_plan *plan, struct cpu_plan *cpu, uint64_t horizon, size_t kept)
{
	if (cpu->released == cpu->steps.count)
		return;
	struct plan_step *step = cpu->steps.items + cpu->released,
			 *end = cpu->steps.items + cpu->steps.count;

	qsort(step, (size_t)(end - step), sizeof(*step), by_time);
	for (; step < end - kept && step->first < horizon; step++) {
		uint64_t next = step + 1 < end ? MIN(step[1].first, horizon) : horizon;

		step->ends_release = next == horizon || step + 1 == end - kept;
		step->limit = cpu->limit = MAX(cpu->limit, next);
		cpu->last = MAX(cpu->last, step->last);
		cpu->released++;
		plan->waiting--;
	}
	for (; step < end; step++) {
		if (step->file == IN_SPOOL)
			plan->spool_needed = MIN(plan->spool_needed, step->position);
	}
	if (plan->steps > MAX_IN_MEMORY)
		spill(plan, cpu);
}

static void push(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step)
{
	step.last = step.first;
	step.order = plan->steps++;
	if (LIST_PUSH(&cpu->steps, plan->error, step))
		plan->waiting++;
}

void plan_release(struct perf_plan *plan, uint64_t horizon)
{
	plan->spool_needed = plan->spool.size + plan->unwritten.count;
	FOR_EACH(struct cpu_plan, cpu, &plan->cpus) {
		/* A reader that holds samples back must hear of the horizon. */
		if (cpu->limit && cpu->last >= cpu->limit && horizon > cpu->limit)
			push(plan, cpu, (struct plan_step){ .kind = STEP_LIMIT });
		release(plan, cpu, horizon, 0);
	}
	plan_break(plan);
	flush_spool(plan);
}

/* No recording has so much disorder that new steps belong in the earlier half of those waiting. */
static void make_room(struct perf_plan *plan)
{
	FOR_EACH(struct cpu_plan, cpu, &plan->cpus)
		release(plan, cpu, PERF_END_OF_TIME, (cpu->steps.count - cpu->released + 1) / 2);
	plan_break(plan);
	flush_spool(plan);
}

void plan_add(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step)
{
	if (plan->waiting == MAX_IN_MEMORY)
		make_room(plan);
	push(plan, cpu, step);
	if (step.kind == STEP_SAMPLES && (!cpu->first_time || step.first < cpu->first_time))
		cpu->first_time = step.first;
	cpu->bytes += step.kind == STEP_SAMPLES || step.kind == STEP_WILD ? step.size : MARK_WEIGHT;
}

bool plan_step(const struct perf_plan *plan, uint32_t cpu, uint64_t index, struct raw_io *io,
               struct plan_step *step)
{
	const struct cpu_plan *own = &plan->cpus.items[cpu];
	uint64_t spilled = (uint64_t)own->pages.count * PAGE_STEPS;

	if (index < spilled)
		return raw_read(io, &plan->spool,
		                own->pages.items[index / PAGE_STEPS] +
		                        index % PAGE_STEPS * sizeof(*step),
		                (uint8_t *)step, sizeof(*step), sizeof(*step));
	if (index - spilled >= own->released)
		return false;
	*step = own->steps.items[index - spilled];
	return true;
}

void plan_free(struct perf_plan *plan)
{
	for (size_t i = 0; i < plan->cpus.count; i++) {
		free(plan->cpus.items[i].steps.items);
		free(plan->cpus.items[i].pages.items);
	}
	free(plan->cpus.items);
	free(plan->unwritten.items);
}
