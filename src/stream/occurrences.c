#include "stream/occurrences.h"

#include "base/threads.h"

#define BYTES_PER_THREAD (1U << 20)

static bool start_lanes(struct loop_thread *thread)
{
	const struct occurrences *found = thread->loop->shared;
	struct lanes *lanes = thread->state;

	if (!lanes_init(lanes, found->capture, found->selection))
		return error_no_memory(&thread->error);
	lanes->unnamed = true;
	return true;
}

static void free_lanes(void *lanes)
{
	lanes_free(lanes);
}

static bool read_cpu(struct loop_thread *thread)
{
	struct occurrences *found = thread->loop->shared;
	CLEANUP(lane_free) struct lane lane;
	uint64_t count = 0;

	lane_open(&lane, thread->state, thread->item, FIRST_MOMENT);
	while (lane_advance(&lane)) {
		if (UNLIKELY(lane.head.kind != FTD_RECORD_EVENT)) {
			found->has_marks = true;
			continue;
		}
		if (found->events && !found->events[lane.head.event->index])
			found->events[lane.head.event->index] = true;
		if (found->records &&
		    !record_bitmap_add(found->records, thread->item, lane_ordinal(&lane)))
			return error_no_memory(&thread->error);
		count++;
	}
	found->count += count;
	return lanes_check(thread->state, &thread->error) && loop_report(thread, 0);
}

bool occurrences_find(struct occurrences *found, struct ftd_error *error)
{
	const struct ftd_capture *capture = found->capture;
	struct parallel_loop loop = {
		.items = lane_count(capture),
		.threads = threads_count(found->threads, capture_bytes(capture), BYTES_PER_THREAD),
		.state_size = sizeof(struct lanes),
		.shared = found,
		.start = start_lanes,
		.run = read_cpu,
		.free_state = free_lanes,
		.progress = found->progress,
		.context = found->context,
	};

	return parallel_loop_run(&loop, error);
}
