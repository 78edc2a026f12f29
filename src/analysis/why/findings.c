/* Keeps the findings: one for each cause, with the notable records around it, the gravest first. */

#include "analysis/why/analysis.h"

static const struct chain_link *cause_of(const struct finding *finding)
{
	static const struct chain_link nobody;

	return finding->length ? &finding->chain[finding->length - 1] : &nobody;
}

const struct chain_link *finding_link(const struct finding *finding, int32_t pid)
{
	for (size_t i = 0; i < finding->length; i++) {
		if (finding->chain[i].task.pid == pid)
			return &finding->chain[i];
	}
	return NULL;
}

static bool coincide(struct period a, struct period b)
{
	return !period_is_empty(period_overlap(a, b));
}

/* ---- Notable records ---- */

struct notable *notable_add(struct why *why, enum bearing bearing, const struct watched_task *actor,
                            const char *format, ...)
{
	struct notable *notable = &why->notables[why->notable_count++ % KEPT_NOTABLES];

	*notable = (struct notable){ .period = { why->now, why->now }, .bearing = bearing };
	if (actor)
		notable->actor = actor->is;
	PRINT_ARGUMENTS(notable->what, sizeof(notable->what), format);
	return notable;
}

static bool bears_on(const struct notable *notable, const struct finding *finding)
{
	const struct wait *cause = &cause_of(finding)->wait;
	uint64_t start =
		finding->length ? MIN(finding->period.first, cause->since) : finding->period.first;
	uint64_t end = finding->period.last + (finding->is_open ? NOTABLE_LEAD : JUST_BEFORE);

	if (notable->bearing == BEARS_ON_BLOCKED)
		return cause->state == CONDITION_BLOCKED && !cause->is_summary &&
		       notable->period.first <= cause->since + LONG_WAIT &&
		       notable->period.last >= cause->since;
	if (notable->bearing == BEARS_ON_FROZEN)
		return finding->trouble == TROUBLE_FROZEN &&
		       period_has(notable->period, cause->since);
	return notable->period.last + NOTABLE_LEAD >= start && notable->period.first <= end &&
	       (notable->bearing == BEARS_ON_ALL || finding_link(finding, notable->target));
}

static void attach(struct finding *finding, const struct notable *notable)
{
	for (size_t i = 0; i < finding->notable_count; i++) {
		if (equal(finding->notables[i].what, notable->what))
			return;
	}
	if (finding->notable_count < MAX_NOTABLES)
		finding->notables[finding->notable_count++] = *notable;
}

static void attach_notables(const struct why *why, struct finding *finding)
{
	for (uint64_t back = 1; back <= MIN(why->notable_count, KEPT_NOTABLES); back++) {
		const struct notable *notable =
			&why->notables[(why->notable_count - back) % KEPT_NOTABLES];

		if (bears_on(notable, finding))
			attach(finding, notable);
	}
	qsort(finding->notables, finding->notable_count, sizeof(*finding->notables), compare_keys);
	/* A task's new name shows only at its next switch. */
	FOR_EACH_OF(struct notable, notable, finding->notables, finding->notable_count) {
		const struct watched_task *actor = watched_find(why, notable->actor.pid);

		if (actor)
			notable->actor = actor->is;
	}
}

/* ---- Merging ---- */

void finding_add_victim(struct finding *finding, const struct named_task *task)
{
	for (size_t i = 0; i < finding->other_count; i++) {
		if (finding->others[i].pid == task->pid)
			return;
	}
	if (finding_link(finding, task->pid))
		return;
	if (finding->other_count < MAX_OTHER_VICTIMS)
		finding->others[finding->other_count++] = *task;
	else
		finding->has_more_victims = true;
}

/* Tasks that block in one function, or after one freeze, are taken to wait for one thing. */
static bool block_alike(const struct finding *a, const struct finding *b)
{
	const struct wait_site *first = &cause_of(a)->wait.site, *second = &cause_of(b)->wait.site;

	if (a->trouble != b->trouble ||
	    (a->trouble != TROUBLE_BLOCKED && a->trouble != TROUBLE_LOCKED))
		return false;
	if (first->lock && second->lock)
		return first->lock == second->lock;
	if (first->stack && second->stack && first->stack->caller && second->stack->caller &&
	    equal(first->stack->caller, second->stack->caller))
		return true;
	return a->notable_count && b->notable_count && a->notables[0].bearing == BEARS_ON_BLOCKED &&
	       a->notables[0].period.first == b->notables[0].period.first;
}

