#include "input/text/forms.h"

#include "kernel/facts.h"

#define LONGEST_TASK 96 /* with whatever a tool has put before it */
#define LONGEST_GRAPH_COMM 7
#define START_BITS 11 /* few starts are in use at once, and a small memo stays in cache */

/*
 * A form is a task's name and a separator, the columns that start the line with it, any flags, any
 * seconds with their colon, and the rest. Spaces may come before each column, and one that starts
 * with ? may be missing. Within a column, _ is any number of spaces, * is all up to the character
 * after it, and $ is the line's end. The letters after % are in read_value(), but for T, a call
 * graph's "name-pid".
 */
static const struct form {
	char separator;
	uint8_t name_size;
	const char *start[6];
	bool may_have_flags, has_seconds;
	const char *rest[7];
} forms[] = {
	/* clang-format off */
	/* trace, trace_pipe and trace-cmd report:  bash-1507  (1507) [000] d..2.  12.345678: */
	{ '-', 16, { "%p ", "?(_%g)", "?(_-*)", "[%c]" }, true, true, { NULL } },
	/* The latency format, also of a dump to the console:  bash-1507  0d..2.  259us+: */
	{ '-', 16, { "%p ", "%c%f" }, false, false, { "%uus%m:" } },
	/* The same with a clock that counts, or from trace-cmd report -l */
	{ '-', 16, { "%p ", "%c%f" }, false, true, { NULL } },
	/* The option `verbose`:  bash  1507  0 1 00000000 00000002 [1b2c3d] 0.004ms (+0.002ms): */
	{ ' ', 32, { "%p ", "%c %F %P* " }, false, false, { "* [* %Mms (*:" } },
	/* perf script, with a sample's period:  bash  1507/1507  [000]  12.345678:  1 */
	{ ' ', 32, { "?%g/", "%p ", "[%c]" }, false, true, { "?%n " } },
	/* A call graph:  12.345678 |  5 us |  0)  bash-1507  |  d..2. |  0.378 us  | */
	{ 0, 0, { NULL }, false, false, { "?%s_|", "?%u us_|_%c) ", "?%c) ", "?%T _|", "?%f_|", "?%D" } },
	/* clang-format on */
};
static const struct form *const kernel_form = &forms[0], *const perf_form = &forms[4];

static const char *skip_spaces(const char *at)
{
	while (*at == ' ')
		at++;
	return at;
}

/* These return where a value ends; NULL if it is not there. */

HOT_INLINE const char *number(const char *at, uint64_t *value)
{
	struct view digits = { at, 19 }; /* as many as cannot overflow */

	*value = 0;
	return take_decimal(&digits, value) ? digits.data : NULL;
}

static const char *pid_number(const char *at, int32_t *pid)
{
	bool is_negative = *at == '-';
	uint64_t value;

	at = number(at + is_negative, &value);
	*pid = (int32_t)(is_negative ? -value : value);
	return value <= INT32_MAX ? at : NULL;
}

/* A number of `unit`s, with a fraction of up to nine digits or none. */
HOT_INLINE const char *decimal(const char *at, uint64_t unit, uint64_t *value, size_t *decimals)
{
	static const uint32_t billionths[] = { 0,     100000000, 10000000, 1000000, 100000,
		                               10000, 1000,      100,      10,      1 };
	uint64_t fraction = 0;
	const char *point = number(at, value);

	at = point && *point == '.' ? number(point + 1, &fraction) : point;
	*decimals = at && at != point ? (size_t)(at - point - 1) : 0;
	if (!at || *decimals >= ARRAY_SIZE(billionths))
		return NULL;
	*value = *value * unit + fraction * billionths[*decimals] / (NS_PER_SECOND / unit);
	return at;
}

/* With no fraction, it is a count. */
HOT_INLINE const char *seconds(struct line *line, const char *at)
{
	size_t decimals;
	const char *end = decimal(at, NS_PER_SECOND, &line->time, &decimals);

	line->has_time = true;
	line->is_rounded = decimals && decimals <= 6;
	line->is_count = !decimals;
	return end && !decimals ? number(at, &line->time) : end;
}

static unsigned depth_of(uint8_t letter)
{
	return (letter + (letter >> 6) * 9U) & (letter == '.' ? 0 : 15);
}

