/* What is harmless once and harmful in numbers: interrupts, waits for one lock, and allocations. */
#include "analysis/why/analysis.h"

#define SOURCES 8
#define PERCENT_STEP 5
#define QUIET_SLICES 2 /* end a storm */
#define MAX_CONTENDED_LOCKS 8192
#define TRACE_PARTS 16

/* ---- Storms ---- */

/* The time of a CPU's interrupts is added up in slices, and a storm is a row of busy ones. */
struct storm {
	uint32_t cpu;
	uint64_t slice, slice_time;
	uint64_t earlier[100 / PERCENT_STEP + 1], earlier_count; /* slices, by their share */
	/* Since the last quiet slice before the storm, if there is one. */
	struct period period;
	uint64_t time;
	struct storm_source {
		const char *name;
		uint64_t id, time, count;
		enum ftd_span_kind kind;
	} sources[SOURCES];
};

static unsigned earlier_median(const struct storm *storm)
{
	uint64_t below = 0;
	unsigned step = 0;

	while ((below += storm->earlier[step]) < storm->earlier_count / 2)
		step++;
	return step * PERCENT_STEP;
}

static void judge_storm(struct why *why, const struct storm *storm)
{
	uint64_t length = storm->period.last - storm->period.first;
	const struct storm_source *top = storm->sources;

	for (size_t i = 0; i < SOURCES; i++)
		top = storm->sources[i].time > top->time ? &storm->sources[i] : top;
	if (!storm->time || !top->name || length < SHORT_STORM ||
	    (length < STALL && !IS_SHARE(storm->time, length, SHORT_STORM_PERCENT)))
		return;
	struct handler_title title =
		handler_title(&(struct ftd_span){ top->kind, .id = top->id, .name = top->name });
	struct pile pile = { model_keep_name(why->model, view_of(title.text)), top->count,
		             storm->time, length, storm->cpu };
	struct wait wait = { storm->period.first, MIN(storm->period.last, why->now),
		             .is_open = storm->period.last + STORM_SLICE >= why->now };

	finding_add(why, &(struct finding){ TROUBLE_STORM, .lost = storm->time, .pile = pile },
	            NULL, &wait);
}

/* Closes the slice that is being filled, and goes on to a later one. */
static void advance(struct why *why, struct storm *storm, uint64_t slice)
{
	uint64_t start = storm->slice * STORM_SLICE;
	unsigned percent = (unsigned)MIN(100 * storm->slice_time / STORM_SLICE, 100);
	bool has_risen = percent >= RISEN_STORM_PERCENT && storm->earlier_count >= EARLIER_WAITS &&
	                 percent >= UNUSUAL_FACTOR * earlier_median(storm);

	if (percent >= STORM_PERCENT || has_risen) {
		storm->period.first = storm->time ? storm->period.first : start;
		storm->period.last = start + STORM_SLICE;
		storm->time += storm->slice_time;
	} else {
		storm->earlier[percent / PERCENT_STEP]++;
		storm->earlier_count++;
	}
	storm->earlier[0] += slice - storm->slice - 1;
	storm->earlier_count += slice - storm->slice - 1;
	if (!storm->time || slice >= storm->period.last / STORM_SLICE + QUIET_SLICES) {
		judge_storm(why, storm);
		storm->time = 0;
		memset(storm->sources, 0, sizeof(storm->sources));
	}
	storm->slice = slice;
	storm->slice_time = 0;
}

void storm_note(struct why *why, const struct ftd_span *span)
{
	struct watched_cpu *cpu = &why->cpus[cpu_find(why->model, span->cpu) - why->model->cpus];
	uint64_t time = span->duration - MIN(span->children + span->off_cpu, span->duration);
	struct storm *storm = cpu->storm;

	if (UNLIKELY(!storm)) {
		if (!(storm = cpu->storm = model_alloc(why->model, sizeof(*storm))))
			return;
		storm->cpu = span->cpu;
		storm->slice = MIN(MAX(why->diagnosis.period.first, cpu->gap_end), span->end) /
		               STORM_SLICE;
	}
	if (UNLIKELY(span->end / STORM_SLICE > storm->slice))
		advance(why, storm, span->end / STORM_SLICE);
	struct storm_source *source = storm->sources;

	/* The source with the least time makes way for a new one. */
	for (size_t i = 1; i < SOURCES && source->name != span->name; i++) {
		if (storm->sources[i].name == span->name || storm->sources[i].time < source->time)
			source = &storm->sources[i];
	}
	if (source->name != span->name)
		*source = (struct storm_source){ span->name, span->id, .kind = span->kind };
	source->time += time;
	source->count++;
	storm->slice_time += time;
}

void storms_conclude(struct why *why)
{
	FOR_EACH_OF(const struct watched_cpu, cpu, why->cpus, why->model->cpu_count) {
		if (cpu->storm)
			advance(why, cpu->storm, cpu->storm->slice + QUIET_SLICES + 1);
	}
}

/* ---- Contention ---- */

/* Waits for one lock, with no long pause among them. */
struct contention {
	uint64_t key, longest;
	struct pile pile; /* named for the caller of the longest that has one */
	struct wait all;  /* from the first to the last, with that one's stack */
	struct top_tasks waiters;
};

