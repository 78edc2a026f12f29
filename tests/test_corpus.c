/*
 * Every format of a corpus compiles, and prints any record without a crash. None is forgiven. Best
 * run under the sanitizers. FTDECODE_CORPUS lists folders, separated by colons, in which to look
 * for events/ folders; the default is the fixtures.
 */
#include "support/builder.h"

#include <ftw.h>

#include "event/catalog.h"

#define GOOD_RECORDS 6 /* of each format: one zeroed, one of ones, and the rest random */
#define DYNAMIC_ROOM 96
#define MAX_RECORD_SIZE 60000

static struct {
	size_t formats, compiled;
} totals;

static void ensure_room(struct pages *pages, uint32_t size)
{
	if (!pages->size || room_left(pages) < size + 8)
		start_page(pages, 1000 + pages->size);
}

/* Random locators would nearly all be refused as damage, before any print fmt runs. */
static void aim_locators(struct geometry geometry, const struct layout *layout, uint8_t *record,
                         uint32_t size)
{
	for (const struct ftd_field *field = layout->fields; field < layout->fields + layout->count;
	     field++) {
		for (uint32_t i = 0; i < field->locators; i++) {
			uint32_t at = field->offset + 4 * i;
			uint32_t offset =
				layout->min_size + random_below(size - layout->min_size + 1);
			uint32_t length = random_below(size - offset + 1);

			put_integer(
				geometry, record + at, 4,
				length << 16 |
					(offset - (field->storage == STORED_REL_LOC ? at + 4 : 0)));
		}
	}
}

static void add_good_record(struct pages *pages, const struct ftd_event *event, unsigned index)
{
	static uint8_t record[MAX_RECORD_SIZE + DYNAMIC_ROOM];
	const struct layout *layout = event_layout(event);
	uint32_t size = (uint32_t)align_up(layout->min_size, 4);

	if (layout->max_size == UINT32_MAX)
		size += 4 * random_below(DYNAMIC_ROOM / 4);
	random_fill(record, size);
	/* Small values find the names in a format's tables. */
	for (uint32_t i = 0; index % 2 && i < size; i++)
		record[i] = one_in(4) ? record[i] % 8 : 0;
	if (index < 2)
		memset(record, index ? 0xff : 0, size);
	if (index)
		aim_locators(pages->geometry, layout, record, size);
	put_integer(pages->geometry, record, 2, ftd_event_id(event));
	ensure_room(pages, size);
	add_record(pages, 1, record, size);
}

static void add_short_record(struct pages *pages, const struct ftd_event *event)
{
	static uint8_t record[MAX_RECORD_SIZE];
	uint32_t size = 4 + 4 * random_below((event_layout(event)->min_size - 1) / 4);

	random_fill(record, size);
	put_integer(pages->geometry, record, 2, ftd_event_id(event));
	ensure_room(pages, size);
	add_record(pages, 1, record, size);
}

/* Takes the word size from header_page, where there is one. The formats of s390 give it away. */
static struct geometry choose_geometry(const char *events)
{
	struct path path = path_of("%s/header_page", events);
	AUTO_FREE char *header = access(path.text, F_OK) == 0 ? read_file(path.text, NULL) : NULL;

	return (struct geometry){ header && strstr(header, "offset:12;") ? 4 : 8,
		                  strstr(events, "s390"), 65536 };
}

static struct ftd_capture *open_with(const char *events, const struct pages *pages)
{
	struct path cpus = scratch("capture/per_cpu");
	struct ftd_open_options options = { .size = sizeof(options),
		                            .cpu_dir = cpus.text,
		                            .formats = events,
		                            .page_size = pages->geometry.page_size };
	struct ftd_error error;

	save_cpu(scratch("capture").text, 0, pages);
	struct ftd_capture *capture = ftd_open(NULL, &options, &error);

	if (!capture)
		FAIL("%s", error.message);
	return capture;
}

/* Returns the number of events that it made records of. */
static size_t make_records(const char *events, struct pages *pages)
{
	const struct ftd_event *event;
	size_t count = 0;

	/* One record that names no event is enough to open the formats. */
	start_page(pages, 1);
	add_record(pages, 0, (const uint8_t[8]){ 0 }, 8);
	struct ftd_capture *capture = open_with(events, pages);

	free_pages(pages);
	for (size_t i = 0; (event = ftd_event_at(capture, i)); i++) {
		totals.formats++;
		if (ftd_event_problem(event))
			print_error("%s/%s/%s: %s\n", events, ftd_event_system(event),
			            ftd_event_name(event), ftd_event_problem(event));
		else
			totals.compiled++;
		if (event_layout(event)->problem || event_layout(event)->min_size > MAX_RECORD_SIZE)
			continue;
		for (unsigned index = 0; index < GOOD_RECORDS; index++)
			add_good_record(pages, event, index);
		add_short_record(pages, event);
		count++;
	}
	ftd_close(capture);
	return count;
}

static void try_formats(const char *events)
{
	static const struct ftd_write_options outputs[] = {
		{ .output = FTD_OUTPUT_TEXT },
		{ .output = FTD_OUTPUT_TEXT, .text_flags = FTD_TEXT_FIELDS },
		{ .output = FTD_OUTPUT_JSON },
		{ .output = FTD_OUTPUT_JSON, .text_flags = FTD_TEXT_AS_PRINTED },
	};
	CLEANUP(free_pages) struct pages pages = { .geometry = choose_geometry(events) };
	size_t count = make_records(events, &pages);
	struct ftd_capture *capture = open_with(events, &pages);
	struct ftd_summary summary;

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		free(write_capture(capture, outputs[i], &summary));
		assert_int_equal(summary.records, count * GOOD_RECORDS);
		assert_int_equal(summary.damaged, count);
	}
	ftd_close(capture);
}

static int visit(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	if (type != FTW_D || !equal(path + place->base, "events"))
		return FTW_CONTINUE;
	try_formats(path);
	return FTW_SKIP_SUBTREE;
}

TEST(all_formats_compile_and_survive_any_record)
{
	const char *corpus = getenv("FTDECODE_CORPUS");
	struct path folders =
		corpus ? path_of("%s", corpus) : path_of("fixtures:%s/fixtures", build_folder());

	random_seed(1);
	for (char *rest = folders.text; rest;)
		assert_int_equal(nftw(strsep(&rest, ":"), visit, 8, FTW_ACTIONRETVAL), 0);
	print_message("%zu of %zu formats compile\n", totals.compiled, totals.formats);
	assert_true(totals.formats > 0);
	assert_int_equal(totals.compiled, totals.formats);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_formats_compile_and_survive_any_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
