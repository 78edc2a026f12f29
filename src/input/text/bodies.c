/* What follows a line's columns: which event it is, and what its values are. */
#include "base/bounds.h"
#include "base/lines.h"
#include "input/text/reader.h"

#define UNKNOWN_EVENT "message"

/* Reads the body by the event's patterns, if any fits, and the rest as name=value. */
static bool add_values(struct text_worker *worker, const struct line *line,
                       struct text_event *event, struct view body)
{
	struct sighting *sighting = &worker->sighting;
	struct view rest = body, name = event->term.text;
	const struct patterns *patterns = event->shape.patterns;

	sighting->values.count = 0;
	sighting->spelling = patterns ? patterns_match(patterns, &rest, &sighting->values) : NULL;
	sighting->typed_count = sighting->values.count;
	if (UNLIKELY(!sighting->spelling && patterns && patterns_begin(patterns, body)))
		return false;
	/* Since Linux 6.19, openat has its flags by name, and its numbers in decimal. */
	if (rest.size)
		add_pairs(&sighting->values, rest,
		          take_prefix(&name, "sys_enter_") &&
		                  !memmem(rest.data, rest.size, ", flags: O_", 11));
	return text_add_record(worker, line, event, body);
}

static bool add_named(struct text_worker *worker, const struct line *line, struct view name,
                      struct view body)
{
	struct text_event *event = text_find_event(worker, view_of(""), name, body);

	return event && add_values(worker, line, event, body);
}

/* The kernel's " => name", trace-cmd's "=> name (address)" and perf's "address name+0x1 (file)". */
static bool add_stack(struct text_worker *worker, const struct line *line, struct view frames)
{
	struct text_value *value = worker->sighting.values.items;
	struct view frame;
	size_t count = 0;

	while (count < MAX_FRAMES && take_line(&frames, &frame)) {
		uint64_t address;

		frame = trim(frame);
		if (!take_prefix(&frame, "=> ") &&
		    !(take_number(&frame, 16, &address) && take_prefix(&frame, " ") &&
		      memmem(frame.data, frame.size, "kernel", 6)))
			continue;
		if (take_value(&frame, SHOWN_FUNCTION, value))
			store_uint(&worker->frames[count++], 8, false,
			           symbol_address(worker, value->text, false));
	}
	*value = (struct text_value){ .name = view_of("caller"),
		                      .text = { (const char *)worker->frames, 8 * count },
		                      .types = TYPES(SHOWN_STACK) };
	worker->sighting.values.count = 1;
	return text_add_own_record(worker, line, "kernel_stack");
}

/* "sys_read(fd: 3)" and "sys_read -> 0x1". */
static bool add_system_call(struct text_worker *worker, const struct line *line, struct view rest)
{
	char name[MAX_EVENT_NAME];
	struct view call = { rest.data, 0 };

	while (call.size < rest.size && is_word(call.data[call.size]))
		call.size++;
	rest = view_after(rest, call.size);
	bool is_entry = take_prefix(&rest, "(");

	if (is_entry ? !rest.size || rest.data[--rest.size] != ')' : !take_prefix(&rest, " -> "))
		return false;
	char *end = mempcpy(stpcpy(name, is_entry ? "sys_enter_" : "sys_exit_"), call.data,
	                    MIN(call.size, sizeof(name) - 16));

	return add_named(worker, line, (struct view){ name, (size_t)(end - name) }, rest);
}

static bool is_function(struct text_worker *worker, struct view body)
{
	bool is_one_word = !memchr(body.data, ' ', body.size);

	if (!patterns_match(worker->reader->patterns, &body, &worker->sighting.values))
		return false;
	if (worker->sighting.values.count > 1)
		return true;
	/* With no caller, a function cannot be told from a line that is cut. */
	return (is_one_word || !body.size) && equal(worker->reader->opening.tracer, "function");
}

