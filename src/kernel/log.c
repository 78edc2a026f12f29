#include "kernel/log.h"

#include "base/lines.h"

struct log_clock log_clock_read(struct view text, const char *trace_clock)
{
	struct view line, name;
	uint64_t offset;

	while (take_line(&text, &line) && take_prefix(&line, "clock ")) {
		if (!take_until(&line, ' ', &name) || !view_is(name, trace_clock))
			continue;
		bool is_negative = take_prefix(&line, "-");

		if (take_number(&line, 10, &offset) && offset <= INT64_MAX)
			return (struct log_clock){ true, is_negative ? -(int64_t)offset
				                                     : (int64_t)offset };
	}
	return (struct log_clock){ 0 };
}

uint64_t log_clock_convert(struct log_clock clock, uint64_t time)
{
	return clock.offset < 0 && time < -(uint64_t)clock.offset ? 0
	                                                          : time + (uint64_t)clock.offset;
}

static bool take_field(struct view *line, uint64_t *number)
{
	return take_number(line, 10, number) && take_prefix(line, ",");
}

static void read_caller(struct view fields, struct log_message *message)
{
	struct view field;
	uint64_t number;

	while (take_until(&fields, ',', &field)) {
		bool is_task = take_prefix(&field, "caller=T");

		if ((is_task || take_prefix(&field, "caller=C")) &&
		    take_number(&field, 10, &number) && number <= INT32_MAX)
			*(is_task ? &message->pid : &message->cpu) = (int32_t)number;
	}
}

bool log_next(struct log_reader *log, struct log_message *message)
{
	uint64_t priority, sequence, microseconds;
	struct view line, fields;

	while (take_line(&log->rest, &line)) {
		const struct view whole = line;

		if (!take_field(&line, &priority) || !take_field(&line, &sequence) ||
		    !take_field(&line, &microseconds) || !take_until(&line, ';', &fields))
			continue;
		*message = (struct log_message){
			.time = log_clock_convert(log->clock, 1000 * microseconds),
			.sequence = sequence,
			.level = priority % 8,
			.facility = (uint8_t)(priority / 8),
			.pid = -1,
			.cpu = -1,
			.text = line,
			.line = whole,
		};
		read_caller(fields, message);
		return true;
	}
	return false;
}

uint8_t log_take_byte(struct view *text)
{
	struct view escape = { text->data, MIN(text->size, 4) };
	uint64_t byte = (uint8_t)text->data[0], escaped;
	bool is_escaped = escape.size == 4 && take_prefix(&escape, "\\x") &&
	                  take_number(&escape, 16, &escaped) && !escape.size;

	*text = view_after(*text, is_escaped ? 4 : 1);
	return (uint8_t)(is_escaped ? escaped : byte);
}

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
