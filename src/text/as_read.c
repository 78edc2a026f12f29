#include "text/as_read.h"

#include "base/lines.h"

/* With its NUL, so it is empty only if it was not kept. */
static struct view line_of(const struct ftd_record *record)
{
	uint32_t locator = record->size >= TEXT_BODY_OFFSET && !is_log_message(record)
	                           ? load32(record->data + TEXT_LINE_OFFSET, false)
	                           : 0;
	uint32_t offset = MIN(locator & 0xffff, record->size);

	return (struct view){ (const char *)record->data + offset,
		              MIN(locator >> 16, record->size - offset) };
}

static bool print(struct view line, struct text *out)
{
	/* The return of a leaf call has no line of its own. */
	if (line.size > 1) {
		text_put(out, line.data, line.size - 1);
		text_putc(out, '\n');
	}
	return line.size;
}

bool print_line_as_read(const struct ftd_record *record, struct text *out)
{
	return print(line_of(record), out);
}

bool print_body_as_read(const struct ftd_record *record, struct text *out)
{
	struct view line = line_of(record);
	size_t columns = line.size ? load16(record->data + TEXT_COLUMNS_OFFSET, false) : 0;

	if (!columns || columns + 2 >= line.size)
		return false;
	line = view_after(line, columns);
	take_prefix(&line, " ");
	return print(line, out);
}
