#include "input/hitrace/sections.h"

#include "base/lines.h"

#define HEADER_SIZE 8
#define GLIMPSE_SIZE 16 /* a header, and the start of what follows it */
#define WITNESSES 3     /* headers in a row, to believe one that a search came upon */

struct header {
	enum section_type type;
	uint32_t length;
};

/* The three bytes after the type are padding, which hitrace does not always clear. */
static struct header parse_header(const uint8_t *bytes)
{
	return (struct header){ bytes[0], load32(bytes + 4, false) };
}

static bool looks_right(const uint8_t *bytes, size_t size)
{
	struct header header = parse_header(bytes);

	if (holds_pages(header.type))
		return header.length % HITRACE_PAGE_SIZE == 0;
	for (size_t i = HEADER_SIZE; i < MIN(size, HEADER_SIZE + (uint64_t)header.length); i++) {
		if (bytes[i] < ' ' && !is_space((char)bytes[i]))
			return false;
	}
	return header.type != SECTION_UNKNOWN;
}

/* Zeros stand for what lies past the end of the file. Returns how many bytes do not. */
static size_t glimpse(struct raw_io *io, const struct raw_file *file, uint64_t offset,
                      uint8_t bytes[GLIMPSE_SIZE])
{
	size_t size = (size_t)MIN(GLIMPSE_SIZE, file->size - offset);

	memset(bytes, 0, GLIMPSE_SIZE);
	return raw_read(io, file, offset, bytes, size, size);
}

/* Whether that many sections follow from here, or fewer and then the end of the file. */
static bool leads_on(struct raw_io *io, const struct raw_file *file, uint64_t offset,
                     unsigned count)
{
	uint8_t bytes[GLIMPSE_SIZE];

	for (; count && offset < file->size; count--) {
		size_t size = glimpse(io, file, offset, bytes);

		if (size < HEADER_SIZE || !looks_right(bytes, size) || bytes[0] > SECTION_BASE_INFO)
			return false;
		offset += HEADER_SIZE + (uint64_t)parse_header(bytes).length;
	}
	return offset <= file->size;
}

/* The end of the file if there is none. Text cannot be told from chance unless it has some length.
 */
static uint64_t find_header(struct raw_io *io, const struct raw_file *file, uint64_t from)
{
	uint8_t bytes[HITRACE_PAGE_SIZE + GLIMPSE_SIZE];

	for (; file->size - MIN(from, file->size) >= GLIMPSE_SIZE; from += HITRACE_PAGE_SIZE) {
		size_t size = (size_t)MIN(sizeof(bytes) - 1, file->size - from);

		if (!raw_read(io, file, from, bytes, size, size))
			break;
		for (size_t at = 0; at + GLIMPSE_SIZE <= size; at++) {
			if (bytes[at] <= SECTION_BASE_INFO &&
			    parse_header(bytes + at).length >= GLIMPSE_SIZE - HEADER_SIZE &&
			    looks_right(bytes + at, GLIMPSE_SIZE) &&
			    leads_on(io, file, from + at, WITNESSES))
				return from + at;
		}
	}
	return file->size;
}

/* Whether a header is here, were it only of a section that is cut short, or of a type to come. */
static bool is_boundary(struct raw_io *io, const struct raw_file *file, uint64_t offset)
{
	uint8_t bytes[GLIMPSE_SIZE];

	if (offset >= file->size)
		return offset == file->size;
	size_t size = glimpse(io, file, offset, bytes);
	uint64_t end = offset + HEADER_SIZE + parse_header(bytes).length;

	if (size < HEADER_SIZE || leads_on(io, file, end, 1))
		return size < HEADER_SIZE || bytes[0] || end > offset + HEADER_SIZE;
	return looks_right(bytes, size) && bytes[0] <= SECTION_BASE_INFO && all_zero(bytes + 1, 3);
}

bool section_at(struct raw_io *io, const struct raw_file *file, uint64_t offset,
                struct hitrace_section *section)
{
	uint8_t bytes[GLIMPSE_SIZE];

	if (offset >= file->size || !glimpse(io, file, offset, bytes))
		return false;
	struct header header = parse_header(bytes);
	uint64_t start = MIN(offset + HEADER_SIZE, file->size);
	uint64_t promised = offset + HEADER_SIZE + header.length;
	uint64_t end = is_boundary(io, file, promised) ? promised : find_header(io, file, start);

	*section = (struct hitrace_section){ header.type, start, end - start,
		                             end == file->size && promised > end };
	if (memcmp(bytes + HEADER_SIZE, "name: ", 6) == 0 && end > start)
		section->type = SECTION_FORMATS;
	else if (header.type > SECTION_BASE_INFO && !looks_right(bytes, sizeof(bytes)))
		section->type = SECTION_UNKNOWN;
	return !io->error.code;
}
