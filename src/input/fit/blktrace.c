/* The kernel has no format for the blk tracer's records, so one is written here. */
#include "input/fit/fit.h"

#define OLD_SIZE 48 /* of struct blk_io_trace */
#define NEW_SIZE 64 /* of struct blk_io_trace2 */

/* act, rwbs and cgroup are no members of those: own_formats.c works them out from the action. */
static const struct blk_field {
	const char *declaration;
	struct {
		uint8_t offset, size;
	} in[2]; /* the old struct, and the new */
} blk_fields[] = {
	{ "dev_t device", { { 36, 4 }, { 40, 4 } } },
	{ "u32 act", { { 28, 4 }, { 32, 4 } } },
	{ "u32 rwbs", { { 28, 4 }, { 32, 4 } } },
	{ "u64 sector", { { 16, 8 }, { 16, 8 } } },
	{ "u32 bytes", { { 24, 4 }, { 24, 4 } } },
	{ "s16 error", { { 44, 2 }, { 48, 2 } } },
	{ "u32 pid", { { 32, 4 }, { 28, 4 } } },
	{ "u32 cgroup", { { 28, 4 }, { 32, 4 } } },
	{ "unsigned action", { { 28, 4 }, { 32, 8 } } },
	{ "u16 pdu_len", { { 46, 2 }, { 50, 2 } } },
	{ "u8 data[]", { { OLD_SIZE, 0 }, { NEW_SIZE, 0 } } },
};

/* The common fields are those of `neighbour`. */
static const char *write_format(struct contents *contents, const struct ftd_event *neighbour,
                                bool is_new)
{
	static const char line[] = "%s\tfield:%s%s%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n";
	const struct layout *layout = event_layout(neighbour);
	const char *common = "", *own = "";

	FOR_EACH_OF(const struct ftd_field, field, layout->fields, layout->common_count)
		common = contents_printf(contents, line, common, field->declared_type, " ",
		                         field->name, field->offset, field->size,
		                         field->element.is_signed);
	FOR_EACH_ROW(field, blk_fields)
		own = contents_printf(contents, line, own, field->declaration, "", "",
		                      field->in[is_new].offset, field->in[is_new].size,
		                      field->declaration[0] == 's');
	return contents_printf(contents,
	                       "name: blktrace\nID: %u\nformat:\n%s\n%s\n"
	                       "print fmt: \"action=%%llx sector=%%llu bytes=%%u\", "
	                       "REC->action, REC->sector, REC->bytes\n",
	                       neighbour->id + 1, common, own);
}

bool fit_blk_tracer(struct sample *sample)
{
	struct ftd_capture *capture = sample->capture;
	/* In enum trace_type, TRACE_BLK follows it. */
	const struct ftd_event *neighbour = catalog_find(capture->catalog, "ftrace", "user_stack");
	struct facts *facts = capture->facts;

	if (!neighbour || neighbour->id == UINT16_MAX ||
	    catalog_by_id(capture->catalog, neighbour->id + 1))
		return true;
	const struct tally *tally = map_find(&sample->tallies, neighbour->id + 1, sizeof(*tally));
	bool is_seen = tally && tally->misfits >= CONVINCING;

	if (!is_seen && !(facts->tracer && equal(facts->tracer, "blk")))
		return true;
	/* Most records have nothing after their struct, so the shortest tells which it is. */
	bool is_new = is_seen ? tally->size >= NEW_SIZE
	                      : kernel_has(&facts->machine, QUIRK_WIDE_BLK_RECORDS);
	struct contents_format format = { "ftrace", view_of(write_format(&capture->contents,
		                                                         neighbour, is_new)) };

	id_set_add(&capture->ring.ids, (uint16_t)(neighbour->id + 1));
	return contents_add_format(&capture->contents, format, sample->error) &&
	       sample_retake(sample);
}
