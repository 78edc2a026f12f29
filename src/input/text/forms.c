#include "input/text/forms.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "base/text.h"
#include "kernel/facts.h"

#define LONGEST_TASK 96 /* with whatever a tool has put before it */
#define DELAY_MARKS " +!#*@$"

/* Each reads a column at `at`, and returns where it ends; NULL if it is not there. */
typedef const char *column_fn(struct line *line, const char *at);

/* Most columns have one space before them. Padding varies too much for a branch on each byte. */
HOT_INLINE const char *skip_spaces(const char *at)
{
	if (*at != ' ')
		return at;
	if (*++at != ' ')
		return at;
	for (size_t count = sizeof(byte_vector); count == sizeof(byte_vector); at += count) {
		byte_vector bytes;

		memcpy(&bytes, at, sizeof(bytes));
		count = find_nul(bytes == ' ');
	}
	return at;
}

/* These two take NULL and hand it on, so that a column is checked once, at its end. */

HOT_INLINE const char *literal(const char *at, const char *text)
{
	return at && memcmp(at, text, strlen(text)) == 0 ? at + strlen(text) : NULL;
}

HOT_INLINE const char *number(const char *at, uint64_t *value)
{
	const char *start = at;
	uint64_t sum = 0;

	for (; at && is_digit(*at); at++)
		sum = 10 * sum + (uint64_t)(*at - '0');
	*value = sum;
	return at == start || at - start > 19 ? NULL : at;
}

HOT_INLINE const char *pid_number(const char *at, int32_t *pid)
{
	uint64_t value = 0;
	bool is_negative = *at == '-';

	at = number(at + is_negative, &value);
	*pid = is_negative ? -(int32_t)(value & INT32_MAX) : (int32_t)value;
	return value <= INT32_MAX ? at : NULL;
}

HOT_INLINE const char *cpu_number(struct line *line, const char *at)
{
	uint64_t cpu = 0;

	at = number(at, &cpu);
	line->cpu = (uint32_t)cpu;
	return cpu < MAX_CPUS ? at : NULL;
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

static inline const char *pid(struct line *line, const char *at)
{
	at = pid_number(at, &line->pid);
	return at && *at == ' ' ? at : NULL;
}

/* "193/194" is a process and its thread. */
static const char *perf_pid(struct line *line, const char *at)
{
	const char *thread = literal(pid_number(at, &line->tgid), "/");

	line->tgid = thread ? line->tgid : 0;
	line->is_perf = true;
	return pid(line, thread ? thread : at);
}

static inline const char *tgid(struct line *line, const char *at)
{
	if (*at != '(')
		return NULL;
	for (at = skip_spaces(at + 1); *at == '-';)
		at++;
	return literal(*at == ')' ? at : pid_number(at, &line->tgid), ")");
}

static inline const char *bracketed_cpu(struct line *line, const char *at)
{
	return literal(cpu_number(line, literal(at, "[")), "]");
}

HOT_INLINE unsigned depth_of(uint8_t letter)
{
	return (letter + (letter >> 6) * 9U) & (letter == '.' ? 0 : 15);
}

/* trace_print_lat_fmt(), backwards. PREEMPT_RT's two columns for lazy rescheduling are dropped. */
static inline const char *flags(struct line *line, const char *at)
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
	size_t size = 0;

	while (size < 8 && letters[size] > ' ' && letters[size] != '|')
		size++;
	if (size < 4 || size > 7 || ((*at != '.') & !bits[*letters].irqs))
		return NULL;
	size_t lazy = size > 5;

	line->flags =
		bits[letters[0]].irqs | bits[letters[1]].resched | bits[letters[2 + lazy]].context;
	line->preempt_count = (uint8_t)(depth_of(letters[3 + lazy]) |
	                                (size % 2 ? depth_of(letters[size - 1]) << 4 : 0));
	line->has_flags = true;
	return at + size;
}

static const char *cpu_and_flags(struct line *line, const char *at)
{
	at = cpu_number(line, at);
	return at ? flags(line, at) : NULL;
}

HOT_INLINE const char *seconds(struct line *line, const char *at)
{
	size_t decimals;
	const char *end = decimal(at, NS_PER_SECOND, &line->time, &decimals);

	line->is_rounded = decimals && decimals <= 6;
	line->is_count = !decimals;
	if (UNLIKELY(end && !decimals))
		number(at, &line->time);
	return end;
}

static inline const char *timestamp(struct line *line, const char *at)
{
	at = literal(seconds(line, at), ":");
	line->has_time = at;
	return at;
}

