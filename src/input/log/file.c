/* A log as people save it: what dmesg printed, what a console showed, or a copy of /dev/kmsg. */
#include "input/log/log.h"

/* Of a line, at most: by its escapes, or by a prefix that is longer than its own. */
#define GROWTH 8
#define MAX_DISORDER (10 * NS_PER_SECOND) /* among the messages of one boot */

/* dmesg -x opens a line with "kern  :err   : ". Only the kernel's facility is told from others. */
static void read_named_level(struct view words, struct console_prefix *prefix)
{
	static const char *const levels[] = { "emerg", "alert",  "crit", "err",
		                              "warn",  "notice", "info", "debug" };
	struct view facility, level;

	if (!take_until(&words, ':', &facility) || !take_until(&words, ':', &level))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (view_is(trim(level), levels[i]))
			prefix->level = (uint8_t)(view_is(trim(facility), "kern") ? i : i + 8);
	}
}

/* On a console, a message may follow a prompt, or what a program has printed. */
static bool take_timed_prefix(struct view *line, struct console_prefix *prefix)
{
	const struct view whole = *line;

	if (console_take_prefix(line, prefix) && prefix->has_time)
		return true;
	const char *bracket = memchr(whole.data, '[', whole.size);

	if (!bracket)
		return false;
	*line = view_after(whole, (size_t)(bracket - whole.data));
	if (!console_take_prefix(line, prefix) || !prefix->has_time)
		return false;
	read_named_level((struct view){ whole.data, (size_t)(bracket - whole.data) }, prefix);
	return true;
}

/* journalctl -o short-monotonic has "host kernel: " after the time. */
static struct view without_host(struct view text)
{
	struct view rest = text, host;

	return take_until(&rest, ' ', &host) && take_prefix(&rest, "kernel: ") ? rest : text;
}

static bool convert(struct view rest, const char *path, struct text *out, struct ftd_error *error)
{
	/* dmesg indents a message's later lines by the width of its time. */
	static const char indent[] = "               ";
	struct console_prefix prefix, last = { 0 };
	uint64_t sequence = 0, number = 1;
	bool follows_message = false;

	for (struct view line; take_line(&rest, &line); number++) {
		if (follows_message && take_prefix(&line, indent)) {
			console_put_message(out, &last, sequence++, line);
			continue;
		}
		follows_message = take_timed_prefix(&line, &prefix);
		if (!follows_message)
			continue;
		if (last.time > prefix.time + (prefix.time ? MAX_DISORDER : NS_PER_SECOND))
			return error_set(
				error, FTD_ERR_INPUT,
				"%s: another boot begins at line %ju; cut the file down to the boot that was traced",
				path, (uintmax_t)number);
		console_put_message(out, &prefix, sequence++, without_host(line));
		last = prefix;
	}
	if (!sequence)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: no line has the kernel's own time, such as [   12.345678]; the dates of dmesg -T are whole seconds, and shift with each suspend, so save the log with dmesg -r",
			path);
	return true;
}

bool log_convert_file(struct contents *contents, const char *path, struct ftd_error *error)
{
	struct view *side = &contents->sides[SIDE_KMSG];
	CLEANUP(text_free) struct text out = { 0 };
	struct log_message first;

	contents->log_is_named = true;
	if (log_next(&(struct log_reader){ .rest = *side }, &first))
		return true;
	if (!text_init(&out, GROWTH * side->size))
		return error_no_memory(error);
	if (!convert(*side, path, &out, error))
		return false;
	*side = contents_keep(contents, text_view(&out));
	return contents_check_memory(contents, error);
}
