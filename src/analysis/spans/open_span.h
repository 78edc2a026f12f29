/* Making a span, telling the watchers of it, and taking it back for later use. */
#pragma once

#include "analysis/spans/model.h"

/* Adds a spare span; false if memory runs out. */
bool span_reserve(struct model *model);

/* A span of the task that begins now. NULL if memory runs out. */
HOT_INLINE struct open_span *span_new(struct model *model, enum ftd_span_kind kind,
                                      const struct traced_task *task)
{
	if (UNLIKELY(!model->spare_spans) && !span_reserve(model))
		return NULL;
	struct open_span *span = model->spare_spans;

	model->spare_spans = span->next_spare;
	*span = model->blank_span;
	span->is.kind = kind;
	span->is.start = model->now;
	span->is.cpu = task->last_cpu;
	span->is.pid = task->pid;
	memcpy(span->is.comm, task->comm, COMM_SIZE);
	span->generation = model->generation;
	span->off_cpu_before = task->off_cpu;
	span->passes = model->record_passes;
	return span;
}

/* Like span_new, for the record's own task, under the name that the record's text gives that. */
HOT_INLINE struct open_span *span_new_at(const struct hit *hit)
{
	struct open_span *span = span_new(hit->model, hit->rule->kind, hit->task);

	if (span && LIKELY(hit->record->comm[0] != UNKNOWN_COMM[0]))
		memcpy(span->is.comm, hit->record->comm, COMM_SIZE);
	return span;
}

HOT_INLINE bool span_is_watched(const struct model *model, const struct span_watcher *watcher,
                                const struct open_span *span)
{
	return watcher->kinds & FTD_SPAN_BIT(span->is.kind) && !model->out_of_memory;
}

HOT_INLINE void span_begin(struct model *model, struct open_span *span,
                           const struct ftd_record *record)
{
	for (size_t i = 0; model->has_begin_hooks && i < model->watchers.count; i++) {
		const struct span_watcher *watcher = &model->watchers.items[i];

		if (watcher->begin && span_is_watched(model, watcher, span))
			watcher->begin(watcher->context, &span->is, record);
	}
}

/* Gives it a copy of the name, which goes when it ends. */
void span_set_name(struct model *model, struct open_span *span, struct view name);
/* Sets its end and its duration. Time that steps back makes a whole span void. */
void span_measure(struct open_span *span, enum ftd_span_fate fate, uint64_t end);
/* Tells the watchers of a span that has been measured, and takes it back. */
void span_release(struct model *model, struct open_span *span, const struct ftd_record *record);

static inline void span_make_spare(struct model *model, struct open_span *span)
{
	if (span->own_name)
		free(span->own_name);
	span->next_spare = model->spare_spans;
	model->spare_spans = span;
}

static inline void span_end(struct model *model, struct open_span *span, enum ftd_span_fate fate,
                            uint64_t end, const struct ftd_record *record)
{
	span_measure(span, fate, end);
	span_release(model, span, record);
}