/* A storm starves tasks through ksoftirqd, or through whichever task it interrupts. */
static bool starves_in_storm(const struct finding *stall, const struct finding *storm)
{
	return stall->trouble == TROUBLE_STARVED && storm->trouble == TROUBLE_STORM &&
	       cause_of(stall)[-1].wait.share.cpu == storm->pile.cpu;
}

static bool share_cause(const struct finding *a, const struct finding *b)
{
	if (a->length && cause_of(a)->task.pid == cause_of(b)->task.pid)
		return true;
	if (a->trouble == TROUBLE_OOM && b->trouble == TROUBLE_OOM)
		return MAX(a->period.first, b->period.first) -
		               MIN(a->period.first, b->period.first) <=
		       NOTABLE_LEAD;
	if (a->trouble == b->trouble && a->pile.name && *a->pile.name &&
	    equal(a->pile.name, b->pile.name))
		return true;
	if (!coincide(a->period, b->period) || a->trouble == TROUBLE_LEAK ||
	    b->trouble == TROUBLE_LEAK)
		return false;
	return finding_link(a, cause_of(b)->task.pid) || finding_link(b, cause_of(a)->task.pid) ||
	       block_alike(a, b) ||
	       (a->trouble == TROUBLE_THROTTLED && b->trouble == TROUBLE_THROTTLED) ||
	       starves_in_storm(a, b) || starves_in_storm(b, a);
}

/*
 * The better account has the longer chain, then an end that waits for no one else, then a victim
 * that users know, and then more time.
 */
static bool tells_more(const struct finding *a, const struct finding *b)
{
	if ((a->trouble == TROUBLE_LEAK) != (b->trouble == TROUBLE_LEAK))
		return b->trouble == TROUBLE_LEAK;
	if (a->length != b->length)
		return a->length > b->length;
	if ((a->trouble >= TROUBLE_LOCKUP) != (b->trouble >= TROUBLE_LOCKUP))
		return a->trouble >= TROUBLE_LOCKUP;
	if (is_lock(cause_of(a)->wait.site.kind) != is_lock(cause_of(b)->wait.site.kind))
		return is_lock(cause_of(b)->wait.site.kind);
	if (a->chain[0].task.is_kernel_thread != b->chain[0].task.is_kernel_thread)
		return b->chain[0].task.is_kernel_thread;
	return a->period.last - a->period.first > b->period.last - b->period.first;
}

/* Both become the one that `kept` points to. */
static void merge(struct finding *kept, struct finding *other)
{
	bool is_same_wait = kept->length && other->length &&
	                    kept->chain[0].task.pid == other->chain[0].task.pid &&
	                    kept->period.first == other->period.first;
	uint64_t lost = is_same_wait ? MAX(kept->lost, other->lost) : kept->lost + other->lost;

	if (starves_in_storm(kept, other) ||
	    (!starves_in_storm(other, kept) && tells_more(other, kept))) {
		struct finding swapped = *kept;

		*kept = *other;
		*other = swapped;
	}
	/* A storm keeps its victims' chain, without the task that it seemed to blame. */
	if (starves_in_storm(other, kept)) {
		other->length--;
		other->chain[other->length - 1].basis = BASIS_NONE;
		if (tells_more(other, kept)) {
			memcpy(kept->chain, other->chain, sizeof(kept->chain));
			kept->length = other->length;
		}
	}
	kept->lost = other->trouble == TROUBLE_LEAK ? kept->lost : lost;
	kept->is_open |= other->is_open;
	kept->oom_victim = kept->oom_victim.pid ? kept->oom_victim : other->oom_victim;
	kept->is_reported |= other->is_reported;
	kept->reported = MAX(kept->reported, other->reported);
	if (!cause_of(kept)->wait.site.stack && kept->length &&
	    cause_of(kept)->task.pid == cause_of(other)->task.pid &&
	    cause_of(kept)->wait.state == cause_of(other)->wait.state)
		kept->chain[kept->length - 1].wait.site.stack = cause_of(other)->wait.site.stack;
	for (size_t i = 0; i < other->notable_count; i++)
		attach(kept, &other->notables[i]);
	if (other->length)
		finding_add_victim(kept, &other->chain[0].task);
	for (size_t i = 0; i < other->other_count; i++)
		finding_add_victim(kept, &other->others[i]);
	kept->has_more_victims |= other->has_more_victims;
}

