/* The answer to `profile`: its functions as a table, JSON or CSV, or else its stacks. */
#include "output/answers/printers.h"

#define SCREENFUL 17

static const struct {
	const char *name, *title, *unit, *headings[7];
} evidences[] = {
	[FROM_GRAPH] = { "function_graph",
	                 "Function graph",
	                 "calls",
	                 { ">self", ">share", ">total", ">off CPU", ">max", ">calls",
	                   "function" } },
	[FROM_TRACER] = { "function",
	                  "Function tracer",
	                  "calls",
	                  { ">calls", ">share", "function" } },
	[FROM_STACKS] = { "stacks",
	                  "Stack traces",
	                  "stacks",
	                  { ">stacks", ">share", ">innermost", "function" } },
};

static void print_times(struct printout *printout, const struct profile *profile)
{
	struct figure work = figure_duration(profile->capture, profile->time[ON_CPU]);
	struct figure sleep = figure_duration(profile->capture, profile->time[OFF_CPU]);

	if (model_has_switches(&profile->spans->model) || profile->time[OFF_CPU])
		printout_paragraph(printout, 2,
		                   "%s on the CPU, which the self times add up to, and %s off it.",
		                   work.text, sleep.text);
	else
		printout_paragraph(
			printout, 2,
			"%s in all. No sleep shows; to be sure of that, enable sched:sched_switch.",
			work.text);
}

static void print_unmeasured(struct printout *printout, const struct profile *profile)
{
	static const char *const reasons[] = {
		[FTD_SPAN_OPEN] = "still open at the end",
		[FTD_SPAN_VOID] = "across a loss or damage",
		[FTD_SPAN_NO_BEGIN] = "with no start in the trace",
		[FTD_SPAN_NO_END] = "with no end in the trace",
		[FTD_SPAN_EXITED] = "in which the task exited",
	};
	struct text *out = &printout->words;

	for (size_t fate = FTD_SPAN_OPEN; fate < ARRAY_SIZE(reasons); fate++) {
		if (profile->fates[fate])
			text_printf(out, "%s %s %s", text_size(out) ? "," : "Calls not measured:",
			            figure_count(profile->fates[fate]).text, reasons[fate]);
	}
	if (text_size(out))
		printout_paragraph(printout, 2, ".");
}

static void print_table(struct printout *printout, const struct profile *profile)
{
	enum evidence evidence = profile->evidence;
	struct table table = { .printout = printout, .next_is_worst = true };
	size_t rows = printout_rows(printout, profile->counted, SCREENFUL);

	text_printf(&printout->text, "%s   %s: %s   functions: %s\n", evidences[evidence].title,
	            evidences[evidence].unit, figure_count(profile->counts[evidence]).text,
	            figure_count(profile->counted).text);
	if (evidence == FROM_GRAPH) {
		print_times(printout, profile);
		print_unmeasured(printout, profile);
	}
	text_putc(&printout->text, '\n');
	memcpy(table.headings, evidences[evidence].headings, sizeof(evidences->headings));
	for (uint32_t i = 0; i < rows; i++) {
		const struct profile_function *function = profile_function(profile, i);
		uint64_t count = function->counts[evidence], self = function->self[ON_CPU];

		if (evidence == FROM_GRAPH)
			TABLE_CELLS(&table, figure_cell(&table, self).text,
			            figure_share(self, profile->time[ON_CPU]).text,
			            figure_cell(&table, function->total).text,
			            function->off_cpu ? figure_cell(&table, function->off_cpu).text
			                              : "-",
			            figure_cell(&table, function->max).text);
		table_count(&table, count);
		if (evidence != FROM_GRAPH)
			table_string(&table, figure_share(count, profile->counts[evidence]).text);
		if (evidence == FROM_STACKS)
			table_count(&table, function->innermost);
		table_add(&table, function->term.text);
	}
	table_finish(&table, profile->counted - rows, "functions");
}

static void put_profile(struct document *doc, const struct profile *profile)
{
	size_t rows = printout_rows(doc->printout, profile->counted, 0);
	enum evidence evidence = profile->evidence;
	bool is_timed = evidence == FROM_GRAPH;

	doc_string(doc, "source", evidences[evidence].name);
	doc_number(doc, "count", profile->counts[evidence]);
	doc_object(doc, "unmeasured");
	doc_fates(doc, profile->fates);
	doc_end(doc);
	doc_rows(doc, "functions", "name,calls,total,self,max,off_cpu,self_off_cpu,innermost");
	for (uint32_t i = 0; doc_row(doc, i < rows); i++) {
		const struct profile_function *function = profile_function(profile, i);

		doc_text(doc, "name", function->term.text);
		doc_number(doc, "calls", function->counts[evidence]);
		doc_number(if_known(doc, is_timed), "total", function->total);
		doc_number(if_known(doc, is_timed), "self", function->self[ON_CPU]);
		doc_number(if_known(doc, is_timed), "max", function->max);
		doc_number(if_known(doc, is_timed), "off_cpu", function->off_cpu);
		doc_number(if_known(doc, is_timed), "self_off_cpu", function->self[OFF_CPU]);
		doc_number(if_known(doc, evidence == FROM_STACKS), "innermost",
		           function->innermost);
	}
}

/* Folded stacks have no escapes, so what would end a frame or a line gives way. */
static void put_frame(struct view name, struct text *out)
{
	char *start = out->at;

	text_put(out, name.data, name.size);
	for (char *at = start; at < out->at; at++) {
		if (*at == ';' || *at == '\n' || *at == '\t')
			*at = '_';
	}
	escape_controls(out, start);
}

/* As flamegraph.pl and speedscope read them: "task;outer;inner WEIGHT". */
static void print_folded(struct printout *printout, const struct profile *profile)
{
	const struct map *tree = &profile->trees[profile->evidence];
	const struct tree_node *nodes = tree->items;
	AUTO_FREE uint32_t *names =
		allocated(calloc(tree->count, sizeof(*names)), &printout->job->error);
	struct text *out = &printout->text;

	for (uint32_t node = 1; names && node < tree->count && printout_spill(printout); node++) {
		for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++) {
			uint64_t weight = nodes[node].weights[activity];
			size_t depth = 0;

			if (!weight)
				continue;
			for (uint32_t at = node; at != TREE_ROOT; at = nodes[at].parent)
				names[depth++] = nodes[at].name;
			while (depth--) {
				put_frame(profile_function(profile, names[depth])->term.text, out);
				text_puts(out, depth ? ";" : "");
			}
			text_puts(out, activity == OFF_CPU ? ";[off-cpu] " : " ");
			text_decimal(out, weight);
			text_putc(out, '\n');
		}
	}
}

bool write_profile(struct write_job *job, struct document *doc)
{
	enum ftd_output output = job->options.output;
	CLEANUP(profile_free)
	struct profile profile = { .has_trees = output == FTD_OUTPUT_FOLDED ||
		                                output == FTD_OUTPUT_FLAME };
	CLEANUP(spans_free) struct spans *spans = answer_spans(job);

	if (!spans || !profile_watch(&profile, spans, &job->error) ||
	    !answer_read(job, spans, UINT64_MAX) || !spans_finish(spans, &job->error) ||
	    !profile_finish(&profile, &job->error))
		return false;
	if (output == FTD_OUTPUT_TEXT)
		print_table(doc->printout, &profile);
	else if (output == FTD_OUTPUT_FOLDED)
		print_folded(doc->printout, &profile);
	else if (output == FTD_OUTPUT_FLAME)
		print_flame(doc->printout, &profile);
	else
		put_profile(doc, &profile);
	return true;
}
