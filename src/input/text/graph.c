/*
 * A call graph's lines, back to entries and returns. A line leans on those before it on its CPU,
 * for its task and for the name of the function that returns, so only the turn's holder reads them.
 */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/text/reader.h"

#define DEPTHS 64 /* the kernel names the returns from deeper calls */

struct graph_task {
	int32_t pid;
	char comm[COMM_SIZE];
};

struct graph_cpu {
	uint64_t key; /* its number */
	/* Without a column for them, tasks show only where the CPU switches from one to the next.
	 */
	struct graph_task first, current;
	bool knows_first, has_records;
	uint32_t open[DEPTHS]; /* indexes among the symbols, plus 1 */
};

void graph_rewind(struct text_reader *reader)
{
	struct graph_cpu *cpus = reader->graph_cpus.items;

	text_clear(&reader->notice);
	for (size_t i = 0; i < reader->graph_cpus.count; i++) {
		cpus[i].current = cpus[i].first;
		memset(cpus[i].open, 0, sizeof(cpus[i].open));
	}
}

/* A task that is never named gets a pid that no task has, and that is its CPU's alone. */
static struct graph_cpu *find_cpu(struct text_worker *worker, uint32_t number)
{
	worker_wait_for_turn(worker);
	struct graph_cpu *cpu = map_add(&worker->reader->graph_cpus, number, sizeof(*cpu));

	worker->buffer.out_of_memory |= !cpu;
	if (cpu && !cpu->knows_first)
		cpu->first.pid = cpu->current.pid = -2 - (int32_t)(number % MAX_CPUS);
	return cpu;
}

static bool parse_task(struct view text, struct graph_task *task)
{
	text = trim(text);
	const char *dash = memrchr(text.data, '-', text.size);
	size_t size = dash ? (size_t)(dash - text.data) : 0;
	struct view digits = view_after(text, dash ? size + 1 : text.size);
	uint64_t pid;

	if (!take_number(&digits, 10, &pid) || digits.size || pid > INT32_MAX || size >= COMM_SIZE)
		return false;
	*task = (struct graph_task){ .pid = (int32_t)pid };
	memcpy(task->comm, text.data, size);
	return true;
}

/* " 1)   bash-18   =>   cat-170" */
static bool read_switch(struct text_worker *worker, struct view text)
{
	struct graph_task from, to;
	uint64_t number;

	if (!take_number(&text, 10, &number) || number >= MAX_CPUS || !take_prefix(&text, ")"))
		return false;
	const char *arrow = memmem(text.data, text.size, " => ", 4);
	size_t before = arrow ? (size_t)(arrow - text.data) : 0;

	if (!arrow || !parse_task((struct view){ text.data, before }, &from) ||
	    !parse_task(view_after(text, before + 4), &to))
		return false;
	struct graph_cpu *cpu = find_cpu(worker, (uint32_t)number);

	if (cpu && !cpu->knows_first) {
		if (cpu->has_records)
			worker->reader->is_stale = true;
		cpu->first = from;
		cpu->knows_first = true;
	}
	if (cpu)
		cpu->current = to;
	return true;
}

bool add_graph_notice(struct text_worker *worker, struct view text)
{
	struct text *notice = &worker->reader->notice;
	bool is_rule = view_is(trim(text), "------------------------------------------");

	if (!is_rule && !memmem(text.data, text.size, "==========", 10) &&
	    !read_switch(worker, trim(text)))
		return false;
	worker_wait_for_turn(worker);
	/* A blank line follows the rule that closes a switch. */
	bool closes = is_rule && text_size(notice) > 3 && !memchr(notice->at - 3, '|', 3) &&
	              notice->at[-2] != '\n';

	if (text_size(notice) + text.size < MAX_TEXT_LINE / 8) {
		text_put(notice, text.data, text.size);
		text_puts(notice, closes ? "\n\n" : "\n");
	}
	return true;
}

