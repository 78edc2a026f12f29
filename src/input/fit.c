#include "input/fit.h"

#include "input/fit/kernel_signs.h"

#define SAMPLED_PAGES 64
#define SAMPLED_CPUS 16
#define CONVINCING 4 /* records that do not fit, where one or two could be damage */

struct tally {
	uint64_t key; /* the event's ID */
	uint32_t fits, misfits;
	uint32_t size;                 /* of a record that does not fit */
	uint32_t leaves, wrong_depths; /* of the call graph's exit records */
};

struct call {
	bool is_entry;
	uint64_t function, depth;
};

/* Stricter than the check for damage, since one odd record does not decide anything here. */
static bool fits_exactly(const struct layout *layout, const uint8_t *record, uint32_t size,
                         uint32_t padding)
{
	return size >= layout->min_size && size <= (uint64_t)layout->max_size + padding &&
	       layout_locators_fit(layout, record, layout->min_size, size);
}

/* The function and the depth of a call-graph record; false for any other. */
static bool read_call(const struct ftd_event *event, const uint8_t *record, struct call *call)
{
	if (event->class != EVENT_GRAPH_ENTRY && event->class != EVENT_GRAPH_EXIT)
		return false;
	const struct ftd_field *function = event_field(event, "func", FTD_FIELD_INTEGER);
	const struct ftd_field *depth = event_field(event, "depth", FTD_FIELD_INTEGER);

	if (function && depth)
		*call = (struct call){ event->class == EVENT_GRAPH_ENTRY,
			               load_integer(&function->place, record),
			               load_integer(&depth->place, record) };
	return function && depth;
}

/*
 * Call-graph records have the same IDs and sizes in many kernels, but not the same layout. Only in
 * the right one does a call that returns at once do so at its own depth.
 */
static void tally_call(struct tally *tally, const struct ftd_event *event, const uint8_t *record,
                       struct call *previous)
{
	struct call call = { 0 };

	if (read_call(event, record, &call) && !call.is_entry && previous->is_entry &&
	    call.function == previous->function) {
		tally->leaves++;
		tally->wrong_depths += call.depth != previous->depth;
	}
	*previous = call;
}

static bool tally_page(const struct ftd_capture *capture, const struct batch *batch,
                       struct map *tallies)
{
	struct call previous = { 0 };

	for (uint32_t i = 0; i < batch->count; i++) {
		const struct entry *entry = &batch->entries[i];
		const uint8_t *record = batch->bytes + entry->offset;

		if (entry->size < COMMON_ID_SIZE)
			continue;
		struct tally *tally =
			map_add(tallies, load16(record, capture->facts->machine.big_endian),
		                sizeof(*tally));

		if (!tally)
			return false;
		const struct ftd_event *event =
			catalog_by_id(capture->catalog, (uint32_t)tally->key);
		const struct layout *layout = event ? event_layout(event) : NULL;

		if (layout && (layout->problem || fits_exactly(layout, record, entry->size,
		                                               capture->contents.record_padding))) {
			tally->fits++;
			if (!layout->problem)
				tally_call(tally, event, record, &previous);
		} else {
			tally->misfits++;
			tally->size = entry->size;
		}
	}
	return true;
}

static bool take_sample(const struct ftd_capture *capture, struct map *tallies,
                        struct ftd_error *error)
{
	struct raw_io io = { 0 };
	size_t cpus = 0, sampled = 0;
	struct batch batch;

	for (size_t i = 0; i < cpu_count(capture); i++)
		cpus += cpu_at(capture, i)->pages.size != 0;
	for (size_t i = 0; i < cpu_count(capture) && sampled < SAMPLED_CPUS; i++) {
		uint64_t limit = SAMPLED_PAGES * 4096ULL / MIN(MAX(cpus, 1), SAMPLED_CPUS);
		uint64_t seen = 0;
		CLEANUP(source_close)
		struct source *source = source_open(cpu_at(capture, i), &io, 0);

		while (source && seen < limit && source_next(source, &batch) && !batch.pending) {
			seen += batch.count ? batch.size : 0;
			if (!batch.flaw.damage && !tally_page(capture, &batch, tallies))
				error_no_memory(&io.error);
		}
		sampled += seen != 0;
	}
	raw_io_free(&io);
	return !io.error.code || error_copy(error, &io.error);
}

