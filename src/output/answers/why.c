/* The answer to `why`, as text, JSON or CSV: the findings, and the path of one selected task. */
#include "analysis/path.h"
#include "output/answers/printers.h"

#define FINDINGS_ON_SCREEN 3
#define SHARES_ON_SCREEN 10
#define PATH_COLUMNS "pid,comm,state,start,duration,behind=behind.pid,start_wall_clock"
#define FINDING_COLUMNS                                                                            \
	"kind,since,until,open,chain=chain.pid,summary,since_wall_clock,until_wall_clock"

/* The parts of a path that are alike. */
struct path_share {
	uint64_t key, count;
	struct ftd_path_part sum;
};

/* ---- Text ---- */

/* This stops the path only if memory runs out. */
static bool add_part(const struct ftd_path_part *part, void *shares)
{
	uint64_t key = ((uint64_t)part->pid << 32 | (uint32_t)part->behind) ^
	               scatter((uintptr_t)part->state);
	struct path_share *share = map_add(shares, key, sizeof(*share));

	if (!share)
		return false;
	if (share->count++)
		share->sum.duration += part->duration;
	else
		share->sum = *part;
	return true;
}

static int compare_shares(const void *a, const void *b)
{
	const struct path_share *first = a, *second = b;

	return first->sum.duration != second->sum.duration
	               ? COMPARE(second->sum.duration, first->sum.duration)
	               : COMPARE(first->sum.start, second->sum.start);
}

static void print_path(struct printout *printout, const struct task_path *path, struct map *map)
{
	struct table table = { printout,
		               .headings = { ">time", ">share", ">parts", "task", "state" } };
	const struct path_share *shares = map->items;
	size_t rows = printout_rows(printout, map->count, SHARES_ON_SCREEN);
	uint64_t total = 0;

	map_sort(map, sizeof(*shares), compare_shares);
	for (size_t i = 0; i < map->count; i++)
		total += shares[i].sum.duration;
	for (size_t i = 0; i < rows; i++) {
		const struct ftd_path_part *sum = &shares[i].sum;

		TABLE_CELLS(&table, figure_cell(&table, sum->duration).text,
		            figure_share(sum->duration, total).text,
		            figure_count(shares[i].count).text);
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
		figure_duration(printout->capture, total).text, path->comm, path->pid,
		printout_time(printout, path->reached - total).text);
	table_finish_below(&table, map->count - rows, "rows");
	text_putc(&printout->text, '\n');
}

static void print_findings(struct printout *printout, const struct diagnosis *diagnosis)
{
	size_t rows = printout_rows(printout, diagnosis->count, FINDINGS_ON_SCREEN);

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
}

/* ---- JSON and CSV ---- */

static bool put_finding(const struct ftd_finding *finding, void *doc)
{
	doc_string(doc, "kind", finding->kind);
	doc_string(doc, "summary", finding->summary);
	doc_time(doc, "since", finding->since);
	doc_time(doc, "until", finding->until);
	doc_bool(doc, "open", finding->is_open);
	doc_rows(doc, "chain", NULL);
	for (const struct ftd_link *link = finding->chain; doc_row(doc, link); link = link->next) {
		doc_task(doc, link->pid, link->comm);
		doc_string(doc, "state", link->state);
		doc_time(doc, "since", link->since);
		doc_string(doc, "waits_in", link->waits_in);
		doc_string(doc, "link", link->link);
	}
	doc_rows(doc, "notable", NULL);
	for (const struct ftd_notable *item = finding->notable; doc_row(doc, item);
	     item = item->next) {
		doc_time(doc, "time", item->time);
		doc_task(if_known(doc, item->pid), item->pid, item->comm);
		doc_string(doc, "what", item->what);
	}
	return true;
}

static bool put_part(const struct ftd_path_part *part, void *doc)
{
	doc_object(doc, NULL);
	doc_task(doc, part->pid, part->comm);
	doc_string(doc, "state", part->state);
	doc_time(doc, "start", part->start);
	doc_number(doc, "duration", part->duration);
	if (part->behind) {
		doc_object(doc, "behind");
		doc_task(doc, part->behind, part->behind_comm);
		doc_end(doc);
	}
	doc_end(doc);
	return true;
}

/* ---- What the trace cannot show ---- */

static bool lacks_site(const struct finding *finding)
{
	for (size_t i = 0; !finding->pile.count && i < finding->length; i++) {
		const struct wait *wait = &finding->chain[i].wait;

		if (!wait->site.stack && (wait->state == CONDITION_BLOCKED ||
		                          (wait->state == CONDITION_SLEEPING && !wait->site.call)))
			return true;
	}
	return false;
}

