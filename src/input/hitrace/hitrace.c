#include "input/hitrace/hitrace.h"

#include "base/lines.h"
#include "contents/cursor.h"

#define MAGIC 0xdf49
#define FILE_HEADER_SIZE 12
#define KNOWN_VERSION 1
#define TYPE_HONGMENG 1 /* and 0 is Linux */
#define CLOCK_MARKER "trace_event_clock_sync: realtime_ts="
#define NS_PER_MILLISECOND 1000000

/* Two bytes are little to go by, and a ring buffer page may start with any. */
bool hitrace_recognises(struct view first_bytes)
{
	return first_bytes.size >= FILE_HEADER_SIZE && !first_bytes.data[9] &&
	       load16(first_bytes.data, false) == MAGIC &&
	       load16(first_bytes.data + 4, false) <= UINT8_MAX &&
	       load16(first_bytes.data + 4, false) >= KNOWN_VERSION;
}

/* hitrace writes the time of day as a marker. */
void hitrace_tie_clock(struct contents *contents, const uint8_t *page, const struct entry *entries,
                       uint32_t count)
{
	struct view *tie = &contents->sides[SIDE_WALL_CLOCK];

	if (tie->data || !memmem(page, HITRACE_PAGE_SIZE, CLOCK_MARKER, strlen(CLOCK_MARKER)))
		return;
	for (const struct entry *entry = entries; entry < entries + count && !tie->data; entry++) {
		struct view rest = { (const char *)page + entry->offset, entry->size };
		uint64_t milliseconds;

		if (take_past(&rest, CLOCK_MARKER) && take_number(&rest, 10, &milliseconds))
			*tie = view_of(contents_printf(contents, "%ju %ju\n", entry->time,
			                               milliseconds * NS_PER_MILLISECOND));
	}
}

static void read_text(struct hitrace_reader *reader, const struct hitrace_section *section)
{
	static const enum side sides[] = {
		[SECTION_CMDLINES] = SIDE_CMDLINES,
		[SECTION_TGIDS] = SIDE_TGIDS,
		[SECTION_HEADER_PAGE] = SIDE_HEADER_PAGE,
		[SECTION_PRINTK_FORMATS] = SIDE_PRINTK_FORMATS,
		[SECTION_KALLSYMS] = SIDE_KALLSYMS,
	};
	struct contents *contents = reader->contents;
	struct cursor cursor = { reader->file, .at = section->offset, .end = reader->file->size,
		                 .arena = &contents->arena, .error = &reader->io.error };
	struct view text = cursor_bytes(&cursor, section->size, MAX_SECTION_SIZE);

	/* Half a line would be a wrong name or number. */
	while (section->is_cut && text.size && text.data[text.size - 1] != '\n')
		text.size--;
	if (section->is_cut)
		contents_warn(contents, "%s is cut short, so it may lack formats or tasks' names",
		              contents->path);
	if (section->type == SECTION_FORMATS)
		hitrace_add_formats(reader, text);
	else if (section->type != SECTION_BASE_INFO)
		contents->sides[sides[section->type]] = text;
	else if (!reader->is_hongmeng) /* whose version would pass for a very old Linux */
		contents->sides[SIDE_VERSION] = value_after(text, "KERNEL_VERSION:");
}

static void read_sections(struct hitrace_reader *reader)
{
	struct contents *contents = reader->contents;
	struct hitrace_section section = { .offset = FILE_HEADER_SIZE };

	while (hitrace_next_section(reader, &section)) {
		if (section.is_short && section.type != SECTION_UNKNOWN)
			contents_warn(
				contents,
				"%s has a section that is shorter than its header says, so records may be missing; copy the file again",
				contents->path);
		if (holds_pages(section.type) || section.type == SECTION_UNKNOWN)
			LIST_PUSH(&reader->with_pages, &reader->io.error, section);
		else if (section.type <= SECTION_BASE_INFO)
			read_text(reader, &section);
		else
			contents_warn(contents, "%s has a section of type %u, which is not known",
			              contents->path, section.type);
	}
}

static void reader_free(struct hitrace_reader *reader)
{
	free(reader->with_pages.items);
	raw_io_free(&reader->io);
}

bool hitrace_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	CLEANUP(reader_free) struct hitrace_reader reader = { .contents = contents, .file = file };
	uint8_t header[FILE_HEADER_SIZE];

	if (!raw_read_once(file, 0, header, sizeof(header), error))
		return false;
	if (header[2] > TYPE_HONGMENG)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s is a hitrace file of type %u, and only types 0 and 1 are known; convert it with hitrace_converter.py",
			contents->path, header[2]);
	reader.is_hongmeng = header[2] == TYPE_HONGMENG;
	contents->endian = FTD_ENDIAN_LITTLE;
	contents->page_size = HITRACE_PAGE_SIZE;
	/* Its last word has a bit for 32-bit programs, then the number of CPUs. Early files leave
	 * it 0. */
	contents->long_size = header[8] & 1 && !reader.is_hongmeng ? 4 : 8;
	contents->possible_cpus = header[8] >> 1 & 31;
	read_sections(&reader);
	if (!error_check(&reader.io.error, error))
		return false;
	if (!contents->formats.count)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has no formats, so it is cut short or damaged; copy the file again",
			contents->path);
	if (reader.is_hongmeng)
		hitrace_add_hongmeng_cpus(&reader);
	else
		hitrace_add_linux_cpus(&reader);
	return error_check(&reader.io.error, error);
}
