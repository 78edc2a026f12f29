/* The answer to `profile`: its functions as a table, JSON or CSV, or else its stacks. */
#include "analysis/profile/gather.h"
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

struct rank {
	uint64_t first, second; /* what it is ranked by */
	const struct profile_function *function;
};

struct ranking {
	const struct profile *profile;
	enum evidence evidence;
	LIST(struct rank) ranks;
	size_t shown;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	if (a->first != b->first)
		return COMPARE(b->first, a->first);
	return a->second != b->second
	               ? COMPARE(b->second, a->second)
	               : compare_texts(a->function->term.text, b->function->term.text);
}

static bool rank_functions(struct ranking *ranking)
{
	const struct profile *profile = ranking->profile;

	for (uint32_t name = 0; name < profile->functions.map.count; name++) {
		const struct profile_function *function = profile_function(profile, name);
		uint64_t count = function->counts[ranking->evidence];
		const struct rank ranks[] = {
			[FROM_GRAPH] = { function->self[ON_CPU], function->total, function },
			[FROM_TRACER] = { count, 0, function },
			[FROM_STACKS] = { count, function->innermost, function },
		};

		if (!count)
			continue;
		struct rank *rank = LIST_ADD(&ranking->ranks);

		if (!rank)
			return false;
		*rank = ranks[ranking->evidence];
	}
	LIST_SORT(&ranking->ranks, compare_ranks);
	return true;
}

static void print_times(const struct profile *profile, struct printout *printout)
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

static void print_unmeasured(const struct profile *profile, struct printout *printout)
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

static void print_heading(const struct ranking *ranking, struct printout *printout)
{
	const struct profile *profile = ranking->profile;

	text_printf(&printout->text, "%s   %s: %s   functions: %s\n",
	            evidences[ranking->evidence].title, evidences[ranking->evidence].unit,
	            figure_count(profile->counts[ranking->evidence]).text,
	            figure_count(ranking->ranks.count).text);
	if (ranking->evidence == FROM_GRAPH) {
		print_times(profile, printout);
		print_unmeasured(profile, printout);
	}
	text_putc(&printout->text, '\n');
}

static void add_row(const struct ranking *ranking, const struct profile_function *function,
                    struct table *table)
{
	const struct profile *profile = ranking->profile;
	uint64_t count = function->counts[ranking->evidence];

	if (ranking->evidence == FROM_GRAPH) {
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
		table_string(table, figure_share(count, profile->counts[ranking->evidence]).text);
	}
	if (ranking->evidence == FROM_STACKS)
		table_count(table, function->innermost);
	table_add(table, function->term.text);
}

static void print_table(const struct ranking *ranking, struct printout *printout)
{
	static const char *const headings[][8] = {
		[FROM_GRAPH] = { ">self", ">share", ">total", ">off CPU", ">max", ">calls",
		                 "function" },
		[FROM_TRACER] = { ">calls", ">share", "function" },
		[FROM_STACKS] = { ">stacks", ">share", ">innermost", "function" },
	};
	struct table table = { .printout = printout, .next_is_worst = true };

	memcpy(table.headings, headings[ranking->evidence], sizeof(headings[0]));
	for (size_t i = 0; i < ranking->shown; i++)
		add_row(ranking, ranking->ranks.items[i].function, &table);
	print_heading(ranking, printout);
	table_finish(&table, ranking->ranks.count - ranking->shown, "functions");
}

static void put_function(struct document *doc, const struct profile_function *function,
                         enum evidence evidence)
{
	bool is_timed = evidence == FROM_GRAPH;

	doc_object(doc, NULL);
	doc_text(doc, "name", function->term.text);
	doc_number(doc, "calls", function->counts[evidence]);
	doc_duration(if_known(doc, is_timed), "total", function->total);
	doc_duration(if_known(doc, is_timed), "self", function->self[ON_CPU]);
	doc_duration(if_known(doc, is_timed), "max", function->max);
	doc_duration(if_known(doc, is_timed), "off_cpu", function->off_cpu);
	doc_duration(if_known(doc, is_timed), "self_off_cpu", function->self[OFF_CPU]);
	doc_number(if_known(doc, evidence == FROM_STACKS), "innermost", function->innermost);
	doc_end(doc);
}

static void print_document(const struct ranking *ranking, struct printout *printout)
{
	struct document *doc = &(struct document){ .printout = printout };
	const struct profile *profile = ranking->profile;

	doc_object(doc, NULL);
	doc_string(doc, "source", evidences[ranking->evidence].name);
	doc_number(doc, "count", profile->counts[ranking->evidence]);
	doc_object(doc, "unmeasured");
	doc_fates(doc, profile->fates);
	doc_end(doc);
	doc_rows(doc, "functions", "name,calls,total,self,max,off_cpu,self_off_cpu,innermost");
	for (size_t i = 0; i < ranking->shown; i++)
		put_function(doc, ranking->ranks.items[i].function, ranking->evidence);
	doc_end(doc);
	doc_end(doc);
}

static void print_functions(const struct profile *profile, enum evidence evidence,
                            struct printout *printout)
{
	struct ranking ranking = { .profile = profile, .evidence = evidence };

	if (rank_functions(&ranking)) {
		ranking.shown = printout_rows(printout, ranking.ranks.count, SCREENFUL);
		(printout->job->options.output == FTD_OUTPUT_TEXT ? print_table : print_document)(
			&ranking, printout);
	} else {
		printout_no_memory(printout);
	}
	free(ranking.ranks.items);
}

/* The best that is selected; else the best in the capture, which makes an empty answer. */
static bool choose_evidence(const struct profile *profile, struct write_job *job,
                            enum evidence *evidence)
{
	static const enum evidence for_functions[] = { FROM_GRAPH, FROM_TRACER, FROM_STACKS };
	static const enum evidence for_trees[] = { FROM_GRAPH, FROM_STACKS, FROM_TRACER };

	for (size_t i = 0; i < 2 * (size_t)EVIDENCE_KINDS; i++) {
		*evidence = (profile->has_trees ? for_trees : for_functions)[i % EVIDENCE_KINDS];
		if (i < EVIDENCE_KINDS ? profile->counts[*evidence]
		                       : profile->has_evidence[*evidence])
			return true;
	}
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s: there are no calls or stack traces to make a profile from; enable the tracer function_graph (or function, or options/stacktrace for events), and trace again",
		job->capture->contents.path);
}

bool write_profile(struct write_job *job)
{
	enum ftd_output output = job->options.output;
	CLEANUP(printout_free) struct printout printout = { 0 };
	CLEANUP(profile_free) struct profile profile = { 0 };
	enum evidence evidence;

	if (!printout_open(&printout, job) ||
	    !profile_open(&profile, job->capture, job->selection,
	                  output == FTD_OUTPUT_FOLDED || output == FTD_OUTPUT_FLAME,
	                  job->options.threads, &job->error) ||
	    !answer_read(job, profile.spans, UINT64_MAX, profile_add_record, &profile) ||
	    !profile_finish(&profile, &job->error) || !choose_evidence(&profile, job, &evidence))
		return false;
	if (output == FTD_OUTPUT_FOLDED)
		print_folded(&profile, evidence, &printout);
	else if (output == FTD_OUTPUT_FLAME)
		print_flame(&profile, evidence, &printout);
	else
		print_functions(&profile, evidence, &printout);
	return printout_finish(&printout);
}