/*
 * Each boot numbers its events anew, so another boot's formats would print records as other events.
 * Damage spoils a record here and there; foreign formats fail whole kinds of record.
 */
static bool check_formats(struct ftd_capture *capture, const struct map *tallies,
                          struct ftd_error *error)
{
	const struct tally *all = tallies->items, *worst = NULL;
	uint64_t known = 0, unknown = 0, misfits = 0, kinds = 0, bad_kinds = 0;

	for (const struct tally *tally = all; all && tally < all + tallies->count; tally++) {
		if (!catalog_by_id(capture->catalog, (uint32_t)tally->key)) {
			unknown += tally->misfits;
			continue;
		}
		if (tally->wrong_depths >= CONVINCING && 2 * tally->wrong_depths > tally->leaves)
			return error_set(
				error, FTD_ERR_INPUT,
				"%s: the formats do not fit the call graph's records: " FOREIGN_FORMATS,
				capture->contents.formats_path);
		known += tally->fits + tally->misfits;
		kinds++;
		if (tally->misfits < CONVINCING || tally->fits > tally->misfits / 8)
			continue;
		misfits += tally->misfits;
		bad_kinds++;
		if (!worst || tally->misfits > worst->misfits)
			worst = tally;
	}
	if (!capture->has_records && unknown >= CONVINCING)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no format fits the IDs in the pages, such as %ju: " FOREIGN_FORMATS,
			capture->contents.formats_path, (uintmax_t)all->key);
	if (!worst || (4 * bad_kinds < kinds && 4 * misfits < known)) {
		/* Formats may merely be missing, and what has one is then still worth having. */
		if (unknown >= CONVINCING && 8 * unknown > known)
			contents_warn(
				&capture->contents,
				"%s: many records have no format; if these formats are from another kernel or boot, the rest may print as the wrong events",
				capture->contents.formats_path);
		return true;
	}
	const struct ftd_event *event = catalog_by_id(capture->catalog, (uint32_t)worst->key);

	return error_set(
		error, FTD_ERR_INPUT,
		"%s: the formats do not fit the pages (%u-byte records with ID %u are not %s): " FOREIGN_FORMATS,
		capture->contents.formats_path, worst->size, event->id, event->name);
}

static const char *guess_tracer(const struct ftd_capture *capture, const struct map *tallies)
{
	static const char *const tracers[][2] = {
		{ "funcgraph_entry", "function_graph" },
		{ "funcgraph_exit", "function_graph" },
		{ "function", "function" },
		{ "hwlat", "hwlat" },
		{ "osnoise", "osnoise" },
		{ "timerlat", "timerlat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++) {
		const struct ftd_event *event =
			catalog_find(capture->catalog, "ftrace", tracers[i][0]);
		const struct tally *tally =
			event ? map_find(tallies, event->id, sizeof(*tally)) : NULL;

		/* A lone record among many may be a damaged ID. */
		if (tally && (tally->fits > 1 || (tally->fits && tallies->count <= 2)))
			return tracers[i][1];
	}
	return "nop";
}

bool sample_records(struct ftd_capture *capture, struct ftd_error *error)
{
	CLEANUP(map_free) struct map tallies = { 0 };

	bool is_blk = capture->facts->tracer && equal(capture->facts->tracer, "blk");

	guess_kernel(capture->catalog);
	if (is_blk)
		contents_warn(
			&capture->contents,
			"the blk tracer's records have no format, so they show as bytes; trace the block:* events instead");
	if (!take_sample(capture, &tallies, error))
		return false;
	for (size_t i = 0; i < tallies.count; i++)
		capture->has_records |= ((struct tally *)tallies.items)[i].fits != 0;
	if (!capture->facts->tracer)
		capture->facts->tracer = guess_tracer(capture, &tallies);
	return is_blk || check_formats(capture, &tallies, error);
}
