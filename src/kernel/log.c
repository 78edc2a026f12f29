#include "kernel/log.h"

#define KERN_INFO 6
#define LONGEST_SYSLOG_PREFIX 96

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

/* A date starts with a month or a year, and has a time of day. */
static void take_syslog(struct view *line)
{
	static const char tag[] = " kernel: ";

	if (!line->size || !is_word(line->data[0]))
		return;
	const char *found =
		memmem(line->data, MIN(line->size, LONGEST_SYSLOG_PREFIX), tag, strlen(tag));
	size_t size = found ? (size_t)(found - line->data) : 0;

	if (memchr(line->data, ':', size) && !memchr(line->data, '[', size))
		*line = view_after(*line, size + strlen(tag));
}

static void take_level(struct view *line, struct console_prefix *prefix)
{
	struct view rest = *line;
	uint64_t level;

	if (!take_prefix(&rest, "<") || !take_number(&rest, 10, &level) || level > UINT8_MAX ||
	    !take_prefix(&rest, ">") || take_prefix(&rest, "-"))
		return;
	prefix->level = (uint8_t)level;
	*line = rest;
}

/* What stands between square brackets at the line's start, trimmed; else it is empty. */
static struct view bracketed(struct view line, struct view *after)
{
	struct view inside;

	*after = line;
	return take_prefix(after, "[") && take_until(after, ']', &inside) ? trim(inside)
	                                                                  : view_of("");
}

static void take_time(struct view *line, struct console_prefix *prefix)
{
	struct view after, time = bracketed(*line, &after);
	uint64_t seconds, microseconds;

	if (take_number(&time, 10, &seconds) && take_prefix(&time, ".") && time.size == 6 &&
	    take_number(&time, 10, &microseconds) && !time.size) {
		prefix->has_time = true;
		prefix->time = seconds * NS_PER_SECOND + microseconds * 1000;
		*line = after;
	} else if (time.size == strlen("Mon Jan  4 17:09:53 2027") && time.data[13] == ':') {
		*line = after; /* dmesg -T */
	}
}

static void take_caller(struct view *line, struct console_prefix *prefix)
{
	struct view after, caller = bracketed(*line, &after), rest = caller;
	uint64_t number;

	if ((take_prefix(&rest, "T") || take_prefix(&rest, "C")) &&
	    take_number(&rest, 10, &number) && !rest.size) {
		prefix->caller = caller;
		*line = after;
	}
}

bool console_take_prefix(struct view *line, struct console_prefix *prefix)
{
	const char *start = line->data;

	*prefix = (struct console_prefix){ .level = KERN_INFO };
	take_syslog(line);
	take_level(line, prefix);
	const char *brackets = line->data;

	take_time(line, prefix);
	take_caller(line, prefix);
	if (line->data != brackets)
		take_prefix(line, " ");
	return line->data != start;
}

void console_put_message(struct text *out, const struct console_prefix *prefix, uint64_t sequence,
                         struct view message)
{
	text_printf(out, "%u,%ju,%ju,-", prefix->level, (uintmax_t)sequence,
	            (uintmax_t)(prefix->time / 1000));
	if (prefix->caller.size)
		text_printf(out, ",caller=%.*s", (int)prefix->caller.size, prefix->caller.data);
	text_putc(out, ';');
	for (size_t i = 0; i < message.size; i++)
		text_puts(out, escape_byte(message.data[i]).text);
	text_putc(out, '\n');
}
