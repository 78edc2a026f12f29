#include "input/text/chunks.h"

#include "base/lines.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define USUAL_COLUMNS 64

char *chunk_buffer(void)
{
	return calloc(1, CHUNK_SIZE + 2 * READ_SLACK);
}

/* Takes off a mail's quoting, printk's prefixes, and the line ends of Windows and of systrace. */
HOT_INLINE void unwrap(struct bare_line *line)
{
	struct view *text = &line->text;

	while (text->size && UNLIKELY(text->data[text->size - 1] == '\r'))
		text->size--;
	if (UNLIKELY(text->size >= 3 && memcmp(text->data + text->size - 3, "\\n\\", 3) == 0))
		text->size -= 3;
	line->is_logged = false;
	if (LIKELY(!text->size || *text->data == ' '))
		return;
	while (take_prefix(text, "\r") || take_prefix(text, UTF8_MARK))
		;
	while (take_prefix(text, ">") || take_prefix(text, "|"))
		take_prefix(text, " ");
	line->is_logged = console_take_prefix(text, &line->prefix);
}

/* Joins the lines that end in a soft break, and decodes them if they show that they are encoded. */
static void undo_quoted_printable(struct chunk *chunk, struct view *line)
{
	char *start = chunk->buffer + (line->data - chunk->buffer), *to = start;
	struct view more, end;

	for (;;) {
		line->size -= line->size && start[line->size - 1] == '\r';
		if (!line->size || start[line->size - 1] != '=' || line->size > MAX_TEXT_LINE ||
		    !take_line(&chunk->rest, &more))
			break;
		memmove(start + line->size - 1, more.data, more.size);
		line->size += more.size - 1;
	}
	end = view_after(*line, line->size - MIN(line->size, 3));
	bool is_encoded = memmem(start, line->size, "=3D", 3) || view_is(end, "=20");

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

/* Terminals add colours, and web pages no-break spaces. Past the columns, they may be a marker's.
 */
static void undo_styling(struct chunk *chunk, struct view *line)
{
	char *start = chunk->buffer + (line->data - chunk->buffer), *to = start;
	size_t columns = MIN(line->size, USUAL_COLUMNS);

	if (!memmem(start, columns, "\033[", 2) && !memmem(start, columns, NO_BREAK_SPACE, 2))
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

bool chunk_take_line(struct chunk *chunk, bool is_mail, struct bare_line *line)
{
	line->offset = chunk->offset + (uint64_t)(chunk->rest.data - chunk->buffer);
	if (!take_line(&chunk->rest, &line->text))
		return false;
	if (UNLIKELY(is_mail))
		undo_quoted_printable(chunk, &line->text);
	if (UNLIKELY(chunk->may_be_styled || is_mail))
		undo_styling(chunk, &line->text);
	unwrap(line);
	return true;
}

/* Where the last record near the end starts; 0 if there is none. `size` ends a line. */
static size_t find_last_record(const char *text, size_t size, uint8_t form)
{
	struct line parsed;

	for (size_t end = size - 1; size - end < 2 * (size_t)MAX_TEXT_LINE;) {
		const char *newline = memrchr(text, '\n', end);

		if (!newline)
			break;
		struct bare_line line = { .text = { newline + 1,
			                            (size_t)(text + end - newline - 1) } };

		unwrap(&line);
		end = (size_t)(newline - text);
		if (line_parse(&parsed, line.text, form))
			return end + 1;
	}
	return 0;
}

bool chunk_read(struct chunk_cursor *cursor, struct chunk *chunk, struct ftd_error *error)
{
	char *text = chunk->buffer;
	size_t size = (size_t)MIN(cursor->file->size - cursor->offset, CHUNK_SIZE);

	if (!size || !raw_read_once(cursor->file, cursor->offset, text, size, error))
		return false;
	*chunk = (struct chunk){ .buffer = text,
		                 .offset = cursor->offset,
		                 .starts_in_line = cursor->is_in_line,
		                 .is_last = cursor->offset + size == cursor->file->size };
	text[size] = '\n';
	/* Lines that end in CR alone. */
	if (!memchr(text, '\n', size)) {
		for (char *at = text; (at = memchr(at, '\r', size - (size_t)(at - text)));)
			*at = '\n';
	}
	const char *newline = memrchr(text, '\n', size);

	cursor->is_in_line = !newline;
	if (newline && !chunk->is_last) {
		size = (size_t)(newline + 1 - text);
		size_t record = find_last_record(text, size, cursor->form);

		chunk->precedes_record = record;
		size = record ? record : size;
	}
	cursor->offset += size;
	chunk->rest = (struct view){ text, size };
	chunk->may_be_styled = memchr(text, '\033', size) || memchr(text, *NO_BREAK_SPACE, size);
	if (chunk->starts_in_line)
		take_line(&chunk->rest, &(struct view){ 0 });
	return true;
}
