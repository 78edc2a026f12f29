/* The answer to `why`, as text, JSON or CSV: the findings, and the path of one selected task. */
#include "analysis/path.h"
#include "analysis/spans/filter.h"

#include "base/lines.h"
#include "output/answers/document.h"
#include "output/answers/printers.h"
#include "output/answers/reading.h"
#include "output/answers/table.h"
#include "output/answers/why_words.h"

#define FINDINGS_ON_SCREEN 3
#define SHARES_ON_SCREEN 10
#define FINDING_COLUMNS                                                                            \
	"kind,since,until,open,chain=chain.pid,summary,since_wall_clock,until_wall_clock"

/* The parts of a path that are alike. */
struct path_share {
	uint64_t key, count;
	struct ftd_path_part sum;
};

struct why_answer {
	struct document *doc;
	struct task_path path;
	struct map shares;
};

/* ---- Text ---- */

static void print_options(struct printout *printout, const struct finding *finding,
                          uint64_t first_time)
{
	struct period period = finding->period;
	struct text *out = &printout->text;
	int32_t pids[MAX_CHAIN + MAX_NOTABLES];
	size_t count = 0;

	for (const struct chain_link *link = finding->chain;
	     link < finding->chain + finding->length; link++) {
		pids[count++] = link->task.pid;
		if (link->wait.site.call_time)
			period.first = MIN(period.first, link->wait.site.call_time);
	}
	for (const struct notable *notable = finding->notables;
	     notable < finding->notables + finding->notable_count; notable++) {
		bool is_new = notable->actor.pid;

		for (size_t i = 0; i < count; i++)
			is_new &= pids[i] != notable->actor.pid;
		if (is_new)
			pids[count++] = notable->actor.pid;
		if (notable->actor.pid)
			period.first = MIN(period.first, notable->period.first);
	}
	if (period.first == period.last)
		period.first -= MIN(period.first - MIN(first_time, period.first), NS_PER_SECOND);
	text_puts(out, "  see:");
	if (finding->trouble == TROUBLE_STORM)
		text_printf(out, " --cpu %u", finding->pile.cpu);
	for (size_t i = 0; i < count && finding->trouble != TROUBLE_STORM; i++)
		text_printf(out, "%s%d", i ? "," : " --pid ", pids[i]);
	text_printf(out, " --since %s", printout_time(printout, period.first).text);
	text_printf(out, " --until %s\n", printout_time(printout, period.last).text);
}

void print_finding(struct printout *printout, const struct diagnosis *diagnosis, size_t index)
{
	struct description description;
	struct view line;

	describe_finding(&description, printout->capture, diagnosis, index);
	struct view rest = view_of(description.summary);

	for (bool is_first = true; take_line(&rest, &line); is_first = false) {
		text_printf(&printout->words, "%s%.*s", is_first ? "" : "  ", (int)line.size,
		            line.data);
		printout_end_paragraph(printout, 4, is_first ? COLOR_WORST : COLOR_NONE);
	}
	print_options(printout, &diagnosis->findings[index], diagnosis->period.first);
}

static int compare_shares(const void *a, const void *b)
{
	const struct path_share *first = a, *second = b;

	return first->sum.duration != second->sum.duration
	               ? COMPARE(second->sum.duration, first->sum.duration)
	               : COMPARE(first->sum.start, second->sum.start);
}

static void print_path(struct why_answer *answer)
{
	struct printout *printout = answer->doc->printout;
	struct table table = { .printout = printout,
		               .headings = { ">time", ">share", ">parts", "task", "state" } };
	struct path_share *shares = answer->shares.items;
	size_t count = answer->shares.count,
	       rows = printout_rows(printout, count, SHARES_ON_SCREEN);
	uint64_t total = 0;

	if (!count)
		return;
	qsort(shares, count, sizeof(*shares), compare_shares);
	for (size_t i = 0; i < count; i++)
		total += shares[i].sum.duration;
	for (const struct path_share *share = shares; share < shares + rows; share++) {
		const struct ftd_path_part *sum = &share->sum;

		table_duration(&table, sum->duration);
		table_string(&table, figure_share(sum->duration, total).text);
		table_count(&table, share->count);
		table_printf(&table, "%s-%d", sum->comm, sum->pid);
		if (sum->behind)
			table_printf(&table, "%s, behind %s-%d", sum->state, sum->behind_comm,
			             sum->behind);
		else
			table_string(&table, sum->state);
	}
	printout_paragraph(
		printout, 0,
		"The %s of %s-%d from %s on. While it slept, the time is that of the task that woke it.",
		figure_duration(printout->capture, total).text, answer->path.comm, answer->path.pid,
		printout_time(printout, answer->path.reached - total).text);
	text_putc(&printout->text, '\n');
	table_finish(&table, count - rows, "rows");
	text_putc(&printout->text, '\n');
}

static void print_text(struct why_answer *answer, const struct diagnosis *diagnosis,
                       const struct blind_spots *blind)
{
	struct printout *printout = answer->doc->printout;
	size_t rows = printout_rows(printout, diagnosis->count, FINDINGS_ON_SCREEN);

	print_path(answer);
	if (!diagnosis->count)
		text_puts(&printout->text, "Nothing stands out.\n");
	for (size_t i = 0; i < rows; i++) {
		text_puts(&printout->text, i ? "\n" : "");
		print_finding(printout, diagnosis, i);
		printout_spill(printout);
	}
	if (rows < diagnosis->count)
		text_printf(&printout->text, "... findings not shown: %zu\n",
		            diagnosis->count - rows);
	text_puts(&printout->text, *blind->sentences ? "\n" : "");
	for (const char *const *sentence = blind->sentences; *sentence; sentence++) {
		text_puts(&printout->words, *sentence);
		printout_end_paragraph(printout, 2, COLOR_NOTE);
	}
}