static void judge_contention(struct why *why, const struct contention *lock)
{
	uint64_t waiters = 0;
	struct task_amount top = top_tasks_first(&lock->waiters);

	/* A task that only looks in does not dilute what the others lose. */
	for (size_t i = 0; i < TOP_TASKS; i++)
		waiters += IS_SHARE(lock->waiters.tasks[i].amount, top.amount, 25);
	if (lock->pile.count < CONTENDED_WAITS || lock->pile.total < STALL ||
	    !IS_SHARE(lock->pile.total, waiters * wait_length(&lock->all), CONTENDED_PERCENT))
		return;
	struct finding finding = { TROUBLE_CONTENTION, .lost = lock->pile.total,
		                   .pile = lock->pile };

	for (size_t i = 0; i < TOP_TASKS; i++) {
		const struct watched_task *task = watched_find(why, lock->waiters.tasks[i].pid);

		if (task && task->is.pid != top.pid)
			finding_add_victim(&finding, &task->is);
	}
	finding_add(why, &finding, watched_find(why, top.pid), &lock->all);
}

void contentions_conclude(struct why *why)
{
	FOR_EACH(const struct contention, lock, &why->contentions)
		judge_contention(why, lock);
	map_free(&why->contentions);
}

void contention_note(struct why *why, int32_t pid, const struct wait *wait, const char *caller)
{
	const struct wait_site *site = &wait->site;
	uint64_t length = wait_length(wait);

	/* A wait that is a stall by itself has a chain, which says more. */
	if (length >= STALL || (!site->lock && !site->stack))
		return;
	if (UNLIKELY(why->contentions.count >= MAX_CONTENDED_LOCKS))
		contentions_conclude(why);
	uint64_t key = site->lock ? site->lock : view_hash(view_of(site->stack->text));
	struct contention *lock =
		model_allocated(why->model, map_add(&why->contentions, key, sizeof(*lock)));

	if (!lock)
		return;
	if (!lock->pile.count || lock->all.until + STALL < wait->since) {
		judge_contention(why, lock);
		*lock = (struct contention){ key, .pile.name = "" };
		lock->all = (struct wait){ wait->since, 0, CONDITION_BLOCKED,
			                   .site.kind = WAIT_KERNEL_LOCK };
	}
	lock->all.since = MIN(lock->all.since, wait->since);
	lock->all.until = MAX(lock->all.until, wait->until);
	lock->pile.count++;
	lock->pile.total += length;
	if (caller && length >= lock->longest) {
		lock->longest = length;
		lock->all.site.stack = site->stack;
		lock->pile.name = caller;
	}
	top_tasks_add(&lock->waiters, pid, length);
}

/* ---- Leaks ---- */

/* These fill caches that shrink when memory is short, or are freed in bulk with no record. */
#define CACHE_SITES                                                                                \
	"__d_alloc* *alloc_inode* *inode_alloc* alloc_buffer_head* xas_* radix_tree_* mas_* mt_* *es_insert* __es_alloc* alloc_slab_obj_exts*  memcg_alloc_*"

struct allocation_site {
	uint64_t key;     /* the address of its name, of which the engine keeps one copy */
	struct pile open; /* the allocations that were never freed */
	struct period period;
	uint32_t parts; /* a bit for each part of the trace that has an open one */
	struct top_tasks tasks;
};

void allocation_note(struct why *why, const struct ftd_span *span)
{
	struct period trace = why->diagnosis.period;
	struct allocation_site *site = model_allocated(
		why->model, map_add(&why->allocation_sites, (uintptr_t)span->name, sizeof(*site)));

	if (!site)
		return;
	site->open.name = span->name;
	site->open.whole++;
	if (span->fate != FTD_SPAN_OPEN || !period_has(trace, span->start))
		return;
	site->period = period_union(site->open.count++ ? site->period : EMPTY_PERIOD,
	                            (struct period){ span->start, span->start });
	site->open.total += span->bytes;
	site->parts |=
		1U << (span->start - trace.first) / ((trace.last - trace.first) / TRACE_PARTS + 1);
	if (watched_get(why, span->pid, span->comm))
		top_tasks_add(&site->tasks, span->pid, 1);
}

static void judge_allocations(struct why *why, const struct allocation_site *site)
{
	struct task_amount top = top_tasks_first(&site->tasks);

	if (site->open.count < LEAKED_OBJECTS || site->open.total < LEAKED_BYTES ||
	    !IS_SHARE(site->open.count, site->open.whole, LEAKED_PERCENT) ||
	    !IS_SHARE(__builtin_popcount(site->parts), TRACE_PARTS, LEAK_SPREAD_PERCENT) ||
	    matches_any(CACHE_SITES, site->open.name))
		return;
	finding_add(why,
	            &(struct finding){ TROUBLE_LEAK, .lost = site->open.total, .pile = site->open },
	            IS_SHARE(top.amount, site->open.count, 50) ? watched_find(why, top.pid) : NULL,
	            &(struct wait){ site->period.first, .until = site->period.last });
}

void allocations_conclude(struct why *why)
{
	if (!(why->model->ended & KIND(ALLOC)))
		return;
	FOR_EACH(const struct allocation_site, site, &why->allocation_sites)
		judge_allocations(why, site);
}
