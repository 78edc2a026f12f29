#include "analysis/spans/stacks.h"

#include "analysis/spans/life.h"
#include "analysis/spans/marker.h"
#include "analysis/spans/names.h"

#define MAX_DEPTH 1024 /* far past the kernel's, so ends are not being recorded */
#define MAX_HANDLER_DEPTH 8

static struct open_span *parent_of(const struct open_span *span)
{
	return (struct open_span *)span->is.parent;
}

HOT_INLINE void push(const struct cue *cue, enum stack stack, struct open_span *span)
{
	span->is.parent = (struct ftd_span *)cue->task->stacks[stack];
	if (stack != STACK_CALLS && span->is.parent)
		span->is.depth = span->is.parent->depth + 1;
	cue->task->stacks[stack] = span;
	span_begin(cue->model, span, cue->record);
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
static void finish(const struct cue *cue, enum stack stack)
{
	span_release(cue->model, pop(cue->task, stack, FTD_SPAN_WHOLE, cue->model->now),
	             cue->record);
}

/* For an end that nothing began. NULL if memory runs out. */
static struct open_span *stray_end(const struct cue *cue)
{
	struct open_span *span = span_new_at(cue);

	if (span)
		span_measure(span, FTD_SPAN_NO_BEGIN, cue->model->now);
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
	while (task->stacks[stack] && model_doubts(model, task->stacks[stack]->era))
		span_release(model, pop(task, stack, FTD_SPAN_VOID, 0), NULL);
}

/* A trace with switches shows the very end, so this is for the others. */
void act_exit(const struct cue *cue)
{
	for (enum stack stack = STACK_SYSCALL;
	     !model_has_switches(cue->model) && stack <= STACK_MARKERS; stack++)
		stack_clear(cue->model, cue->task, stack, FTD_SPAN_EXITED, cue->model->now);
}

/* ---- The function graph ---- */

/*
 * The kernel lowers a task's depth before it records the return. An interrupt in between makes its
 * calls at the depth of the one that is still open.
 */
static bool interrupts_return(const struct cue *cue, const struct open_span *top, int32_t depth)
{
	return top->is.depth == depth && (!top->is.parent || top->is.parent->depth < depth) &&
	       cue_has_flag(cue, FLAG_IRQS_OFF) && top->is.id != cue_integer(cue, CALL_FUNCTION);
}

void act_call(const struct cue *cue)
{
	struct open_span **top = &cue->task->stacks[STACK_CALLS];
	int32_t depth = (int32_t)cue_integer(cue, CALL_DEPTH);

	while (UNLIKELY(*top && (*top)->is.depth >= depth) && !interrupts_return(cue, *top, depth))
		abandon(cue->model, cue->task, STACK_CALLS);
	struct open_span *span = depth > MAX_DEPTH || depth < -MAX_DEPTH ? NULL : span_new_at(cue);

	if (UNLIKELY(!span))
		return;
	span->is.id = cue_integer(cue, CALL_FUNCTION);
	span->is.depth = depth;
	push(cue, STACK_CALLS, span);
}

void act_return(const struct cue *cue)
{
	struct model *model = cue->model;
	struct open_span **top = &cue->task->stacks[STACK_CALLS], *span;
	int32_t depth = (int32_t)cue_integer(cue, CALL_DEPTH);
	uint64_t function = cue_integer(cue, CALL_FUNCTION);
	uint64_t called = cue_integer(cue, CALL_CALLTIME);
	uint64_t returned = cue_integer(cue, CALL_RETTIME);

	while (*top && UNLIKELY((*top)->is.depth > depth ||
	                        ((*top)->is.depth == depth && (*top)->is.id != function)))
		abandon(model, cue->task, STACK_CALLS);
	if (LIKELY(*top && (*top)->is.depth == depth)) {
		span = pop(cue->task, STACK_CALLS,
		           returned < called ? FTD_SPAN_VOID : FTD_SPAN_WHOLE, model->now);
	} else {
		span = stray_end(cue);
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
	span_release(model, span, cue->record);
}

/* ---- System calls ---- */

static enum stack syscall_stack(const struct cue *cue)
{
	return cue->rule->fields[SYSCALL_RAW_NUMBER] ? STACK_RAW_SYSCALL : STACK_SYSCALL;
}

static void name_syscall(const struct cue *cue, struct open_span *span)
{
	if (syscall_stack(cue) == STACK_SYSCALL) {
		span->is.id = cue_integer(cue, SYSCALL_NUMBER);
		span->is.name = cue->rule->stem.data; /* it ends where the event's name does */
	} else {
		span->is.id = cue_integer(cue, SYSCALL_RAW_NUMBER);
		span->is.name = model_syscall_name(cue->model, (int64_t)span->is.id);
	}
}

void act_enter_syscall(const struct cue *cue)
{
	enum stack stack = syscall_stack(cue);
	struct open_span **stacks = cue->task->stacks;

	stack_drop_doubtful(cue->model, cue->task, stack);
	if (stacks[stack])
		abandon(cue->model, cue->task, stack);
	struct open_span *span = span_new_at(cue);

	if (!span)
		return;
	name_syscall(cue, span);
	push(cue, stack, span);
	cue->task->awaited_echo = STACK_COUNT;
	if (stacks[STACK_RAW_SYSCALL] && stacks[STACK_SYSCALL])
		stacks[STACK_RAW_SYSCALL]->is_echo = !stacks[STACK_SYSCALL]->is_echo;
	if (equal(span->is.name, "exit") || equal(span->is.name, "exit_group"))
		act_exit(cue);
}

/* It restores the interrupted code's registers, which hold neither a call's number nor a result. */
static bool is_sigreturn(const struct cue *cue, const struct open_span *span)
{
	return ((int32_t)cue_integer(cue, SYSCALL_RAW_NUMBER) == -1 && span->is.id != UINT64_MAX) ||
	       ends_with(span->is.name, "sigreturn");
}

static bool ends_syscall(const struct cue *cue, const struct open_span *span)
{
	return (syscall_stack(cue) == STACK_SYSCALL
	                ? equal(span->is.name, cue->rule->stem.data)
	                : cue_integer(cue, SYSCALL_RAW_NUMBER) == span->is.id) ||
	       is_sigreturn(cue, span);
}

/* Of a call that is traced both by name and raw, the exit that comes second is an echo. */
void act_leave_syscall(const struct cue *cue)
{
	struct traced_task *task = cue->task;
	enum stack stack = syscall_stack(cue);
	enum stack other = stack == STACK_SYSCALL ? STACK_RAW_SYSCALL : STACK_SYSCALL;

	stack_drop_doubtful(cue->model, task, stack);
	if (task->stacks[stack] && !ends_syscall(cue, task->stacks[stack]))
		abandon(cue->model, task, stack);
	struct open_span *span = task->stacks[stack]
	                                 ? pop(task, stack, FTD_SPAN_WHOLE, cue->model->now)
	                                 : stray_end(cue);

	if (!span)
		return;
	if (!*span->is.name)
		name_syscall(cue, span);
	if (!is_sigreturn(cue, span))
		span->is.result = (int64_t)cue_integer(cue, SYSCALL_RESULT);
	span->is_echo = task->awaited_echo == stack ||
	                (span->is.fate == FTD_SPAN_NO_BEGIN && task->stacks[other]);
	task->awaited_echo = span->is_echo ? STACK_COUNT : other;
	if (task->stacks[other] && !span->is_echo) {
		task->stacks[other]->is_echo = true;
		if (other == STACK_SYSCALL)
			span->is.name = task->stacks[other]->is.name;
	}
	span_release(cue->model, span, cue->record);
}

/* ---- Interrupts, timers and work items ---- */

static enum stack handler_stack(const struct cue *cue)
{
	return cue->rule->kind == FTD_SPAN_WORK ? STACK_WORK : STACK_HANDLERS;
}

static void name_handler(const struct cue *cue, struct open_span *span)
{
	const struct bound_rule *rule = cue->rule;

	span->key = span->is.id = cue_integer(cue, HANDLER_KEY);
	if (rule->fields[HANDLER_FUNCTION]) {
		span->is.id = cue_integer(cue, HANDLER_FUNCTION);
		span->is.name = model_function_name(cue->model, span->is.id);
	} else if (rule->fields[HANDLER_NAME]) {
		span->is.name =
			model_printed_name(cue->model, cue->record, rule->fields[HANDLER_NAME]);
	} else if (rule->kind == FTD_SPAN_VECTOR) {
		span->is.name = model_keep_name(cue->model, rule->stem);
	}
}

/* Abandons all that lies above the handler's open span, and returns that. NULL if it has none. */
static struct open_span *uncover_handler(const struct cue *cue, bool any_key)
{
	enum stack stack = handler_stack(cue);
	uint64_t key = cue_integer(cue, HANDLER_KEY);

	if (stack == STACK_WORK)
		stack_drop_doubtful(cue->model, cue->task, stack);
	struct open_span *span = cue->task->stacks[stack];

	while (span && (span->is.kind != cue->rule->kind || (!any_key && span->key != key)))
		span = parent_of(span);
	while (span && cue->task->stacks[stack] != span)
		abandon(cue->model, cue->task, stack);
	return span;
}

void act_enter_handler(const struct cue *cue)
{
	enum ftd_span_kind kind = cue->rule->kind;
	enum stack stack = handler_stack(cue);
	struct open_span **top = &cue->task->stacks[stack];

	/* No handler interrupts itself, and no softirq or work item another. */
	if (uncover_handler(cue, kind == FTD_SPAN_SOFTIRQ || kind == FTD_SPAN_WORK))
		abandon(cue->model, cue->task, stack);
	if (*top && (*top)->is.depth == MAX_HANDLER_DEPTH)
		stack_clear(cue->model, cue->task, stack, FTD_SPAN_NO_END, 0);
	struct open_span *span = span_new_at(cue);

	if (span) {
		name_handler(cue, span);
		push(cue, stack, span);
	}
}

void act_leave_handler(const struct cue *cue)
{
	struct open_span *span;

	if (uncover_handler(cue, false)) {
		finish(cue, handler_stack(cue));
	} else if ((span = stray_end(cue))) {
		name_handler(cue, span);
		span_release(cue->model, span, cue->record);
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

void act_mark(const struct cue *cue)
{
	struct marker marker = marker_parse(cue_string(cue, MARK_TEXT));
	struct open_span **top = &cue->task->stacks[STACK_MARKERS], *span;
	struct model *model = cue->model;

	if (marker.phase == 'B') {
		model->begun |= FTD_SPAN_BIT(FTD_SPAN_MARKER);
		if (*top && (*top)->is.depth == MAX_DEPTH)
			stack_clear(model, cue->task, STACK_MARKERS, FTD_SPAN_NO_END, 0);
		if (!(span = span_new_at(cue)))
			return;
		span_set_name(model, span, marker.name);
		push(cue, STACK_MARKERS, span);
	} else if (marker.phase == 'E') {
		model->ended |= FTD_SPAN_BIT(FTD_SPAN_MARKER);
		stack_drop_doubtful(model, cue->task, STACK_MARKERS);
		if (*top)
			finish(cue, STACK_MARKERS);
		else if ((span = stray_end(cue)))
			span_release(model, span, cue->record);
	}
}
