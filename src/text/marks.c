/* The lines that are no records: losses and damage. */
#include "text/columns.h"

static const struct {
	const char *name, *meaning;
	const char *without_pages; /* the meaning in a container that has none, if that differs */
} damages[] = {
	[FTD_DAMAGE_NONE] = { "none", "", NULL },
	[FTD_DAMAGE_CUT_PAGE] = { "cut-page", "the file is cut short", NULL },
	[FTD_DAMAGE_SHORT_PAGE] = { "short-page",
	                            "bytes are missing, and the next page starts early",
	                            "bytes are missing" },
	[FTD_DAMAGE_GARBAGE] = { "garbage", "this is not a page", "this is not a record" },
	[FTD_DAMAGE_BAD_COMMIT] = { "bad-commit", "the page's commit does not fit the page", NULL },
	[FTD_DAMAGE_BAD_LENGTH] = { "bad-length", "a record's length runs past the page's data",
	                            NULL },
	[FTD_DAMAGE_WILD_TIME] = { "wild-time",
	                           "the page's times disagree with its neighbours'; its records follow with the times that it holds",
	                           "the next record's time disagrees with its neighbours'" },
	[FTD_DAMAGE_UNKNOWN_EVENT] = { "unknown-event", "no usable format has this ID", NULL },
	[FTD_DAMAGE_SHORT_RECORD] = { "short-record", "the record is shorter than its format",
	                              NULL },
	[FTD_DAMAGE_LONG_RECORD] = { "long-record", "the record is longer than its format allows",
	                             NULL },
	[FTD_DAMAGE_BAD_DATA_LOC] = { "bad-data-loc", "a dynamic field points outside the record",
	                              NULL },
	[FTD_DAMAGE_UNREADABLE] = { "unreadable", "the CPU's file cannot be read", NULL },
	[FTD_DAMAGE_MISSING_PAGE] = { "missing-page", "the dump lacks this part of the buffer",
	                              NULL },
	[FTD_DAMAGE_UNCOMMITTED] = { "uncommitted",
	                             "a record was still being written when the machine stopped",
	                             NULL },
};

static const struct {
	const char *name, *label, *meaning;
} losses[] = {
	[FTD_LOSS_NONE] = { "none", "", "" },
	[FTD_LOSS_MARKED] = { "lost", "LOST", "" },
	[FTD_LOSS_OVERWRITTEN] = { "overwritten", "OVERWRITTEN",
	                           "the buffer had wrapped before this" },
	[FTD_LOSS_DROPPED] = { "dropped", "DROPPED", "the buffer was full, and refused more" },
	[FTD_LOSS_UNSAVED] = { "unsaved", "UNSAVED", "stats counts more than this copy holds" },
};

const char *loss_label(enum ftd_loss loss)
{
	return losses[loss].label;
}

const char *loss_name(enum ftd_loss loss)
{
	return losses[loss].name;
}

const char *damage_name(enum ftd_damage damage)
{
	return (size_t)damage < ARRAY_SIZE(damages) ? damages[damage].name : "unknown";
}

static void describe_record(const struct ftd_capture *capture, const struct ftd_record *record,
                            struct text *out)
{
	uint16_t id = load16(record->data, capture->facts->machine.big_endian);
	const struct ftd_event *event = catalog_by_id(capture->catalog, id);
	const char *problem = event ? event_layout(event)->problem : NULL;

	text_printf(out, ": ID %u", id);
	if (event)
		text_printf(out, " (%s:%s%s%s)", event->system, event->name, problem ? ": " : "",
		            problem ? problem : "");
	if (capture->facts->clock_is_ns)
		text_printf(out, ", time %ju.%09ju", (uintmax_t)(record->time / NS_PER_SECOND),
		            (uintmax_t)(record->time % NS_PER_SECOND));
	else
		text_printf(out, ", time %ju", (uintmax_t)record->time);
	text_printf(out, ", %u bytes: ", record->size);
	text_hex_bytes(out, record->data, record->size, ' ');
}

void describe_damage(const struct ftd_capture *capture, const struct ftd_record *record,
                     struct text *out)
{
	const char *meaning = damages[record->damage].without_pages;

	if (!meaning || !capture->contents.lacks_pages)
		meaning = damages[record->damage].meaning;
	text_printf(out, "at offset %ju, %s", (uintmax_t)record->damaged.offset, meaning);
	if (record->size)
		describe_record(capture, record, out);
	else if (record->damage != FTD_DAMAGE_WILD_TIME && record->damaged.size)
		text_printf(out, "; %ju bytes skipped", (uintmax_t)record->damaged.size);
}

void print_mark(const struct columns *columns, const struct ftd_record *record, struct text *out)
{
	bool is_kernels = record->kind == FTD_RECORD_LOSS && record->loss == FTD_LOSS_MARKED;

	text_puts(out, is_kernels ? "" : "# ");
	print_instance(columns, record, out);
	text_printf(out, "CPU:%u [", record->cpu);
	if (record->kind == FTD_RECORD_DAMAGE) {
		text_printf(out, "DAMAGE %s] ", damage_name(record->damage));
		describe_damage(columns->capture, record, out);
	} else if (record->lost == FTD_LOST_UNCOUNTED) {
		text_puts(out, "LOST EVENTS]");
	} else {
		text_printf(out, "%s %ju EVENTS]%s%s", losses[record->loss].label,
		            (uintmax_t)record->lost, is_kernels ? "" : " ",
		            losses[record->loss].meaning);
	}
	text_putc(out, '\n');
}
