#include "input/dump/file.h"

#include "base/file.h"

#define FLATTENED_HEADER_SIZE 4096
#define PIECE_HEADER_SIZE 16
#define END_MARK UINT64_MAX
#define MAX_PROPER_OFFSET (1ULL << 50)

static uint64_t end_of(const struct dump_piece *piece)
{
	return piece->proper.offset + piece->proper.size;
}

static bool add_piece(struct dump_file *file, struct dump_piece piece, struct ftd_error *error)
{
	if (!piece.proper.size)
		return true;
	struct dump_piece *slot = LIST_ADD(&file->pieces);

	if (!slot)
		return error_no_memory(error);
	*slot = piece;
	file->size = MAX(file->size, end_of(slot));
	return true;
}

static bool index_pieces(struct dump_file *file, struct ftd_error *error)
{
	const struct raw_file *raw = file->raw;
	uint8_t header[PIECE_HEADER_SIZE];

	file->is_cut = true;
	for (uint64_t at = FLATTENED_HEADER_SIZE; at + sizeof(header) <= raw->size;) {
		if (!read_at(raw->fd, raw->path, header, sizeof(header), at, error))
			return false;
		uint64_t offset = load64(header, true), size = load64(header + 8, true);

		file->is_cut = offset != END_MARK;
		if (offset > MAX_PROPER_OFFSET || (!offset && !size))
			break;
		at += sizeof(header);
		size = MIN(size, raw->size - at);
		if (!add_piece(file, (struct dump_piece){ { offset, size }, at }, error))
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

static void drop_overlaps(struct dump_file *file)
{
	uint64_t covered = 0;
	size_t kept = 0;

	for (size_t i = 0; i < file->pieces.count; i++) {
		struct dump_piece piece = file->pieces.items[i];
		uint64_t hidden = covered - MIN(covered, piece.proper.offset);

		if (hidden >= piece.proper.size)
			continue;
		covered = end_of(&piece);
		file->pieces.items[kept++] = (struct dump_piece){
			{ piece.proper.offset + hidden, piece.proper.size - hidden },
			piece.stored_at + hidden,
		};
	}
	file->pieces.count = kept;
}

bool dump_file_open(struct dump_file *file, const struct raw_file *raw, struct ftd_error *error)
{
	char magic[sizeof(FLATTENED_MAGIC)] = "";

	*file = (struct dump_file){ .raw = raw };
	if (!read_at(raw->fd, raw->path, magic, (size_t)MIN(raw->size, sizeof(magic) - 1), 0,
	             error))
		return false;
	file->is_flattened = equal(magic, FLATTENED_MAGIC);
	if (!file->is_flattened)
		return add_piece(file, (struct dump_piece){ { 0, raw->size }, 0 }, error);
	if (!index_pieces(file, error))
		return false;
	LIST_SORT(&file->pieces, by_place);
	drop_overlaps(file);
	return true;
}

void dump_file_free(struct dump_file *file)
{
	free(file->pieces.items);
}

static size_t first_ending_after(const struct dump_file *file, uint64_t offset)
{
	size_t low = 0, high = file->pieces.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (end_of(&file->pieces.items[middle]) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

enum presence dump_file_read(const struct dump_file *file, struct extent extent, void *buffer,
                             struct ftd_error *error)
{
	uint64_t end = extent.offset + extent.size, found = 0;

	if (buffer)
		memset(buffer, 0, (size_t)extent.size);
	if (end < extent.offset)
		return ABSENT;
	for (size_t i = first_ending_after(file, extent.offset); i < file->pieces.count; i++) {
		const struct dump_piece *piece = &file->pieces.items[i];
		uint64_t from = MAX(extent.offset, piece->proper.offset),
			 to = MIN(end, end_of(piece));

		if (from >= to)
			break;
		if (buffer && !read_at(file->raw->fd, file->raw->path,
		                       (char *)buffer + (from - extent.offset), (size_t)(to - from),
		                       piece->stored_at + (from - piece->proper.offset), error))
			return FAILED;
		found += to - from;
	}
	return found == extent.size ? PRESENT : ABSENT;
}
