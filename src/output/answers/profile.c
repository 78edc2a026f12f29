/* The answer to `profile`: its functions as a table, JSON or CSV, or else its stacks. */
#include "output/answers/document.h"
#include "output/answers/printers.h"
#include "output/answers/reading.h"
#include "output/answers/table.h"

#define SCREENFUL 17

static const struct {
	const char *name, *title, *unit;
} evidences[] = {
	[FROM_GRAPH] = { "function_graph", "Function graph", "calls" },
	[FROM_TRACER] = { "function", "Function tracer", "calls" },
	[FROM_STACKS] = { "stacks", "Stack traces", "stacks" },
};

static void print_times(struct printout *printout, const struct profile *profile)
{
	struct figure work = figure_duration(profile->capture, profile->time[ON_CPU]);
	struct figure sleep = figure_duration(profile->capture, profile->time[OFF_CPU]);

	if (profile->has_switches || profile->time[OFF_CPU])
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

static void print_heading(struct printout *printout, const struct profile *profile)
{
	text_printf(&printout->text, "%s   %s: %s   functions: %s\n",
	            evidences[profile->evidence].title, evidences[profile->evidence].unit,
	            figure_count(profile->counts[profile->evidence]).text,
	            figure_count(profile->ranked.count).text);
	if (profile->evidence == FROM_GRAPH) {
		print_times(printout, profile);
		print_unmeasured(printout, profile);
	}
	text_putc(&printout->text, '\n');
}

static void add_row(const struct profile *profile, const struct profile_function *function,
                    struct table *table)
{
	uint64_t count = function->counts[profile->evidence];

	if (profile->evidence == FROM_GRAPH) {
		table_duration(table, function->self[ON_CPU]);
		table_string(table,
		             figure_share(function->self[ON_CPU], profile->time[ON_CPU]).text);
		table_duration(table, function->total);
		if (function->off_cpu)
			table_duration(table, function->off_cpu);
		else
			table_string(table, "-");
		table_duration(table, function->max);
		table_count(table, count);
	} else {
		table_count(table, count);
		table_string(table, figure_share(count, profile->counts[profile->evidence]).text);
	}
	if (profile->evidence == FROM_STACKS)
		table_count(table, function->innermost);
	table_add(table, function->term.text);
}

static void print_table(struct printout *printout, const struct profile *profile)
{
	static const char *const headings[][8] = {
		[FROM_GRAPH] = { ">self", ">share", ">total", ">off CPU", ">max", ">calls",
		                 "function" },
		[FROM_TRACER] = { ">calls", ">share", "function" },
		[FROM_STACKS] = { ">stacks", ">share", ">innermost", "function" },
	};
	struct table table = { .printout = printout, .next_is_worst = true };
	size_t rows = printout_rows(printout, profile->ranked.count, SCREENFUL);

	memcpy(table.headings, headings[profile->evidence], sizeof(headings[0]));
	for (size_t i = 0; i < rows; i++)
		add_row(profile, profile->ranked.items[i], &table);
	print_heading(printout, profile);
	table_finish(&table, profile->ranked.count - rows, "functions");
}

static void put_profile(struct document *doc, const struct profile *profile)
{
	size_t rows = printout_rows(doc->printout, profile->ranked.count, 0);
	enum evidence evidence = profile->evidence;
	bool is_timed = evidence == FROM_GRAPH;

	doc_string(doc, "source", evidences[evidence].name);
	doc_number(doc, "count", profile->counts[evidence]);
	doc_object(doc, "unmeasured");
	doc_fates(doc, profile->fates);
	doc_end(doc);
	doc_rows(doc, "functions", "name,calls,total,self,max,off_cpu,self_off_cpu,innermost");
	for (size_t i = 0; doc_row(doc, i < rows); i++) {
		const struct profile_function *function = profile->ranked.items[i];

		doc_text(doc, "name", function->term.text);
		doc_number(doc, "calls", function->counts[evidence]);
		doc_duration(if_known(doc, is_timed), "total", function->total);
		doc_duration(if_known(doc, is_timed), "self", function->self[ON_CPU]);
		doc_duration(if_known(doc, is_timed), "max", function->max);
		doc_duration(if_known(doc, is_timed), "off_cpu", function->off_cpu);
		doc_duration(if_known(doc, is_timed), "self_off_cpu", function->self[OFF_CPU]);
		doc_number(if_known(doc, evidence == FROM_STACKS), "innermost",
		           function->innermost);
	}
}

bool write_profile(struct write_job *job, struct document *doc)
{
	enum ftd_output output = job->options.output;
	CLEANUP(profile_free)
	struct profile profile = { .has_trees = output == FTD_OUTPUT_FOLDED ||
		                                output == FTD_OUTPUT_FLAME };
	CLEANUP(spans_free) struct spans *spans = NULL;

	if (!(spans = answer_spans(job)) || !profile_watch(&profile, spans, &job->error) ||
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
