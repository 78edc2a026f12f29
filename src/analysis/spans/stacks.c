#include "analysis/spans/stacks.h"

#include "analysis/spans/names.h"
#include "analysis/spans/open_span.h"
#include "text/marker.h"

#define MAX_DEPTH 1024 /* far past the kernel's, so ends are not being recorded */
#define MAX_HANDLER_DEPTH 8

static struct open_span *parent_of(const struct open_span *span)
{
	return (struct open_span *)span->is.parent;
}

HOT_INLINE void push(const struct hit *hit, enum stack stack, struct open_span *span)
{
	span->is.parent = (struct ftd_span *)hit->task->stacks[stack];
	if (stack != STACK_CALLS && span->is.parent)
		span->is.depth = span->is.parent->depth + 1;
	hit->task->stacks[stack] = span;
	span_begin(hit->model, span, hit->record);
}

HOT_INLINE struct open_span *pop(struct traced_task *task, enum stack stack,
                                 enum ftd_span_fate fate, uint64_t end)
{
	struct open_span *span = task->stacks[stack];

	task->stacks[stack] = parent_of(span);
	span->is.off_cpu = task->off_cpu - span->off_cpu_before;
	span_measure(span, fate, end);
	return span;
}

/* For the innermost span, which is over, though no record said when. */
static void abandon(struct model *model, struct traced_task *task, enum stack stack)
{
	span_release(model, pop(task, stack, FTD_SPAN_NO_END, 0), NULL);
}

/* Ends the innermost span at the record. */
static void finish(const struct hit *hit, enum stack stack)
{
	span_release(hit->model, pop(hit->task, stack, FTD_SPAN_WHOLE, hit->model->now),
	             hit->record);
}

/* For an end that nothing began. NULL if memory runs out. */
static struct open_span *end_without_begin(const struct hit *hit)
{
	struct open_span *span = span_new_at(hit);

	if (span)
		span_measure(span, FTD_SPAN_NO_BEGIN, hit->model->now);
	return span;
}

void stack_clear(struct model *model, struct traced_task *task, enum stack stack,
                 enum ftd_span_fate fate, uint64_t end)
{
	while (task->stacks[stack])
		span_release(model, pop(task, stack, fate, end), NULL);
}

void stack_drop_doubtful(struct model *model, struct traced_task *task, enum stack stack)
{
	if (model_has_switches(model) || !task->pid)
		return;
	/* What began since the doubt stays. It is on top, so the rest waits for its turn. */
	while (task->stacks[stack] && model_doubts(model, task->stacks[stack]->generation))
		span_release(model, pop(task, stack, FTD_SPAN_VOID, 0), NULL);
}

/* A trace with switches shows the very end, so this is for the others. */
void act_exit(const struct hit *hit)
{
	for (enum stack stack = STACK_SYSCALL;
	     !model_has_switches(hit->model) && stack <= STACK_MARKERS; stack++)
		stack_clear(hit->model, hit->task, stack, FTD_SPAN_EXITED, hit->model->now);
}

/* ---- The function graph ---- */

/*
 * The kernel lowers a task's depth before it records the return. An interrupt in between makes its
 * calls at the depth of the one that is still open.
 */
static bool interrupts_return(const struct hit *hit, const struct open_span *top, int32_t depth)
{
	return top->is.depth == depth && (!top->is.parent || top->is.parent->depth < depth) &&
	       hit_has_flag(hit, FLAG_IRQS_OFF) && top->is.id != hit_integer(hit, CALL_FUNCTION);
}

void act_call(const struct hit *hit)
{
	struct open_span **top = &hit->task->stacks[STACK_CALLS];
	int32_t depth = (int32_t)hit_integer(hit, CALL_DEPTH);

	while (UNLIKELY(*top && (*top)->is.depth >= depth) && !interrupts_return(hit, *top, depth))
		abandon(hit->model, hit->task, STACK_CALLS);
	struct open_span *span = depth > MAX_DEPTH || depth < -MAX_DEPTH ? NULL : span_new_at(hit);

	if (UNLIKELY(!span))
		return;
	span->is.id = hit_integer(hit, CALL_FUNCTION);
	span->is.depth = depth;
	push(hit, STACK_CALLS, span);
}

