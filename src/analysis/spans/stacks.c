/* The spans that nest in one task, and of those the handlers, work items and markers. */
#include "analysis/spans/engine.h"
#include "text/marker.h"

#define MAX_HANDLER_DEPTH 8

void stack_abandon(struct model *model, struct traced_task *task, enum stack stack)
{
	span_release(model, stack_pop(task, stack, FTD_SPAN_NO_END, 0), NULL);
}

struct open_span *stack_end(const struct hit *hit, enum stack stack, bool is_innermost)
{
	if (LIKELY(is_innermost))
		return stack_pop(hit->task, stack, FTD_SPAN_WHOLE, hit->model->now);
	struct open_span *span = span_new_at(hit);

	return span ? span_measure(span, FTD_SPAN_NO_BEGIN, hit->model->now) : NULL;
}

void stack_clear(struct model *model, struct traced_task *task, enum stack stack,
                 enum ftd_span_fate fate, uint64_t end)
{
	while (task->open->stacks[stack])
		span_release(model, stack_pop(task, stack, fate, end), NULL);
}

void stack_drop_doubtful(struct model *model, struct traced_task *task, enum stack stack)
{
	if (model_has_switches(model) || !task->pid)
		return;
	/* What began since the doubt stays. It is on top, so the rest waits for its turn. */
	while (task->open->stacks[stack] &&
	       model_doubts(model, task->open->stacks[stack]->generation))
		span_release(model, stack_pop(task, stack, FTD_SPAN_VOID, 0), NULL);
}

/* The task will not return to user space. */
void act_exit(const struct hit *hit)
{
	hit->task->is_exiting = true;
	/* A trace with switches shows the very end, so this is for the others. */
	for (enum stack stack = STACK_SYSCALL;
	     !model_has_switches(hit->model) && stack <= STACK_MARKERS; stack++)
		stack_clear(hit->model, hit->task, stack, FTD_SPAN_EXITED, hit->model->now);
}

/* ---- Interrupts, timers and work items ---- */

static enum stack handler_stack(const struct hit *hit)
{
	return hit->rule->kind == FTD_SPAN_WORK ? STACK_WORK : STACK_HANDLERS;
}

static void name_handler(const struct hit *hit, struct open_span *span)
{
	const struct bound_rule *rule = hit->rule;

	span->key = span->is.id = hit_integer(hit, FIELD_ID);
	if (rule->fields[FIELD_FUNCTION]) {
		span->is.id = hit_integer(hit, FIELD_FUNCTION);
		span->is.name = model_function(hit->model, span->is.id)->name;
	} else if (rule->source->name || rule->kind == FTD_SPAN_VECTOR) {
		span->is.name = hit_name(hit);
	}
}

/* Abandons all that lies above the handler's open span, and returns that. NULL if it has none. */
static struct open_span *uncover_handler(const struct hit *hit, bool any_key)
{
	enum stack stack = handler_stack(hit);
	uint64_t key = hit_integer(hit, FIELD_ID);

	if (stack == STACK_WORK)
		stack_drop_doubtful(hit->model, hit->task, stack);
	struct open_span *span = hit->task->open->stacks[stack];

	while (span && (span->is.kind != hit->rule->kind || (!any_key && span->key != key)))
		span = as_open(span->is.parent);
	while (span && hit->task->open->stacks[stack] != span)
		stack_abandon(hit->model, hit->task, stack);
	return span;
}

static bool is_in_softirq(const struct hit *hit)
{
	const struct open_span *span = hit->task->open->stacks[STACK_HANDLERS];

	while (span && span->is.kind != FTD_SPAN_SOFTIRQ)
		span = as_open(span->is.parent);
	return span || hit_has_flag(hit, FLAG_SOFT_INTERRUPT);
}

void act_enter_handler(const struct hit *hit)
{
	enum ftd_span_kind kind = hit->rule->kind;
	enum stack stack = handler_stack(hit);
	struct open_span **top = &hit->task->open->stacks[stack];
	bool in_softirq = kind == FTD_SPAN_WORK && is_in_softirq(hit);

	/*
	 * No handler interrupts itself, and no softirq another. Since Linux 6.9 a softirq can run
	 * work items, and only those interrupt a worker's.
	 */
	while (uncover_handler(hit, kind == FTD_SPAN_SOFTIRQ || kind == FTD_SPAN_WORK) &&
	       (!in_softirq || (*top)->in_softirq))
		stack_abandon(hit->model, hit->task, stack);
	if (*top && (*top)->is.depth == MAX_HANDLER_DEPTH)
		stack_clear(hit->model, hit->task, stack, FTD_SPAN_NO_END, 0);
	struct open_span *span = span_new_at(hit);

	if (span) {
		name_handler(hit, span);
		span->in_softirq = in_softirq;
		stack_push(hit, stack, span);
	}
}

void act_leave_handler(const struct hit *hit)
{
	struct open_span *span = stack_end(hit, handler_stack(hit), uncover_handler(hit, false));

	if (!span)
		return;
	if (span->is.fate == FTD_SPAN_NO_BEGIN)
		name_handler(hit, span);
	span_release(hit->model, span, hit->record);
}

void stack_drop_interrupts(struct model *model, struct traced_task *task)
{
	const struct ftd_span *below = (struct ftd_span *)task->open->stacks[STACK_HANDLERS];

	for (const struct ftd_span *span = below; span; span = span->parent) {
		if (span->kind == FTD_SPAN_IRQ || span->kind == FTD_SPAN_VECTOR)
			below = span->parent;
	}
	while ((struct ftd_span *)task->open->stacks[STACK_HANDLERS] != below)
		stack_abandon(model, task, STACK_HANDLERS);
}

/* ---- Markers ---- */

void act_marker(const struct hit *hit)
{
	struct marker marker = read_marker(hit->model->renderer, hit->record);
	struct open_span **top = &hit->task->open->stacks[STACK_MARKERS], *span;
	struct model *model = hit->model;

	if (marker.phase == 'B') {
		model->begun |= KIND(MARKER);
		if (*top && (*top)->is.depth == MAX_DEPTH)
			stack_clear(model, hit->task, STACK_MARKERS, FTD_SPAN_NO_END, 0);
		if (!(span = span_new_at(hit)))
			return;
		span_set_name(model, span, marker.name);
		stack_push(hit, STACK_MARKERS, span);
	} else if (marker.phase == 'E') {
		model->ended |= KIND(MARKER);
		stack_drop_doubtful(model, hit->task, STACK_MARKERS);
		if ((span = stack_end(hit, STACK_MARKERS, *top)))
			span_release(model, span, hit->record);
	}
}
