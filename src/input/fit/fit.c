#include "input/fit/fit.h"
#include "input/fit/kernel_guess.h"

static const char *guess_tracer(const struct ftd_capture *capture, const struct map *tallies)
{
	static const char *const tracers[][2] = {
		{ "funcgraph_entry", "function_graph" },
		{ "funcgraph_exit", "function_graph" },
		{ "function", "function" },
		{ "hwlat", "hwlat" },
		{ "osnoise", "osnoise" },
		{ "timerlat", "timerlat" },
		{ "blktrace", "blk" },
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
	CLEANUP(sample_free) struct sample sample = { 0 };
	struct facts *facts = capture->facts;

	if (!capture->is_text && !capture->contents.is_live) {
		facts->symbols.sampler = sample_addresses;
		facts->symbols.sampler_context = capture;
	}
	/* What comes through a pipe may be gone by the time that a symbol is needed. */
	if (!capture->is_text && capture->contents.is_live && facts->symbols.usable &&
	    !sample_addresses(capture, &facts->symbols.samples))
		return error_no_memory(error);
	guess_age(capture->catalog);
	if (!sample_take(&sample, capture, error) || !fit_earlier_boot(capture, &sample, error) ||
	    !fit_blk_tracer(capture, &sample, error))
		return false;
	guess_architecture(capture->catalog);
	for (size_t i = 0; i < sample.tallies.count; i++)
		capture->has_records |= tally_at(&sample, i)->fits != 0;
	if (!facts->tracer)
		facts->tracer = guess_tracer(capture, &sample.tallies);
	/* A dump's formats come from the very memory that held the records. */
	bool are_own = capture->is_text ||
	               (capture->contents.crash && !facts->is_last_boot && !facts->chosen.formats);

	if (!equal(facts->tracer, "blk") || catalog_find(capture->catalog, "ftrace", "blktrace"))
		return are_own || check_formats(capture, &sample, error);
	contents_warn(
		&capture->contents,
		"the blk tracer's records show as bytes: their ID follows from events/ftrace/user_stack/format, which is missing");
	return true;
}
