#include "kernel/console.h"

#include "base/escape.h"
#include "base/lines.h"
#include "kernel/facts.h"

#define KERN_INFO 6
#define LONGEST_SYSLOG_PREFIX 96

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
