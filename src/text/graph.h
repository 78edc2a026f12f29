/*
 * The function graph (trace_functions_graph.c). A line depends on the records before and after it
 * on its CPU, so a planner follows the records in order and notes on each what its line needs.
 * After that, lines can be drawn in any order, on any thread. The planner is in output/text.c. It
 * owns the struct graph_fields, which borrows from the capture.
 */
#pragma once

#include "text/line.h"

#define GRAPH_DEPTHS 50 /* FTRACE_RETFUNC_DEPTH */

#define GRAPH_COMM_SIZE 7 /* the most of a name that the graph shows */

enum graph_shape {
	GRAPH_PLAIN,  /* a line as outside the graph */
	GRAPH_SWITCH, /* the notice before the first record of another task */
	GRAPH_COMMENT,
	GRAPH_OPEN,
	GRAPH_LEAF,
	GRAPH_CLOSE,
	GRAPH_CLOSE_NAMED, /* its opening is not in the trace */
};

/* A record, and what the planner has learnt from those around it. */
struct graph_line {
	struct ftd_record record;
	enum graph_shape shape;
	int32_t previous_pid; /* of a switch */
	union {
		char previous_comm[GRAPH_COMM_SIZE];
		int32_t depth;     /* of a comment */
		uint64_t duration; /* of a leaf or a close */
	};
	uint64_t retval; /* likewise, if it is to be shown */
};

/* Where the graph's records keep their numbers. An event that is missing or unusable is NULL. */
struct graph_fields {
	struct graph_event {
		const struct ftd_event *event;
		struct integer_place func, depth;
	} entry, retaddr_entry, exit;
	struct integer_place calltime, rettime;
	struct address_range irq_entry;
	/* These are NULL unless an option asks for them. */
	const struct ftd_field *retval, *retaddr;
	enum graph_shape close; /* of a call whose opening is in the trace */
};

/* What the kernel's struct fgraph_cpu_data remembers. */
struct graph_cpu {
	bool started;
	int32_t pid, depth;
	char comm[GRAPH_COMM_SIZE];
	uint64_t open_functions[GRAPH_DEPTHS];
};

static inline bool prints_graph(const struct columns *columns)
{
	return columns->capture->is_call_graph && !(columns->flags & FTD_TEXT_FIELDS) &&
	       !columns->prints_as_read;
}

/* The others print as they do outside a graph. */
HOT_INLINE bool graph_draws(const struct ftd_record *record)
{
	return record->event && record->event->class != EVENT_FUNCTION &&
	       record->event->class != EVENT_STACK && record->event->class != EVENT_LOG;
}

void graph_fields_init(struct graph_fields *fields, const struct columns *columns);

HOT_INLINE const struct graph_event *graph_event_of(const struct graph_fields *fields,
                                                    const struct ftd_record *record)
{
	const struct ftd_event *event = record->event;

	return event == fields->exit.event            ? &fields->exit
	       : event == fields->entry.event         ? &fields->entry
	       : event == fields->retaddr_entry.event ? &fields->retaddr_entry
	                                              : NULL;
}

HOT_INLINE void graph_note_return(const struct graph_fields *fields, struct graph_line *line,
                                  const struct ftd_record *exit)
{
	line->duration = load_integer(&fields->rettime, exit->data) -
	                 load_integer(&fields->calltime, exit->data);
	if (UNLIKELY(fields->retval))
		line->retval = record_integer(exit, fields->retval);
}

/* A call whose return is the very next record on its CPU, selected or not, is one line. */
HOT_INLINE bool is_leaf(const struct graph_fields *fields, const struct ftd_record *next,
                        int32_t pid, uint64_t function)
{
	return next->event && next->event == fields->exit.event && !next->follows_gap &&
	       !next->opens_group && next->pid == pid &&
	       load_integer(&fields->exit.func, next->data) == function;
}

/* `next` follows the line's record on its CPU. A leaf's line stands for that one too. */
HOT_INLINE void graph_shape_call(const struct graph_fields *fields,
                                 const struct graph_event *places, struct graph_cpu *cpu,
                                 struct graph_line *line, const struct ftd_record *next)
{
	const struct ftd_record *record = &line->record;
	uint64_t function = load_integer(&places->func, record->data), unlisted = function;
	uint32_t depth = (uint32_t)load_integer(&places->depth, record->data);
	uint64_t *open = depth < GRAPH_DEPTHS ? &cpu->open_functions[depth] : &unlisted;

	line->shape = GRAPH_OPEN;
	if (places == &fields->exit) {
		line->shape = *open == function ? fields->close : GRAPH_CLOSE_NAMED;
		graph_note_return(fields, line, record);
	} else if (is_leaf(fields, next, record->pid, function)) {
		line->shape = GRAPH_LEAF;
		graph_note_return(fields, line, next);
	}
	*open = line->shape == GRAPH_OPEN ? function : 0;
	cpu->depth = (int32_t)(depth - (line->shape != GRAPH_OPEN));
}

void print_graph_legend(const struct columns *columns, struct text *out);
void render_graph_line(struct renderer *renderer, const struct graph_fields *fields,
                       const struct graph_line *line, struct text *out);
