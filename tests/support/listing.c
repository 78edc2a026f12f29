#include "listing.h"

void free_listing(struct listing *listing)
{
	free(listing->items);
	*listing = (struct listing){ 0 };
}

void add_item(struct listing *listing, struct item item)
{
	if (listing->count == listing->capacity) {
		listing->capacity = 2 * listing->capacity + 16;
		struct item *items = realloc(listing->items, listing->capacity * sizeof(item));

		if (!items)
			FAIL("out of memory");
		listing->items = items;
	}
	listing->items[listing->count++] = item;
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	return (digest ^ value) * 0x100000001b3 + 1;
}

static uint64_t event_content(const struct ftd_record *record)
{
	const struct ftd_event *event = ftd_record_event(record);
	uint64_t digest = mix(mix(0, ftd_event_id(event)), (uint32_t)ftd_record_pid(record));
	const struct ftd_field *field;

	for (size_t i = 0; (field = ftd_field_at(event, i)); i++) {
		digest = mix(digest, ftd_field_uint(field, record));
		for (size_t j = 0, length = ftd_field_length(field, record); j < length; j++)
			digest = mix(digest, ftd_field_element(field, record, j));
	}
	return digest;
}

uint64_t note_content(uint32_t serial, uint32_t size)
{
	uint64_t digest = mix(mix(mix(mix(0, NOTE_ID), serial), serial), 0);

	for (uint32_t i = MIN_NOTE_SIZE; i < size; i++)
		digest = mix(digest, (uint8_t)(serial * i));
	return digest;
}

struct item item_of(const struct ftd_record *record)
{
	enum ftd_record_kind kind = ftd_record_kind_of(record);

	return (struct item){ kind, ftd_record_cpu(record), ftd_record_time(record),
		              kind == FTD_RECORD_EVENT  ? event_content(record)
		              : kind == FTD_RECORD_LOSS ? ftd_record_lost(record)
		                                        : ftd_record_damage(record) };
}

bool same_item(struct item a, struct item b)
{
	return a.kind == b.kind && a.cpu == b.cpu && a.time == b.time && a.content == b.content;
}

static bool list_record(const struct ftd_record *record, void *listing)
{
	add_item(listing, item_of(record));
	return true;
}

struct listing list_capture(const struct ftd_capture *capture)
{
	struct listing listing = { 0 };

	assert_true(ftd_for_each(capture, NULL, list_record, &listing, NULL));
	return listing;
}

struct listing list_folder(const char *path)
{
	struct ftd_capture *capture = open_capture(path);
	struct listing listing = list_capture(capture);

	ftd_close(capture);
	return listing;
}

static void print_item(const char *label, const struct listing *listing, size_t index)
{
	static const char *const kinds[] = { "event", "loss", "damage" };

	if (index >= listing->count)
		return;
	struct item item = listing->items[index];

	print_error("%8s: %s, CPU %u, time %ju, content %#jx\n", label, kinds[item.kind], item.cpu,
	            (uintmax_t)item.time, (uintmax_t)item.content);
}

void assert_same_items(const struct listing *actual, const struct listing *expected,
                       const char *context)
{
	size_t same = 0;

	while (same < MIN(actual->count, expected->count) &&
	       same_item(actual->items[same], expected->items[same]))
		same++;
	if (same == actual->count && same == expected->count)
		return;
	print_item("actual", actual, same);
	print_item("expected", expected, same);
	FAIL("%s: item %zu differs; there are %zu, and should be %zu", context, same, actual->count,
	     expected->count);
}
