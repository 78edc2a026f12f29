#include "output/graph.h"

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
			                     .lane = record->lane,
			                     .pid = cpu->pid };

		memcpy(before.comm, cpu->comm, COMM_SIZE);
		slice_add(slice, &before);
	}
	cpu->started = true;
	cpu->pid = record->pid;
}

/* A call whose return is the very next record on its CPU, selected or not, is one line. */
HOT_INLINE bool is_leaf(const struct graph_fields *fields, const struct lane *lane, int32_t pid,
                        uint64_t function)
{
	const struct ftd_record *next = &lane->head;

	return next->event && next->event == fields->exit.event && !next->follows_gap &&
	       !next->opens_group && next->pid == pid &&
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

/* A group of context is read by itself, so it refers to no line of the group before it. */
static void forget_lines(const struct graph *graph, size_t lanes)
{
	memset(graph->cpus, 0, lanes * sizeof(*graph->cpus));
}

static void plan_graph(void *state, struct planner *planner, struct lane *lane)
{
	const struct graph *graph = state;
	const struct ftd_record *head = &lane->head;
	struct graph_cpu *cpu = &graph->cpus[head->lane];

	if (UNLIKELY(head->opens_group))
		forget_lines(graph, planner->merge->count);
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
	print_group_break(item, out);
	render_graph_line(renderer, &((const struct graph *)state)->fields, item, out);
}

static void print_header(void *state, struct renderer *renderer, struct text *out)
{
	(void)state;
	text_printf(out, "# tracer: %s\n#\n", renderer->columns->capture->facts->tracer);
	print_graph_legend(renderer->columns, out);
}

bool write_graph(struct write_job *job, const struct columns *columns)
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
