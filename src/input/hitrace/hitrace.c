#include "input/hitrace/hitrace.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "contents/cursor.h"

#define MAGIC 0xdf49
#define FILE_HEADER_SIZE 12
#define KNOWN_VERSION 1

enum file_type {
	TYPE_LINUX,
	TYPE_HONGMENG,
};

struct hitrace_reader {
	struct contents *contents;
	struct cursor file;
	enum file_type type;
	LIST(struct hitrace_section) with_pages;
};

/* Two bytes are little to go by, and a ring buffer page may start with any. */
bool hitrace_recognises(struct view first_bytes)
{
	return first_bytes.size >= FILE_HEADER_SIZE && !first_bytes.data[9] &&
	       load16(first_bytes.data, false) == MAGIC &&
	       load16(first_bytes.data + 4, false) <= UINT8_MAX &&
	       load16(first_bytes.data + 4, false) >= KNOWN_VERSION;
}

/* Its last word has a bit for 32-bit programs, then the number of CPUs. Early files leave it 0. */
static void read_header(struct hitrace_reader *reader)
{
	struct contents *contents = reader->contents;
	uint8_t header[FILE_HEADER_SIZE];

	if (!cursor_read(&reader->file, header, sizeof(header)))
		return;
	reader->type = header[2];
	if (reader->type > TYPE_HONGMENG)
		error_set(
			reader->file.error, FTD_ERR_INPUT,
			"%s is a hitrace file of type %u, and only types 0 and 1 are known; convert it with hitrace_converter.py",
			contents->path, header[2]);
	contents->endian = FTD_ENDIAN_LITTLE;
	contents->page_size = HITRACE_PAGE_SIZE;
	contents->long_size = header[8] & 1 ? 4 : 8;
	contents->possible_cpus = header[8] >> 1 & 31;
}

static void read_text(struct hitrace_reader *reader, const struct hitrace_section *section)
{
	static const struct {
		enum section_type type;
		enum side side;
	} sides[] = {
		{ SECTION_CMDLINES, SIDE_CMDLINES },
		{ SECTION_TGIDS, SIDE_TGIDS },
		{ SECTION_HEADER_PAGE, SIDE_HEADER_PAGE },
		{ SECTION_PRINTK_FORMATS, SIDE_PRINTK_FORMATS },
		{ SECTION_KALLSYMS, SIDE_KALLSYMS },
	};
	struct contents *contents = reader->contents;
	struct cursor cursor = reader->file;

	cursor.at = section->offset;
	struct view text = cursor_bytes(&cursor, section->size, MAX_SECTION_SIZE);

	/* Half a line would be a wrong name or number. */
	while (section->is_cut && text.size && text.data[text.size - 1] != '\n')
		text.size--;
	if (section->is_cut)
		contents_warn(contents, "%s is cut short, so it may lack formats or tasks' names",
		              contents->path);
	if (section->type == SECTION_FORMATS)
		hitrace_add_formats(contents, text, reader->type == TYPE_HONGMENG, cursor.error);
	/* HongMeng's version would pass for a very old Linux. */
	if (section->type == SECTION_BASE_INFO && reader->type == TYPE_LINUX)
		contents->sides[SIDE_VERSION] = value_after(text, "KERNEL_VERSION:");
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		if (sides[i].type == section->type)
			contents->sides[sides[i].side] = text;
	}
}

static void read_section(struct hitrace_reader *reader, const struct hitrace_section *section)
{
	if (section->is_short && section->type != SECTION_UNKNOWN)
		contents_warn(
			reader->contents,
			"%s has a section that is shorter than its header says, so records may be missing; copy the file again",
			reader->contents->path);
	if (holds_pages(section->type) || section->type == SECTION_UNKNOWN) {
		LIST_PUSH(&reader->with_pages, reader->file.error, *section);
	} else if (section->type <= SECTION_BASE_INFO) {
		read_text(reader, section);
	} else {
		contents_warn(reader->contents, "%s has a section of type %u, which is not known",
		              reader->contents->path, section->type);
	}
}

static void read_sections(struct hitrace_reader *reader)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	struct hitrace_section section = { .offset = FILE_HEADER_SIZE };

	while (cursor_ok(&reader->file) && section_next(&io, reader->file.file, &section))
		read_section(reader, &section);
	if (io.error.code)
		error_copy(reader->file.error, &io.error);
}

bool hitrace_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error)
{
	struct hitrace_reader reader = {
		.contents = contents,
		.file = { .file = file,
		          .end = file->size,
		          .arena = &contents->arena,
		          .error = error },
	};

	read_header(&reader);
	read_sections(&reader);
	if (!error->code && !contents->formats.count)
		error_set(error, FTD_ERR_INPUT,
		          "%s has no formats, so it is cut short or damaged; copy the file again",
		          contents->path);
	if (!error->code)
		(reader.type == TYPE_LINUX ? hitrace_add_linux_cpus : hitrace_add_hongmeng_cpus)(
			contents, file, reader.with_pages.items, reader.with_pages.count, error);
	free(reader.with_pages.items);
	return !error->code;
}
