#include "input/dump/file.h"

#include "base/search.h"

#define FLATTENED_HEADER_SIZE 4096
#define PIECE_HEADER_SIZE 16
#define END_MARK UINT64_MAX
#define MAX_PROPER_OFFSET (1ULL << 50)

bool dump_file_add_piece(struct dump_file *file, const struct raw_file *raw,
                         struct file_part proper, uint64_t stored_at)
{
	const struct dump_piece piece = { raw, proper, proper.offset + proper.size, stored_at };

	if (!proper.size)
		return true;
	file->size = MAX(file->size, piece.end);
	file->stored_size += proper.size;
	return LIST_PUSH(&file->pieces, file->error, piece);
}

static bool index_pieces(struct dump_file *file, const struct raw_file *raw)
{
	uint8_t header[PIECE_HEADER_SIZE];

	file->is_cut = true;
	for (uint64_t at = FLATTENED_HEADER_SIZE; at + sizeof(header) <= raw->size;) {
		if (!raw_read_once(raw, at, header, sizeof(header), file->error))
			return false;
		uint64_t offset = load64(header, true), size = load64(header + 8, true);

		file->is_cut = offset != END_MARK;
		if (offset > MAX_PROPER_OFFSET || (!offset && !size))
			break;
		at += sizeof(header);
		size = MIN(size, raw->size - at);
		if (!dump_file_add_piece(file, raw, (struct file_part){ offset, size }, at))
			return false;
		at += size;
	}
	return true;
}

/* Writers go back only to write a header again, so of two pieces at one offset the later wins. */
static int by_place(const void *left, const void *right)
{
	const struct dump_piece *a = left, *b = right;

	return a->proper.offset != b->proper.offset ? COMPARE(a->proper.offset, b->proper.offset)
	                                            : COMPARE(b->stored_at, a->stored_at);
}

bool dump_file_sort(struct dump_file *file)
{
	uint64_t covered = 0;
	size_t kept = 0;
	bool overlaps = false;

	LIST_SORT(&file->pieces, by_place);
	for (size_t i = 0; i < file->pieces.count; i++) {
		struct dump_piece piece = file->pieces.items[i];

		overlaps |= piece.proper.offset < covered;
		if (piece.end <= covered)
			continue;
		uint64_t start = MAX(covered, piece.proper.offset);

		piece.stored_at += start - piece.proper.offset;
		piece.proper = (struct file_part){ start, piece.end - start };
		file->pieces.items[kept++] = piece;
		covered = piece.end;
	}
	file->pieces.count = kept;
	return !overlaps;
}

bool dump_file_open(struct dump_file *file, const struct raw_file *raw)
{
	char magic[sizeof(FLATTENED_MAGIC)] = "";

	if (!raw_read_once(raw, 0, magic, (size_t)MIN(raw->size, sizeof(magic) - 1), file->error))
		return false;
	if (!equal(magic, FLATTENED_MAGIC))
		return dump_file_add_piece(file, raw, (struct file_part){ 0, raw->size }, 0);
	if (!index_pieces(file, raw))
		return false;
	dump_file_sort(file);
	return true;
}

bool dump_file_read(const struct dump_file *file, struct file_part extent, void *buffer)
{
	uint64_t end = extent.offset + extent.size, found = 0;

	if (buffer)
		memset(buffer, 0, (size_t)extent.size);
	for (size_t i = FIRST_ABOVE(file->pieces.items, file->pieces.count, end, extent.offset);
	     i < file->pieces.count; i++) {
		const struct dump_piece *piece = &file->pieces.items[i];
		uint64_t from = MAX(extent.offset, piece->proper.offset), to = MIN(end, piece->end);

		if (from >= to)
			break;
		if (buffer &&
		    !raw_read_once(piece->raw, piece->stored_at + (from - piece->proper.offset),
		                   (char *)buffer + (from - extent.offset), (size_t)(to - from),
		                   file->error))
			return false;
		found += to - from;
	}
	return found == extent.size;
}