/* ---- Ranking ---- */

static int urgency(const struct finding *finding)
{
	return finding->trouble == TROUBLE_LEAK ? -1
	                                        : 2 * (int)finding->reported + finding->is_reported;
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *first = a, *second = b;
	uint64_t lost = first->lost << first->is_open, other_lost = second->lost << second->is_open;

	if (urgency(first) != urgency(second))
		return COMPARE(urgency(second), urgency(first));
	if (lost != other_lost)
		return COMPARE(other_lost, lost);
	return COMPARE(cause_of(first)->task.pid, cause_of(second)->task.pid);
}

void findings_rank(struct diagnosis *diagnosis)
{
	qsort(diagnosis->findings, diagnosis->count, sizeof(struct finding), compare_findings);
}

static bool is_selected(const struct why *why, const struct finding *finding)
{
	const struct span_filter *filter = &why->spans->filter;
	const struct ftd_selection *selection = filter->selection;

	if (!selection)
		return true;
	if (!coincide(finding->period, filter->period))
		return false;
	FOR_EACH_OF(const struct chain_link, link, finding->chain, finding->length) {
		if (!link->wait.is_left_out &&
		    span_filter_has_task(filter, link->task.pid, link->task.comm))
			return true;
	}
	return !finding->length && !selection_tests_records(selection) &&
	       (finding->trouble != TROUBLE_STORM ||
	        span_filter_has_cpu(filter, finding->pile.cpu));
}

static void find_activity(const struct why *why, struct chain_link *link)
{
	const struct traced_task *task = task_find(why->model, link->task.pid);
	const struct open_span *span =
		!task ? NULL
		      : task->open->stacks[task->open->stacks[STACK_MARKERS] ? STACK_MARKERS
	                                                                     : STACK_WORK];

	if (span && span->is.start <= link->wait.since + wait_length(&link->wait) / 2 &&
	    !(model_endless_kinds(why->model) & FTD_SPAN_BIT(span->is.kind)))
		snprintf(link->inside, sizeof(link->inside),
		         span->is.kind == FTD_SPAN_MARKER ? "\"%.54s\"" : "%.56s", span->is.name);
}

void finding_add(struct why *why, struct finding *finding, const struct watched_task *task,
                 const struct wait *wait)
{
	struct diagnosis *kept = &why->diagnosis;

	finding->period = wait_period(wait);
	finding->is_open = wait->is_open;
	if (task)
		finding->chain[finding->length++] = (struct chain_link){ task->is, .wait = *wait };
	if ((!why->facts->clock_is_ns && finding->trouble < TROUBLE_LEAK) ||
	    !is_selected(why, finding))
		return;
	finding->reported = finding->trouble >= TROUBLE_LOCKUP ? finding->trouble : TROUBLE_NONE;
	for (size_t i = 0; i < finding->length; i++) {
		finding->is_reported |= watched_find(why, finding->chain[i].task.pid)->is_reported;
		find_activity(why, &finding->chain[i]);
	}
	attach_notables(why, finding);
	/* A merged finding may share its cause with one that neither of its parts did. */
	for (size_t i = kept->count; i--;) {
		if (!share_cause(finding, &kept->findings[i]))
			continue;
		merge(finding, &kept->findings[i]);
		kept->findings[i] = kept->findings[--kept->count];
		i = kept->count;
	}
	if (kept->count == MAX_FINDINGS) {
		findings_rank(kept);
		kept->count /= 2;
	}
	kept->findings[kept->count++] = *finding;
}