static const char *delay_mark(const char *at)
{
	return at && *at && strchr(DELAY_MARKS, *at) ? at + 1 : at;
}

static void set_microseconds(struct line *line, uint64_t time)
{
	line->time = time * 1000;
	line->has_time = line->is_relative = line->is_rounded = true;
	line->is_count = false;
}

static const char *relative_time(struct line *line, const char *at)
{
	uint64_t time;
	const char *end = literal(delay_mark(literal(number(at, &time), "us")), ":");

	if (end)
		set_microseconds(line, time);
	return end;
}

/* A clock that counts, and trace-cmd report -l, have no "us". */
static const char *any_time(struct line *line, const char *at)
{
	const char *end = relative_time(line, at);

	return end ? end : timestamp(line, at);
}

/* The option `verbose`: "0 1 00000000 00000002 [1b2c3d] 0.004ms (+0.002ms):" */
static const char *verbose(struct line *line, const char *at)
{
	uint64_t values[4], time;
	size_t decimals;
	struct view rest = view_after(line->text, (size_t)(at - line->text.data)), skipped;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (!take_number(&rest, i < 2 ? 10 : 16, &values[i]) || !take_prefix(&rest, " "))
			return NULL;
	}
	if (values[0] >= MAX_CPUS || !take_prefix(&rest, "[") ||
	    !take_until(&rest, ' ', &skipped) ||
	    !literal(decimal(rest.data, 1000, &time, &decimals), "ms (") ||
	    !take_until(&rest, ':', &skipped))
		return NULL;
	set_microseconds(line, time);
	line->cpu = (uint32_t)values[0];
	line->flags = (uint8_t)values[1];
	line->preempt_count = (uint8_t)values[2];
	line->has_flags = true;
	return rest.data;
}

static const char *period(struct line *line, const char *at)
{
	uint64_t ignored;

	(void)line;
	return literal(number(at, &ignored), " ");
}

static const char *bar(const char *at)
{
	return at ? literal(skip_spaces(at), "|") : NULL;
}

static const char *graph_time(struct line *line, const char *at)
{
	at = bar(seconds(line, at));
	line->has_time = at;
	return at;
}

/* Unlike a duration, it has no fraction, and a CPU follows. */
static const char *graph_relative_time(struct line *line, const char *at)
{
	uint64_t time, cpu;

	at = bar(literal(number(at, &time), " us"));
	if (!at || !literal(number(skip_spaces(at), &cpu), ")"))
		return NULL;
	if (!line->has_time)
		set_microseconds(line, time);
	return at;
}

static const char *graph_cpu(struct line *line, const char *at)
{
	at = literal(cpu_number(line, at), ") ");
	line->cpu = at ? line->cpu : 0;
	return at;
}

static const char *graph_task(struct line *line, const char *at)
{
	const char *end = line->text.data + line->text.size;

	for (const char *dash = at; dash < end && dash - at <= 7; dash++) {
		const char *after = *dash == '-' ? bar(pid(line, dash + 1)) : NULL;

		if (after) {
			copy_comm(line->comm, (struct view){ at, (size_t)(dash - at) });
			line->has_task = true;
			return after;
		}
	}
	return NULL;
}

static const char *graph_flags(struct line *line, const char *at)
{
	struct line tried = *line;

	at = bar(flags(&tried, at));
	if (at)
		*line = tried;
	return at;
}

static const char *graph_duration(struct line *line, const char *at)
{
	size_t decimals;
	const char *end = literal(
		decimal(skip_spaces(delay_mark(at)), 1000, &line->duration, &decimals), " us");

	line->has_duration = end;
	end = bar(end ? end : at);
	return end && literal(end, "  ") ? end + 2 : end;
}

HOT_INLINE const char *needs(column_fn *column, struct line *line, const char *at)
{
	return at ? column(line, skip_spaces(at)) : NULL;
}

HOT_INLINE const char *may_have(column_fn *column, struct line *line, const char *at)
{
	const char *end = needs(column, line, at);

	return end ? end : at;
}

/* A form is its columns in order. They are code, not data, so that they are inlined. */
#define NEEDS(column) (at = needs(column, line, at))
#define MAY_HAVE(column) (at = may_have(column, line, at))
#define FORM(name, ...)                                                                            \
	__attribute__((flatten)) static const char *name(struct line *line, const char *at)        \
	{                                                                                          \
		__VA_ARGS__;                                                                       \
		return at;                                                                         \
	}

/* trace, trace_pipe and trace-cmd report:  bash-1507  (1507) [000] d..2.  12.345678: */
FORM(usual_form, NEEDS(pid), MAY_HAVE(tgid), NEEDS(bracketed_cpu), MAY_HAVE(flags),
     NEEDS(timestamp))
