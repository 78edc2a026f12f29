#include "input/fit/fit.h"
#include "input/fit/kernel_guess.h"
#include "kernel/declared.h"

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

static bool refuse_kind(const struct ftd_capture *capture, const struct tally *tally,
                        struct ftd_error *error)
{
	return error_set(
		error, FTD_ERR_INPUT,
		"%s: the formats do not fit the pages (%u-byte records with ID %u are not %s): " FOREIGN_FORMATS,
		capture->contents.formats_path, tally->size, tally->event->id, tally->event->name);
}

/* Events that only one family of machines has settle it, whatever the records' sizes. */
static bool check_architecture(const struct ftd_capture *capture, struct ftd_error *error)
{
	const char *family = family_of_formats(capture->catalog);
	const char *stated = stated_architecture(capture->facts);
	const char *own =
		family ? architecture_named(&capture->facts->machine, view_of(family)) : NULL;

	if (!family || (stated ? own && equal(own, stated) : own || !capture->has_records))
		return true;
	return error_set(error, FTD_ERR_INPUT,
	                 "%s: the formats are for %s, and the pages are %s%s: " FOREIGN_FORMATS,
	                 capture->contents.formats_path, family, stated ? "from " : "not",
	                 stated ? stated : "");
}

/* Formats that came with the version, and that all the records fit, may be a vendor's backports. */
static bool check_version(struct ftd_capture *capture, const struct sample *sample,
                          struct ftd_error *error)
{
	const struct facts *facts = capture->facts;
	bool is_refused = facts->chosen.formats;
	struct ftd_error why;

	if (signs_against_version(capture->catalog) < CONVINCING_SIGNS)
		return true;
	for (size_t i = 0; i < sample->tallies.count; i++)
		is_refused |= tally_at(sample, i)->misfits && !tally_at(sample, i)->fits;
	error_set(
		&why, FTD_ERR_INPUT,
		"%s: the formats are unlike those of Linux %.60s, and seem to be from another kernel or boot; use the events/ saved with these pages, or confirm them with `.kernel_version`",
		capture->contents.formats_path, facts->release);
	if (is_refused)
		return error_copy(error, &why);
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

bool check_formats(struct ftd_capture *capture, const struct sample *sample,
                   struct ftd_error *error)
{
	const char *path = capture->contents.formats_path;
	/* The tracers' records fit nearly any kernel's formats, and must not outvote the others. */
	struct totals all = { 0 }, numbered = { 0 };
	uint32_t least = is_suspect(capture) ? 2 : CONVINCING;
	uint64_t unknown = 0;

	for (size_t i = 0; i < sample->tallies.count; i++) {
		const struct tally *tally = tally_at(sample, i);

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
			path, (uintmax_t)tally_at(sample, 0)->key);
	if (is_foreign(&all) || is_foreign(&numbered) || (all.worst && least < CONVINCING))
		return refuse_kind(capture, all.worst, error);
	if (!check_architecture(capture, error) || !check_version(capture, sample, error))
		return false;
	/* Formats may merely be missing, and what has one is then still worth having. */
	if (unknown >= CONVINCING && 8 * unknown > numbered.records)
		contents_warn(
			&capture->contents,
			"%s: many records have no format; if these formats are from another kernel or boot, the rest may print as the wrong events",
			path);
	return true;
}
