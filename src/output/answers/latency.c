/* The answer to FTD_ASK_LATENCY: reading it, and writing it as JSON or CSV. */
#include "output/answers/printers.h"

#define WORST_IN_JSON 10
#define CASE_COLUMNS                                                                               \
	"start,duration,cpu,pid,comm,name,id,result,error,waker,"                                  \
	"holder_pid=holder.pid,holder_comm=holder.comm,holder_time=holder.time,start_wall_clock"

static void put_spread(struct document *doc, struct spread *spread)
{
	doc_number(doc, "count", spread->count);
	doc_number(doc, "total", spread->total);
	doc_number(if_known(doc, spread->count), "p50", spread_percentile(spread, 50));
	doc_number(if_known(doc, spread->count), "p99", spread_percentile(spread, 99));
	doc_number(if_known(doc, spread->count), "max", spread->most);
}

static void put_noise(struct document *doc, const struct noise *noise)
{
	doc_object(doc, "noise");
	doc_number(doc, "timer", noise->timer);
	doc_number(if_known(doc, noise->interrupts), "interrupts", noise->interrupts);
	doc_number(if_known(doc, noise->has_tasks), "tasks", noise->tasks);
	doc_task(if_known(doc, noise->pid), noise->pid, noise->comm);
	doc_end(doc);
}

static void put_case(void *document, const struct latency_case *measured)
{
	struct document *doc = document;
	const struct ftd_span *span = &measured->span;

	doc_object(doc, NULL);
	doc_string(doc, "name", span->name);
	if (!doc_is_csv(doc))
		doc_string(doc, "kind", measured->kind->name);
	doc_time(doc, "start", span->start);
	doc_number(doc, "duration", span->duration);
	doc_number(doc, "cpu", span->cpu);
	doc_task(doc, span->pid, span->comm);
	if (measured->kind->has_id && doc_is_csv(doc))
		doc_number(if_known(doc, span->id != UINT64_MAX), "id", span->id);
	if (measured->kind->has_result && span->fate == FTD_SPAN_WHOLE &&
	    !ends_with(span->name, "sigreturn"))
		doc_signed(doc, "result", span->result);
	if (measured->error)
		doc_string(doc, "error",
		           failure_name(doc->printout->capture, measured->error).text);
	if (span->waker >= 0)
		doc_signed(doc, "waker", span->waker);
	if (measured->has_holder) {
		doc_object(doc, "holder");
		doc_number(doc, "cpu", measured->holder.cpu);
		doc_signed(doc, "pid", measured->holder.pid);
		doc_number(doc, "time", measured->holder.time);
		doc_string(doc, "comm", measured->holder.comm);
		doc_end(doc);
	}
	if (measured->noise.timer)
		put_noise(doc, &measured->noise);
	if (*measured->where)
		doc_string(doc, "where", measured->where);
	if (!doc_is_csv(doc)) {
		doc_string(doc, "since", printout_time(doc->printout, span->start).text);
		doc_string(doc, "until",
		           printout_time(doc->printout, MAX(measured->until, span->end)).text);
	}
	doc_end(doc);
}

static void put_cases(struct document *doc, const char *key, const char *columns,
                      const case_list *cases)
{
	doc_rows(on_new_line(doc), key, columns);
	for (size_t i = 0; i < cases->count; i++)
		put_case(doc, &cases->items[i]);
	doc_end(doc);
}

static void put_lock_costs(struct document *doc, const char *key, const struct map *map,
                           bool by_task)
{
	const struct lock_cost *costs = map->items;

	doc_rows(on_new_line(doc), key, NULL);
	for (size_t i = 0; doc_row(doc, i < printout_rows(doc->printout, map->count, 0)); i++) {
		doc_string(doc, "lock", figure_printf("%#jx", (uintmax_t)costs[i].longest.id).text);
		doc_string(doc, "type", costs[i].type);
		doc_string(doc, "caller", costs[i].caller);
		if (by_task)
			doc_task(doc, costs[i].longest.pid, costs[i].longest.comm);
		doc_number(doc, "count", costs[i].count);
		doc_number(doc, "total", costs[i].total);
	}
}

