/* Opening a capture: from its container to facts, events and sources that fit each other. */
#include "event/style/style.h"
#include "input/exported.h"
#include "input/fit/fit.h"
#include "input/log/log.h"

/* What the first plain format that has such a field says of it. */
static uint32_t first_declared(const struct catalog *catalog, const char *field, const char *label)
{
	for (size_t i = 0; i < catalog->count; i++) {
		if (catalog->events[i].class == EVENT_PLAIN &&
		    event_mentions(&catalog->events[i], field))
			return declared_number(catalog->events[i].format->text, field, label);
	}
	return 0;
}

static uint32_t pointer_size(const struct catalog *catalog)
{
	return first_declared(catalog, "field:void * ", "size:");
}

/* The formats are asked first: header_page is wrong on some vendors' kernels. */
static void gather_hints(const struct contents *contents, const struct catalog *catalog,
                         struct machine *machine)
{
	struct view header = contents->sides[SIDE_HEADER_PAGE];
	uint64_t subbuf_kb = number_after(contents->sides[SIDE_SUBBUF_SIZE], "");

	machine->big_endian = contents->endian == FTD_ENDIAN_BIG;
	machine->char_signed = first_declared(catalog, "field:char ", "signed:");
	machine->long_size = pointer_size(catalog);
	if (!machine->long_size)
		machine->long_size = declared_long_size(header);
	if (!machine->long_size)
		machine->long_size = contents->long_size;
	machine->page_size =
		subbuf_kb ? (uint32_t)MIN(subbuf_kb, MAX_PAGE_SIZE) * 1024 : contents->page_size;
	if (!machine->page_size)
		machine->page_size = declared_page_size(header);
}

/* A container that has sources of its own knows the machine. Else the pages tell. */
static bool attach_sources(struct ftd_capture *capture, const struct ftd_open_options *options,
                           struct ftd_error *error)
{
	struct contents *contents = &capture->contents;
	struct machine *machine = &capture->facts->machine;

	if (contents->cpus.count && contents->cpus.items[0].kind) {
		machine->long_size = contents->long_size ? contents->long_size : machine->long_size;
		machine->page_size = contents->page_size;
		return true;
	}
	if (!contents->cpus.count && options->flags & FTD_OPEN_FORMATS_ALONE) {
		machine->long_size = machine->long_size ? machine->long_size : sizeof(uint64_t);
		machine->page_size = MIN_PAGE_SIZE;
		return true;
	}
	return ring_attach_cpus(contents, &capture->ring, options, error) &&
	       exported_attach(contents, machine->big_endian, error);
}

static bool check_word_size(const struct ftd_capture *capture, struct ftd_error *error)
{
	uint32_t size = pointer_size(capture->catalog);

	if (!size || !capture->has_records || size == capture->facts->machine.long_size)
		return true;
	return error_set(
		error, FTD_ERR_INPUT,
		"%s: the formats are for a %u-bit machine, and the pages are not: " FOREIGN_FORMATS,
		capture->contents.formats_path, 8 * size);
}

bool capture_open(struct ftd_capture *capture, const char *path,
                  const struct ftd_open_options *options, struct ftd_error *error)
{
	struct contents *contents = &capture->contents;
	struct facts *facts = contents_new(contents, sizeof(*facts), NULL, error);
	bool shows_log = options->log || options->flags & FTD_OPEN_WITH_LOG;

	capture->facts = facts;
	capture->catalog = contents_new(contents, sizeof(*capture->catalog), NULL, error);
	if (!facts || !capture->catalog || !container_read(contents, path, options, error) ||
	    (options->log && !log_convert_file(contents, options->log, error)) ||
	    (shows_log && !log_add_format(contents, error)) ||
	    !facts_load(facts, contents, options, error) ||
	    !catalog_load(capture->catalog, contents, facts, error))
		return false;
	capture->is_text =
		event_mentions(catalog_any_event(capture->catalog), " " TEXT_LINE_FIELD ";");
	capture->ring.machine = &facts->machine;
	capture->ring.time_map = contents->time_map;
	for (size_t i = 0; i < capture->catalog->count; i++)
		id_set_add(&capture->ring.ids, (uint16_t)capture->catalog->events[i].id);
	gather_hints(contents, capture->catalog, &facts->machine);
	if (!attach_sources(capture, options, error) || !sample_records(capture, error) ||
	    !check_word_size(capture, error))
		return false;
	capture->machine = (struct ftd_machine){
		.release = facts->release,
		.clock = facts->clock,
		.tracer = facts->tracer,
		.clock_is_ns = facts->clock_is_ns,
		.big_endian = facts->machine.big_endian,
		.long_size = facts->machine.long_size,
		.page_size = facts->machine.page_size,
		.architecture = facts->architecture,
	};
	capture->is_call_graph = equal(facts->tracer, "function_graph");
	return exported_read_panic(contents, error) &&
	       (!shows_log || log_add_lane(capture, error)) &&
	       plugins_load(capture->catalog, options->plugins, error);
}

void capture_free(struct ftd_capture *capture)
{
	if (capture->catalog) {
		plugins_free(capture->catalog->plugins);
		catalog_free(capture->catalog);
	}
	if (capture->facts)
		facts_free(capture->facts);
	contents_free(&capture->contents);
}
