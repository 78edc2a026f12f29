#include "text/graph.h"

#define TASK_WIDTH 14
#define MAX_INDENT 4096 /* far past the kernel's depth, so only a damaged record meets it */
#define NO_DURATION "              |  "

static void find_graph_event(struct graph_event *found, const struct catalog *catalog,
                             const char *name)
{
	const struct ftd_event *event = catalog_find(catalog, "ftrace", name);
	const struct ftd_field *func = event_field(event, "func", FTD_FIELD_INTEGER);
	const struct ftd_field *depth = event_field(event, "depth", FTD_FIELD_INTEGER);

	if (func && depth && event_style(event)->bare)
		*found = (struct graph_event){ event, func->place, depth->place };
}

/* A field that only kernels of some configuration record. */
static const struct ftd_field *find_optional(const struct ftd_capture *capture,
                                             const struct ftd_event *event, const char *name,
                                             const char *config)
{
	const struct ftd_field *field = event_field(event, name, FTD_FIELD_INTEGER);

	if (!field)
		contents_warn(
			capture_contents(capture),
			"the records have no %s to show; the kernel needs CONFIG_FUNCTION_GRAPH_%s",
			name, config);
	return field;
}

void graph_fields_init(struct graph_fields *fields, const struct columns *columns)
{
	const struct ftd_capture *capture = columns->capture;

	*fields = (struct graph_fields){ 0 };
	find_graph_event(&fields->entry, capture->catalog, "funcgraph_entry");
	find_graph_event(&fields->retaddr_entry, capture->catalog, "fgraph_retaddr_entry");
	find_graph_event(&fields->exit, capture->catalog, "funcgraph_exit");
	const struct ftd_field *calltime =
		event_field(fields->exit.event, "calltime", FTD_FIELD_INTEGER);
	const struct ftd_field *rettime =
		event_field(fields->exit.event, "rettime", FTD_FIELD_INTEGER);

	if (calltime && rettime) {
		fields->calltime = calltime->place;
		fields->rettime = rettime->place;
	} else {
		fields->exit.event = NULL;
	}
	if (columns->flags & FTD_TEXT_FUNCGRAPH_RETVAL)
		fields->retval = find_optional(capture, fields->exit.event, "retval", "RETVAL");
	if (columns->flags & FTD_TEXT_FUNCGRAPH_RETADDR)
		fields->retaddr =
			find_optional(capture, fields->retaddr_entry.event, "retaddr", "RETADDR");
	fields->close = fields->retval || columns->flags & FTD_TEXT_FUNCGRAPH_TAIL
	                        ? GRAPH_CLOSE_NAMED
	                        : GRAPH_CLOSE;
}

void print_graph_legend(const struct columns *columns, struct text *out)
{
	bool time = columns->flags & FTD_TEXT_FUNCGRAPH_ABSTIME;
	bool task = columns->flags & FTD_TEXT_FUNCGRAPH_PROC;
	int indent = instance_indent(columns);

	text_printf(out, "#%*s%s CPU%s  DURATION                  FUNCTION CALLS\n", indent, "",
	            time ? "     TIME       " : "", task ? "  TASK/PID       " : "");
	text_printf(out, "#%*s%s |  %s   |   |                     |   |   |   |\n", indent, "",
	            time ? "      |         " : "", task ? "   |    |        " : "");
}

static void print_graph_task(const char *comm, int32_t pid, struct text *out)
{
	int size = (int)strnlen(comm, GRAPH_COMM_SIZE) + 1 + (pid < 0) +
	           (int)decimal_length((uint64_t)llabs(pid));
	int spaces = MAX(TASK_WIDTH - size, 0);

	text_printf(out, "%*s%.*s-%d%*s", spaces / 2, "", GRAPH_COMM_SIZE, comm, pid,
	            spaces - spaces / 2, "");
}

static void print_cpu_and_task(const struct columns *columns, const struct ftd_record *record,
                               struct text *out)
{
	text_printf(out, " %*u) ", columns->cpu_width, record->cpu);
	if (columns->flags & FTD_TEXT_FUNCGRAPH_PROC) {
		print_graph_task(record->comm, record->pid, out);
		text_puts(out, " | ");
	}
}