/* trace_print_lat_fmt(), backwards. PREEMPT_RT's two columns for lazy rescheduling are dropped. */
HOT_INLINE const char *flags(struct line *line, const char *at)
{
	/* clang-format off */
	static const struct { uint8_t irqs, resched, context; } bits[256] = {
		['d'].irqs = 0x01, ['X'].irqs = 0x02, ['D'].irqs = 0x81, ['b'] = { 0x80, 0x06, 0 },
		['n'].resched = 0x04, ['p'].resched = 0x20, ['N'].resched = 0x24,
		['l'].resched = 0x02, ['L'].resched = 0x22, ['B'].resched = 0x26,
		['h'].context = 0x08, ['s'].context = 0x10, ['H'].context = 0x18,
		['z'].context = 0x40, ['Z'].context = 0x48,
	};
	/* clang-format on */
	const uint8_t *letters = (const uint8_t *)at;
	byte_vector bytes = load_vector(at);
	size_t size = (size_t)__builtin_ctz(~vector_bits((bytes > ' ') & (bytes != '|')));

	if (size < 4 || size > 7 || (*at != '.' && !bits[*letters].irqs))
		return NULL;
	size_t lazy = size > 5;

	line->flags =
		bits[letters[0]].irqs | bits[letters[1]].resched | bits[letters[2 + lazy]].context;
	line->preempt_count = (uint8_t)(depth_of(letters[3 + lazy]) |
	                                (size % 2 ? depth_of(letters[size - 1]) << 4 : 0));
	line->has_flags = true;
	return at + size;
}

/* A call graph's column of durations, which may be blank. Two spaces follow at depth 0. */
static const char *duration(struct line *line, const char *at)
{
	line->has_duration = *at != '|';
	at = line->has_duration ? read_column(line, "%m_%d us_|", at) : at + 1;
	return at && memcmp(at, "  ", 2) == 0 ? at + 2 : at;
}

HOT_INLINE const char *read_value(struct line *line, char letter, const char *at)
{
	uint64_t value;
	size_t decimals;

	switch (letter) {
	case 's':
		return seconds(line, at);
	case 'u': /* microseconds from the start */
	case 'M': /* milliseconds */
		at = letter == 'u' ? number(at, &value) : decimal(at, 1000, &value, &decimals);
		if (!line->has_time) {
			line->time = value * 1000;
			line->has_time = line->is_relative = line->is_rounded = true;
		}
		return at;
	case 'm': /* the mark of a long delay, if there is one */
		return at + (*at && strchr(" +!#*@$", *at));
	case 'd':
		return decimal(at, 1000, &line->duration, &decimals);
	case 'D':
		return duration(line, at);
	case 'p':
		return pid_number(at, &line->task.pid);
	case 'g':
		return pid_number(at, &line->task.tgid);
	case 'c':
		at = number(at, &value);
		line->cpu = (uint16_t)value;
		return value < MAX_CPUS ? at : NULL;
	case 'f':
		return flags(line, at);
	case 'F':
		at = number(at, &value);
		line->flags = (uint8_t)value;
		line->has_flags = true;
		return at;
	case 'P':
		line->preempt_count = (uint8_t)strtoul(at, NULL, 16);
		return at;
	default: /* a number that is of no use */
		return number(at, &value);
	}
}

/* The name may have dashes too, so it ends at the first after which the column fits. */
static const char *graph_task(struct line *line, const char *column, const char *at)
{
	for (size_t size = 0; size <= LONGEST_GRAPH_COMM && at[size] != '\n'; size++) {
		const char *end =
			at[size] == '-' ? pid_number(at + size + 1, &line->task.pid) : NULL;

		if (end && (end = read_column(line, column, end))) {
			copy_comm(line->task.comm, (struct view){ at, size });
			line->has_task = true;
			return end;
		}
	}
	return NULL;
}

const char *read_column(struct line *line, const char *column, const char *at)
{
	const char *end = line->text.data + line->text.size;

	for (; at && *column; column++) {
		if (*column == '%' && column[1] == 'T')
			return graph_task(line, column + 2, at);
		if (*column == '%')
			at = read_value(line, *++column, at);
		else if (*column == '_')
			at = skip_spaces(at);
		else if (*column == '*')
			at = at < end ? memchr(at, column[1], (size_t)(end - at)) : NULL;
		else if (*column == '$')
			at = at >= end ? at : NULL;
		else
			at = *at == *column ? at + 1 : NULL;
	}
	return at;
}

/* Returns the end of the last that is there; NULL if one that must be is not. */
static const char *read_columns(struct line *line, const char *const *columns, const char *at)
{
	for (const char *next = skip_spaces(at); *columns; columns++) {
		bool is_optional = **columns == '?';
		const struct line before = *line;
		const char *end = read_column(line, *columns + is_optional, next);

		if (end) {
			at = end;
			next = skip_spaces(end);
		} else if (is_optional) {
			*line = before;
		} else {
			return NULL;
		}
	}
	return at;
}

