/* What a watcher may ask of the engine. */
#include <stdio.h>

#include "analysis/spans/engine.h"
#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"

bool spans_has_more(const struct spans *spans)
{
	return spans->has_more;
}

uint64_t spans_time(const struct spans *spans)
{
	uint64_t time = 0;

	for (size_t i = 0; i < spans->model.cpu_count; i++)
		time = MAX(time, spans->model.cpus[i].last_time);
	return time;
}

const struct model *spans_model(const struct spans *spans)
{
	return &spans->model;
}

double spans_progress(const struct spans *spans)
{
	return read_ahead_progress(&spans->ahead);
}

bool spans_read_ahead(struct spans *spans)
{
	return read_ahead_help(&spans->ahead);
}

void spans_reuse_ended(struct spans *spans)
{
	struct model *model = &spans->model;

	for (struct open_span *span; (span = model->ended_spans);) {
		model->ended_spans = span->next_spare;
		span_make_spare(model, span);
	}
}

bool spans_record_is_selected(struct spans *spans)
{
	return spans->given &&
	       span_filter_has_record(&spans->filter, &spans->given->record, spans->given->ordinal);
}

bool spans_selects_so_far(const struct spans *spans, const struct ftd_span *span)
{
	const struct span_filter *filter = &spans->filter;

	return !filter->selection ||
	       (spans->epoch >= filter->selection->least.epoch &&
	        spans->epoch <= filter->selection->limit.epoch &&
	        (!filter->tests_records || ((const struct open_span *)span)->passes) &&
	        span_filter_has_cpu(filter, span->cpu) &&
	        span_filter_has_task(filter, span->pid, span->comm));
}

bool spans_selects(const struct spans *spans, const struct ftd_span *span)
{
	struct period period = span_filter_period(&spans->filter);

	return span->start <= period.last && span->end >= period.first &&
	       (!spans->filter.selection ||
	        span->duration >= spans->filter.selection->least_duration) &&
	       spans_selects_so_far(spans, span);
}

const struct span_filter *spans_filter(const struct spans *spans)
{
	return &spans->filter;
}

void spans_key_filter(const struct spans *spans, const struct ftd_record *record, char *room,
                      size_t size)
{
	const struct span_key *key = &spans->rules[record->event->index].key;
	size_t used = 0;

	for (size_t i = 0; i < key->count && used < size; i++) {
		const struct ftd_field *field = key->fields[i];

		if (!field || field->kind != FTD_FIELD_INTEGER)
			continue;
		uint64_t value = record_integer(record, field);

		used += (size_t)snprintf(
			room + used, size - used,
			field->place.is_signed || value <= UINT16_MAX ? "%s%s==%jd" : "%s%s==%#jx",
			used ? " && " : "", field->name, (uintmax_t)value);
	}
}

const char *spans_function_name(struct spans *spans, uint64_t address)
{
	return model_function_name(&spans->model, address);
}

bool spans_name_calls(struct spans *spans, const struct ftd_span *span)
{
	for (; span && span->kind == FTD_SPAN_CALL && !*span->name; span = span->parent)
		((struct ftd_span *)span)->name = spans_function_name(spans, span->id);
	return !spans->model.out_of_memory;
}

uint64_t spans_ordinal(const struct spans *spans)
{
	return spans->given->ordinal;
}

const struct ftd_span *spans_open_call(const struct spans *spans)
{
	const struct ftd_record *record = &spans->given->record;
	const struct traced_cpu *cpu = spans->watches[record->lane].cpu;
	const struct traced_task *task =
		cpu->leaving && cpu->leaving->pid == record->pid ? cpu->leaving : cpu->task;

	return task && task->pid == record->pid ? (struct ftd_span *)task->stacks[STACK_CALLS]
	                                        : NULL;
}