HOT_INLINE void print_prologue(struct renderer *renderer, const struct ftd_record *record,
                               struct text *out)
{
	print_instance(renderer->columns, record, out);
	if (renderer->columns->flags & FTD_TEXT_FUNCGRAPH_ABSTIME) {
		print_time(renderer->columns, &renderer->cache, record->time, false, out);
		text_puts(out, " |  ");
	}
	print_task_cached(renderer->columns, renderer->cache.other_tasks, record,
	                  print_cpu_and_task, out);
}

static void print_task_switch(const struct columns *columns, const struct graph_line *line,
                              struct text *out)
{
	static const char rule[] = " ------------------------------------------\n";
	const struct ftd_record *record = &line->record;

	text_puts(out, rule);
	print_instance(columns, record, out);
	text_printf(out, " %*u) ", columns->cpu_width, record->cpu);
	print_graph_task(line->previous_comm, line->previous_pid, out);
	text_puts(out, " => ");
	print_graph_task(record->comm, record->pid, out);
	text_printf(out, "\n%s\n", rule);
}

/* Microseconds, with as many decimals as fit in eight places, after a mark for how long that is. */
HOT_INLINE void print_duration(uint64_t duration, struct text *out)
{
	unsigned magnitude = (unsigned)((duration > 10000) + (duration > 100000) +
	                                (duration > 1000000) + (duration > 10000000) +
	                                (duration > 100000000) + (duration > 1000000000));
	char *start = out->at + 2;

	start[-2] = " +!#*@$"[magnitude];
	start[-1] = ' ';
	char *at = put_decimal(start, duration / 1000);
	size_t whole = (size_t)(at - start);

	if (LIKELY(whole < 7)) {
		*at = '.';
		put_decimal_fixed(at + 1, (uint32_t)(duration % 1000), 3);
		at += 1 + MIN(7 - whole, 3);
	}
	memcpy(at, " us             ", 16);
	text_commit(out, mempcpy(MAX(at, start + 8) + 4, "|  ", 3));
}

static void print_interrupt_arrow(struct renderer *renderer, const struct ftd_record *record,
                                  const char *arrow, struct text *out)
{
	print_prologue(renderer, record, out);
	text_printf(out, "  %s |\n", arrow);
}

static void render_graph_body(struct renderer *renderer, const struct graph_line *line,
                              uint32_t indent, struct text *out)
{
	static const struct {
		const char *before, *after;
	} around[] = {
		[GRAPH_PLAIN] = { "", "\n" },
		[GRAPH_SWITCH] = { "", "\n" },
		[GRAPH_COMMENT] = { "/* ", " */\n" },
		[GRAPH_OPEN] = { "", " {\n" },
		[GRAPH_LEAF] = { "", ";\n" },
		[GRAPH_CLOSE] = { "}", "\n" },
		[GRAPH_CLOSE_NAMED] = { "} /* ", " */\n" },
	};
	const struct style *style = event_style(line->record.event);

	text_fill(out, ' ', 2 * (size_t)indent);
	text_puts(out, around[line->shape].before);
	if (!style->bare)
		render_body(renderer, &line->record, style, out);
	else if (line->shape != GRAPH_CLOSE)
		render_program(renderer, style->bare, &line->record, out);
	out->at -= line->shape == GRAPH_COMMENT && out->at[-1] == '\n';
	text_puts(out, around[line->shape].after);
}

HOT_INLINE uint32_t indent_of(int64_t depth)
{
	return (uint32_t)MIN(MAX(depth, 0), MAX_INDENT);
}