/* The latency format, also of a dump to the console:  bash-1507  0d..2.  259us+: */
FORM(latency_form, NEEDS(pid), NEEDS(cpu_and_flags), NEEDS(any_time))
FORM(verbose_form, NEEDS(pid), NEEDS(verbose))
/* perf script:  bash  1507/1507  [000]  12.345678: */
FORM(perf_form, NEEDS(perf_pid), NEEDS(bracketed_cpu), NEEDS(timestamp), MAY_HAVE(period))
/* A call graph:  12.345678 |  0)  bash-1507  |  d..2. |  0.378 us  | */
FORM(graph_form, MAY_HAVE(graph_time), MAY_HAVE(graph_relative_time), MAY_HAVE(graph_cpu),
     MAY_HAVE(graph_task), MAY_HAVE(graph_flags), MAY_HAVE(graph_duration))

static const struct form {
	column_fn *read;
	char separator; /* after the task's name, if that comes first */
	size_t name_size;
} forms[] = {
	{ usual_form, '-', 16 }, { latency_form, '-', 16 }, { verbose_form, ' ', 32 },
	{ perf_form, ' ', 32 },  { graph_form, 0, 0 },
};

HOT_INLINE bool read_columns(struct line *line, const struct form *form, struct view text,
                             const char *at)
{
	/* To clear all of it takes a slow string instruction. */
	memset(line->comm, 0, sizeof(*line) - offsetof(struct line, comm));
	line->text = text;
	line->form = (uint8_t)(form - forms);
	at = form->read(line, at);
	if (at)
		line->body = view_after(text, (size_t)(at - text.data));
	return at;
}

HOT_INLINE bool read_after_task(struct line *line, const struct form *form, struct view text,
                                size_t separator)
{
	if (text.data[separator] != form->separator ||
	    !read_columns(line, form, text, text.data + separator + 1))
		return false;
	struct view name = { text.data + separator - MIN(separator, form->name_size), 0 };

	name.data = MIN(skip_spaces(name.data), text.data + separator);
	name.size = (size_t)(text.data + separator - name.data);
	if (form->separator == ' ')
		name = trim(name);
	if (!view_is(name, UNKNOWN_COMM))
		copy_comm(line->comm, name);
	line->has_task = true;
	return true;
}

/* A column of some kind, and then a call, a return or a comment. */
static bool read_graph(struct line *line, const struct form *form, struct view text)
{
	if (!read_columns(line, form, text, text.data) || line->body.data == text.data)
		return false;
	struct view call = trim(line->body);
	bool is_comment = literal(call.data, "/* ");

	line->is_graph = true;
	if (!call.size || !(is_comment || *call.data == '}' || is_word(*call.data)))
		return false;
	return is_comment || *call.data == '}' || memmem(call.data, call.size, ");", 2) ||
	       memmem(call.data, call.size, ") {", 3);
}

/* A name may hold anything, so each place where it could end is tried. */
static bool read_form(struct line *line, const struct form *form, struct view text)
{
	if (!form->separator)
		return read_graph(line, form, text);
	for (size_t at = 0; at + 1 < MIN(text.size, LONGEST_TASK); at++) {
		char next = text.data[at + 1];

		if ((is_digit(next) || (next == '-' && form->separator == ' ')) &&
		    read_after_task(line, form, text, at))
			return true;
	}
	return false;
}

bool line_parse(struct line *line, struct view text, uint8_t likely)
{
	/* Where the kernel ends a name. */
	if (text.size > forms->name_size && read_after_task(line, forms, text, forms->name_size))
		return true;
	if (read_form(line, &forms[likely], text))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (i != likely && read_form(line, &forms[i], text))
			return true;
	}
	return false;
}

bool line_take_duration(struct line *line)
{
	const char *end = graph_duration(line, skip_spaces(line->body.data));

	if (end)
		line->body = view_after(line->body,
		                        MIN((size_t)(end - line->body.data), line->body.size));
	return end;
}

bool resembles_record(struct view text)
{
	struct line line = { .text = text };

	for (size_t i = 0; i < MIN(text.size, LONGEST_TASK); i++) {
		const char *at = text.data + i;

		if ((timestamp(&line, at) && !line.is_count && line.is_rounded &&
		     at[-!!i] == ' ') ||
		    relative_time(&line, at) || literal(bracketed_cpu(&line, at), " ") == at + 6 ||
		    (graph_duration(&line, at) && line.has_duration))
			return true;
	}
	return false;
}
