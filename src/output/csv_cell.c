#include "output/csv_cell.h"

#include "base/escape.h"
#include "base/lines.h"

static bool is_negative_number(struct view text)
{
	uint64_t number;

	return take_prefix(&text, "-") && take_number(&text, 10, &number) && !text.size;
}

/* Some spreadsheets drop the spaces before a formula. */
static bool could_be_formula(struct view text)
{
	static const char openers[] = { '=', '+', '-', '@', '\t', '\n' };

	while (text.size && text.data[0] == ' ')
		text = view_after(text, 1);
	return text.size && memchr(openers, text.data[0], sizeof(openers)) &&
	       !is_negative_number(text);
}

/* No byte needs escaping or quotes, as in most cells. The text has TEXT_SLACK. */
static bool is_plain(const char *start, const char *end)
{
	byte_vector bytes;

	for (const char *at = start; at < end; at += sizeof(bytes)) {
		memcpy(&bytes, at, sizeof(bytes));
		size_t plain = find_nul((bytes > ',') & (bytes != ';') & (bytes != 0x7f));

		if (plain < MIN(sizeof(bytes), (size_t)(end - at)))
			return false;
	}
	return true;
}

void csv_end_cell(struct text *out, char *start)
{
	/* Where a comma is the decimal point, a semicolon or a tab would start a new cell. */
	static const bool needs_quotes[256] = {
		[','] = true, ['"'] = true, ['\n'] = true, [';'] = true, ['\t'] = true,
	};

	if (is_plain(start, out->at) &&
	    !could_be_formula((struct view){ start, (size_t)(out->at - start) }))
		return;
	escape_controls(out, start);
	struct view text = { start, (size_t)(out->at - start) };
	bool guarded = could_be_formula(text), quoted = false;
	size_t added = guarded;

	for (size_t i = 0; i < text.size; i++) {
		quoted |= needs_quotes[(uint8_t)start[i]];
		added += start[i] == '"';
	}
	added += quoted ? 2 : 0;
	if (LIKELY(!added) || !text_has_room(out, added))
		return;
	char *to = out->at += added;

	if (quoted)
		*--to = '"';
	for (size_t i = text.size; i--;) {
		char c = start[i];

		*--to = c;
		if (c == '"')
			*--to = '"';
	}
	if (guarded)
		*--to = '\'';
	if (quoted)
		*--to = '"';
}
