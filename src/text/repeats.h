/*
 * Traces repeat: most lines have the same body, the text after their columns, as an earlier line.
 * This keeps a note of each body in one text, so that a repeat is copied and not rendered again.
 * The notes also tell the compressor where its matches are (output/matches.h).
 *
 * One renderer owns it. The notes point into the text and into the records, so clear it before
 * either changes. A zeroed one takes no notes, and finds no repeats.
 */
#pragma once

#include "base/list.h"
#include "base/text.h"

#define MAX_LINE_NOTES 20000
#define BODY_SLOT_BITS 12
#define KEY_PADDING 16 /* keys are read this many bytes at a time */

/* All that a body depends on, apart from the options, which are the same for the whole text. */
struct body_key {
	const uint8_t *bytes; /* followed by KEY_PADDING zeros */
	uint32_t size;
	uint32_t form; /* the event's index, and whatever else decides how those bytes print */
};

struct line_note {
	struct body_key key;
	uint32_t body, end; /* offsets in the text */
	/* Of a repeat, the body that it copies. Else one of the same form, or 0. */
	uint32_t earlier_body;
	uint16_t original;     /* of a repeat, the note of the body that was rendered; else 0 */
	uint16_t columns_hash; /* lines that share it mostly have the same columns, but for the time
	                        */
};

struct repeats {
	struct line_note *notes; /* the first matches no key */
	struct line_note *next, *end;
	/* Whole runs of lines repeat, so the line after the last one copied is the best guess. */
	const struct line_note *expected;
	uint16_t *slots; /* notes by the hash of their keys */
};

/* False if memory runs out; it must be freed even so. */
bool repeats_init(struct repeats *repeats);
void repeats_free(struct repeats *repeats);
void repeats_clear(struct repeats *repeats);

HOT_INLINE size_t body_slot(struct body_key key)
{
	uint64_t hash = key.form;

	for (size_t at = 0; at < key.size; at += KEY_PADDING) {
		hash = scatter(hash ^ hash >> 32 ^ load64(key.bytes + at, false));
		hash += load64(key.bytes + at + 8, false);
	}
	return (size_t)(scatter(hash ^ hash >> 32) >> (64 - BODY_SLOT_BITS));
}

HOT_INLINE bool has_key(const struct line_note *note, struct body_key key)
{
	if (note->key.form != key.form || note->key.size != key.size)
		return false;
	for (size_t at = 0; at < key.size; at += KEY_PADDING) {
		if (vector_bits(load_vector(note->key.bytes + at) == load_vector(key.bytes + at)) !=
		    0xffff)
			return false;
	}
	return true;
}

/* The copy may end 64 bytes late, and may start right after its source. */
HOT_INLINE void copy_body(const struct line_note *note, struct text *out)
{
	const char *from = out->start + note->body, *end = out->start + note->end;
	char *to = out->at;

	if (!text_has_room(out, (size_t)(end - from)))
		return;
	out->at += end - from;
	do {
		for (int i = 0; i < 4; i++, from += 16, to += 16)
			memmove(to, from, 16);
	} while (from < end);
}

/*
 * Call this where a body starts. True if it has copied the body. If not, render the body, and then
 * call repeats_end_body(). `columns` stands for all that the line shows before that, but the time.
 */
HOT_INLINE bool repeats_copy(struct repeats *repeats, struct body_key key, uint64_t columns,
                             struct text *out)
{
	struct line_note *note = repeats->next;
	const struct line_note *earlier = repeats->expected;

	if (UNLIKELY(note == repeats->end))
		return false;
	note->key = key;
	note->body = (uint32_t)text_size(out);
	note->columns_hash = (uint16_t)(scatter(columns) >> 48);
	if (!has_key(earlier, key)) {
		uint16_t *slot = &repeats->slots[body_slot(key)];
		const struct line_note *found = &repeats->notes[*slot];

		*slot = (uint16_t)(note - repeats->notes);
		if (!has_key(found, key)) {
			note->original = 0;
			note->earlier_body = earlier->key.form == key.form ? earlier->body : 0;
			repeats->expected++;
			return false;
		}
		earlier = found;
	}
	note->end = note->body + (earlier->end - earlier->body);
	note->earlier_body = earlier->body;
	note->original =
		earlier->original ? earlier->original : (uint16_t)(earlier - repeats->notes);
	repeats->expected = earlier + 1;
	repeats->next++;
	copy_body(earlier, out);
	return true;
}

HOT_INLINE void repeats_end_body(struct repeats *repeats, const struct text *out)
{
	if (LIKELY(repeats->next != repeats->end))
		repeats->next++->end = (uint32_t)text_size(out);
}

/* The body that is being rendered depends on more than its key, so it must never be copied. */
static inline void repeats_forbid(struct repeats *repeats)
{
	if (repeats->next != repeats->end)
		repeats->next->key.size = UINT32_MAX;
}
