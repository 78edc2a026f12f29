#include "analysis/census.h"

#include "base/threads.h"

#define BYTES_PER_THREAD (1U << 20)
#define KEY_RING 4 /* a power of two, and more than LAST_RECORDS */

struct counter {
	struct census *census;
	atomic_size_t *next_cpu;
	struct lanes lanes;
	uint64_t *events; /* records by event index */
	struct map tasks;
};

static void count_marker(struct cpu_census *cpu, const struct ftd_record *record)
{
	if (record->kind == FTD_RECORD_LOSS)
		cpu->losses += record->loss == FTD_LOSS_MARKED;
	else
		cpu->damage[record->damage]++;
}

static struct count *find_task(struct counter *counter, struct lane *lane)
{
	struct count *task = map_add(&counter->tasks, (uint32_t)lane->head.pid, sizeof(*task));

	if (!task) {
		error_no_memory(&counter->lanes.io.error);
	} else if (!task->comm[0] || equal(task->comm, UNKNOWN_COMM)) {
		lane_name_task(lane);
		memcpy(task->comm, lane->head.comm, COMM_SIZE);
	}
	return task;
}

static void count_cpu(struct counter *counter, size_t index)
{
	const struct period whole = counter->census->whole;
	const uint64_t step_size = (whole.last - MIN(whole.first, whole.last)) / ACTIVITY_STEPS + 1;
	struct moment moments[KEY_RING] = { 0 };
	uint64_t step_end = whole.first + step_size;
	struct cpu_census cpu = { 0 };
	struct count *task = NULL;
	size_t step = 0;
	CLEANUP(lane_free) struct lane lane;

	lane_init(&lane, &counter->lanes, index, 1);
	for (lane_rewind(&lane); lane_advance(&lane);) {
		summary_add(&cpu.summary, &lane.head);
		if (UNLIKELY(lane.head.kind != FTD_RECORD_EVENT)) {
			count_marker(&cpu, &lane.head);
			continue;
		}
		if (UNLIKELY(!task || task->key != (uint32_t)lane.head.pid) &&
		    !(task = find_task(counter, &lane)))
			break;
		for (; UNLIKELY(lane.key >= step_end) && step + 1 < ACTIVITY_STEPS; step++)
			step_end += step_size;
		task->records++;
		counter->events[lane.head.event->index]++;
		cpu.activity[step]++;
		moments[cpu.summary.records % KEY_RING] = lane_moment(&lane);
	}
	cpu.last_moment = moments[(cpu.summary.records + 1) % KEY_RING];
	counter->census->cpus[index] = cpu;
}

static void *count_cpus(void *argument)
{
	struct counter *counter = argument;

	for (size_t index; (index = (*counter->next_cpu)++) < cpu_count(counter->census->capture);)
		count_cpu(counter, index);
	return NULL;
}

static bool add_count(struct map *counts, struct count more)
{
	struct count *count = more.records ? map_add(counts, more.key, sizeof(*count)) : NULL;

	if (!count)
		return !more.records;
	count->records += more.records;
	if (!count->comm[0] || equal(count->comm, UNKNOWN_COMM))
		memcpy(count->comm, more.comm, COMM_SIZE);
	return true;
}

static bool gather(struct census *census, const struct counter *counter, struct ftd_error *error)
{
	bool ok = true;

	if (counter->lanes.io.error.code)
		return error_copy(error, &counter->lanes.io.error);
	for (size_t i = 0; i < census->capture->catalog->count; i++)
		ok &= add_count(&census->events,
		                (struct count){ .key = i, .records = counter->events[i] });
	for (size_t i = 0; i < counter->tasks.count; i++)
		ok &= add_count(&census->tasks, ((struct count *)counter->tasks.items)[i]);
	return ok || error_no_memory(error);
}

static int busiest_first(const void *left, const void *right)
{
	const struct count *a = left, *b = right;

	return a->records != b->records ? COMPARE(b->records, a->records) : COMPARE(a->key, b->key);
}

static void add_up(struct census *census)
{
	struct ftd_summary *total = &census->total;

	for (size_t i = 0; i < cpu_count(census->capture); i++) {
		const struct ftd_summary *cpu = &census->cpus[i].summary;

		if (cpu->records) {
			total->first_time = total->cpus++ ? MIN(total->first_time, cpu->first_time)
			                                  : cpu->first_time;
			total->last_time = MAX(total->last_time, cpu->last_time);
		}
		total->records += cpu->records;
		total->lost += cpu->lost;
		total->uncounted_losses += cpu->uncounted_losses;
		total->damaged += cpu->damaged;
	}
	if (!total->records)
		return;
	qsort(census->events.items, census->events.count, sizeof(struct count), busiest_first);
	qsort(census->tasks.items, census->tasks.count, sizeof(struct count), busiest_first);
}

static bool counter_init(struct counter *counter, struct census *census, atomic_size_t *next_cpu)
{
	counter->census = census;
	counter->next_cpu = next_cpu;
	counter->events = calloc(census->capture->catalog->count, sizeof(uint64_t));
	bool ok = lanes_init(&counter->lanes, census->capture, NULL) && counter->events;

	counter->lanes.unnamed = true;
	return ok;
}

static bool run_counters(struct census *census, struct counter *counters, size_t count,
                         struct ftd_error *error)
{
	atomic_size_t next_cpu = 0;
	bool ok = true;

	for (size_t i = 0; i < count; i++) {
		if (!counter_init(&counters[i], census, &next_cpu))
			return error_no_memory(error);
	}
	threads_run(count_cpus, counters, count, sizeof(*counters));
	for (size_t i = 0; ok && i < count; i++)
		ok = gather(census, &counters[i], error);
	return ok;
}

bool census_take(struct census *census, const struct ftd_capture *capture, struct ftd_error *error)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < cpu_count(capture); i++)
		bytes += cpu_at(capture, i)->pages.size;
	size_t count = threads_count(capture->contents.threads, bytes, BYTES_PER_THREAD);
	AUTO_FREE struct counter *counters = calloc(count, sizeof(*counters));

	*census = (struct census){ .capture = capture,
		                   .total.size = sizeof(census->total),
		                   .cpus = calloc(cpu_count(capture) + 1, sizeof(*census->cpus)) };
	if (!counters || !census->cpus)
		return error_no_memory(error);
	bool ok = find_periods(capture, &census->whole, &census->common, error) &&
	          run_counters(census, counters, count, error);

	for (size_t i = 0; i < count; i++) {
		lanes_free(&counters[i].lanes);
		map_free(&counters[i].tasks);
		free(counters[i].events);
	}
	if (ok)
		add_up(census);
	return ok;
}

void census_free(struct census *census)
{
	free(census->cpus);
	map_free(&census->events);
	map_free(&census->tasks);
}

bool census_last_records(const struct census *census, struct lanes *lanes, size_t index,
                         unsigned count,
                         void (*visit)(void *context, const struct ftd_record *record, bool first),
                         void *context)
{
	CLEANUP(lane_free) struct lane lane;
	uint64_t left = 0;
	bool first = true;

	lane_init(&lane, lanes, index, 1);
	for (lane_seek(&lane, census->cpus[index].last_moment); lane_advance(&lane);)
		left += lane.head.kind == FTD_RECORD_EVENT;
	for (lane_seek(&lane, census->cpus[index].last_moment); lane_advance(&lane);) {
		if (lane.head.kind == FTD_RECORD_EVENT && left-- <= count) {
			visit(context, &lane.head, first);
			first = false;
		}
	}
	return !lanes->io.error.code;
}
