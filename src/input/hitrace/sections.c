/*
 * After its header, a hitrace file is a row of sections, each with a type and a length
 * (trace_content.h of OpenHarmony's hiviewdfx_hitrace). hitrace fills in a length after the section
 * is written, so one that does not lead to the next section is not believed.
 */
#include "base/lines.h"
#include "input/hitrace/hitrace.h"

#define HEADER_SIZE 8
#define PEEK_SIZE 16       /* a header, and the start of what follows it */
#define HEADERS_IN_A_ROW 3 /* headers in a row, to believe one that a search came upon */

/* The three bytes after the type are padding, which hitrace does not always clear. */
static uint32_t length_in(const uint8_t *header)
{
	return load32(header + 4, false);
}

static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ' ' && !is_space((char)bytes[i]))
			return false;
	}
	return true;
}

static bool looks_right(const uint8_t *header, size_t size)
{
	if (holds_pages(header[0]))
		return length_in(header) % HITRACE_PAGE_SIZE == 0;
	return header[0] != SECTION_UNKNOWN &&
	       is_text(header + HEADER_SIZE, MIN(size - HEADER_SIZE, length_in(header)));
}

/* Zeros stand for what lies past the end of the file. Returns how many bytes do not. */
static size_t peek(struct hitrace_reader *reader, uint64_t offset, uint8_t bytes[PEEK_SIZE])
{
	size_t size = (size_t)MIN(PEEK_SIZE, reader->file->size - offset);

	memset(bytes, 0, PEEK_SIZE);
	return raw_read(&reader->io, reader->file, offset, bytes, size, size);
}

/* Whether that many sections follow from here, or fewer and then the end of the file. */
static bool leads_on(struct hitrace_reader *reader, uint64_t offset, unsigned count)
{
	uint8_t bytes[PEEK_SIZE];

	for (; count && offset < reader->file->size; count--) {
		size_t size = peek(reader, offset, bytes);

		if (size < HEADER_SIZE || !looks_right(bytes, size) || bytes[0] > SECTION_BASE_INFO)
			return false;
		offset += HEADER_SIZE + (uint64_t)length_in(bytes);
		if (!holds_pages(bytes[0]) && length_in(bytes) && offset <= reader->file->size &&
		    !(peek(reader, offset - 1, bytes) && bytes[0] == '\n'))
			return false;
	}
	return offset <= reader->file->size;
}

/* The end of the file if there is none. A very short section cannot be told from chance. */
static uint64_t find_header(struct hitrace_reader *reader, uint64_t from)
{
	uint8_t bytes[HITRACE_PAGE_SIZE + PEEK_SIZE];

	for (; reader->file->size - MIN(from, reader->file->size) >= PEEK_SIZE;
	     from += HITRACE_PAGE_SIZE) {
		size_t size = (size_t)MIN(sizeof(bytes) - 1, reader->file->size - from);

		if (!raw_read(&reader->io, reader->file, from, bytes, size, size))
			break;
		for (size_t at = 0; at + PEEK_SIZE <= size; at++) {
			if (bytes[at] <= SECTION_BASE_INFO &&
			    length_in(bytes + at) >= PEEK_SIZE - HEADER_SIZE &&
			    looks_right(bytes + at, PEEK_SIZE) &&
			    leads_on(reader, from + at, HEADERS_IN_A_ROW))
				return from + at;
		}
	}
	return reader->file->size;
}

/* A known type and cleared padding are seldom chance, where a header is expected. */
static bool has_clean_type(const uint8_t *bytes)
{
	return bytes[0] && bytes[0] <= SECTION_BASE_INFO && all_zero(bytes + 1, 3);
}

/* Whether a header is here, were it only of a section that is cut short, or of an unknown type. */
static bool is_boundary(struct hitrace_reader *reader, uint64_t offset)
{
	uint8_t bytes[PEEK_SIZE];

	if (offset + HEADER_SIZE > reader->file->size)
		return offset <= reader->file->size;
	size_t size = peek(reader, offset, bytes);
	uint64_t end = offset + HEADER_SIZE + length_in(bytes);

	if (has_clean_type(bytes))
		return true;
	if (bytes[0] <= SECTION_BASE_INFO && looks_right(bytes, size))
		return leads_on(reader, end, 1);
	return length_in(bytes) && leads_on(reader, end, HEADERS_IN_A_ROW);
}

/* Where a length leads to no header, this tells whether the length or that header is at fault. */
static bool is_own_end(struct hitrace_reader *reader, const uint8_t *header, uint64_t promised,
                       uint64_t found)
{
	uint8_t bytes[PEEK_SIZE];

	if (!length_in(header) || promised >= found)
		return false;
	if (holds_pages(header[0]))
		return (found - promised) % HITRACE_PAGE_SIZE;
	return peek(reader, promised - 1, bytes) && bytes[0] == '\n' && !is_text(bytes, PEEK_SIZE);
}

bool hitrace_next_section(struct hitrace_reader *reader, struct hitrace_section *section)
{
	const struct raw_file *file = reader->file;
	uint64_t offset = section->offset + section->size;
	uint8_t header[PEEK_SIZE];

	if (offset >= file->size || !peek(reader, offset, header))
		return false;
	uint64_t promised = offset + HEADER_SIZE + length_in(header), end = promised;
	bool is_whole = !holds_pages(header[0]) || length_in(header) % HITRACE_PAGE_SIZE == 0;
	bool is_trusted = is_whole && is_boundary(reader, promised);

	if (!is_trusted && reader->sure_header <= offset)
		reader->sure_header = find_header(reader, offset + 1);
	if (!is_trusted && !(is_whole && is_own_end(reader, header, promised, reader->sure_header)))
		end = reader->sure_header;
	section->type = header[0];
	section->offset = MIN(offset + HEADER_SIZE, end);
	section->size = end - section->offset;
	section->is_cut = end == file->size && (promised > end || file->cut);
	section->is_short = end < MIN(promised, file->size);
	bool has_sure_type = is_trusted ? header[0] <= SECTION_BASE_INFO : has_clean_type(header);

	if (section->size && memcmp(header + HEADER_SIZE, "name: ", 6) == 0)
		section->type = SECTION_FORMATS;
	else if (!has_sure_type && !looks_right(header, sizeof(header)))
		section->type = SECTION_UNKNOWN;
	return !reader->io.error.code;
}