/* Reads what follows the form's start, and finds the body. */
HOT_INLINE bool read_rest(struct line *line, const char *at)
{
	const struct form *form = &forms[line->form];

	if (form->may_have_flags)
		at = flags(line, skip_spaces(at)) ?: at;
	if (form->has_seconds) {
		at = seconds(line, skip_spaces(at));
		if (!at || *at++ != ':')
			return false;
	}
	if (*form->rest && !(at = read_columns(line, form->rest, at)))
		return false;
	line->body = view_after(line->text, (size_t)(at - line->text.data));
	return true;
}

static bool read_after_task(struct line_parser *parser, struct line *line, const struct form *form,
                            struct view text, size_t separator)
{
	*line = (struct line){ .text = text, .form = (uint8_t)(form - forms), .has_task = true };
	const char *end = read_columns(line, form->start, text.data + separator + 1);

	if (!end || end >= text.data + text.size)
		return false;
	struct view name = { text.data + separator - MIN(separator, form->name_size), 0 };

	name.data = MIN(skip_spaces(name.data), text.data + separator);
	name.size = (size_t)(text.data + separator - name.data);
	if (form->separator == ' ')
		name = trim(name);
	if (!view_is(name, UNKNOWN_COMM))
		copy_comm(line->task.comm, name);
	line->is_perf = form == perf_form;
	/* The byte after its last column shows that the column ends there. */
	struct view start = { text.data, (size_t)(end + 1 - text.data) };

	parser->start_size = start.size;
	memo_add(&parser->starts, START_BITS, memo_slot(&parser->starts, START_BITS, start), start,
	         (struct view){ (const char *)line, sizeof(*line) });
	return read_rest(line, end);
}

/* A column of some kind, and then a call, a return or a comment. */
static bool read_graph(struct line *line, const struct form *form, struct view text)
{
	*line = (struct line){ .text = text, .form = (uint8_t)(form - forms) };
	if (!read_rest(line, text.data) || line->body.data == text.data)
		return false;
	struct view call = trim(line->body);

	line->is_graph = true;
	if (call.size && (*call.data == '}' || starts_with(call.data, "/* ")))
		return true;
	return call.size && is_word(*call.data) && (view_has(call, ");") || view_has(call, ") {"));
}

/* A name may hold anything, so each place where it could end is tried. */
static bool read_form(struct line_parser *parser, struct line *line, const struct form *form,
                      struct view text)
{
	if (!form->separator)
		return read_graph(line, form, text);
	for (size_t at = 0; at + 1 < MIN(text.size, LONGEST_TASK); at++) {
		char next = text.data[at + 1];

		if (text.data[at] == form->separator &&
		    (is_digit(next) || (next == '-' && form->separator == ' ')) &&
		    read_after_task(parser, line, form, text, at))
			return true;
	}
	return false;
}

OUT_OF_LINE static bool read_any_form(struct line_parser *parser, struct line *line,
                                      struct view text)
{
	/* Where the kernel ends a name. */
	if (text.size > kernel_form->name_size && text.data[kernel_form->name_size] == '-' &&
	    read_after_task(parser, line, kernel_form, text, kernel_form->name_size))
		return true;
	if (read_form(parser, line, &forms[parser->likely_form], text))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (i != parser->likely_form && read_form(parser, line, &forms[i], text))
			return true;
	}
	return false;
}

bool line_parse(struct line_parser *parser, struct line *line, struct view text)
{
	struct view start = { text.data, MIN(text.size, parser->start_size) };
	struct view known =
		memo_value(&parser->starts, memo_slot(&parser->starts, START_BITS, start), start);

	if (LIKELY(known.size)) {
		memcpy(line, known.data, sizeof(*line));
		line->text = text;
		if (read_rest(line, text.data + start.size - 1))
			return true;
	}
	return read_any_form(parser, line, text);
}

bool resembles_record(struct view text)
{
	for (const char *at = text.data; at < text.data + MIN(text.size, LONGEST_TASK); at++) {
		struct line line = { .text = text };

		if (*at == '[' && read_column(&line, "[%c] ", at) == at + 6)
			return true;
		if (!is_digit(*at))
			continue;
		if (read_column(&line, "%s:", at) && line.is_rounded &&
		    (at == text.data || at[-1] == ' '))
			return true;
		if (read_column(&line, "%uus%m:", at) || read_column(&line, "%d us_|", at))
			return true;
	}
	return false;
}
