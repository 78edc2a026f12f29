#include "stream/occurrences.h"

#include "base/threads.h"

#define BYTES_PER_THREAD (1U << 20)

struct finder {
	struct occurrences *found;
	atomic_size_t *next_cpu;
	bool reports; /* only the caller's thread does */
	struct lanes lanes;
};

static void read_cpu(struct finder *finder, size_t index)
{
	struct occurrences *found = finder->found;
	CLEANUP(lane_free) struct lane lane;

	lane_init(&lane, &finder->lanes, index, 1);
	for (lane_rewind(&lane); lane_advance(&lane);) {
		atomic_bool *occurs = LIKELY(lane.head.kind == FTD_RECORD_EVENT)
		                              ? &found->events[lane.head.event->index]
		                              : &found->has_marks;

		if (UNLIKELY(!atomic_load_explicit(occurs, memory_order_relaxed)))
			*occurs = true;
	}
}

static void *read_cpus(void *argument)
{
	struct finder *finder = argument;
	const struct occurrences *found = finder->found;
	struct ftd_error *error = &finder->lanes.io.error;

	for (size_t i; (i = (*finder->next_cpu)++) < cpu_count(found->capture);) {
		read_cpu(finder, i);
		if (finder->reports && found->progress && !found->progress(0, found->context))
			error_set(error, FTD_ERR_CANCELLED, "cancelled");
		if (error->code)
			*finder->next_cpu = cpu_count(found->capture);
	}
	return NULL;
}

bool occurrences_find(struct occurrences *found, struct ftd_error *error)
{
	const struct ftd_capture *capture = found->capture;
	size_t count = threads_count(found->threads, capture_bytes(capture), BYTES_PER_THREAD);
	AUTO_FREE struct finder *finders = calloc(count, sizeof(*finders));
	atomic_size_t next_cpu = 0;
	bool ok = true;

	found->events = calloc(capture->catalog->count + 1, sizeof(*found->events));
	if (!finders || !found->events)
		return error_no_memory(error);
	for (size_t i = 0; ok && i < count; i++) {
		finders[i] =
			(struct finder){ .found = found, .next_cpu = &next_cpu, .reports = !i };
		ok = lanes_init(&finders[i].lanes, capture, found->selection) ||
		     error_no_memory(error);
		finders[i].lanes.unnamed = true;
	}
	if (ok)
		threads_run(read_cpus, finders, count, sizeof(*finders));
	for (size_t i = 0; i < count; i++) {
		ok = ok && lanes_check(&finders[i].lanes, error);
		lanes_free(&finders[i].lanes);
	}
	return ok;
}
