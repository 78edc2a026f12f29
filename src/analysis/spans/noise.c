#include "analysis/spans/noise.h"

#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"

void act_whole(const struct hit *hit)
{
	struct open_span *span = span_new_at(hit);
	uint64_t unit = hit->rule->row->unit;
	uint64_t length =
		unit * MAX(hit_integer(hit, WHOLE_LENGTH), hit_integer(hit, WHOLE_OTHER_LENGTH));
	uint64_t period = MAX(length, unit * hit_integer(hit, WHOLE_PERIOD));

	if (!span)
		return;
	span->is.name = hit_name(hit);
	span->is.start -= MIN(period, span->is.start);
	span_begin(hit->model, span, hit->record);
	span_measure(span, FTD_SPAN_WHOLE, hit->model->now);
	span->is.duration = length;
	span_release(hit->model, span, hit->record);
}

void act_timerlat(const struct hit *hit)
{
	struct noise *noise = &hit->cpu->noise;

	if (equal(hit_name(hit), "irq"))
		*noise = (struct noise){ .generation = hit->model->generation,
			                 .timer = hit_integer(hit, WHOLE_LENGTH) };
	if (model_doubts(hit->model, noise->generation))
		noise->timer = 0;
	act_whole(hit);
}

/* The kernel has taken from each noise those that interrupted it, so they add up. */
void act_noise(const struct hit *hit)
{
	struct noise *noise = &hit->cpu->noise;
	uint64_t length = hit_integer(hit, NOISE_LENGTH);
	int32_t pid = (int32_t)hit_integer(hit, NOISE_PID);

	noise->has_tasks |= hit->rule->fields[NOISE_PID] != NULL;
	if (!hit->rule->fields[NOISE_PID])
		noise->interrupts += length;
	if (!pid)
		return;
	noise->tasks += length;
	if (length > noise->longest) {
		struct view comm = hit_string(hit, NOISE_COMM);

		noise->longest = length;
		noise->pid = pid;
		*(char *)mempcpy(noise->comm, comm.data, MIN(comm.size, COMM_SIZE - 1)) = '\0';
	}
}
