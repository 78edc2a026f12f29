#include "input/hitrace/sections.h"

#include "base/lines.h"

#define HEADER_SIZE 8
#define PEEK_SIZE 16       /* a header, and the start of what follows it */
#define HEADERS_IN_A_ROW 3 /* headers in a row, to believe one that a search came upon */

struct header {
	enum section_type type;
	uint32_t length;
};

/* The three bytes after the type are padding, which hitrace does not always clear. */
static struct header parse_header(const uint8_t *bytes)
{
	return (struct header){ bytes[0], load32(bytes + 4, false) };
}

static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ' ' && !is_space((char)bytes[i]))
			return false;
	}
	return true;
}

static bool looks_right(const uint8_t *bytes, size_t size)
{
	struct header header = parse_header(bytes);

	if (holds_pages(header.type))
		return header.length % HITRACE_PAGE_SIZE == 0;
	return header.type != SECTION_UNKNOWN &&
	       is_text(bytes + HEADER_SIZE, MIN(size - HEADER_SIZE, header.length));
}

/* Zeros stand for what lies past the end of the file. Returns how many bytes do not. */
static size_t peek(struct raw_io *io, const struct raw_file *file, uint64_t offset,
                   uint8_t bytes[PEEK_SIZE])
{
	size_t size = (size_t)MIN(PEEK_SIZE, file->size - offset);

	memset(bytes, 0, PEEK_SIZE);
	return raw_read(io, file, offset, bytes, size, size);
}

/* Whether that many sections follow from here, or fewer and then the end of the file. */
static bool leads_on(struct raw_io *io, const struct raw_file *file, uint64_t offset,
                     unsigned count)
{
	uint8_t bytes[PEEK_SIZE];

	for (; count && offset < file->size; count--) {
		size_t size = peek(io, file, offset, bytes);

		if (size < HEADER_SIZE || !looks_right(bytes, size) || bytes[0] > SECTION_BASE_INFO)
			return false;
		struct header header = parse_header(bytes);

		offset += HEADER_SIZE + (uint64_t)header.length;
		if (!holds_pages(header.type) && header.length && offset <= file->size &&
		    !(peek(io, file, offset - 1, bytes) && bytes[0] == '\n'))
			return false;
	}
	return offset <= file->size;
}

/* The end of the file if there is none. A very short section cannot be told from chance. */
static uint64_t find_header(struct raw_io *io, const struct raw_file *file, uint64_t from)
{
	uint8_t bytes[HITRACE_PAGE_SIZE + PEEK_SIZE];

	for (; file->size - MIN(from, file->size) >= PEEK_SIZE; from += HITRACE_PAGE_SIZE) {
		size_t size = (size_t)MIN(sizeof(bytes) - 1, file->size - from);

		if (!raw_read(io, file, from, bytes, size, size))
			break;
		for (size_t at = 0; at + PEEK_SIZE <= size; at++) {
			if (bytes[at] <= SECTION_BASE_INFO &&
			    parse_header(bytes + at).length >= PEEK_SIZE - HEADER_SIZE &&
			    looks_right(bytes + at, PEEK_SIZE) &&
			    leads_on(io, file, from + at, HEADERS_IN_A_ROW))
				return from + at;
		}
	}
	return file->size;
}

/* A known type and cleared padding are seldom chance, where a header is expected. */
static bool has_clean_type(const uint8_t *bytes)
{
	return bytes[0] && bytes[0] <= SECTION_BASE_INFO && all_zero(bytes + 1, 3);
}

/* Whether a header is here, were it only of a section that is cut short, or of an unknown type. */
static bool is_boundary(struct raw_io *io, const struct raw_file *file, uint64_t offset)
{
	uint8_t bytes[PEEK_SIZE];

	if (offset + HEADER_SIZE > file->size)
		return offset <= file->size;
	size_t size = peek(io, file, offset, bytes);
	uint32_t length = parse_header(bytes).length;
	uint64_t end = offset + HEADER_SIZE + length;

	if (has_clean_type(bytes))
		return true;
	if (bytes[0] <= SECTION_BASE_INFO && looks_right(bytes, size))
		return leads_on(io, file, end, 1);
	return length && leads_on(io, file, end, HEADERS_IN_A_ROW);
}

/* Where a length leads to no header, this tells whether the length or that header is at fault. */
static bool is_own_end(struct raw_io *io, const struct raw_file *file, struct header header,
                       uint64_t promised, uint64_t found)
{
	uint8_t bytes[PEEK_SIZE];

	if (!header.length || promised >= found)
		return false;
	if (holds_pages(header.type))
		return (found - promised) % HITRACE_PAGE_SIZE;
	return peek(io, file, promised - 1, bytes) && bytes[0] == '\n' &&
	       !is_text(bytes, PEEK_SIZE);
}

bool section_next(struct raw_io *io, const struct raw_file *file, struct hitrace_section *section)
{
	uint64_t offset = section->offset + section->size, sure = section->sure_header;
	uint8_t bytes[PEEK_SIZE];

	if (offset >= file->size || !peek(io, file, offset, bytes))
		return false;
	struct header header = parse_header(bytes);
	uint64_t promised = offset + HEADER_SIZE + header.length, end = promised;
	bool is_whole = !holds_pages(header.type) || header.length % HITRACE_PAGE_SIZE == 0;

	if (!is_whole || !is_boundary(io, file, promised)) {
		end = sure = sure > offset ? sure : find_header(io, file, offset + 1);
		if (is_whole && is_own_end(io, file, header, promised, end))
			end = promised;
		if (!has_clean_type(bytes) && !looks_right(bytes, sizeof(bytes)))
			header.type = SECTION_UNKNOWN;
	}
	uint64_t start = MIN(offset + HEADER_SIZE, end);

	if (memcmp(bytes + HEADER_SIZE, "name: ", 6) == 0 && end > start)
		header.type = SECTION_FORMATS;
	else if (header.type > SECTION_BASE_INFO && !looks_right(bytes, sizeof(bytes)))
		header.type = SECTION_UNKNOWN;
	*section = (struct hitrace_section){ header.type,
		                             start,
		                             end - start,
		                             end == file->size && (promised > end || file->cut),
		                             end < MIN(promised, file->size),
		                             sure };
	return !io->error.code;
}
