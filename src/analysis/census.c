#include "analysis/census.h"

#include "base/threads.h"
#include "event/style/style.h"

#define BYTES_PER_THREAD (1U << 20)
#define RECORDS_PER_ROUND (1U << 16) /* between a thread's reports, so that its tasks stay few */
#define UNREAD_TEXT_SIZE (1U << 16)

/* ---- Activity ---- */

static uint64_t bins_used(struct period times, unsigned shift)
{
	return period_is_empty(times) ? 0 : (times.last >> shift) - (times.first >> shift) + 1;
}

OUT_OF_LINE static void bins_widen(struct time_bins *bins, uint64_t time)
{
	struct time_bins wider = { period_union(bins->times, (struct period){ time, time }),
		                   .shift = bins->shift };
	uint64_t first = bins->times.first >> bins->shift;

	while (bins_used(wider.times, wider.shift) - 1 >= TIME_BINS)
		wider.shift++;
	for (uint64_t i = 0; i < bins_used(bins->times, bins->shift); i++)
		wider.counts[((first + i) >> (wider.shift - bins->shift)) % TIME_BINS] +=
			bins->counts[(first + i) % TIME_BINS];
	*bins = wider;
}

HOT_INLINE void bins_add(struct time_bins *bins, uint64_t time)
{
	if (UNLIKELY(time < bins->times.first ||
	             (time >> bins->shift) - (bins->times.first >> bins->shift) >= TIME_BINS))
		bins_widen(bins, time);
	bins->times.last = MAX(bins->times.last, time);
	bins->counts[(time >> bins->shift) % TIME_BINS]++;
}

/* Adds each bin to the one of ACTIVITY_STEPS equal steps of `whole` that holds its middle. */
static void bins_share_out(const struct time_bins *bins, struct period whole, uint64_t *steps)
{
	uint64_t step_size = (whole.last - whole.first) / ACTIVITY_STEPS + 1;
	uint64_t first = bins->times.first >> bins->shift;

	for (uint64_t i = 0; i < bins_used(bins->times, bins->shift); i++) {
		uint64_t middle = (first + i) << bins->shift | (1ULL << bins->shift) / 2;
		uint64_t time = MIN(MAX(middle, whole.first), whole.last);

		steps[(time - whole.first) / step_size] += bins->counts[(first + i) % TIME_BINS];
	}
}

/* ---- Counting ---- */

struct counter {
	struct lanes lanes;
	uint64_t *events; /* records by event index */
	struct map tasks;
	struct unknown_counts unknown;
	struct evaluator evaluator;
	struct text unread; /* what the evaluator prints */
};

/*
 * The later name wins; at the same moment, the one that sorts last. `comm` may be NULL. False if
 * memory runs out.
 */
HOT_INLINE bool add_count(struct map *counts, uint64_t key, uint64_t records, const char *comm,
                          struct moment moment)
{
	struct census_entry *count = map_find(counts, key, sizeof(*count));

	if (UNLIKELY(!count) && !(count = map_add(counts, key, sizeof(*count))))
		return false;
	count->records += records;
	if (comm &&
	    (is_before(count->named_at, moment) ||
	     (!is_before(moment, count->named_at) && memcmp(comm, count->comm, COMM_SIZE) > 0))) {
		memcpy(count->comm, comm, COMM_SIZE);
		count->named_at = moment;
	}
	return true;
}

/* Hands the counts so far over to the census. False if the count must stop. */
static bool report(struct loop_thread *thread, uint64_t offset)
{
	struct counter *counter = thread->state;
	struct census *census = thread->loop->shared;
	bool ok = true;

	pthread_mutex_lock(&thread->loop->lock);
	FOR_EACH(const struct census_entry, task, &counter->tasks)
		ok &= add_count(&census->tasks, task->key, task->records, task->comm,
		                task->named_at);
	for (size_t i = 0; ok && i < census->capture->catalog->count; i++) {
		if (counter->events[i])
			ok = add_count(&census->events, i, counter->events[i], NULL,
			               (struct moment){ 0 });
		counter->events[i] = 0;
	}
	unknown_counts_add(&census->unknown, &counter->unknown);
	pthread_mutex_unlock(&thread->loop->lock);
	counter->unknown = (struct unknown_counts){ 0 };
	map_free(&counter->tasks);
	if (!ok)
		return error_no_memory(&thread->error);
	return lanes_check(&counter->lanes, &thread->error) && loop_report(thread, offset);
}

HOT_INLINE void count_unknown(struct counter *counter, const struct ftd_record *record)
{
	const struct program *uncertain = event_style(record->event)->uncertain;

	if (!uncertain)
		return;
	text_clear(&counter->unread);
	evaluator_start(&counter->evaluator, record->data, record->size);
	counter->evaluator.lookup.unknown = 0;
	program_run(uncertain, &counter->evaluator, &counter->unread);
	counter->unknown.with[counter->evaluator.lookup.unknown]++;
}

