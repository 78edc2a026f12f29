/* System calls. A task has one stack for those traced by name, and one for the raw events. */
#include "analysis/spans/engine.h"

static enum stack syscall_stack(const struct hit *hit)
{
	return hit->rule->fields[FIELD_RAW_NUMBER] ? STACK_RAW_SYSCALL : STACK_SYSCALL;
}

static void name_syscall(const struct hit *hit, struct open_span *span)
{
	enum field_role number = syscall_stack(hit) == STACK_SYSCALL ? FIELD_ID : FIELD_RAW_NUMBER;

	/* Text has a call's name, but not its number. */
	span->is.id = hit->rule->fields[number] ? hit_integer(hit, number) : UINT64_MAX;
	span->is.name = hit_syscall_name(hit);
}

void act_enter_syscall(const struct hit *hit)
{
	enum stack stack = syscall_stack(hit);
	struct open_span **stacks = hit->task->open->stacks;

	stack_drop_doubtful(hit->model, hit->task, stack);
	if (stacks[stack])
		stack_abandon(hit->model, hit->task, stack);
	struct open_span *span = span_new_at(hit);

	if (!span)
		return;
	name_syscall(hit, span);
	stack_push(hit, stack, span);
	hit->task->awaited_duplicate = STACK_COUNT;
	if (stacks[STACK_RAW_SYSCALL] && stacks[STACK_SYSCALL])
		stacks[STACK_RAW_SYSCALL]->is_duplicate = !stacks[STACK_SYSCALL]->is_duplicate;
	if (equal(span->is.name, "exit") || equal(span->is.name, "exit_group"))
		act_exit(hit);
}

/* It restores the interrupted code's registers, which hold neither a call's number nor a result. */
static bool is_sigreturn(const struct hit *hit, const struct open_span *span)
{
	return ((int32_t)hit_integer(hit, FIELD_RAW_NUMBER) == -1 && span->is.id != UINT64_MAX) ||
	       ends_with(span->is.name, "sigreturn");
}

/* The numbers are those of 32-bit programs on x86-64 and arm64, which the records do not tell. */
static bool may_be_exec(const char *name, uint64_t raw_number)
{
	return is_exec_name(name) || raw_number == 11 || raw_number == 358 || raw_number == 387;
}

static bool ends_syscall(const struct hit *hit, const struct open_span *span)
{
	bool is_raw = syscall_stack(hit) == STACK_RAW_SYSCALL;
	uint64_t number = hit_integer(hit, FIELD_RAW_NUMBER);

	if ((is_raw ? number == span->is.id : equal(span->is.name, hit->rule->stem.data)) ||
	    is_sigreturn(hit, span))
		return true;
	/* On x86, an exec that succeeds returns as the new program's execve, whatever began it. */
	return !hit_integer(hit, FIELD_STATUS) &&
	       may_be_exec(span->is.name, is_raw ? span->is.id : 0) &&
	       may_be_exec(hit_syscall_name(hit), number);
}

/* Of a call that is traced both by name and raw, the exit that comes second is a duplicate. */
void act_leave_syscall(const struct hit *hit)
{
	struct traced_task *task = hit->task;
	struct open_span **stacks = task->open->stacks;
	enum stack stack = syscall_stack(hit);
	enum stack other = stack == STACK_SYSCALL ? STACK_RAW_SYSCALL : STACK_SYSCALL;

	stack_drop_doubtful(hit->model, task, stack);
	if (stacks[stack] && !ends_syscall(hit, stacks[stack]))
		stack_abandon(hit->model, task, stack);
	struct open_span *span = stack_end(hit, stack, stacks[stack]);

	if (!span)
		return;
	if (!*span->is.name)
		name_syscall(hit, span);
	if (!is_sigreturn(hit, span))
		span->is.result = (int64_t)hit_integer(hit, FIELD_STATUS);
	span->is_duplicate = task->awaited_duplicate == stack ||
	                     (span->is.fate == FTD_SPAN_NO_BEGIN && stacks[other]);
	/* This exit came first, so the entry that was missed would have timed the call. */
	if (span->is.fate == FTD_SPAN_NO_BEGIN && stacks[other] && task->awaited_duplicate != stack)
		stacks[other]->began_unseen = true;
	task->awaited_duplicate = span->is_duplicate ? STACK_COUNT : other & 7U;
	if (stacks[other] && !span->is_duplicate) {
		stacks[other]->is_duplicate = true;
		if (other == STACK_SYSCALL)
			span->is.name = stacks[other]->is.name;
	}
	span_release(hit->model, span, hit->record);
}
