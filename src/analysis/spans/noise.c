/* The tracers timerlat, osnoise and hwlat, where one record holds a span's length. */
#include "analysis/spans/engine.h"

/* The greater of two lengths counts. It lies just before the record, or else within a period. */
void act_whole(const struct hit *hit)
{
	struct open_span *span = span_new_at(hit);
	uint64_t unit = hit->rule->row->unit;
	uint64_t length =
		unit * MAX(hit_integer(hit, FIELD_SIZE), hit_integer(hit, FIELD_OTHER_SIZE));
	uint64_t period = MAX(length, unit * hit_integer(hit, FIELD_PERIOD));

	if (!span)
		return;
	span->is.name = hit_name(hit);
	span->is.start -= MIN(period, span->is.start);
	span_begin(hit, span);
	span_measure(span, FTD_SPAN_WHOLE, hit->model->now);
	span->is.duration = length;
	span_release(hit->model, span, hit->record);
}

/* This and act_noise keep the CPU's `noise`, which the `end` hook may read. */
void act_timerlat(const struct hit *hit)
{
	struct noise *noise = &hit->cpu->noise;

	if (equal(hit_name(hit), "irq"))
		*noise = (struct noise){ .generation = hit->model->generation,
			                 .timer = hit_integer(hit, FIELD_SIZE) };
	if (model_doubts(hit->model, noise->generation))
		noise->timer = 0;
	act_whole(hit);
}

/* The kernel has taken from each noise those that interrupted it, so they add up. */
void act_noise(const struct hit *hit)
{
	struct noise *noise = &hit->cpu->noise;
	uint64_t length = hit_integer(hit, FIELD_SIZE);
	int32_t pid = (int32_t)hit_integer(hit, FIELD_PID);

	noise->has_tasks |= hit->rule->fields[FIELD_PID] != NULL;
	if (!hit->rule->fields[FIELD_PID])
		noise->interrupts += length;
	if (!pid)
		return;
	noise->tasks += length;
	if (length > noise->longest) {
		noise->longest = length;
		noise->pid = pid;
		record_copy_comm(hit->record, hit->rule->fields[FIELD_COMM], noise->comm);
	}
}
