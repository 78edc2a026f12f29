/* What follows a line's columns: which event it is, and what its values are. */
#include "input/text/reader.h"

#define UNKNOWN_EVENT "message"
#define MAX_FRAMES 256

/* Reads the body by the event's patterns, if any fits. */
HOT_INLINE bool add_values(struct text_worker *worker, const struct line *line, struct view system,
                           struct view name, struct view body)
{
	struct text_event *event = text_find_event(worker, system, name, body);
	const struct patterns *patterns = event ? event->shape.patterns : NULL;

	if (!patterns_match(patterns, body, &worker->sighting) && patterns &&
	    patterns_begin(patterns, body))
		return false;
	return text_add_record(worker, line, event, body);
}

static bool add_named(struct text_worker *worker, const struct line *line, const char *name,
                      struct view body)
{
	return add_values(worker, line, view_of(""), view_of(name), body);
}

/* The kernel's " => name", trace-cmd's "=> name (address)" and perf's "address name+0x1 (file)". */
static bool add_stack(struct text_worker *worker, const struct line *line, struct view lines)
{
	char frames[8 * MAX_FRAMES];
	struct text_value value = { view_of("caller"), { frames, 0 }, 0, TYPES(SHOWN_STACK) };
	struct view frame, name;

	while (value.text.size < sizeof(frames) && take_line(&lines, &frame)) {
		uint64_t address;

		frame = trim(frame);
		if (!take_prefix(&frame, "=> ") &&
		    !(take_number(&frame, 16, &address) && take_prefix(&frame, " ") &&
		      view_has(frame, "kernel")))
			continue;
		if (take_symbol(&frame, false, &name)) {
			store_uint(frames + value.text.size, 8, false,
			           symbol_address(worker, name, false));
			value.text.size += 8;
		}
	}
	return text_add_own_record(worker, line, "kernel_stack", &value, 1);
}

/* "sys_read(fd: 3)" and "sys_read -> 0x1". */
static bool add_system_call(struct text_worker *worker, const struct line *line, struct view rest)
{
	char name[MAX_EVENT_NAME];
	struct view call = take_word(&rest, "");
	bool is_entry = take_prefix(&rest, "(");

	if (is_entry ? !rest.size || rest.data[--rest.size] != ')' : !take_prefix(&rest, " -> "))
		return false;
	char *end = mempcpy(stpcpy(name, is_entry ? "sys_enter_" : "sys_exit_"), call.data,
	                    MIN(call.size, sizeof(name) - 16));

	*end = '\0';
	return add_named(worker, line, name, rest);
}

/* Then the worker's sighting has its values. */
static bool is_function(struct text_worker *worker, struct view body)
{
	const struct sighting *sighting = &worker->sighting;

	if (!patterns_match(worker->reader->patterns, body, &worker->sighting))
		return false;
	if (sighting->count > 1)
		return true;
	/* With no caller, a function cannot be told from a line that is cut. */
	return (!view_has(body, " ") || !sighting->rest.size) &&
	       equal(worker->reader->opening.tracer, "function");
}

/* The tracers' lines, which are known by their spelling. */
static bool add_nameless(struct text_worker *worker, const struct line *line, struct view body)
{
	struct view rest = body;
	uint64_t count;

	if (take_prefix(&rest, "<stack trace>"))
		return add_stack(worker, line, rest);
	if (take_prefix(&rest, "PERF_RECORD_")) {
		worker->time = line->time;
		worker->cpu = line->cpu;
		if (take_prefix(&rest, "LOST lost ") && take_number(&rest, 10, &count))
			text_add_mark(worker, ITEM_LOSS, &count, sizeof(count));
		return true;
	}
	bool is_call = is_function(worker, body);

	if (!is_call && take_prefix(&rest, "sys_"))
		return add_system_call(worker, line, rest);
	if (line->is_graph)
		return add_named(worker, line, "print", body);
	if (is_call && body.data[body.size - 1] == ')')
		return add_named(worker, line, "func_repeats", body);
	if (is_call)
		return text_add_record(
			worker, line,
			text_find_event(worker, view_of(""), view_of("function"), body), body);
	if (take_prefix(&rest, "<user stack trace>"))
		return add_named(worker, line, "user_stack", body);
	if (!view_has(body, " "))
		return false;
	for (size_t i = 1; i < nameless_event_count; i++) {
		if (patterns_match(&worker->reader->patterns[i], body, &worker->sighting))
			return add_named(worker, line, known_events[i].names, body);
	}
	return add_named(worker, line, UNKNOWN_EVENT, body);
}

HOT_INLINE bool take_name(struct view *rest, struct view *name)
{
	*name = take_word(rest, ".-");
	return take_prefix(rest, ":") && is_word(*name->data) && name->size <= MAX_EVENT_NAME;
}

/* Takes "name:", or perf's "system:name:". */
HOT_INLINE bool take_event_name(const struct line *line, struct view *rest, struct view *system,
                                struct view *name)
{
	*system = view_of("");
	if (!take_name(rest, name))
		return false;
	if (UNLIKELY(line->is_perf) && rest->size && !is_space(*rest->data)) {
		*system = *name;
		if (!take_name(rest, name))
			return false;
	}
	return !rest->size || *rest->data == ' ' || *rest->data == '\n';
}

bool may_have_more_lines(struct text_worker *worker, const struct line *line)
{
	struct view body = trim(line->body), system, name;

	if (line->is_graph)
		return take_prefix(&body, "/*") && !view_has(body, "*/");
	if (!take_event_name(line, &body, &system, &name))
		return false;
	const struct text_event *event = text_find_event(worker, system, name, trim(body));

	return event && !event->shape.patterns;
}

bool text_add_event(struct text_worker *worker, const struct line *line, struct view body)
{
	struct view rest = body, system, name;

	if (!take_event_name(line, &rest, &system, &name))
		return add_nameless(worker, line, body);
	if (UNLIKELY(view_is(name, "tracing_mark_write")))
		return add_named(worker, line, "print", body);
	/* trace-cmd names the tracers' records too. */
	if (UNLIKELY(view_is(name, "kernel_stack")))
		return add_stack(worker, line, rest);
	if (UNLIKELY(view_is(name, "funcgraph_entry") || view_is(name, "funcgraph_exit"))) {
		struct line call = *line;
		const char *end = read_column(&call, "_%D", rest.data);

		if (!end)
			return false;
		call.body = view_after(rest, MIN((size_t)(end - rest.data), rest.size));
		call.is_graph = true;
		return add_graph_line(worker, &call);
	}
	return add_values(worker, line, system, name, trim(rest));
}

bool text_add_line(struct text_worker *worker, struct line *line)
{
	if (UNLIKELY(line->is_graph))
		return add_graph_line(worker, line);
	/* A call graph with no times can have stack traces and functions that have them. */
	if (UNLIKELY(!worker->reader->opening.first.has_time)) {
		line->time = worker_take_turn(worker)->seen.lines + worker->extent.number;
		line->is_rounded = false;
	}
	const char *frames = line->is_perf ? memchr(line->body.data, '\n', line->body.size) : NULL;

	if (LIKELY(!frames))
		return text_add_repeat(worker, line) ||
		       text_add_event(worker, line, trim(line->body));
	/* perf's frames are a record of their own, as the kernel's are. */
	struct line stack = *line;

	stack.text = stack.body = view_after(line->text, (size_t)(frames + 1 - line->text.data));
	line->text.size -= stack.text.size + 1;
	line->body.size -= stack.text.size + 1;
	return text_add_event(worker, line, trim(line->body)) &&
	       add_stack(worker, &stack, stack.body);
}
