/* The answer to `count`, as a table, JSON or CSV. */
#include "analysis/count.h"

#include "base/escape.h"
#include "output/answers/reading.h"
#include "output/answers/table.h"
#include "output/csv_cell.h"
#include "stream/merge.h"

#define SCREENFUL 19

struct ranking {
	const struct count *count;
	const struct count_group *groups;
	size_t shown, size;
};

static const char *sign_of(const struct count_group *group)
{
	return group->is_negative ? "-" : "";
}

static void add_row(const struct count *count, const struct count_group *group, struct table *table)
{
	struct view keys = group->term.text;

	if (count->sum)
		table_printf(table, "%s%s", sign_of(group), figure_count(group->sum).text);
	table_figure(table, figure_count(group->count));
	if (!count->sum)
		table_figure(table, figure_share(group->count, count->counted));
	while (keys.size)
		table_add(table, take_key(&keys));
}

static void print_table(const struct ranking *ranking, struct printout *printout)
{
	const struct count *count = ranking->count;
	const char *headings[2 + MAX_COUNT_KEYS] = { ">count", ">share" };
	CLEANUP(table_free)
	struct table table = { .headings = headings, .columns = 2 + count->key_count };

	if (count->sum) {
		headings[0] = arena_printf(&table.arena, ">%s", count->sum);
		headings[1] = ">count";
		table.out_of_memory = !headings[0];
	}
	for (size_t i = 0; i < count->key_count; i++)
		headings[2 + i] = count->keys[i].name;
	for (size_t i = 0; i < ranking->shown; i++)
		add_row(count, &ranking->groups[i], &table);
	text_printf(&printout->text, "Records: %s   Groups: %s", figure_count(count->counted).text,
	            figure_count(ranking->size).text);
	if (count->left_out)
		text_printf(&printout->text, "   Left out, for lack of a field: %s",
		            figure_count(count->left_out).text);
	text_puts(&printout->text, "\n\n");
	table_print(&table, printout);
	table_print_rest(printout, ranking->size - ranking->shown, "groups");
}

static void print_json(const struct ranking *ranking, struct printout *printout)
{
	const struct count *count = ranking->count;
	struct text *out = &printout->text;

	text_puts(out, "{\"by\":[");
	for (size_t i = 0; i < count->key_count; i++) {
		text_puts(out, i ? "," : "");
		put_json_string(out, view_of(count->keys[i].name));
	}
	text_printf(out, "],\"count\":%ju,\"left_out\":%ju,\"groups\":[", (uintmax_t)count->counted,
	            (uintmax_t)count->left_out);
	for (size_t i = 0; i < ranking->shown && printout_spill(printout); i++) {
		const struct count_group *group = &ranking->groups[i];

		text_puts(out, i ? ",\n{\"key\":[" : "\n{\"key\":[");
		for (struct view keys = group->term.text; keys.size;) {
			put_json_string(out, take_key(&keys));
			text_putc(out, keys.size ? ',' : ']');
		}
		text_printf(out, ",\"count\":%ju,\"sum\":", (uintmax_t)group->count);
		if (count->sum)
			text_printf(out, "%s%ju}", sign_of(group), (uintmax_t)group->sum);
		else
			text_puts(out, "null}");
	}
	text_puts(out, "]}\n");
}

static void print_csv(const struct ranking *ranking, struct printout *printout)
{
	const struct count *count = ranking->count;
	struct text *out = &printout->text;

	for (size_t i = 0; i < count->key_count; i++) {
		const char *name = count->keys[i].name;

		put_csv_heading(out, name, equal(name, "count") || equal(name, "sum"));
		text_putc(out, ',');
	}
	text_puts(out, count->sum ? "count,sum\n" : "count\n");
	for (size_t i = 0; i < ranking->shown && printout_spill(printout); i++) {
		const struct count_group *group = &ranking->groups[i];

		for (struct view keys = group->term.text; keys.size;) {
			put_csv_cell(out, take_key(&keys));
			text_putc(out, ',');
		}
		text_decimal(out, group->count);
		if (count->sum)
			text_printf(out, ",%s%ju", sign_of(group), (uintmax_t)group->sum);
		text_putc(out, '\n');
	}
}

static bool add_records(struct write_job *job, struct count *count)
{
	CLEANUP(merge_free) struct merge merge;
	struct reading reading = { .job = job };

	if (!merge_init(&merge, job->capture, job->selection,
	                count->needs_names ? LANES_NAMED : LANES_UNNAMED, &job->error))
		return false;
	for (struct lane *lane; (lane = merge_winner(&merge)); merge_advance(&merge, lane)) {
		if (!reading_note(&reading, &lane->head) ||
		    (reading_is_due(&reading) && !job_report_progress(job, merge_progress(&merge))))
			return false;
		if (!count_add(count, &lane->head))
			return error_copy(&job->error, &count->error);
	}
	return merge_check(&merge, &job->error);
}

bool write_count(struct write_job *job)
{
	static void (*const printers[])(const struct ranking *, struct printout *) = {
		[FTD_OUTPUT_TEXT] = print_table,
		[FTD_OUTPUT_JSON] = print_json,
		[FTD_OUTPUT_CSV] = print_csv,
	};
	CLEANUP(printout_free) struct printout printout = { 0 };
	CLEANUP(count_free) struct count count = { 0 };
	struct ranking ranking = { .count = &count };

	if (!printout_open(&printout, job) ||
	    !count_init(&count, job->selection, job->question, printout.renderer, &job->error) ||
	    !add_records(job, &count))
		return false;
	if (!count.counted && count.left_out)
		return error_set(
			&job->error, FTD_ERR_INPUT,
			"%s: no selected record has every field that is to be counted; enable an event that has them, and trace again",
			job->capture->contents.path);
	if (!count.counted && job->selection && job->selection->events)
		contents_warn(capture_contents(job->capture),
		              "no record is selected; were these events enabled?");
	ranking.groups = count_rank(&count, &ranking.size);
	ranking.shown = printout_rows(&printout, ranking.size, SCREENFUL);
	printers[job->options.output](&ranking, &printout);
	return printout_finish(&printout);
}
