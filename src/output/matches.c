#define ZSTD_STATIC_LINKING_ONLY

#include "output/matches.h"

#define MAX_TEXT (1U << MATCHES_WINDOW_LOG)
#define MIN_MATCH 9    /* a shorter one costs more time than its literals, and saves little */
#define TIME_SIZE 16   /* what may be left of a line's columns if only its time has no match */
#define LONG_GAP 64    /* more than columns: a line that has no note */
#define MIN_WORD 6     /* a shorter difference is not worth a look-up */
#define FIRST_BODY 16U /* find_word() reads some bytes before a word's end */
#define TABLE_BITS 13
#define TABLE_SIZE (1U << TABLE_BITS)

struct keyed_body {
	uint32_t key, body;
};

/* Where things were last seen, by their hashes, as offsets in the text; 0 if nowhere. */
struct places {
	uint32_t columns[TABLE_SIZE];          /* a body after these columns */
	struct keyed_body pairs[TABLE_SIZE];   /* this body, before a line with these columns */
	uint32_t forms[TABLE_SIZE];            /* a new body of this form */
	struct keyed_body similar[TABLE_SIZE]; /* the same, whose key starts with these 8 bytes */
	uint32_t words[TABLE_SIZE];            /* the end of a word that ends in these 8 bytes */
	uint32_t gap;                          /* the start of a long gap between bodies */
};

struct matches {
	struct places places;
	/* Matches, and the ends of blocks. Pages that are not touched cost nothing. */
	ZSTD_Sequence sequences[MAX_TEXT / (MIN_MATCH - 1)];
};

/* The state of one pass over a text. An `offset` is how far before a place its match lies. */
struct finder {
	const char *start, *end;
	const char *covered;   /* the end of the last match */
	const char *block_end; /* no match may cross it */
	size_t matched;        /* bytes */
	ZSTD_Sequence *next;
	struct places *places;
};

bool matches_suit_zstd(void)
{
	return ZSTD_versionNumber() >= 10504 && ZSTD_versionNumber() <= 10507;
}

struct matches *matches_new(void)
{
	return malloc(sizeof(struct matches));
}

HOT_INLINE size_t table_index(uint64_t key)
{
	return (size_t)(scatter(key) >> (64 - TABLE_BITS));
}

/* It compares `step` (16 to 64) bytes at a time, which should be a few more than is usual. */
HOT_INLINE const char *match_end(const struct finder *finder, const char *at, size_t offset,
                                 unsigned step)
{
	for (;; at += step) {
		uint64_t same = 0;

#pragma GCC unroll 4
		for (unsigned i = 0; i < step; i += 16)
			same |= (uint64_t)vector_bits(load_vector(at + i) ==
			                              load_vector(at + i - offset))
			        << i;
		if (LIKELY(same != UINT64_MAX >> (64 - step)))
			return MIN(at + (unsigned)__builtin_ctzll(same + 1), finder->end);
		if (at >= finder->end)
			return finder->end;
	}
}

/* How early a match that reaches `at` can start. It may be before `covered`. */
HOT_INLINE const char *match_start(const struct finder *finder, const char *at, size_t offset)
{
	for (const char *there = at - offset; there >= finder->start + 8; there -= 8, at -= 8) {
		uint64_t differences = load64(at - 8, false) ^ load64(there - 8, false);

		if (LIKELY(differences))
			return at - (unsigned)__builtin_clzll(differences) / 8;
		if (at <= finder->covered)
			break;
	}
	return at;
}

/* Ends zstd's block at `at`, and as many before it as the literals up to there need. */
HOT_INLINE void end_block(struct finder *finder, const char *at)
{
	do {
		uint32_t literals = (uint32_t)(MIN(at, finder->block_end) - finder->covered);

		*finder->next++ = (ZSTD_Sequence){ .litLength = literals };
		finder->covered += literals;
		finder->block_end = finder->covered + ZSTD_BLOCKSIZE_MAX;
	} while (finder->covered < at);
}

/* The text from `from` to `to` must be the same at that offset. */
HOT_INLINE void add_match(struct finder *finder, const char *from, const char *to, size_t offset)
{
	from = MAX(from, finder->covered);
	if (to < from + MIN_MATCH)
		return;
	if (UNLIKELY(to > finder->block_end)) {
		end_block(finder, from);
		to = MIN(to, finder->block_end);
	}
	finder->next->offset = (uint32_t)offset;
	finder->next->litLength = (uint32_t)(from - finder->covered);
	finder->next->matchLength = (uint32_t)(to - from);
	finder->matched += (size_t)(to - from);
	finder->next++;
	finder->covered = to;
}

/* The next space, newline, quote, bracket or comma after `at`; a long word is cut. */
HOT_INLINE const char *word_end(const struct finder *finder, const char *at)
{
	uint64_t ends = vector_bits(load_vector(at + 1) < '-') |
	                vector_bits(load_vector(at + 17) < '-') << 16;

	return MIN(at + 1 + (unsigned)__builtin_ctzll(ends | 1ULL << 32), finder->end);
}