/* The tracers' lines, which are known by their spelling. */
static bool add_nameless(struct text_worker *worker, const struct line *line, struct view body)
{
	const struct text_reader *reader = worker->reader;
	const char *name = UNKNOWN_EVENT;
	struct view rest = body;

	if (take_prefix(&rest, "sys_") && !is_function(worker, body))
		return add_system_call(worker, line, rest);
	rest = body;
	if (take_prefix(&rest, "<stack trace>"))
		return add_stack(worker, line, rest);
	if (take_prefix(&rest, "<user stack trace>"))
		name = "user_stack";
	if (take_prefix(&rest, "PERF_RECORD_")) {
		uint64_t count;

		worker->time = line->time;
		if (take_prefix(&rest, "LOST lost ") && take_number(&rest, 10, &count))
			text_add_loss(worker, line->cpu, count);
		return true;
	}
	if (line->is_graph)
		return add_named(worker, line, view_of("print"), body);
	if (is_function(worker, body))
		name = body.data[body.size - 1] == ')' ? "func_repeats" : "function";
	else if (!memchr(body.data, ' ', body.size))
		return false;
	for (size_t i = 1; i < nameless_event_count && equal(name, UNKNOWN_EVENT); i++) {
		rest = body;
		if (patterns_match(&reader->patterns[i], &rest, &worker->sighting.values))
			name = known_events[i].names;
	}
	return add_named(worker, line, view_of(name), body);
}

/* Takes "name:", or perf's "system:name:". A system's name may have a dash. */
HOT_INLINE bool take_event_name(const struct line *line, struct view *body, struct view *system,
                                struct view *name)
{
	struct view rest = *body, word;

	*system = view_of("");
	if (!take_until(&rest, ' ', &word))
		return false;
	if (UNLIKELY(!word.size || word.data[word.size - 1] != ':')) {
		rest = *body;
		take_line(&rest, &word);
	}
	if (word.size < 2 || word.data[--word.size] != ':')
		return false;
	*name = word;
	if (UNLIKELY(line->is_perf) && memchr(word.data, ':', word.size))
		take_until(name, ':', system);
	*body = rest;
	return true;
}

bool may_have_more_lines(struct text_worker *worker, const struct line *line)
{
	struct view body = trim(line->body), system, name;

	if (line->is_graph)
		return take_prefix(&body, "/*") && !memmem(body.data, body.size, "*/", 2);
	if (!take_event_name(line, &body, &system, &name))
		return false;
	const struct text_event *event = text_find_event(worker, system, name, trim(body));

	return event && !event->shape.patterns;
}

bool text_add_event(struct text_worker *worker, const struct line *line, struct view body)
{
	struct view rest = body, system, name;
	struct line call;

	if (UNLIKELY(!take_event_name(line, &rest, &system, &name)))
		return add_nameless(worker, line, body);
	if (UNLIKELY(view_is(name, "tracing_mark_write")))
		return add_named(worker, line, view_of("print"), body);
	/* trace-cmd names the tracers' records too. */
	if (UNLIKELY(view_is(name, "kernel_stack")))
		return add_stack(worker, line, rest);
	if (UNLIKELY(view_is(name, "funcgraph_entry") || view_is(name, "funcgraph_exit"))) {
		call = *line;
		call.body = rest;
		call.is_graph = true;
		return line_take_duration(&call) && add_graph_line(worker, &call);
	}
	struct text_event *event = text_find_event(worker, system, name, trim(rest));

	return event ? add_values(worker, line, event, trim(rest))
	             : add_nameless(worker, line, body);
}

bool text_add_line(struct text_worker *worker, struct line *line)
{
	if (UNLIKELY(line->is_graph))
		return add_graph_line(worker, line);
	/* A call graph with no times can have stack traces and functions that have them. */
	if (UNLIKELY(!worker->reader->opening.first.has_time)) {
		worker_wait_for_turn(worker);
		line->time = worker->reader->seen.lines + worker->lines;
		line->is_rounded = false;
	}
	const char *frames = line->is_perf ? memchr(line->body.data, '\n', line->body.size) : NULL;

	if (LIKELY(!frames))
		return text_add_cached(worker, line) ||
		       text_add_event(worker, line, trim(line->body));
	/* perf's frames are a record of their own, as the kernel's are. */
	struct line stack = *line;

	stack.text = stack.body = view_after(line->text, (size_t)(frames + 1 - line->text.data));
	line->text.size -= stack.text.size + 1;
	line->body.size -= stack.text.size + 1;
	return text_add_event(worker, line, trim(line->body)) &&
	       add_stack(worker, &stack, stack.body);
}
