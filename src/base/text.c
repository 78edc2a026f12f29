#include "base/text.h"

bool text_init(struct text *text, size_t capacity)
{
	char *start = calloc(1, capacity + TEXT_SLACK);

	*text = (struct text){ .at = start,
		               .start = start,
		               .end = start ? start + capacity : NULL };
	return start;
}

void text_free(struct text *text)
{
	free(text->start);
	*text = (struct text){ 0 };
}

void text_decimal(struct text *text, uint64_t value)
{
	text_commit(text, put_decimal(text->at, value));
}

void text_signed(struct text *text, int64_t value)
{
	char *at = text->at;

	*at = '-';
	text_commit(text,
	            put_decimal(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value));
}

void text_hex(struct text *text, uint64_t value)
{
	text_commit(text, put_hex(mempcpy(text->at, "0x", 2), value));
}

void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t count, char separator)
{
	for (size_t i = 0; i < count; i++) {
		if (i && separator)
			text_putc(text, separator);
		text_commit(text, put_hex_fixed(text->at, bytes[i], 2));
	}
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int size = vsnprintf(text->at, (size_t)(text->end - text->at) + 1, format, args);

	va_end(args);
	if (size > 0 && text_has_room(text, (size_t)size))
		text->at += size;
}
