#include "input/text/chunks.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define USUAL_COLUMNS 64

/* Takes off a mail's quoting, printk's prefixes, and the line ends of Windows and of systrace. */
HOT_INLINE void unwrap(struct bare_line *line)
{
	struct view *text = &line->text;

	while (UNLIKELY(take_suffix(text, "\r")))
		;
	take_suffix(text, "\\n\\");
	line->is_logged = false;
	if (LIKELY(!text->size || *text->data == ' '))
		return;
	while (take_prefix(text, "\r") || take_prefix(text, UTF8_MARK))
		;
	while (take_prefix(text, ">") || take_prefix(text, "|"))
		take_prefix(text, " ");
	line->is_logged = console_take_prefix(text, &line->prefix);
}

/*
 * Joins the lines that end in a soft break, and decodes them if they show that they are encoded.
 * Spaces at a line's end are padding (RFC 2045).
 */
static void undo_quoted_printable(struct chunk *chunk, struct view *line)
{
	char *start = chunk->buffer + (line->data - chunk->buffer), *to = start;
	struct view more, end;

	*line = trim_end(*line);
	while (line->size && start[line->size - 1] == '=' && line->size <= MAX_TEXT_LINE &&
	       take_line(&chunk->rest, &more)) {
		memmove(start + line->size - 1, more.data, more.size);
		*line = trim_end((struct view){ start, line->size - 1 + more.size });
	}
	end = view_after(*line, line->size - MIN(line->size, 3));
	bool is_encoded = view_has(*line, "=3D") || view_is(end, "=20");

	for (struct view rest = *line; rest.size; rest = view_after(rest, 1)) {
		struct view code = { rest.data + 1, 2 };
		uint64_t byte = (uint8_t)*rest.data;

		if (is_encoded && byte == '=' && rest.size > 2 && take_number(&code, 16, &byte) &&
		    !code.size)
			rest = view_after(rest, 2);
		else
			byte = (uint8_t)*rest.data;
		*to++ = (char)byte;
	}
	line->size = (size_t)(to - start);
	*to = '\n';
}

/* Terminals add colours, and web pages no-break spaces. After the columns they may be data. */
static void undo_styling(struct chunk *chunk, struct view *line)
{
	char *start = chunk->buffer + (line->data - chunk->buffer), *to = start;
	struct view columns = { start, MIN(line->size, USUAL_COLUMNS) };

	if (!view_has(columns, "\033[") && !view_has(columns, NO_BREAK_SPACE))
		return;
	for (struct view rest = *line; rest.size;) {
		size_t end = *rest.data == '\033' ? 1 + strspn(rest.data + 1, "[0123456789;") : 0;

		if (end && end < rest.size && strchr("mK", rest.data[end])) {
			rest = view_after(rest, end + 1);
		} else if (take_prefix(&rest, NO_BREAK_SPACE)) {
			*to++ = ' ';
		} else {
			*to++ = *rest.data;
			rest = view_after(rest, 1);
		}
	}
	line->size = (size_t)(to - start);
	*to = '\n';
}

bool chunk_take_line(struct chunk *chunk, struct bare_line *line)
{
	line->extent.offset = chunk->offset + (uint64_t)(chunk->rest.data - chunk->buffer);
	if (!take_line(&chunk->rest, &line->text))
		return false;
	if (UNLIKELY(chunk->is_mail))
		undo_quoted_printable(chunk, &line->text);
	if (UNLIKELY(chunk->may_be_styled || chunk->is_mail))
		undo_styling(chunk, &line->text);
	line->extent.end = chunk->offset + (uint64_t)(chunk->rest.data - chunk->buffer);
	line->extent.number = ++chunk->lines;
	unwrap(line);
	return true;
}

/* Where two chunks meet in an overlap: at its first record, or else at its first line. */
static const char *find_seam(struct chunk *chunk, const char *overlap, bool *is_record)
{
	struct view rest = { overlap, CHUNK_OVERLAP };
	struct bare_line bare;
	struct line line;

	take_line(&rest, &bare.text);
	const char *first = rest.data;

	for (const char *at = first; take_line(&rest, &bare.text) && rest.size; at = rest.data) {
		unwrap(&bare);
		if ((*is_record = line_parse(&chunk->parser, &line, bare.text)))
			return at;
	}
	return first;
}

bool chunk_read(struct chunk *chunk, const struct raw_file *file, size_t number,
                struct ftd_error *error)
{
	char *text = chunk->buffer;
	bool ignored;

	chunk->offset = (uint64_t)number * CHUNK_SIZE;
	size_t size = (size_t)MIN(file->size - chunk->offset, CHUNK_SIZE + CHUNK_OVERLAP);

	if (size && !raw_read_once(file, chunk->offset, text, size, error))
		return false;
	text[size] = '\n';
	/* Lines that end in CR alone. */
	if (!memchr(text, '\n', size)) {
		for (char *at = text; (at = memchr(at, '\r', size - (size_t)(at - text)));)
			*at = '\n';
	}
	const char *start = number ? find_seam(chunk, text, &ignored) : text, *end = text + size;

	chunk->precedes_record = false;
	if (number + 1 < chunk_count(file))
		end = find_seam(chunk, text + CHUNK_SIZE, &chunk->precedes_record);
	chunk->rest = (struct view){ start, (size_t)(end - start) };
	chunk->lines = 0;
	chunk->may_be_styled = memchr(text, '\033', size) || memchr(text, *NO_BREAK_SPACE, size);
	chunk->starts_in_line = number && start[-1] != '\n';
	if (chunk->starts_in_line)
		take_line(&chunk->rest, &(struct view){ 0 });
	return true;
}
