/*
 * A call graph's lines, back to entries and returns. A line leans on those before it on its CPU,
 * for its task and for the name of the function that returns, so only the turn's holder reads them.
 */
#include "input/text/reader.h"

#define DEPTHS 64 /* the kernel names the returns from deeper calls */

struct graph_cpu {
	uint64_t key; /* its number */
	/* Without a column for them, tasks show only where the CPU switches between them. */
	struct line_task first, current;
	bool knows_first, has_records;
	uint64_t open[DEPTHS]; /* the functions of the open calls; 0 if unknown */
};

void graph_rewind(struct text_reader *reader)
{
	text_clear(&reader->notice);
	FOR_EACH(struct graph_cpu, cpu, &reader->graph_cpus) {
		cpu->current = cpu->first;
		memset(cpu->open, 0, sizeof(cpu->open));
	}
}

/* A task that is never named gets a pid that no task has, and that is its CPU's alone. */
static struct graph_cpu *find_cpu(struct text_worker *worker, uint32_t number)
{
	struct map *cpus = &worker_take_turn(worker)->graph_cpus;
	struct graph_cpu *cpu =
		allocated(map_add(cpus, number, sizeof(*cpu)), &worker->thread->error);

	if (cpu && !cpu->knows_first)
		cpu->first.pid = cpu->current.pid = -2 - (int32_t)(number % MAX_CPUS);
	return cpu;
}

/* " 1)   bash-18   =>   cat-170" */
static bool read_switch(struct text_worker *worker, struct view text)
{
	struct line from = { .text = text }, to = from;
	const char *arrow = read_column(&from, "%c)_%T_=>", text.data);
	struct graph_cpu *cpu = read_column(&to, "_%T$", arrow) ? find_cpu(worker, from.cpu) : NULL;

	if (!cpu)
		return false;
	if (!cpu->knows_first) {
		worker->reader->seen.is_stale |= cpu->has_records;
		cpu->first = from.task;
		cpu->knows_first = true;
	}
	cpu->current = to.task;
	return true;
}

bool add_graph_notice(struct text_worker *worker, struct view text)
{
	struct text *notice = &worker->reader->notice;
	bool is_rule = view_is(trim(text), "------------------------------------------");

	if (!is_rule && !view_has(text, "==========") && !read_switch(worker, trim(text)))
		return false;
	worker_take_turn(worker);
	/* A blank line follows the rule that closes a switch. */
	bool closes = is_rule && text_size(notice) > 3 && !memchr(notice->at - 3, '|', 3) &&
	              notice->at[-2] != '\n';

	if (text_size(notice) + text.size < MAX_TEXT_LINE / 8) {
		text_put(notice, text.data, text.size);
		text_puts(notice, closes ? "\n\n" : "\n");
	}
	return true;
}

static bool add_call(struct text_worker *worker, const struct line *line, uint64_t function,
                     uint64_t depth, const uint64_t *calltime)
{
	uint64_t start = calltime ? *calltime : 0;
	const struct text_value all[] = {
		{ view_of("func"), { 0 }, function, TYPES(SHOWN_ADDRESS) },
		{ view_of("depth"), { 0 }, depth, TYPES(SHOWN_INT) },
		{ view_of("calltime"), { 0 }, start, TYPES(SHOWN_UNSIGNED) },
		{ view_of("rettime"), { 0 }, start + line->duration, TYPES(SHOWN_UNSIGNED) },
	};

	if (!calltime)
		return text_add_own_record(worker, line, "funcgraph_entry", all, 2);
	worker->reader->seen.lacks_durations |= !line->has_duration;
	return text_add_own_record(worker, line, "funcgraph_exit", all, 4);
}

/* "}" may have the function's name in a comment, and after it or in its place, "ret=0x0". */
static bool add_return(struct text_worker *worker, struct line *line, struct view rest,
                       uint64_t depth, uint64_t *open)
{
	uint64_t calltime = line->has_time ? line->time - MIN(line->duration, line->time) : 0;
	uint64_t function = *open;
	struct view name;

	if (take_prefix(&rest, " /* ") && take_symbol(&rest, false, &name) &&
	    !take_prefix(&rest, "="))
		function = symbol_address(worker, name, false);
	else if (!function)
		function = symbol_address(worker, view_of("unknown"), false);
	*open = 0;
	return add_call(worker, line, function, depth, &calltime);
}

static bool add_entry(struct text_worker *worker, struct line *line, struct view rest,
                      uint64_t depth, uint64_t *open)
{
	uint64_t calltime = line->has_time ? line->time : 0;
	const char *comment = memmem(rest.data, rest.size, " /* ", 4);
	char last = *((comment ? comment : rest.data + rest.size) - 1);
	struct view name;

	if (!take_symbol(&rest, false, &name) || !take_prefix(&rest, "(") ||
	    (last != '{' && last != ';'))
		return false;
	uint64_t function = symbol_address(worker, name, false);

	*open = last == '{' ? function : 0;
	if (!add_call(worker, line, function, depth, NULL))
		return false;
	if (last == '{')
		return true;
	/* The entry has a leaf's one line. */
	line->text.size = 0;
	line->time += line->has_time ? line->duration / 1000 * 1000 : 0;
	return add_call(worker, line, function, depth, &calltime);
}

bool add_graph_line(struct text_worker *worker, struct line *line)
{
	struct text_reader *reader = worker->reader;
	/* trace-cmd names no return, even after a switch, so there a task has the open calls. */
	struct graph_cpu *cpu = find_cpu(
		worker, line->task.pid > 0 ? MAX_CPUS + (uint32_t)line->task.pid : line->cpu);
	struct view call = trim(line->body);
	uint64_t depth = (uint64_t)(call.data - line->body.data) / 2;
	uint64_t unlisted = 0;

	if (!cpu)
		return false;
	if (!line->has_task) {
		line->task = cpu->current;
		cpu->has_records = true;
	}
	if (!line->has_time)
		line->time = reader->seen.lines + worker->extent.number;
	if (text_size(&reader->notice)) {
		text_put(&reader->notice, line->text.data, line->text.size);
		line->text = (struct view){ reader->notice.start, text_size(&reader->notice) };
		text_clear(&reader->notice);
	}
	uint64_t *open = depth < DEPTHS ? &cpu->open[depth] : &unlisted;

	if (take_prefix(&call, "}"))
		return add_return(worker, line, call, depth, open);
	if (!take_prefix(&call, "/* "))
		return add_entry(worker, line, call, depth, open);
	return take_suffix(&call, " */") && text_add_event(worker, line, call);
}
