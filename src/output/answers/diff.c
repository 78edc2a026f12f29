/* The answer to `diff`, as a table, JSON or CSV. */
#include "analysis/diff/diff.h"

#include "output/answers/printers.h"

#define SCREENFUL 16
#define WORK_OF_SIDE 1000000

static const char *const side_words[CAPTURES] = { "good", "bad" };

static bool is_only_in(const struct diff *diff, enum which side, const struct span_kind *kind)
{
	return diff->sides[side].sources & ~diff->sides[!side].sources & FTD_SPAN_BIT(kind->id);
}

static void add_value(struct table *table, const char *measure, uint64_t value)
{
	if (equal(measure, "count"))
		table_count(table, value);
	else if (equal(measure, "share"))
		table_printf(table, "%s%%", figure_count(value).text);
	else
		table_string(table, figure_cell(table, value).text);
}

static void add_row(struct table *table, const struct ftd_change *change)
{
	bool has_totals = change->before.total || change->after.total;

	table_string(table, change->what);
	table_printf(table, "%s%s%s", change->name, change->error ? " " : "",
	             change->error ? change->error : "");
	table_string(table, change->error ? "failures" : change->measure);
	add_value(table, change->measure, change->before.value);
	add_value(table, change->measure, change->after.value);
	TABLE_CELLS(table, has_totals ? figure_cell(table, change->before.total).text : "",
	            has_totals ? figure_cell(table, change->after.total).text : "");
}

static void print_table(struct printout *printout, const struct diff *diff)
{
	size_t rows = printout_rows(printout, diff->changes.count, SCREENFUL);
	struct table table = { .printout = printout,
		               .headings = { "what", "name", "change", ">good", ">bad",
		                             ">good total", ">bad total" },
		               .next_is_worst = true };

	for (enum which side = GOOD; side < CAPTURES; side++) {
		const char *before = "; only this one has";

		text_printf(&printout->words, "%s: %s records", side == GOOD ? "Good" : "Bad",
		            figure_count(diff->sides[side].records).text);
		if (diff->sides[side].length)
			text_printf(
				&printout->words, " in %s",
				figure_duration(printout->capture, diff->sides[side].length).text);
		for (size_t i = 0; i < SPAN_KINDS; i++) {
			if (!is_only_in(diff, side, &span_kinds[i]))
				continue;
			text_printf(&printout->words, "%s %s", before, span_kinds[i].name);
			before = ",";
		}
		printout_end_paragraph(printout, 2, COLOR_NONE);
	}
	text_puts(&printout->text, rows ? "\n" : "\nNothing changed by more than noise.\n");
	for (size_t i = 0; i < rows; i++)
		add_row(&table, &diff->changes.items[i].is);
	if (rows)
		table_finish(&table, diff->changes.count - rows, "changes");
}

static void put_side(struct document *doc, const char *key, const struct ftd_change_side *side)
{
	doc_object(doc, key);
	doc_number(doc, "count", side->count);
	doc_number(if_known(doc, side->total), "total", side->total);
	doc_number(if_known(doc, side->total), "p50", side->median);
	doc_end(doc);
}

static void put_diff(struct document *doc, const struct diff *diff)
{
	for (enum which side = GOOD; side < CAPTURES; side++) {
		doc_object(doc, side_words[side]);
		doc_number(doc, "records", diff->sides[side].records);
		doc_number(if_known(doc, diff->sides[side].length), "length",
		           diff->sides[side].length);
		doc_array(doc, "only");
		for (size_t i = 0; i < SPAN_KINDS; i++) {
			if (is_only_in(diff, side, &span_kinds[i]))
				doc_string(doc, NULL, span_kinds[i].name);
		}
		doc_end(doc);
		doc_end(doc);
	}
	doc_rows(doc, "changes",
	         "what,name,error,measure,before,after,good_count=good.count,good_total=good.total,"
	         "good_p50=good.p50,bad_count=bad.count,bad_total=bad.total,bad_p50=bad.p50");
	for (size_t i = 0; doc_row(doc, i < printout_rows(doc->printout, diff->changes.count, 0));
	     i++) {
		const struct ftd_change *change = &diff->changes.items[i].is;

		doc_string(doc, "what", change->what);
		doc_string(doc, "name", change->name);
		doc_string(doc, "error", change->error);
		doc_string(doc, "measure", change->measure);
		doc_number(doc, "before", change->before.value);
		doc_number(doc, "after", change->after.value);
		put_side(doc, side_words[GOOD], &change->before);
		put_side(doc, side_words[BAD], &change->after);
	}
}

static bool report_side(double done, void *thread)
{
	return loop_report(thread, (uint64_t)(done * WORK_OF_SIDE));
}

/* The reading of each capture is a job of its own. */
static bool read_side(struct loop_thread *thread, struct spans *spans, void *jobs)
{
	struct write_job *job = (struct write_job *)jobs + thread->item;

	job->capture = spans->model.capture;
	job->selection = spans->filter.selection;
	job->options.progress = report_side;
	job->options.context = thread;
	if (!answer_read(job, spans, UINT64_MAX) || !spans_check(spans, &job->error) ||
	    !job_check_outcome(job))
		return error_copy(&thread->error, &job->error);
	return true;
}

bool write_diff(struct write_job *job, struct document *doc)
{
	const struct ftd_question *question = job->question;
	struct write_job jobs[CAPTURES] = { *job, *job };
	struct parallel_loop loop = { .progress = job->options.progress,
		                      .context = job->options.context,
		                      .work = CAPTURES * (uint64_t)WORK_OF_SIDE };
	CLEANUP(diff_free)
	struct diff diff = { { { question->good, .selection = question->good_selection },
		               { job->capture, .selection = job->selection } },
		             job->options.threads,
		             read_side,
		             .context = jobs };

	if (!diff_compare(&diff, &loop, &job->error))
		return false;
	job->summary = jobs[BAD].summary;
	job->good_summary = jobs[GOOD].summary;
	summary_finish(&job->good_summary, question->good, question->good_selection);
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_table(doc->printout, &diff);
	else
		put_diff(doc, &diff);
	return true;
}