/* ---- JSON and CSV ---- */

static void put_finding(struct document *doc, const struct ftd_finding *finding)
{
	doc_object(doc, NULL);
	doc_string(doc, "kind", finding->kind);
	doc_string(doc, "summary", finding->summary);
	doc_time(doc, "since", finding->since);
	doc_time(doc, "until", finding->until);
	doc_bool(doc, "open", finding->is_open);
	doc_array(doc, "chain");
	for (const struct ftd_link *link = finding->chain; link; link = link->next) {
		doc_object(on_new_line(doc), NULL);
		doc_signed(doc, "pid", link->pid);
		doc_string(doc, "comm", link->comm);
		doc_string(doc, "state", link->state);
		doc_time(doc, "since", link->since);
		doc_string(doc, "waits_in", link->waits_in);
		doc_string(doc, "link", link->link);
		doc_end(doc);
	}
	doc_end(doc);
	doc_array(doc, "notable");
	for (const struct ftd_notable *notable = finding->notable; notable;
	     notable = notable->next) {
		doc_object(on_new_line(doc), NULL);
		doc_time(doc, "time", notable->time);
		doc_signed(if_known(doc, notable->pid), "pid", notable->pid);
		doc_string(doc, "comm", notable->pid ? notable->comm : NULL);
		doc_string(doc, "what", notable->what);
		doc_end(doc);
	}
	doc_end(doc);
	doc_end(doc);
}

static void put_document(struct why_answer *answer, const struct diagnosis *diagnosis,
                         const struct blind_spots *blind)
{
	struct document *doc = answer->doc;
	struct description description;

	if (answer->path.pid)
		doc_end(doc);
	doc_rows(doc, "findings", answer->path.pid ? NULL : FINDING_COLUMNS);
	for (size_t i = 0; i < printout_rows(doc->printout, diagnosis->count, 0); i++)
		put_finding(doc,
		            describe_finding(&description, doc->printout->capture, diagnosis, i));
	doc_end(doc);
	doc_rows(doc, "blind", NULL);
	for (const char *const *sentence = blind->sentences; *sentence; sentence++)
		doc_string(doc, NULL, *sentence);
	doc_end(doc);
}

/* ---- Reading ---- */

static bool put_part(const struct ftd_path_part *part, void *context)
{
	struct document *doc = ((struct why_answer *)context)->doc;

	doc_object(doc, NULL);
	doc_signed(doc, "pid", part->pid);
	doc_string(doc, "comm", part->comm);
	doc_string(doc, "state", part->state);
	doc_time(doc, "start", part->start);
	doc_duration(doc, "duration", part->duration);
	if (part->behind) {
		doc_object(doc, "behind");
		doc_signed(doc, "pid", part->behind);
		doc_string(doc, "comm", part->behind_comm);
		doc_end(doc);
	}
	doc_end(doc);
	return true;
}

static bool add_part(const struct ftd_path_part *part, void *context)
{
	struct why_answer *answer = context;
	uint64_t key = ((uint64_t)part->pid << 32 | (uint32_t)part->behind) ^
	               scatter((uintptr_t)part->state);
	struct path_share *share = map_add(&answer->shares, key, sizeof(*share));

	if (!share) {
		printout_no_memory(answer->doc->printout);
		return false;
	}
	if (share->count++)
		share->sum.duration += part->duration;
	else
		share->sum = *part;
	return true;
}

/* 0 unless the selection names one pid. */
static int32_t only_pid(const struct ftd_selection *selection)
{
	const struct number_range *range = selection && selection->pids.ranges.count == 1
	                                           ? selection->pids.ranges.items
	                                           : NULL;

	return range && range->first == range->last && range->first <= INT32_MAX
	               ? (int32_t)range->first
	               : 0;
}

static void free_answer(struct why_answer *answer)
{
	path_free(&answer->path);
	map_free(&answer->shares);
}

bool write_why(struct write_job *job, struct document *doc)
{
	bool is_text = job->options.output == FTD_OUTPUT_TEXT;
	CLEANUP(free_answer) struct why_answer answer = { .doc = doc };
	CLEANUP(spans_free) struct spans *spans = NULL;
	CLEANUP(why_free) struct why *why = NULL;
	struct ftd_error *error = &job->error;
	const struct diagnosis *diagnosis;

	if (!(spans = answer_spans(job)) || !(why = why_new(spans, true, error)))
		return false;
	answer.path = (struct task_path){ .spans = spans,
		                          .pid = only_pid(job->selection),
		                          .period = span_filter_period(spans_filter(spans)),
		                          .visit = is_text ? add_part : put_part,
		                          .context = &answer };
	if (!is_text && answer.path.pid)
		doc_rows(doc, "path",
		         "pid,comm,state,start,duration,behind=behind.pid,start_wall_clock");
	if ((answer.path.pid && !path_watch(&answer.path, error)) ||
	    !answer_read(job, spans, UINT64_MAX) || !spans_check(spans, error) ||
	    !(diagnosis = why_conclude(why, spans_time(spans), error)))
		return false;
	/* A task that only a dump knows has findings, and no path. */
	if (answer.path.pid && (*answer.path.comm || !diagnosis->count) &&
	    !path_finish(&answer.path, diagnosis->period.last, error))
		return false;
	struct blind_spots blind = find_blind_spots(spans_model(spans), diagnosis);

	(is_text ? print_text : put_document)(&answer, diagnosis, &blind);
	return true;
}
