#include "input/fit/fit.h"

struct totals {
	uint64_t records, kinds;
	uint64_t misfits, bad_kinds;
	const struct tally *worst;
};

static void add_to_totals(struct totals *totals, const struct tally *tally, uint32_t least)
{
	totals->records += tally->fits + tally->misfits;
	totals->kinds++;
	if (!tally_misfits(tally, least))
		return;
	totals->misfits += tally->misfits;
	totals->bad_kinds++;
	if (!totals->worst || tally->misfits > totals->worst->misfits)
		totals->worst = tally;
}

static bool is_foreign(const struct totals *totals)
{
	return totals->worst &&
	       (4 * totals->bad_kinds >= totals->kinds || 4 * totals->misfits >= totals->records);
}

/* Formats that came with the version, and that all the records fit, may be a vendor's backports. */
static bool check_version(const struct sample *sample)
{
	struct ftd_capture *capture = sample->capture;
	const struct facts *facts = capture->facts;
	bool is_refused = facts->chosen.formats;
	struct ftd_error why;

	if (signs_against_version(capture->catalog) < CONVINCING_SIGNS)
		return true;
	FOR_EACH(const struct tally, tally, &sample->tallies)
		is_refused |= tally->misfits && !tally->fits;
	error_set(
		&why, FTD_ERR_INPUT,
		"%s: the formats are unlike those of Linux %.60s, and seem to be from another kernel or boot; use the events/ saved with these pages, or confirm them with `.kernel_version`",
		capture->contents.formats_path, facts->release);
	if (is_refused)
		return error_copy(sample->error, &why);
	contents_warn(&capture->contents, "%s", why.message);
	return true;
}

/* Vendors get header_page wrong and backport events, so each of these is only a suspicion. */
static bool is_suspect(const struct ftd_capture *capture)
{
	const struct machine *machine = &capture->facts->machine;
	struct view header = capture->contents.sides[SIDE_HEADER_PAGE];
	uint32_t long_size = declared_long_size(header), page_size = declared_page_size(header);

	return (long_size && long_size != machine->long_size) ||
	       (page_size && page_size != machine->page_size &&
	        !capture->contents.sides[SIDE_SUBBUF_SIZE].size) ||
	       signs_against_version(capture->catalog);
}

/* Each boot numbers its events anew, so another's formats would print records as other events. */
static bool check_formats(const struct sample *sample, struct ftd_error *error)
{
	struct ftd_capture *capture = sample->capture;
	const char *path = capture->contents.formats_path;
	/* The tracers' records fit nearly any kernel's formats, and must not outvote the others. */
	struct totals all = { 0 }, numbered = { 0 };
	uint32_t least = is_suspect(capture) ? 2 : CONVINCING;
	const struct tally *first = sample->tallies.items;
	uint64_t unknown = 0;

	FOR_EACH(const struct tally, tally, &sample->tallies) {
		if (!tally->event) {
			unknown += tally->misfits;
			continue;
		}
		if (tally->wrong_depths >= CONVINCING && 2 * tally->wrong_depths > tally->leaves)
			return error_set(
				error, FTD_ERR_INPUT,
				"%s: the formats do not fit the call graph's records: " FOREIGN_FORMATS,
				path);
		add_to_totals(&all, tally, least);
		if (!has_fixed_id(tally->event))
			add_to_totals(&numbered, tally, least);
	}
	if (!capture->has_records && unknown >= CONVINCING)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no format fits the IDs in the pages, such as %ju: " FOREIGN_FORMATS,
			path, (uintmax_t)first->key);
	if (is_foreign(&all) || is_foreign(&numbered) || (all.worst && least < CONVINCING))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: the formats do not fit the pages (%u-byte records with ID %u are not %s): " FOREIGN_FORMATS,
			path, all.worst->size, all.worst->event->id, all.worst->event->name);
	if (!check_architecture(capture, error) || !check_version(sample))
		return false;
	/* Formats may merely be missing, and what has one is then still worth having. */
	if (unknown >= CONVINCING && 8 * unknown > numbered.records)
		contents_warn(
			&capture->contents,
			"%s: many records have no format; if these formats are from another kernel or boot, the rest may print as the wrong events",
			path);
	return true;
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
	CLEANUP(sample_free) struct sample sample = { capture, .error = error };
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
	if (!sample_take(&sample) || !fit_earlier_boot(&sample) || !fit_blk_tracer(&sample))
		return false;
	guess_architecture(capture->catalog);
	FOR_EACH(const struct tally, tally, &sample.tallies)
		capture->has_records |= tally->fits != 0;
	if (!facts->tracer)
		facts->tracer = guess_tracer(capture, &sample.tallies);
	/* A dump's formats come from the very memory that held the records. */
	bool are_own = capture->is_text ||
	               (capture->contents.crash && !facts->is_last_boot && !facts->chosen.formats);

	if (!equal(facts->tracer, "blk") || catalog_find(capture->catalog, "ftrace", "blktrace"))
		return are_own || check_formats(&sample, error);
	contents_warn(
		&capture->contents,
		"the blk tracer's records show as bytes: their ID follows from events/ftrace/user_stack/format, which is missing");
	return true;
}