/* What follows the duration's column. */
HOT_INLINE void print_graph_body(struct renderer *renderer, const struct graph_line *line,
                                 int64_t depth, struct text *out)
{
	const struct ftd_record *record = &line->record;
	uint32_t indent = indent_of(depth);
	struct body_key key = record_key(record, event_style(record->event));
	uint64_t columns = record->lane * 2U + (line->shape == GRAPH_OPEN);

	_Static_assert(MAX_FORMATS <= 1 << 16 && MAX_INDENT < 1 << 13,
	               "the form has room for them");
	key.form |= (uint32_t)line->shape << 16 | indent << 19;
	if (line->shape == GRAPH_CLOSE)
		key = (struct body_key){ key.bytes + key.size, 0, key.form };
	if (!renderer_copy_body(renderer, key, columns, out)) {
		render_graph_body(renderer, line, indent, out);
		renderer_end_body(renderer, out);
	}
}

/* Adds a comment with the caller and the return value to the line that has just ended. */
static void annotate_call(struct renderer *renderer, const struct graph_fields *fields,
                          const struct graph_line *line, struct text *out)
{
	const struct machine *machine = &renderer->columns->capture->facts->machine;
	bool has_caller = fields->retaddr && line->record.event == fields->retaddr->event;
	bool has_value = fields->retval && line->shape != GRAPH_OPEN;

	if (out->overflowed || (!has_caller && !has_value))
		return;
	/* A closing brace has a comment already, with the function's name. */
	out->at -= strlen(line->shape == GRAPH_CLOSE_NAMED ? " */\n" : "\n");
	text_puts(out, line->shape == GRAPH_CLOSE_NAMED ? "" : " /*");
	if (has_caller) {
		text_puts(out, " <-");
		print_tracer_symbol(&renderer->evaluator.lookup, out,
		                    record_integer(&line->record, fields->retaddr), true);
	}
	if (has_value) {
		uint64_t value = return_value(line->retval);

		text_puts(out, kernel_has(machine, QUIRK_LABELLED_RETURN_VALUE) ? " ret=" : " = ");
		if (value >= -LAST_ERRNO &&
		    !(renderer->columns->flags & FTD_TEXT_FUNCGRAPH_RETVAL_HEX))
			text_signed(out, (int64_t)value);
		else
			text_hex(out, line->retval);
	}
	text_puts(out, " */\n");
}

HOT_INLINE void print_call(struct renderer *renderer, const struct graph_fields *fields,
                           const struct graph_line *line, struct text *out)
{
	const struct ftd_record *record = &line->record;
	const struct graph_event *places = graph_event_of(fields, record);
	bool is_interrupt = range_has(fields->irq_entry, load_integer(&places->func, record->data));
	enum graph_shape shape = line->shape;

	if (UNLIKELY(is_interrupt) && shape <= GRAPH_LEAF)
		print_interrupt_arrow(renderer, record, "==========>", out);
	print_prologue(renderer, record, out);
	if (shape == GRAPH_OPEN)
		text_puts(out, NO_DURATION);
	else
		print_duration(line->duration, out);
	int32_t depth = (int32_t)load_integer(&places->depth, record->data);

	if (UNLIKELY(fields->retval || fields->retaddr)) {
		/* The cache of bodies points into the text, so it must not see one that changes. */
		render_graph_body(renderer, line, indent_of(depth), out);
		annotate_call(renderer, fields, line, out);
	} else {
		print_graph_body(renderer, line, depth, out);
	}
	if (UNLIKELY(is_interrupt) && shape != GRAPH_OPEN)
		print_interrupt_arrow(renderer, record, "<==========", out);
}

void render_graph_line(struct renderer *renderer, const struct graph_fields *fields,
                       const struct graph_line *line, struct text *out)
{
	print_group_break(&line->record, out);
	if (LIKELY(line->shape >= GRAPH_OPEN)) {
		print_call(renderer, fields, line, out);
	} else if (line->shape == GRAPH_COMMENT) {
		print_prologue(renderer, &line->record, out);
		text_puts(out, NO_DURATION);
		print_graph_body(renderer, line, line->depth > 0 ? line->depth + 1LL : 0, out);
	} else if (line->shape == GRAPH_SWITCH) {
		print_task_switch(renderer->columns, line, out);
	} else {
		render_line(renderer, &line->record, out);
	}
}