void act_return(const struct hit *hit)
{
	struct model *model = hit->model;
	struct open_span **top = &hit->task->stacks[STACK_CALLS], *span;
	int32_t depth = (int32_t)hit_integer(hit, CALL_DEPTH);
	uint64_t function = hit_integer(hit, CALL_FUNCTION);
	uint64_t called = hit_integer(hit, CALL_CALLTIME);
	uint64_t returned = hit_integer(hit, CALL_RETTIME);

	while (*top && UNLIKELY((*top)->is.depth > depth ||
	                        ((*top)->is.depth == depth && (*top)->is.id != function)))
		abandon(model, hit->task, STACK_CALLS);
	if (LIKELY(*top && (*top)->is.depth == depth)) {
		span = pop(hit->task, STACK_CALLS,
		           returned < called ? FTD_SPAN_VOID : FTD_SPAN_WHOLE, model->now);
	} else {
		span = end_without_begin(hit);
		if (!span)
			return;
		span->is.id = function;
		span->is.depth = depth;
		span->is.parent = (struct ftd_span *)*top;
	}
	if (model->capture->facts->clock_is_ns && span->is.fate != FTD_SPAN_VOID &&
	    returned >= called) {
		span->is.duration = returned - called;
		if (span->is.fate == FTD_SPAN_NO_BEGIN)
			span->is.start -= MIN(span->is.duration, span->is.start);
	}
	span_release(model, span, hit->record);
}

/* ---- System calls ---- */

static enum stack syscall_stack(const struct hit *hit)
{
	return hit->rule->fields[SYSCALL_RAW_NUMBER] ? STACK_RAW_SYSCALL : STACK_SYSCALL;
}

static void name_syscall(const struct hit *hit, struct open_span *span)
{
	if (syscall_stack(hit) == STACK_SYSCALL) {
		span->is.id = hit_integer(hit, SYSCALL_NUMBER);
		span->is.name = hit->rule->stem.data; /* it ends where the event's name does */
	} else {
		span->is.id = hit_integer(hit, SYSCALL_RAW_NUMBER);
		span->is.name = model_syscall_name(hit->model, (int64_t)span->is.id);
	}
}

void act_enter_syscall(const struct hit *hit)
{
	enum stack stack = syscall_stack(hit);
	struct open_span **stacks = hit->task->stacks;

	stack_drop_doubtful(hit->model, hit->task, stack);
	if (stacks[stack])
		abandon(hit->model, hit->task, stack);
	struct open_span *span = span_new_at(hit);

	if (!span)
		return;
	name_syscall(hit, span);
	push(hit, stack, span);
	hit->task->awaited_duplicate = STACK_COUNT;
	if (stacks[STACK_RAW_SYSCALL] && stacks[STACK_SYSCALL])
		stacks[STACK_RAW_SYSCALL]->is_duplicate = !stacks[STACK_SYSCALL]->is_duplicate;
	if (equal(span->is.name, "exit") || equal(span->is.name, "exit_group"))
		act_exit(hit);
}

/* It restores the interrupted code's registers, which hold neither a call's number nor a result. */
static bool is_sigreturn(const struct hit *hit, const struct open_span *span)
{
	return ((int32_t)hit_integer(hit, SYSCALL_RAW_NUMBER) == -1 && span->is.id != UINT64_MAX) ||
	       ends_with(span->is.name, "sigreturn");
}

static bool ends_syscall(const struct hit *hit, const struct open_span *span)
{
	return (syscall_stack(hit) == STACK_SYSCALL
	                ? equal(span->is.name, hit->rule->stem.data)
	                : hit_integer(hit, SYSCALL_RAW_NUMBER) == span->is.id) ||
	       is_sigreturn(hit, span);
}

/* Of a call that is traced both by name and raw, the exit that comes second is a duplicate. */
void act_leave_syscall(const struct hit *hit)
{
	struct traced_task *task = hit->task;
	enum stack stack = syscall_stack(hit);
	enum stack other = stack == STACK_SYSCALL ? STACK_RAW_SYSCALL : STACK_SYSCALL;

	stack_drop_doubtful(hit->model, task, stack);
	if (task->stacks[stack] && !ends_syscall(hit, task->stacks[stack]))
		abandon(hit->model, task, stack);
	struct open_span *span = task->stacks[stack]
	                                 ? pop(task, stack, FTD_SPAN_WHOLE, hit->model->now)
	                                 : end_without_begin(hit);

	if (!span)
		return;
	if (!*span->is.name)
		name_syscall(hit, span);
	if (!is_sigreturn(hit, span))
		span->is.result = (int64_t)hit_integer(hit, SYSCALL_RESULT);
	span->is_duplicate = task->awaited_duplicate == stack ||
	                     (span->is.fate == FTD_SPAN_NO_BEGIN && task->stacks[other]);
	/* This exit came first, so the entry that was missed would have timed the call. */
	if (span->is.fate == FTD_SPAN_NO_BEGIN && task->stacks[other] &&
	    task->awaited_duplicate != stack)
		task->stacks[other]->began_unseen = true;
	task->awaited_duplicate = span->is_duplicate ? STACK_COUNT : other;
	if (task->stacks[other] && !span->is_duplicate) {
		task->stacks[other]->is_duplicate = true;
		if (other == STACK_SYSCALL)
			span->is.name = task->stacks[other]->is.name;
	}
	span_release(hit->model, span, hit->record);
}

