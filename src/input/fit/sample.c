/* Holds the first records of some CPUs against their formats. */
#include "input/fit/fit.h"

#define SAMPLED_BYTES (256ULL << 10)
#define SAMPLED_CPUS 16
/* How many times as much is read while the sample has only the tracers' own events. */
#define PATIENCE 4
#define SMALL_LAST_BOOT (64ULL << 20) /* a persistent buffer up to this size is read whole */

struct call {
	bool is_entry;
	uint64_t function, depth;
};

bool fits_exactly(const struct ftd_capture *capture, const struct layout *layout,
                  const uint8_t *record, uint32_t size)
{
	return size >= layout->min_size &&
	       size <= (uint64_t)layout->max_size + capture->contents.record_padding &&
	       layout_locators_fit(layout, record, layout->min_size, size);
}

/*
 * Call-graph records have the same IDs and sizes in many kernels, but not the same layout. Only in
 * the right one does a call that returns at once do so at its own depth.
 */
static void tally_call(struct tally *tally, const uint8_t *record, struct call *previous)
{
	struct call call = { 0 };

	if (tally->function && tally->depth) {
		call = (struct call){ tally->event->class == EVENT_GRAPH_ENTRY,
			              load_integer(&tally->function->place, record),
			              load_integer(&tally->depth->place, record) };
		if (!call.is_entry && previous->is_entry && call.function == previous->function) {
			tally->leaves++;
			tally->wrong_depths += call.depth != previous->depth;
		}
	}
	*previous = call;
}

static struct tally *find_tally(struct sample *sample, uint32_t id)
{
	struct tally *tally = map_add(&sample->tallies, id, sizeof(*tally));

	if (!tally || tally->fits || tally->misfits)
		return tally;
	const struct ftd_event *event = tally->event = catalog_by_id(sample->capture->catalog, id);

	if (event && (event->class == EVENT_GRAPH_ENTRY || event->class == EVENT_GRAPH_EXIT)) {
		tally->function = event_field(event, "func", FTD_FIELD_INTEGER);
		tally->depth = event_field(event, "depth", FTD_FIELD_INTEGER);
	}
	sample->has_numbered_kinds |= !has_fixed_id(event);
	return tally;
}

static bool tally_batch(struct sample *sample, const struct batch *batch)
{
	const struct facts *facts = sample->capture->facts;
	bool big_endian = facts->machine.big_endian;
	struct call previous = { 0 };

	FOR_EACH_OF(const struct entry, entry, batch->entries, batch->count) {
		const uint8_t *record = batch->bytes + entry->offset;

		if (entry->size < COMMON_ID_SIZE)
			continue;
		struct tally *tally = find_tally(sample, load16(record, big_endian));

		if (!tally)
			return false;
		const struct layout *layout = tally->event ? event_layout(tally->event) : NULL;

		if (!layout || !(layout->problem ||
		                 fits_exactly(sample->capture, layout, record, entry->size))) {
			tally->size =
				tally->misfits++ ? MIN(tally->size, entry->size) : entry->size;
			continue;
		}
		tally->fits++;
		tally_call(tally, record, &previous);
		if (facts->is_last_boot && layout->has_pid &&
		    !map_add(&sample->pids, load32(record + COMMON_PID_OFFSET, big_endian),
		             sizeof(uint64_t)))
			return false;
	}
	return true;
}

bool sample_take(struct sample *sample)
{
	const struct ftd_capture *capture = sample->capture;
	const struct facts *facts = capture->facts;
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	size_t cpus = 0, sampled = 0;
	uint64_t total = 0;
	struct batch batch;

	sample_free(sample);
	for (size_t i = 0; i < cpu_count(capture); i++) {
		cpus += cpu_at(capture, i)->pages.size != 0;
		total += cpu_at(capture, i)->pages.size;
	}
	bool is_small = facts->is_last_boot ? total <= SMALL_LAST_BOOT
	                                    : facts->symbols.usable && total <= SMALL_CAPTURE;
	uint64_t share =
		total && is_small ? total : SAMPLED_BYTES / MIN(MAX(cpus, 1), SAMPLED_CPUS);

	for (size_t i = 0; i < cpu_count(capture) && sampled < SAMPLED_CPUS; i++) {
		CLEANUP(source_close)
		struct source *source = source_open(cpu_at(capture, i), &io, 0);
		uint64_t seen = 0;

		while (source && seen < share * (sample->has_numbered_kinds ? 1 : PATIENCE) &&
		       source_next(source, &batch) && !batch.pending) {
			seen += batch.count ? batch.size : 0;
			if (batch.count && !batch.flaw.damage && !tally_batch(sample, &batch))
				error_no_memory(&io.error);
		}
		sampled += seen != 0;
	}
	return error_check(&io.error, sample->error);
}

bool sample_retake(struct sample *sample)
{
	struct ftd_capture *capture = sample->capture;

	catalog_free(capture->catalog);
	return catalog_load(capture->catalog, &capture->contents, capture->facts, sample->error) &&
	       sample_take(sample);
}

void sample_free(struct sample *sample)
{
	map_free(&sample->tallies);
	map_free(&sample->pids);
	sample->has_numbered_kinds = false;
}
