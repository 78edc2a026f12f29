/*
 * The kernel's text: lines in columns, or a call graph. The graph's planner follows each CPU's
 * records in order, as the kernel's iterator does, and notes on each line how it is to be drawn.
 */
#include "output/pipeline.h"
#include "text/graph.h"

struct graph {
	struct graph_fields fields;
	struct graph_cpu *cpus;
};

static void plan_task_switch(struct graph_cpu *cpu, struct planner *planner,
                             const struct ftd_record *record)
{
	if (cpu->started) {
		struct graph_line *line = PLANNER_ADD(planner, struct graph_line);

		*line = (struct graph_line){ .shape = GRAPH_SWITCH, .previous_pid = cpu->pid };
		memcpy(line->previous_comm, cpu->comm, GRAPH_COMM_SIZE);
		planner_copy(planner, &line->record, record);
	}
	cpu->started = true;
	cpu->pid = record->pid;
}

HOT_INLINE struct graph_line *add_line(struct planner *planner, struct lane *lane,
                                       enum graph_shape shape)
{
	struct graph_line *line = PLANNER_ADD(planner, struct graph_line);

	planner_take(planner, lane, &line->record);
	line->shape = shape;
	return line;
}

HOT_INLINE void plan_call(const struct graph_fields *fields, const struct graph_event *places,
                          struct graph_cpu *cpu, struct planner *planner, struct lane *lane)
{
	struct graph_line *line = add_line(planner, lane, GRAPH_OPEN);

	graph_shape_call(fields, places, cpu, line, &lane->head);
	if (line->shape == GRAPH_LEAF)
		planner_pass(planner, lane);
}

static void plan_graph(void *state, struct planner *planner, struct lane *lane)
{
	const struct graph *graph = state;
	const struct ftd_record *head = &lane->head;
	struct graph_cpu *cpu = &graph->cpus[head->lane];

	/* A group of context is read by itself, so it refers to no line of the group before it. */
	if (UNLIKELY(head->opens_group))
		memset(graph->cpus, 0, planner->merge->count * sizeof(*graph->cpus));
	if (UNLIKELY(!graph_draws(head))) {
		add_line(planner, lane, GRAPH_PLAIN);
		return;
	}
	if (UNLIKELY(head->pid != cpu->pid || !cpu->started))
		plan_task_switch(cpu, planner, head);
	memcpy(cpu->comm, head->comm, GRAPH_COMM_SIZE);
	const struct graph_event *places = graph_event_of(&graph->fields, head);

	if (LIKELY(places))
		plan_call(&graph->fields, places, cpu, planner, lane);
	else
		add_line(planner, lane, GRAPH_COMMENT)->depth = cpu->depth;
}

static void draw_graph(const void *state, struct renderer *renderer, const void *item,
                       struct text *out)
{
	render_graph_line(renderer, &((const struct graph *)state)->fields, item, out);
}

static void draw_line(const void *state UNUSED, struct renderer *renderer, const void *item,
                      struct text *out)
{
	print_group_break(item, out);
	render_line(renderer, item, out);
}

static void print_header(void *graph, struct renderer *renderer, struct text *out)
{
	const struct columns *columns = renderer->columns;

	text_printf(out, "# tracer: %s\n#\n", columns->capture->facts->tracer);
	if (graph)
		print_graph_legend(columns, out);
	else if (!columns->prints_as_read)
		print_legend(columns, out);
	else if (columns->capture->contents.legend)
		text_puts(out, columns->capture->contents.legend);
}

static bool write_graph(struct write_job *job, const struct columns *columns)
{
	AUTO_FREE struct graph_cpu *cpus = calloc(lane_count(job->capture) + 1, sizeof(*cpus));
	const struct symbol_table *symbols = symbols_table(&job->capture->facts->symbols);
	struct graph graph = { .cpus = cpus };

	if (!cpus)
		return error_no_memory(&job->error);
	graph_fields_init(&graph.fields, columns);
	if (symbols)
		graph.fields.irq_entry = kernel_part(symbols, LANDMARK_IRQ_START);
	return pipeline_run(job, &(struct pipeline_stages){ .columns = columns,
	                                                    .state = &graph,
	                                                    .item_size = sizeof(struct graph_line),
	                                                    .plan = plan_graph,
	                                                    .render = draw_graph,
	                                                    .begin = print_header });
}

bool write_text(struct write_job *job)
{
	struct columns columns;

	/* A plugin may keep state from one record to the next, so it must see them in order. */
	if (job->capture->catalog->plugins)
		job->options.threads = 1;
	if (!columns_init(&columns, job->capture, job->options.text_flags, &job->error))
		return false;
	if (prints_graph(&columns))
		return write_graph(job, &columns);
	return pipeline_run(job, &(struct pipeline_stages){ .columns = &columns,
	                                                    .render = draw_line,
	                                                    .begin = print_header });
}