static bool add_call(struct text_worker *worker, const struct line *line, struct view function,
                     uint64_t depth, const uint64_t *calltime)
{
	struct text_values *values = &worker->sighting.values;
	const struct text_value all[] = {
		{ view_of("func"), function, 0, TYPES(SHOWN_FUNCTION) },
		{ view_of("depth"), function, depth, TYPES(SHOWN_INT) },
		{ view_of("calltime"), function, calltime ? *calltime : 0, TYPES(SHOWN_UNSIGNED) },
		{ view_of("rettime"), function, calltime ? *calltime + line->duration : 0,
		  TYPES(SHOWN_UNSIGNED) },
	};

	values->count = calltime ? 4 : 2;
	memcpy(values->items, all, sizeof(all));
	worker->reader->seen.lacks_durations |= calltime && !line->has_duration;
	return text_add_own_record(worker, line, calltime ? "funcgraph_exit" : "funcgraph_entry");
}

static uint32_t index_of(struct text_worker *worker, struct view name)
{
	struct dictionary *symbols = &worker->reader->symbols;
	const struct text_symbol *symbol = dictionary_add(symbols, name, sizeof(*symbol));

	worker->buffer.out_of_memory |= !symbol;
	return symbol ? (uint32_t)(symbol - (struct text_symbol *)symbols->map.items) + 1 : 0;
}

/* "}" may have the function's name in a comment, and after it or in its place, "ret=0x0". */
static bool add_return(struct text_worker *worker, struct line *line, struct view rest,
                       uint64_t depth, uint32_t *open)
{
	const struct text_symbol *symbols = worker->reader->symbols.map.items;
	uint64_t calltime = line->has_time ? line->time - MIN(line->duration, line->time) : 0;
	struct text_value name;

	if (!take_prefix(&rest, " /* ") || !take_value(&rest, SHOWN_FUNCTION, &name) ||
	    take_prefix(&rest, "="))
		name.text = *open ? symbols[*open - 1].term.text : view_of("unknown");
	*open = 0;
	return add_call(worker, line, name.text, depth, &calltime);
}

static bool add_entry(struct text_worker *worker, struct line *line, struct view rest,
                      uint64_t depth, uint32_t *open)
{
	uint64_t calltime = line->has_time ? line->time : 0;
	const char *comment = memmem(rest.data, rest.size, " /* ", 4);
	struct view call = { rest.data, comment ? (size_t)(comment - rest.data) : rest.size };
	char last = call.data[call.size - !!call.size];
	struct text_value name;

	if (!take_value(&rest, SHOWN_FUNCTION, &name) || !take_prefix(&rest, "(") ||
	    (last != '{' && last != ';') || !add_call(worker, line, name.text, depth, NULL))
		return false;
	*open = last == '{' ? index_of(worker, name.text) : 0;
	if (last == '{')
		return true;
	/* The entry has a leaf's one line. */
	line->text.size = 0;
	line->time += line->has_time ? line->duration / 1000 * 1000 : 0;
	return add_call(worker, line, name.text, depth, &calltime);
}

bool add_graph_line(struct text_worker *worker, struct line *line)
{
	struct text_reader *reader = worker->reader;
	/* trace-cmd names no return, even after a switch, so there a task has the open calls. */
	struct graph_cpu *cpu =
		find_cpu(worker, line->pid > 0 ? MAX_CPUS + (uint32_t)line->pid : line->cpu);
	struct view call = trim(line->body);
	uint64_t depth = (uint64_t)(call.data - line->body.data) / 2;
	uint32_t unlisted = 0;

	if (!cpu)
		return false;
	if (!line->has_task) {
		line->pid = cpu->current.pid;
		memcpy(line->comm, cpu->current.comm, COMM_SIZE);
		cpu->has_records = true;
	}
	if (!line->has_time)
		line->time = reader->seen.lines + worker->lines;
	if (text_size(&reader->notice)) {
		text_put(&reader->notice, line->text.data, line->text.size);
		line->text = (struct view){ reader->notice.start, text_size(&reader->notice) };
		text_clear(&reader->notice);
	}
	uint32_t *open = depth < DEPTHS ? &cpu->open[depth] : &unlisted;

	if (take_prefix(&call, "}"))
		return add_return(worker, line, call, depth, open);
	if (!take_prefix(&call, "/* "))
		return add_entry(worker, line, call, depth, open);
	if (call.size < 3 || memcmp(call.data + call.size - 3, " */", 3) != 0)
		return false;
	call.size -= 3;
	return text_add_event(worker, line, call);
}