static void put_blind_spots(struct document *doc, bool is_text, const struct model *model,
                            const struct diagnosis *diagnosis)
{
	bool has_switches = model_has_switches(model);
	bool has_gaps = diagnosis->last_gap || model->blind_lanes;
	bool lacks_holder = diagnosis->findings->trouble == TROUBLE_LOCKED;
	const struct {
		bool applies;
		const char *sentence;
	} spots[] = {
		{ !model->capture->facts->clock_is_ns,
		  "The trace's clock only counts, so no wait can be called long; use the clock local." },
		{ !has_switches,
		  "No switch is recorded, so no stall can be seen; enable sched:sched_switch and sched:sched_waking." },
		{ has_switches && model_lacks_switches(model),
		  "Only some tasks' switches are recorded, so most stalls cannot be seen; trace all tasks." },
		{ has_switches && !(model->begun & KIND(WAKEUP)),
		  "No wake-up is recorded, so who waits for whom is not known; enable sched:sched_waking." },
		{ has_gaps,
		  "Records were lost, as when a buffer wraps or fills, and a wait that crosses such a gap is not measured." },
		/* True of any trace, so said only where there is a sign of such a task. */
		{ has_switches && !diagnosis->listed.tasks.count && (has_gaps || lacks_holder),
		  "A task that has not run since the trace began is not seen; 'ftdecode save' and crash dumps list those." },
		{ lacks_site(diagnosis->findings),
		  "To see where tasks wait, enable syscalls:*, and give sched_switch the trigger 'stacktrace if prev_state & 2'." },
		{ diagnosis->has_guessed_calls,
		  "The architecture is not stated, so the names of system calls are inferred from their arguments." },
		{ diagnosis->is_log_rough,
		  "Nothing ties the log's clock to the trace's, so the log's times are rough." },
	};

	for (size_t i = 0, count = 0; i < ARRAY_SIZE(spots); i++) {
		if (spots[i].applies && is_text) {
			text_puts(&doc->printout->text, count++ ? "" : "\n");
			printout_note(doc->printout, "%s", spots[i].sentence);
		} else if (spots[i].applies) {
			doc_string(doc, NULL, spots[i].sentence);
		}
	}
}

/* ---- Reading ---- */

/* 0 unless the selection names one pid. */
static int32_t only_pid(const struct ftd_selection *selection)
{
	if (!selection || selection->pids.ranges.count != 1)
		return 0;
	const struct number_range *range = selection->pids.ranges.items;

	return range->first == range->last && range->first <= INT32_MAX ? (int32_t)range->first : 0;
}

bool write_why(struct write_job *job, struct document *doc)
{
	bool is_text = job->options.output == FTD_OUTPUT_TEXT;
	CLEANUP(spans_free) struct spans *spans = answer_spans(job);
	CLEANUP(why_free) struct why *why = spans ? why_new(spans, true, &job->error) : NULL;
	CLEANUP(map_free) struct map shares = { 0 };
	CLEANUP(path_free)
	struct task_path path = { spans, only_pid(job->selection), add_part, .context = &shares };
	const struct diagnosis *diagnosis;

	if (!why)
		return false;
	if (!is_text && path.pid) {
		doc_rows(doc, "path", PATH_COLUMNS);
		path.visit = put_part;
		path.context = doc;
	}
	if ((path.pid && !path_watch(&path, &job->error)) || !answer_read(job, spans, UINT64_MAX) ||
	    !(diagnosis = why_conclude(why, spans_time(spans), &job->error)))
		return false;
	/* A task that only a dump knows has findings, and no path. */
	if (path.pid && (*path.comm || !diagnosis->count) &&
	    !path_finish(&path, diagnosis->period.last, &job->error))
		return false;
	if (path.has_stopped)
		return error_no_memory(&job->error);
	if (is_text) {
		if (shares.count)
			print_path(doc->printout, &path, &shares);
		print_findings(doc->printout, diagnosis);
		put_blind_spots(doc, true, &spans->model, diagnosis);
		return true;
	}
	if (path.pid)
		doc_end(doc);
	doc_rows(doc, "findings", path.pid ? NULL : FINDING_COLUMNS);
	for (size_t i = 0; doc_row(doc, i < printout_rows(doc->printout, diagnosis->count, 0)); i++)
		visit_finding(job->capture, diagnosis, i, put_finding, doc);
	doc_rows(doc, "blind", NULL);
	put_blind_spots(doc, false, &spans->model, diagnosis);
	doc_end(doc);
	return true;
}