static void put_groups(struct document *doc, struct latency *latency)
{
	struct latency_group *groups = latency->groups.map.items;
	const struct failure *failures = latency->failures.items;
	struct printout *printout = doc->printout;

	doc_rows(on_new_line(doc), "groups", NULL);
	for (size_t i = 0; doc_row(doc, i < printout_rows(printout, latency->groups.map.count, 0));
	     i++) {
		doc_string(doc, "name", groups[i].term.text.data);
		put_spread(doc, &groups[i].spread);
		doc_number(doc, "failed", groups[i].failed);
	}
	doc_rows(on_new_line(doc), "failures", NULL);
	for (size_t i = 0; doc_row(doc, i < printout_rows(printout, latency->failures.count, 0));
	     i++) {
		doc_string(doc, "name", failures[i].group);
		doc_string(doc, "error", failure_name(printout->capture, failures[i].number).text);
		doc_signed(if_known(doc, failures[i].number > 0), "errno", failures[i].number);
		doc_number(doc, "count", failures[i].count);
	}
}

static void put_kind(struct document *doc, struct latency *latency)
{
	doc_string(doc, "kind", latency->kind->name);
	put_spread(doc, &latency->all);
	doc_fates(doc, latency->fates);
	put_groups(doc, latency);
	doc_array(on_new_line(doc), "histogram");
	for (size_t bin = 0; bin < LATENCY_BINS; bin++) {
		if (!latency->bins[bin])
			continue;
		doc_object(doc, NULL);
		doc_number(doc, "from", bin ? latency_bound(bin - 1) : 0);
		doc_number(doc, "below", latency_bound(bin));
		doc_number(doc, "count", latency->bins[bin]);
		doc_end(doc);
	}
	doc_end(doc);
	if (latency->kind->id == FTD_SPAN_LOCK) {
		put_lock_costs(doc, "locks", &latency->locks, false);
		put_lock_costs(doc, "waiters", &latency->waiters, true);
	}
	put_cases(doc, "worst", CASE_COLUMNS, &latency->worst);
	put_cases(doc, "worst_failed", NULL, &latency->worst_failed);
	put_cases(doc, "oldest_open", NULL, &latency->oldest_open);
}

static void put_open(struct document *doc, const struct latency *latency)
{
	doc_string(doc, "kind", latency->kind->name);
	put_count(doc, &latency->whole->open);
	doc_fates(doc, latency->fates);
	put_cases(doc, "oldest_open", NULL, &latency->oldest_open);
}

/* It has the keys of one kind's answer, with a group and a worst span for each kind. */
static void put_overview(struct document *doc, struct latency *latencies, size_t count)
{
	uint64_t measured = 0;

	doc_rows(doc, "groups", "name,count,total,p50,p99,max");
	for (size_t i = 0; doc_row(doc, i < count); i++) {
		doc_string(doc, "name", latencies[i].kind->name);
		put_spread(doc, &latencies[i].all);
		doc_fates(doc, latencies[i].fates);
		measured += latencies[i].all.count;
	}
	doc_rows(on_new_line(doc), "worst", NULL);
	for (size_t i = 0; i < count; i++) {
		if (latencies[i].worst.count)
			put_case(doc, latencies[i].worst.items);
	}
	doc_end(doc);
	doc_number(on_new_line(doc), "count", measured);
}

bool write_latency(struct write_job *job, struct document *doc)
{
	const struct ftd_question *question = job->question;
	bool is_text = job->options.output == FTD_OUTPUT_TEXT;
	bool is_overview = latency_asks_for_all(question);
	CLEANUP(spans_free) struct spans *spans = answer_spans(job);
	CLEANUP(latencies_free) struct latencies latencies = { question, .context = doc };

	latencies.has_groups = !is_overview && !doc_is_csv(doc);
	latencies.worst_limit = is_overview ? 1 : question->top;
	if (latencies.has_groups && !question->top)
		latencies.worst_limit = is_text ? WORST_ON_SCREEN : WORST_IN_JSON;
	if (!spans || !latencies_watch(&latencies, spans, doc->printout->renderer, &job->error))
		return false;
	/* A row for every span is written as the span ends, so that none is kept. */
	if (!latencies.worst_limit && !question->open) {
		latencies.each_case = put_case;
		doc_rows(doc, NULL, CASE_COLUMNS);
	}
	if (!answer_read(job, spans, UINT64_MAX) || !spans_finish(spans, &job->error) ||
	    job->error.code || !job_check_outcome(job) ||
	    !latencies_finish(&latencies, &job->error))
		return false;
	if (is_text)
		print_latency(doc->printout, &latencies);
	else if (question->open)
		put_open(doc, latencies.kinds);
	else if (is_overview)
		put_overview(doc, latencies.kinds, latencies.count);
	else if (!latencies.each_case)
		put_kind(doc, latencies.kinds);
	return true;
}