/* The offset of the last word that ended as the one before `end` does; 0 if there is none. */
HOT_INLINE size_t find_word(struct finder *finder, const char *end)
{
	uint64_t tail = load64(end - 8, false);
	uint32_t *place = &finder->places->words[table_index(tail)];
	const char *other = finder->start + *place;

	*place = (uint32_t)(end - finder->start);
	if (other == finder->start || other >= end || load64(other - 8, false) != tail)
		return 0;
	return (size_t)(end - other);
}

/*
 * Matches new text against similar text at `offset`. After a word that differs, it goes on from
 * that word's last place if it has one, or else from the end of the similar text's word.
 */
HOT_INLINE void match_words(struct finder *finder, const char *at, const char *end, size_t offset)
{
	const char *from = match_start(finder, at, offset), *to;

	while ((to = match_end(finder, at, offset, 32)) < end) {
		at = word_end(finder, to);
		size_t other = at - to >= MIN_WORD ? find_word(finder, at) : 0;

		if (other) {
			const char *first = match_start(finder, at - 8, other);

			if (first > finder->covered + 4)
				add_match(finder, from, to, offset);
			from = first;
			offset = other;
		} else {
			add_match(finder, from, to, offset);
			from = at;
			offset = (size_t)MAX(at - word_end(finder, to - offset), 1);
		}
	}
	add_match(finder, from, to, offset);
}

/* The first field is mostly a call site, a task or an object, and says much about the others. */
HOT_INLINE void match_new_body(struct finder *finder, const struct line_note *line)
{
	uint32_t *form = &finder->places->forms[line->form_hash >> (16 - TABLE_BITS)];
	struct keyed_body *similar =
		&finder->places->similar[line->start_hash >> (32 - TABLE_BITS)];
	uint32_t earlier = similar->key == line->start_hash ? similar->body : *form;

	*similar = (struct keyed_body){ line->start_hash, line->body };
	*form = line->body;
	match_words(finder, finder->start + line->body, finder->start + line->end,
	            line->body - earlier);
}

/* One match serves for a whole line if it runs on through the next line's columns. */
HOT_INLINE void match_repeat(struct finder *finder, const struct line_note *line)
{
	uint32_t key = (uint32_t)line->original << 16 | line[1].columns_hash;
	struct keyed_body *pair = &finder->places->pairs[table_index(key)];
	size_t offset = line->body - (pair->key == key ? pair->body : line->earlier_body);

	*pair = (struct keyed_body){ key, line->body };
	add_match(finder, match_start(finder, finder->start + line->body, offset),
	          match_end(finder, finder->start + line->end, offset, 64), offset);
}

/* Matches what lies between two bodies: up to the time, as in text, and after it, as in JSON. */
HOT_INLINE void match_columns(struct finder *finder, const char *start, const char *body,
                              size_t offset)
{
	if (offset <= (size_t)(start - finder->start))
		add_match(finder, start, match_end(finder, start, offset, 64), offset);
	if (finder->covered + 2 * (size_t)TIME_SIZE < body)
		add_match(finder, match_start(finder, body, offset),
		          match_end(finder, body, offset, 64), offset);
	if (UNLIKELY(finder->covered + LONG_GAP < body) && start >= finder->start + FIRST_BODY) {
		uint32_t gap = (uint32_t)(start - finder->start);

		match_words(finder, start, body - TIME_SIZE, gap - finder->places->gap);
		finder->places->gap = gap;
	}
}

/* Returns how many sequences it has made, or 0 if they leave too much of the text unmatched. */
static size_t find_matches(struct matches *matches, const struct text *text,
                           const struct repeats *repeats)
{
	struct finder finder = { .start = text->start,
		                 .end = text->at,
		                 .covered = text->start,
		                 .block_end = text->start + ZSTD_BLOCKSIZE_MAX,
		                 .next = matches->sequences,
		                 .places = memset(&matches->places, 0, sizeof(matches->places)) };

	for (const struct line_note *line = repeats->notes + 1; line + 1 < repeats->next; line++) {
		const char *body = finder.start + line->body;
		uint32_t *columns =
			&finder.places->columns[line->columns_hash >> (16 - TABLE_BITS)];

		if (finder.covered + TIME_SIZE < body)
			match_columns(&finder, finder.start + line[-1].end, body,
			              line->body - *columns);
		*columns = line->body;
		if (UNLIKELY(finder.covered >= finder.start + line->end || line->body < FIRST_BODY))
			continue;
		if (line->earlier_body)
			match_repeat(&finder, line);
		else
			match_new_body(&finder, line);
	}
	end_block(&finder, finder.end);
	if (finder.matched < text_size(text) / 4 * 3)
		return 0;
	return (size_t)(finder.next - matches->sequences);
}

size_t matches_compress(struct matches *matches, ZSTD_CCtx *zstd, void *frame, size_t capacity,
                        const struct text *text, const struct repeats *repeats)
{
	size_t size = text_size(text);
	size_t count = size <= MAX_TEXT ? find_matches(matches, text, repeats) : 0;

	if (!count)
		return ZSTD_compress2(zstd, frame, capacity, text->start, size);
	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	/* Given blocks, zstd looks for no repeated offsets, which cost more time than they save. */
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_blockDelimiters, ZSTD_sf_explicitBlockDelimiters);
	return ZSTD_compressSequences(zstd, frame, capacity, matches->sequences, count, text->start,
	                              size);
}
