#include "kernel/console_records.h"

#include "base/lines.h"

void console_records_free(struct console_records *records)
{
	free(records->list.items);
	arena_free(&records->arena);
}

uint64_t log_key(struct view text)
{
	struct view plain = { text.data, 0 };

	while (plain.size < text.size && is_printable(text.data[plain.size]) &&
	       text.data[plain.size] != '\\')
		plain.size++;
	return view_hash(trim(plain));
}

int by_key_and_time(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return a[0] != b[0] ? COMPARE(a[0], b[0]) : COMPARE(a[1], b[1]);
}
