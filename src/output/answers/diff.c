/* The answer to `diff`, as a table, JSON or CSV. */
#include "analysis/diff/diff.h"

#include "output/answers/printers.h"
#include "output/answers/reading.h"
#include "output/answers/table.h"

#define SCREENFUL 16

static const char *const side_words[CAPTURES] = { "good", "bad" };

/* The next kind, from `*at` on, that only this side records; NULL after the last. */
static const char *next_one_sided(const struct diff *diff, enum which side, size_t *at)
{
	while (*at < SPAN_KINDS) {
		const struct span_kind *kind = &span_kinds[(*at)++];

		if (diff->sides[side].sources & ~diff->sides[!side].sources &
		    FTD_SPAN_BIT(kind->id))
			return kind->id == FTD_SPAN_RUN    ? "cpu"
			       : kind->id == FTD_SPAN_CALL ? "function"
			                                   : kind->name;
	}
	return NULL;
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
	table_string(table, change->what);
	table_printf(table, "%s%s%s", change->name, change->error ? " " : "",
	             change->error ? change->error : "");
	table_string(table, change->error ? "failures" : change->measure);
	add_value(table, change->measure, change->before.value);
	add_value(table, change->measure, change->after.value);
	if (change->before.total || change->after.total) {
		table_duration(table, change->before.total);
		table_duration(table, change->after.total);
	} else {
		table_string(table, "");
		table_string(table, "");
	}
}

static void print_table(struct printout *printout, const struct diff *diff)
{
	size_t rows = printout_rows(printout, diff->changes.count, SCREENFUL);
	struct table table = { .printout = printout,
		               .headings = { "what", "name", "change", ">good", ">bad",
		                             ">good total", ">bad total" },
		               .next_is_worst = true };
	const char *name;

	for (enum which side = GOOD; side < CAPTURES; side++) {
		size_t at = 0;

		text_printf(&printout->words, "%s: %s records", side == GOOD ? "Good" : "Bad",
		            figure_count(diff->sides[side].records).text);
		if (diff->sides[side].length)
			text_printf(
				&printout->words, " in %s",
				figure_duration(printout->capture, diff->sides[side].length).text);
		for (const char *before = "; only this one has";
		     (name = next_one_sided(diff, side, &at)); before = ",")
			text_printf(&printout->words, "%s %s", before, name);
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
	const char *name;

	for (enum which side = GOOD; side < CAPTURES; side++) {
		doc_object(doc, side_words[side]);
		doc_number(doc, "records", diff->sides[side].records);
		doc_duration(if_known(doc, diff->sides[side].length), "length",
		             diff->sides[side].length);
		doc_array(doc, "only");
		for (size_t at = 0; (name = next_one_sided(diff, side, &at));)
			doc_string(doc, NULL, name);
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

static bool read_half(struct spans *spans, void *job)
{
	return answer_read(job, spans, UINT64_MAX);
}

static bool measure_half(struct diff *diff, struct half *half, struct ftd_error *error)
{
	struct write_job *job = &half->job;
	CLEANUP(spans_free) struct spans *spans = answer_spans(job);

	job->options.progress = report_half;
	job->options.context = half;
	if (!spans || !diff_measure(diff, half->side, spans, read_half, job, &job->error) ||
	    !job_check_outcome(job))
		return error_copy(error, &job->error);
	return true;
}

bool write_diff(struct write_job *job, struct document *doc)
{
	const struct ftd_question *question = job->question;
	struct half good = { *job, &job->options, GOOD }, bad = { *job, &job->options, BAD };
	CLEANUP(diff_free)
	struct diff diff = { .sides = { { .capture = question->good },
		                        { .capture = job->capture } } };

	good.job.capture = question->good;
	good.job.selection = question->good_selection;
	if (!measure_half(&diff, &good, &job->error) || !measure_half(&diff, &bad, &job->error) ||
	    !diff_judge(&diff, &job->error))
		return false;
	job->summary = bad.job.summary;
	job->good_summary = good.job.summary;
	summary_finish(&job->good_summary, question->good, question->good_selection);
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_table(doc->printout, &diff);
	else
		put_diff(doc, &diff);
	return true;
}
