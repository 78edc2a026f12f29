/*
 * Traces repeat: most lines have the same body, the text after their columns, as an earlier line.
 * This keeps a table of the bodies in one text, so that a repeat is copied and not rendered again.
 * A note on each line tells the compressor where its matches are (output/matches.h).
 *
 * One renderer owns it. It points into the text and into the records, so clear it before either
 * changes. A zeroed one takes no notes, and finds no repeats.
 */
#pragma once

#include "base/list.h"
#include "base/text.h"

#define MAX_LINE_NOTES 30000
#define BODY_BITS 13
#define KEY_PADDING 16 /* keys are read this many bytes at a time */

/* All that a body depends on, apart from the options, which are the same for the whole text. */
struct body_key {
	const uint8_t *bytes; /* followed by KEY_PADDING zeros */
	uint32_t size;
	uint32_t form; /* the event's index, and whatever else decides how those bytes print */
};

struct known_body {
	struct body_key key;
	uint32_t hash;
	uint32_t start, size; /* of its last copy in the text */
	uint16_t original;    /* the number of its first note */
	uint8_t unknown;      /* the causes of any <?...> in it */
};

/* The hashes are only hints. */
struct line_note {
	uint32_t body, end;    /* offsets in the text */
	uint32_t earlier_body; /* the one that it was copied from; 0 if it is new */
	uint16_t columns_hash; /* of all that the line shows before its body, but the time */
	union {
		uint16_t original;  /* of a repeat: the number of the note that was rendered */
		uint16_t form_hash; /* of a new body */
	};
	uint32_t start_hash; /* of a new body's form and first 8 bytes */
};

struct repeats {
	struct known_body *bodies; /* by their hashes; a new one takes its place from an old one */
	struct known_body *last;   /* of the line in hand; NULL if that has no note */
	struct line_note *notes;   /* the first is blank */
	struct line_note *next, *end;
};

static inline void repeats_clear(struct repeats *repeats)
{
	if (!repeats->end)
		return;
	memset(repeats->bodies, 0, sizeof(*repeats->bodies) << BODY_BITS);
	repeats->next = repeats->notes + 1;
}

/* False if memory runs out; it must be freed even so. */
static inline bool repeats_init(struct repeats *repeats)
{
	*repeats = (struct repeats){ .bodies = calloc(1U << BODY_BITS, sizeof(*repeats->bodies)),
		                     .notes = calloc(MAX_LINE_NOTES, sizeof(*repeats->notes)) };
	if (!repeats->bodies || !repeats->notes)
		return false;
	repeats->next = repeats->notes + 1;
	repeats->end = repeats->notes + MAX_LINE_NOTES;
	return true;
}

static inline void repeats_free(struct repeats *repeats)
{
	free(repeats->bodies);
	free(repeats->notes);
}

/* Never 0. */
HOT_INLINE uint32_t body_hash(struct body_key key)
{
	uint64_t hash = key.form;
	size_t at = 0;

	do {
		hash = scatter(hash ^ hash >> 32 ^ load64(key.bytes + at, false));
		hash += load64(key.bytes + at + 8, false);
	} while ((at += KEY_PADDING) < key.size);
	return (uint32_t)(scatter(hash ^ hash >> 32) >> 32) | 1;
}

HOT_INLINE bool keys_equal(struct body_key a, struct body_key b)
{
	byte_vector same = load_vector(a.bytes) == load_vector(b.bytes);

	if (a.form != b.form || a.size != b.size)
		return false;
	for (size_t at = KEY_PADDING; at < a.size; at += KEY_PADDING)
		same &= load_vector(a.bytes + at) == load_vector(b.bytes + at);
	return vector_bits(same) == 0xffff;
}

/* The copy may end 64 bytes late, and may start right after its source. */
HOT_INLINE void copy_body(const char *from, size_t size, struct text *out)
{
	const char *end = from + size;
	char *to = out->at;

	if (!text_has_room(out, size))
		return;
	out->at += size;
	do {
#pragma GCC unroll 4
		for (int i = 0; i < 4; i++, from += 16, to += 16)
			memmove(to, from, 16);
	} while (from < end);
}

/*
 * Call this where a body starts. It returns the body if it has copied it. If not, render the body,
 * and then call repeats_end_body().
 */
HOT_INLINE const struct known_body *repeats_copy(struct repeats *repeats, struct body_key key,
                                                 uint64_t columns, struct text *out)
{
	struct line_note *note = repeats->next;

	if (UNLIKELY(note == repeats->end))
		return repeats->last = NULL;
	uint32_t hash = body_hash(key), start = (uint32_t)text_size(out);
	struct known_body *body = &repeats->bodies[hash >> (32 - BODY_BITS)];

	note->body = start;
	note->columns_hash = (uint16_t)(scatter(columns) >> 48);
	if (body->hash != hash || !keys_equal(body->key, key)) {
		*body = (struct known_body){ key, hash, start, 0, (uint16_t)(note - repeats->notes),
			                     0 };
		repeats->last = body;
		note->earlier_body = 0;
		note->start_hash = (uint32_t)(scatter(load64(key.bytes, false) + key.form) >> 32);
		note->form_hash = (uint16_t)(scatter(key.form) >> 48);
		return NULL;
	}
	note->end = start + body->size;
	note->earlier_body = body->start;
	note->original = body->original;
	repeats->next++;
	/* The latest copy is the likeliest to be in the processor's cache, and to have this time.
	 */
	body->key.bytes = key.bytes;
	body->start = start;
	copy_body(out->start + note->earlier_body, body->size, out);
	return body;
}

HOT_INLINE void repeats_end_body(struct repeats *repeats, uint8_t unknown, const struct text *out)
{
	struct known_body *body = repeats->last;

	if (UNLIKELY(!body))
		return;
	body->size = (uint32_t)text_size(out) - body->start;
	body->unknown = unknown;
	repeats->next++->end = (uint32_t)text_size(out);
}

/* The body that is being rendered depends on more than its key, so it must never be copied. */
static inline void repeats_forbid(struct repeats *repeats)
{
	if (repeats->last)
		repeats->last->hash = 0;
}
