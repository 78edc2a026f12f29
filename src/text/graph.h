/*
 * The function graph (trace_functions_graph.c). A line depends on the records before and after it
 * on its CPU, so a planner follows the records in order and notes on each what its line needs.
 * After that, lines can be drawn in any order, on any thread. The planner is in output/graph.c. It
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
};

/* Where the graph's records keep their numbers. An event that is missing or unusable is NULL. */
struct graph_fields {
	struct graph_event {
		const struct ftd_event *event;
		struct integer_place func, depth;
	} entry, retaddr_entry, exit;
	struct integer_place calltime, rettime;
	struct address_range irq_entry;
};

void graph_fields_init(struct graph_fields *fields, const struct ftd_capture *capture);

HOT_INLINE const struct graph_event *graph_event_of(const struct graph_fields *fields,
                                                    const struct ftd_record *record)
{
	const struct ftd_event *event = record->event;

	return event == fields->exit.event            ? &fields->exit
	       : event == fields->entry.event         ? &fields->entry
	       : event == fields->retaddr_entry.event ? &fields->retaddr_entry
	                                              : NULL;
}

HOT_INLINE uint64_t graph_duration(const struct graph_fields *fields, const struct ftd_record *exit)
{
	return load_integer(&fields->rettime, exit->data) -
	       load_integer(&fields->calltime, exit->data);
}

void print_graph_legend(const struct columns *columns, struct text *out);
void render_graph_line(struct renderer *renderer, const struct graph_fields *fields,
                       const struct graph_line *line, struct text *out);
