/* What is harmless once and harmful in numbers: short waits for one lock, and allocations. */
#include <stdio.h>

#include "analysis/why/analysis.h"
#include "base/lines.h"

#define MAX_CONTENDED_LOCKS 8192
#define TRACE_PARTS 16

/* ---- Contention ---- */

/* Waits for one lock, with no long pause among them. */
struct contention {
	uint64_t key, count, total, longest;
	struct period period;
	const struct call_stack *stack; /* of the longest wait that has one; may be NULL */
	const char *caller;             /* likewise */
	struct top_tasks waiters;
};

static void judge_contention(struct why *why, const struct contention *lock)
{
	uint64_t length = lock->period.last - lock->period.first, waiters = 0;
	struct task_amount top = top_tasks_first(&lock->waiters);

	/* A task that only looks in does not dilute what the others lose. */
	for (size_t i = 0; i < TOP_TASKS; i++)
		waiters += IS_SHARE(lock->waiters.tasks[i].amount, top.amount, 25);
	if (lock->count < CONTENDED_WAITS || lock->total < STALL ||
	    !IS_SHARE(lock->total, waiters * length, CONTENDED_PERCENT))
		return;
	struct finding finding = { .trouble = TROUBLE_CONTENTION,
		                   .lost = lock->total,
		                   .pile = { .count = lock->count, .total = lock->total } };
	struct wait wait = { .since = lock->period.first,
		             .until = lock->period.last,
		             .state = CONDITION_BLOCKED,
		             .site = { .kind = WAIT_KERNEL_LOCK, .stack = lock->stack } };

	for (size_t i = 0; i < TOP_TASKS; i++) {
		const struct watched_task *task = watched_find(why, lock->waiters.tasks[i].pid);

		if (task && task->is.pid != top.pid)
			finding_add_victim(&finding, &task->is);
	}
	snprintf(finding.pile.name, sizeof(finding.pile.name), "%s",
	         lock->caller ? lock->caller : "");
	finding_add_for(why, &finding, watched_find(why, top.pid), &wait);
}

void contentions_conclude(struct why *why)
{
	for (size_t i = 0; i < why->contentions.count; i++)
		judge_contention(why, (const struct contention *)why->contentions.items + i);
	map_free(&why->contentions);
}

void contention_note(struct why *why, int32_t pid, const struct wait_site *site, const char *caller,
                     struct period wait)
{
	uint64_t length = wait.last - wait.first;

	/* A wait that is a stall by itself has a chain, which says more. */
	if (length >= STALL || (!site->lock && !site->stack))
		return;
	if (UNLIKELY(why->contentions.count >= MAX_CONTENDED_LOCKS))
		contentions_conclude(why);
	uint64_t key = site->lock ? site->lock : view_hash(view_of(site->stack->text));
	struct contention *lock = allocated(why, map_add(&why->contentions, key, sizeof(*lock)));

	if (!lock)
		return;
	if (!lock->count || lock->period.last + STALL < wait.first) {
		judge_contention(why, lock);
		*lock = (struct contention){ .key = key, .period = wait };
	}
	lock->period = period_union(lock->period, wait);
	lock->count++;
	lock->total += length;
	if (caller && length >= lock->longest) {
		lock->longest = length;
		lock->stack = site->stack;
		lock->caller = caller;
	}
	top_tasks_add(&lock->waiters, pid, length);
}

/* ---- Leaks ---- */

/* These fill caches that shrink when memory is short, or are freed in bulk with no record. */
#define CACHE_SITES                                                                                \
	"__d_alloc* *alloc_inode* *inode_alloc* alloc_buffer_head* xas_* radix_tree_* mas_* mt_* *es_insert* __es_alloc* alloc_slab_obj_exts*  memcg_alloc_*"

struct allocation_site {
	uint64_t key; /* the address of its name, of which the engine keeps one copy */
	const char *name;
	uint64_t count, open, bytes; /* the bytes of the open ones */
	struct period period;
	uint32_t parts; /* a bit for each part of the trace that has an open one */
	struct top_tasks tasks;
};

void allocation_note(struct why *why, const struct ftd_span *span)
{
	struct period trace = why->diagnosis.period;
	struct allocation_site *site = allocated(
		why, map_add(&why->allocation_sites, (uintptr_t)span->name, sizeof(*site)));

	if (!site)
		return;
	site->name = span->name;
	site->count++;
	if (span->fate != FTD_SPAN_OPEN || !period_has(trace, span->start))
		return;
	site->period = period_union(site->open++ ? site->period : EMPTY_PERIOD,
	                            (struct period){ span->start, span->start });
	site->bytes += span->bytes;
	site->parts |=
		1U << (span->start - trace.first) / ((trace.last - trace.first) / TRACE_PARTS + 1);
	if (watched_get(why, span->pid, span->comm))
		top_tasks_add(&site->tasks, span->pid, 1);
}

static bool is_leak(const struct allocation_site *site)
{
	return site->open >= LEAKED_OBJECTS && site->bytes >= LEAKED_BYTES &&
	       IS_SHARE(site->open, site->count, LEAKED_PERCENT) &&
	       IS_SHARE(__builtin_popcount(site->parts), TRACE_PARTS, LEAK_SPREAD_PERCENT) &&
	       !matches_any(CACHE_SITES, site->name);
}

void allocations_conclude(struct why *why)
{
	const struct allocation_site *sites = why->allocation_sites.items;

	for (size_t i = 0; why->model->ended & KIND(ALLOC) && i < why->allocation_sites.count;
	     i++) {
		const struct allocation_site *site = &sites[i];
		struct task_amount top = top_tasks_first(&site->tasks);

		if (!is_leak(site))
			continue;
		struct finding finding = {
			.trouble = TROUBLE_LEAK,
			.lost = site->bytes,
			.pile = { .count = site->open, .total = site->bytes, .whole = site->count }
		};

		snprintf(finding.pile.name, sizeof(finding.pile.name), "%s", site->name);
		finding_add_for(
			why, &finding,
			IS_SHARE(top.amount, site->open, 50) ? watched_find(why, top.pid) : NULL,
			&(struct wait){ .since = site->period.first, .until = site->period.last });
	}
}