/* False if memory runs out. */
HOT_INLINE bool count_record(struct counter *counter, struct cpu_census *cpu,
                             const struct lane *lane)
{
	static const char unknown[COMM_SIZE] = UNKNOWN_COMM;
	const struct ftd_record *record = &lane->head;
	struct kept_record *kept = &cpu->last_records[(cpu->summary.records - 1) % LAST_RECORDS];
	uint64_t time = lane_time(lane);

	if (UNLIKELY(lane->epoch != cpu->last_epoch))
		cpu->last_epoch_times = EMPTY_PERIOD;
	cpu->last_epoch = lane->epoch;
	if (LIKELY(!record->wild))
		cpu->last_epoch_times =
			period_union(cpu->last_epoch_times, (struct period){ time, time });
	bins_add(&cpu->bins, time);
	counter->events[record->event->index]++;
	/* Text prints as it came. */
	if (!counter->lanes.capture->is_text)
		count_unknown(counter, record);
	if (!LIST_RESERVE(&kept->bytes, NULL, (size_t)record->size + READ_SLACK))
		return false;
	record_copy(&kept->is, record, memcpy(kept->bytes.items, record->data, record->size));
	if (!event_layout(record->event)->has_pid)
		return true;
	return add_count(&counter->tasks, (uint32_t)record->pid, 1,
	                 memcmp(record->comm, unknown, COMM_SIZE) != 0 ? record->comm : NULL,
	                 lane_moment(lane));
}

static bool count_cpu(struct loop_thread *thread)
{
	struct counter *counter = thread->state;
	struct census *census = thread->loop->shared;
	struct cpu_census *cpu = &census->cpus[thread->item];
	CLEANUP(lane_free) struct lane lane;

	cpu->about = &cpu_at(census->capture, thread->item)->about;
	cpu->is_selected = selection_has_cpu(census->selection, thread->item);
	cpu->last_epoch_times = cpu->bins.times = EMPTY_PERIOD;
	lane_open(&lane, &counter->lanes, thread->item, FIRST_MOMENT);
	while (lane_advance(&lane)) {
		summary_add(&cpu->summary, &lane.head);
		if (UNLIKELY(lane.head.kind == FTD_RECORD_LOSS))
			cpu->losses += lane.head.loss == FTD_LOSS_MARKED;
		else if (UNLIKELY(lane.head.kind == FTD_RECORD_DAMAGE))
			cpu->damage[lane.head.damage]++;
		else if (!count_record(counter, cpu, &lane))
			return error_no_memory(&thread->error);
		else if (UNLIKELY(cpu->summary.records % RECORDS_PER_ROUND == 0) &&
		         !report(thread, lane_offset(&lane)))
			return false;
	}
	cpu->summary.unsaved = census->capture->index->cpus[thread->item].unsaved;
	return report(thread, cpu_at(census->capture, thread->item)->pages.size);
}

static bool counter_init(struct loop_thread *thread)
{
	struct counter *counter = thread->state;
	const struct census *census = thread->loop->shared;

	counter->events = calloc(census->capture->catalog->count + 1, sizeof(uint64_t));
	if (!counter->events || !lanes_init(&counter->lanes, census->capture, census->selection) ||
	    !evaluator_init(&counter->evaluator, census->capture->facts) ||
	    !text_init(&counter->unread, UNREAD_TEXT_SIZE))
		return error_no_memory(&thread->error);
	return true;
}

static void counter_free(void *state)
{
	struct counter *counter = state;

	lanes_free(&counter->lanes);
	evaluator_free(&counter->evaluator);
	text_free(&counter->unread);
	map_free(&counter->tasks);
	free(counter->events);
}

static int busiest_first(const void *left, const void *right)
{
	const struct census_entry *a = left, *b = right;

	return a->records != b->records ? COMPARE(b->records, a->records) : COMPARE(a->key, b->key);
}

static void add_up(struct census *census)
{
	struct ftd_summary *total = &census->total;
	uint64_t last_epoch = 0;

	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++) {
		summary_merge(total, &cpu->summary);
		last_epoch = MAX(last_epoch, cpu->last_epoch);
	}
	unknown_summarize(&census->unknown, total);
	census->common = total->records ? ALL_TIME : EMPTY_PERIOD;
	for (struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++) {
		bins_share_out(&cpu->bins, (struct period){ total->first_time, total->last_time },
		               cpu->steps);
		if (cpu->summary.records && cpu->last_epoch == last_epoch)
			census->common = period_overlap(census->common, cpu->last_epoch_times);
	}
	FOR_EACH(struct census_entry, task, &census->tasks) {
		if (!task->comm[0])
			memcpy(task->comm, UNKNOWN_COMM, sizeof(UNKNOWN_COMM));
	}
	map_sort(&census->events, sizeof(struct census_entry), busiest_first);
	map_sort(&census->tasks, sizeof(struct census_entry), busiest_first);
}

bool census_take(struct census *census, struct ftd_error *error)
{
	const struct ftd_capture *capture = census->capture;
	uint64_t bytes = capture_bytes(capture);
	struct parallel_loop loop = {
		.items = cpu_count(capture),
		.threads = threads_count(capture->contents.threads, bytes, BYTES_PER_THREAD),
		.state_size = sizeof(struct counter),
		.shared = census,
		.start = counter_init,
		.run = count_cpu,
		.free_state = counter_free,
		.progress = census->progress,
		.context = census->context,
		.work = bytes,
	};

	census->cpus = calloc(cpu_count(capture) + 1, sizeof(*census->cpus));
	if (!census->cpus)
		return error_no_memory(error);
	census->cpus_end = census->cpus + cpu_count(capture);
	if (!parallel_loop_run(&loop, error))
		return false;
	add_up(census);
	return true;
}

void census_free(struct census *census)
{
	for (struct cpu_census *cpu = census->cpus; cpu != census->cpus_end; cpu++) {
		for (size_t i = 0; i < LAST_RECORDS; i++)
			free(cpu->last_records[i].bytes.items);
	}
	free(census->cpus);
	map_free(&census->events);
	map_free(&census->tasks);
}
