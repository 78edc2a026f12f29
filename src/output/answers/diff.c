/* The answer to `diff`, as a table, JSON or CSV. */
#include "analysis/diff/diff.h"

#include "output/answers/printers.h"
#include "output/answers/reading.h"
#include "output/answers/table.h"

#define SCREENFUL 16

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
		table_duration(table, value);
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
	doc_duration(if_known(doc, side->total), "total", side->total);
	doc_duration(if_known(doc, side->total), "p50", side->median);
	doc_end(doc);
}

static void put_diff(struct document *doc, const struct diff *diff)
{
	for (enum which side = GOOD; side < CAPTURES; side++) {
		doc_object(doc, side_words[side]);
		doc_number(doc, "records", diff->sides[side].records);
		doc_duration(if_known(doc, diff->sides[side].length), "length",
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

/* The reading of one capture: a job of its own, which is half of the whole one's progress. */
struct half {
	struct write_job job;
	const struct ftd_write_options *whole;
	enum which side;
};

static bool report_half(double done, void *context)
{
	const struct half *half = context;

	return !half->whole->progress ||
	       half->whole->progress(((double)half->side + done) / CAPTURES, half->whole->context);
}

static bool read_half(struct spans *spans, enum which side, void *context)
{
	struct write_job *job = context;
	struct half half = { *job, &job->options, side };

	half.job.capture = spans->model.capture;
	half.job.selection = spans->filter.selection;
	half.job.options.progress = report_half;
	half.job.options.context = &half;
	if (!answer_read(&half.job, spans, UINT64_MAX) || !spans_check(spans, &half.job.error) ||
	    !job_check_outcome(&half.job))
		return error_copy(&job->error, &half.job.error);
	*(side == GOOD ? &job->good_summary : &job->summary) = half.job.summary;
	return true;
}

bool write_diff(struct write_job *job, struct document *doc)
{
	const struct ftd_question *question = job->question;
	CLEANUP(diff_free)
	struct diff diff = { .sides = { { question->good, .selection = question->good_selection },
		                        { job->capture, .selection = job->selection } } };

	if (!diff_compare(&diff, job->options.threads, read_half, job, &job->error))
		return false;
	summary_finish(&job->good_summary, question->good, question->good_selection);
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_table(doc->printout, &diff);
	else
		put_diff(doc, &diff);
	return true;
}
