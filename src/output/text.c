/* The kernel's text: lines in columns, or a call graph. */
#include "output/pipeline.h"
#include "text/graph.h"

/* What the kernel's struct fgraph_cpu_data remembers. */
struct graph_cpu {
	bool started;
	int32_t pid, depth;
	char comm[COMM_SIZE];
	uint64_t open_functions[GRAPH_DEPTHS];
};

struct graph {
	struct graph_fields fields;
	struct graph_cpu *cpus;
};

static void plan_task_switch(struct graph_cpu *cpu, struct slice *slice,
                             const struct ftd_record *record)
{
	if (cpu->started) {
		struct ftd_record before = { .kind = RECORD_TASK_SWITCH,
			                     .cpu = record->cpu,
			                     .pid = cpu->pid };

		memcpy(before.comm, cpu->comm, COMM_SIZE);
		slice_add(slice, &before);
	}
	cpu->started = true;
	cpu->pid = record->pid;
}

/* A call whose return is the very next record on its CPU is drawn as one line. */
HOT_INLINE bool is_leaf(const struct graph_fields *fields, const struct lane *lane, int32_t pid,
                        uint64_t function)
{
	const struct ftd_record *next = &lane->head;

	return next->event && next->event == fields->exit.event && next->pid == pid &&
	       load_integer(&fields->exit.func, next->data) == function;
}

HOT_INLINE void plan_call(const struct graph_fields *fields, const struct graph_event *places,
                          struct graph_cpu *cpu, struct planner *planner, struct lane *lane)
{
	struct ftd_record *record = planner_take(planner, lane);
	uint64_t function = load_integer(&places->func, record->data), unlisted = function;
	uint32_t depth = (uint32_t)load_integer(&places->depth, record->data);
	uint64_t *open = depth < GRAPH_DEPTHS ? &cpu->open_functions[depth] : &unlisted;

	if (places == &fields->exit) {
		record->shape = *open == function ? GRAPH_CLOSE : GRAPH_CLOSE_NAMED;
		record->detail = graph_duration(fields, record);
	} else if (is_leaf(fields, lane, record->pid, function)) {
		record->shape = GRAPH_LEAF;
		record->detail = graph_duration(fields, &lane->head);
		planner_pass(planner, lane);
	} else {
		record->shape = GRAPH_OPEN;
	}
	*open = record->shape == GRAPH_OPEN ? function : 0;
	cpu->depth = (int32_t)(depth - (record->shape != GRAPH_OPEN));
}

static void plan_graph(void *state, struct planner *planner, struct lane *lane)
{
	const struct graph *graph = state;
	const struct ftd_record *head = &lane->head;
	struct graph_cpu *cpu = &graph->cpus[head->lane];

	if (UNLIKELY(!head->event || head->event->class == EVENT_FUNCTION ||
	             head->event->class == EVENT_STACK)) {
		planner_take(planner, lane);
		return;
	}
	if (UNLIKELY(head->pid != cpu->pid || !cpu->started))
		plan_task_switch(cpu, planner->slice, head);
	memcpy(cpu->comm, head->comm, COMM_SIZE);
	const struct graph_event *places = graph_event_of(&graph->fields, head);

	if (LIKELY(places)) {
		plan_call(&graph->fields, places, cpu, planner, lane);
	} else {
		struct ftd_record *comment = planner_take(planner, lane);

		comment->shape = GRAPH_COMMENT;
		comment->detail = (uint64_t)cpu->depth;
	}
}

static void draw_graph(const void *state, struct renderer *renderer, const struct ftd_record *item,
                       struct text *out)
{
	render_graph_line(renderer, &((const struct graph *)state)->fields, item, out);
}

static void draw_line(const void *state, struct renderer *renderer, const struct ftd_record *item,
                      struct text *out)
{
	(void)state;
	print_group_break(item, out);
	render_line(renderer, item, out);
}

static void print_header(void *graph, struct renderer *renderer, struct text *out)
{
	text_printf(out, "# tracer: %s\n#\n", renderer->columns->capture->facts->tracer);
	if (graph)
		print_graph_legend(renderer->columns, out);
	else
		print_legend(renderer->columns, out);
}

static bool write_graph(struct write_job *job, const struct columns *columns)
{
	AUTO_FREE struct graph_cpu *cpus = calloc(cpu_count(job->capture) + 1, sizeof(*cpus));
	const struct symbol_table *symbols = symbols_table(&job->capture->facts->symbols);
	struct graph graph = { .cpus = cpus };

	if (!cpus)
		return error_no_memory(&job->error);
	graph_fields_init(&graph.fields, job->capture);
	if (symbols)
		graph.fields.irq_entry = symbols->irq_entry;
	return pipeline_run(job, &(struct pipeline_stages){ .columns = columns,
	                                                    .state = &graph,
	                                                    .plan = plan_graph,
	                                                    .render = draw_graph,
	                                                    .begin = print_header });
}

bool write_text(struct write_job *job)
{
	struct columns columns;

	if (!columns_init(&columns, job->capture, job->options.text_flags, &job->error))
		return false;
	if (job->capture->is_call_graph && !(columns.flags & FTD_TEXT_FIELDS))
		return write_graph(job, &columns);
	return pipeline_run(job, &(struct pipeline_stages){ .columns = &columns,
	                                                    .render = draw_line,
	                                                    .begin = print_header });
}
