#include "output/csv_cell.h"

#include "base/escape.h"
#include "base/lines.h"

/* Some spreadsheets drop the spaces before a formula. A negative number is none. */
static bool could_be_formula(struct view text)
{
	static const char openers[] = { '=', '+', '-', '@', '\t', '\n' };
	uint64_t number;

	while (text.size && text.data[0] == ' ')
		text = view_after(text, 1);
	if (!text.size || !memchr(openers, text.data[0], sizeof(openers)))
		return false;
	return !take_prefix(&text, "-") || !take_number(&text, 10, &number) || text.size;
}

/* No byte needs escaping or quotes, as in most cells. The text has TEXT_SLACK. */
static bool is_plain(const char *start, const char *end)
{
	for (const char *at = start; at < end; at += sizeof(byte_vector)) {
		byte_vector bytes = load_vector(at);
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

	for (size_t i = 0; i < text.size; i++)
		quoted |= needs_quotes[(uint8_t)start[i]];
	if (!quoted && !guarded)
		return;
	/* The cell is made after the text, and moved over it. */
	text_fill(out, '"', quoted);
	text_fill(out, '\'', guarded);
	for (size_t i = 0; i < text.size; i++) {
		if (start[i] == '"')
			text_putc(out, '"');
		text_putc(out, start[i]);
	}
	text_fill(out, '"', quoted);
	text_move_back(out, start, start + text.size);
}