/* ---- Interrupts, timers and work items ---- */

static enum stack handler_stack(const struct hit *hit)
{
	return hit->rule->kind == FTD_SPAN_WORK ? STACK_WORK : STACK_HANDLERS;
}

static void name_handler(const struct hit *hit, struct open_span *span)
{
	const struct bound_rule *rule = hit->rule;

	span->key = span->is.id = hit_integer(hit, HANDLER_KEY);
	if (rule->fields[HANDLER_FUNCTION]) {
		span->is.id = hit_integer(hit, HANDLER_FUNCTION);
		span->is.name = model_function_name(hit->model, span->is.id);
	} else if (rule->fields[HANDLER_NAME]) {
		span->is.name =
			model_printed_name(hit->model, hit->record, rule->fields[HANDLER_NAME]);
	} else if (rule->kind == FTD_SPAN_VECTOR) {
		span->is.name = model_keep_name(hit->model, rule->stem);
	}
}

/* Abandons all that lies above the handler's open span, and returns that. NULL if it has none. */
static struct open_span *uncover_handler(const struct hit *hit, bool any_key)
{
	enum stack stack = handler_stack(hit);
	uint64_t key = hit_integer(hit, HANDLER_KEY);

	if (stack == STACK_WORK)
		stack_drop_doubtful(hit->model, hit->task, stack);
	struct open_span *span = hit->task->stacks[stack];

	while (span && (span->is.kind != hit->rule->kind || (!any_key && span->key != key)))
		span = parent_of(span);
	while (span && hit->task->stacks[stack] != span)
		abandon(hit->model, hit->task, stack);
	return span;
}

void act_enter_handler(const struct hit *hit)
{
	enum ftd_span_kind kind = hit->rule->kind;
	enum stack stack = handler_stack(hit);
	struct open_span **top = &hit->task->stacks[stack];

	/* No handler interrupts itself, and no softirq or work item another. */
	if (uncover_handler(hit, kind == FTD_SPAN_SOFTIRQ || kind == FTD_SPAN_WORK))
		abandon(hit->model, hit->task, stack);
	if (*top && (*top)->is.depth == MAX_HANDLER_DEPTH)
		stack_clear(hit->model, hit->task, stack, FTD_SPAN_NO_END, 0);
	struct open_span *span = span_new_at(hit);

	if (span) {
		name_handler(hit, span);
		push(hit, stack, span);
	}
}

void act_leave_handler(const struct hit *hit)
{
	struct open_span *span;

	if (uncover_handler(hit, false)) {
		finish(hit, handler_stack(hit));
	} else if ((span = end_without_begin(hit))) {
		name_handler(hit, span);
		span_release(hit->model, span, hit->record);
	}
}

static bool is_hard_interrupt(const struct open_span *span)
{
	return span->is.kind == FTD_SPAN_IRQ || span->is.kind == FTD_SPAN_VECTOR;
}

void stack_drop_interrupts(struct model *model, struct traced_task *task)
{
	const struct ftd_span *below = (struct ftd_span *)task->stacks[STACK_HANDLERS];

	for (struct open_span *span = task->stacks[STACK_HANDLERS]; span; span = parent_of(span)) {
		if (is_hard_interrupt(span))
			below = span->is.parent;
	}
	while ((struct ftd_span *)task->stacks[STACK_HANDLERS] != below)
		abandon(model, task, STACK_HANDLERS);
}

/* ---- Markers ---- */

void act_marker(const struct hit *hit)
{
	struct marker marker = read_marker(hit->model->renderer, hit->record);
	struct open_span **top = &hit->task->stacks[STACK_MARKERS], *span;
	struct model *model = hit->model;

	if (marker.phase == 'B') {
		model->begun |= FTD_SPAN_BIT(FTD_SPAN_MARKER);
		if (*top && (*top)->is.depth == MAX_DEPTH)
			stack_clear(model, hit->task, STACK_MARKERS, FTD_SPAN_NO_END, 0);
		if (!(span = span_new_at(hit)))
			return;
		span_set_name(model, span, marker.name);
		push(hit, STACK_MARKERS, span);
	} else if (marker.phase == 'E') {
		model->ended |= FTD_SPAN_BIT(FTD_SPAN_MARKER);
		stack_drop_doubtful(model, hit->task, STACK_MARKERS);
		if (*top)
			finish(hit, STACK_MARKERS);
		else if ((span = end_without_begin(hit)))
			span_release(model, span, hit->record);
	}
}
