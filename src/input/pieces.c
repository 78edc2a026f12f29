#include "input/pieces.h"

/* Writers go back only to write a header again, so of two pieces at one place the later wins. */
static int by_start(const void *left, const void *right)
{
	const struct stored_piece *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start)
	                            : COMPARE(b->stored_at, a->stored_at);
}

bool pieces_sort(struct pieces *pieces)
{
	size_t kept = 0;
	bool overlaps = false;

	LIST_SORT(&pieces->list, by_start);
	pieces->end = pieces->stored_size = 0;
	for (size_t i = 0; i < pieces->list.count; i++) {
		struct stored_piece piece = pieces->list.items[i];
		uint64_t start = MAX(pieces->end, piece.start);

		overlaps |= piece.start < MIN(start, piece.end);
		if (piece.end <= start)
			continue;
		piece.stored_at += start - piece.start;
		piece.start = start;
		pieces->list.items[kept++] = piece;
		pieces->end = piece.end;
		pieces->stored_size += piece.end - start;
	}
	pieces->list.count = kept;
	return !overlaps;
}

bool pieces_read(const struct pieces *pieces, uint64_t start, void *buffer, uint64_t size,
                 struct ftd_error *error)
{
	uint64_t found = 0;

	if (buffer)
		memset(buffer, 0, (size_t)size);
	for (size_t i = FIRST_ABOVE(pieces->list.items, pieces->list.count, end, start);
	     i < pieces->list.count; i++) {
		const struct stored_piece *piece = &pieces->list.items[i];
		uint64_t from = MAX(start, piece->start), to = MIN(start + size, piece->end);

		if (from >= to)
			break;
		uint64_t at = piece->stored_at + (from - piece->start), part = to - from;
		char *into = buffer ? (char *)buffer + (from - start) : NULL;

		if (!piece->file && !pieces_read(pieces->within, at, into, part, error))
			return false;
		if (piece->file && into &&
		    !raw_read_once(piece->file, at, into, (size_t)part, error))
			return false;
		found += part;
	}
	return found == size;
}
