/* The answer to `count`, as a table, JSON or CSV. */

#include "output/answers/printers.h"

#define SCREENFUL 19

static const struct {
	const char *heading, *key;
	unsigned percent;
} statistics[] = { { ">min", "min", 0 },
	           { ">median", "p50", 50 },
	           { ">p99", "p99", 99 },
	           { ">max", "max", 100 } };

static void add_signed(struct table *table, struct signed_number number)
{
	table_printf(table, "%s%s", number.is_negative ? "-" : "", figure_count(number.size).text);
}

void print_count_groups(struct printout *printout, const struct count *count, size_t screenful)
{
	const struct count_group *groups = count->groups.map.items;
	size_t rows = printout_rows(printout, count->groups.map.count, screenful);
	struct table table = { .printout = printout, .headings = { ">count", ">share" } };
	char sum_heading[NAME_MAX];
	size_t columns = 2;

	if (count->sum) {
		snprintf(sum_heading, sizeof(sum_heading), ">%s", count->sum);
		table.headings[0] = sum_heading;
		table.headings[1] = ">count";
	}
	for (size_t i = 0; count->stats && i < ARRAY_SIZE(statistics); i++)
		table.headings[columns++] = statistics[i].heading;
	for (size_t i = 0; i < count->key_count; i++)
		table.headings[columns++] = count->keys[i].name;
	FOR_EACH_OF(const struct count_group, group, groups, rows) {
		if (count->sum)
			add_signed(&table, group->sum);
		table_count(&table, group->count);
		if (!count->sum)
			table_string(&table, figure_share(group->count, count->counted).text);
		for (size_t i = 0; count->stats && i < ARRAY_SIZE(statistics); i++)
			add_signed(&table, count_percentile(group, statistics[i].percent));
		for (struct view keys = group->term.text; keys.size;)
			table_add(&table, take_key(&keys));
	}
	table_finish(&table, count->groups.map.count - rows, "groups");
}

static void print_table(struct printout *printout, const struct count *count)
{
	text_printf(&printout->text, "Records: %s   Groups: %s", figure_count(count->counted).text,
	            figure_count(count->groups.map.count).text);
	if (count->left_out)
		text_printf(&printout->text, "   Left out, for lack of a field: %s",
		            figure_count(count->left_out).text);
	text_puts(&printout->text, "\n\n");
	print_count_groups(printout, count, SCREENFUL);
}

/* Each key has a column. One whose name a column of ours has is headed "fields.NAME". */
static const char *csv_columns(const struct count *count, struct text *list)
{
	for (size_t i = 0; i < count->key_count; i++) {
		const char *name = count->keys[i].name;
		bool is_taken = equal(name, "count") || equal(name, "sum");

		for (size_t j = 0; count->stats && j < ARRAY_SIZE(statistics); j++)
			is_taken |= equal(name, statistics[j].key);
		text_printf(list, "%s%s=key,", is_taken ? "fields." : "", name);
	}
	text_printf(list, "count%s%s", count->sum ? ",sum" : "",
	            count->stats ? ",min,p50,p99,max" : "");
	return list->start;
}

static void put_signed(struct document *doc, const char *key, struct signed_number number)
{
	doc_integer(doc, key, number.is_negative, number.size);
}

void put_count(struct document *doc, const struct count *count)
{
	const struct count_group *groups = count->groups.map.items;
	size_t rows = printout_rows(doc->printout, count->groups.map.count, SCREENFUL);

	doc_array(doc, "by");
	for (size_t i = 0; i < count->key_count; i++)
		doc_string(doc, NULL, count->keys[i].name);
	doc_end(doc);
	doc_number(doc, "count", count->counted);
	doc_number(doc, "left_out", count->left_out);
	doc_rows(doc, "groups", csv_columns(count, &doc->printout->words));
	for (size_t i = 0; doc_row(doc, i < rows); i++) {
		const struct count_group *group = &groups[i];

		doc_array(doc, "key");
		for (struct view keys = group->term.text; keys.size;)
			doc_text(doc, NULL, take_key(&keys));
		doc_end(doc);
		doc_number(doc, "count", group->count);
		put_signed(if_known(doc, count->sum), "sum", group->sum);
		for (size_t j = 0; count->stats && j < ARRAY_SIZE(statistics); j++)
			put_signed(doc, statistics[j].key,
			           count_percentile(group, statistics[j].percent));
	}
}

static bool add_records(struct write_job *job, struct count *count)
{
	CLEANUP(merge_free) struct merge merge;
	struct reading reading = { .job = job };

	if (!merge_init(&merge, job->capture, job->selection,
	                count->needs_names ? LANES_NAMED : LANES_UNNAMED, &job->error))
		return false;
	merge.order = ORDER_OF_MARKS;
	for (struct lane *lane; (lane = merge_winner(&merge)); merge_advance(&merge, lane)) {
		if (!reading_note(&reading, &lane->head) ||
		    (reading_is_due(&reading) && !job_report_progress(job, merge_progress(&merge))))
			return false;
		if (!count_add(count, &lane->head))
			return error_copy(&job->error, &count->error);
	}
	return merge_check(&merge, &job->error);
}

bool write_count(struct write_job *job, struct document *doc)
{
	CLEANUP(count_free) struct count count = { 0 };

	if (!count_init(&count, job->selection, job->question, doc->printout->renderer,
	                &job->error) ||
	    !add_records(job, &count) || !count_finish(&count, &job->error))
		return false;
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_table(doc->printout, &count);
	else
		put_count(doc, &count);
	return true;
}
