/* Tells a change from the noise between two runs that are alike, and ranks the changes. */
#include "analysis/diff/diff.h"

/* The thresholds. docs/diff.md gives their gist. */
#define GROWTH 2           /* of a total or a count, and of its rate as well */
#define COUNT_STEP 20      /* the least difference of two counts */
#define COUNT_DEVIATIONS 5 /* and in standard deviations */
#define TOTAL_DEVIATIONS 4 /* likewise, of two totals */
#define RATE_DEVIATIONS 3  /* of two rates, of either */
#define LARGE_SHARE 0.2    /* of the trace. A total that moves by this much, */
#define LARGE_TIME 100e6   /* and by this many nanoseconds, */
#define LARGE_DEVIATIONS 2 /* needs only so many */
#define MEDIAN_GROWTH 3    /* of a median, */
#define MEDIAN_SPANS 10    /* over this many spans in each capture */
#define QUARTILE_GAP 1.5   /* between the middle halves; with few spans, MEDIAN_GROWTH */
#define FEW_SPANS 30
#define COMMON_ROWS 5       /* so many counts, of COUNT_STEP or more, show that all of a run grew */
#define COMMON_GROWTH 2     /* the most by which that raises the growth that a rate needs */
#define NEW_CALL_FAILURES 3 /* that the other capture would have had, at this one's rate */
#define NEW_REQUEST_FAILURES 0.5

static const struct {
	double weight;      /* of the time that moved, in the ranking */
	double least_share; /* of the trace's length, or the call graph's time, that must move */
} types[] = {
	[ROW_WORK] = { 1, 0.01 },     [ROW_SYSCALL] = { 0.5, 0.01 }, [ROW_WAIT] = { 0.125, 0.1 },
	[ROW_FUNCTION] = { 1, 0.02 }, [ROW_CPU] = { 0.5, 0.05 },     [ROW_SAMPLE] = { 1, 0 },
};

enum tier {
	TIER_NEW_FAILURE,
	TIER_TIME,
	TIER_COUNT,
	TIER_ONE_SIDED, /* an event that one capture lacks, where it may not have been enabled */
};

/* A test of whether one side of a row has more than the other. */
struct trial {
	const struct diff *diff;
	struct diff_row *row;
	enum which more, less;
	double scale; /* how many times as much it could have, only for being longer */
};

static double ratio(uint64_t a, uint64_t b)
{
	return a && b ? (double)a / (double)b : 1;
}

/* Both are independent spans or records, so a sum's variance is the sum of their `squares`. */
static bool is_beyond_noise(const struct trial *trial, double more, double less, double squares,
                            double deviations)
{
	double step = more - less, excess = more - trial->scale * less;
	double rate_deviations = MIN(deviations, RATE_DEVIATIONS);

	return more > GROWTH * trial->scale * less &&
	       step * step >= deviations * deviations * squares &&
	       excess * excess >= rate_deviations * rate_deviations * trial->scale * squares;
}

static bool count_grew(const struct trial *trial)
{
	double more = (double)trial->row->counts[trial->more];
	double less = (double)trial->row->counts[trial->less];

	return more - less >= COUNT_STEP &&
	       is_beyond_noise(trial, more, less, more + less, COUNT_DEVIATIONS);
}

static double least_time(const struct trial *trial)
{
	const struct diff_side *side = &trial->diff->sides[trial->more];

	return types[trial->row->type].least_share *
	       (double)(trial->row->type == ROW_FUNCTION || !side->length ? side->graph_time
	                                                                  : side->length);
}

/* These two give the time that moved, or 0. Here, each side's worst span is left out. */
static double total_growth(const struct trial *trial)
{
	double totals[CAPTURES], squares = 0;
	bool is_cpu = trial->row->type == ROW_CPU;

	for (enum which side = GOOD; side < CAPTURES; side++) {
		const struct spread *times = &trial->row->times[side];
		double worst = is_cpu ? 0 : (double)times->most; /* a hog may have just one run */

		totals[side] = (double)times->total - worst;
		squares += times->squares - worst * worst;
	}
	double more = totals[trial->more], less = totals[trial->less];
	double moved = more - trial->scale * less;
	double length = (double)trial->diff->sides[trial->more].length;
	bool is_large = moved >= MAX(LARGE_TIME, LARGE_SHARE * length);
	double deviations = !is_large ? TOTAL_DEVIATIONS : is_cpu ? 0 : LARGE_DEVIATIONS;

	if (moved < least_time(trial) || !is_beyond_noise(trial, more, less, squares, deviations))
		return 0;
	return moved;
}

/* The middle halves must lie apart too, since a busy moment on the machine can shift a median. */
static double median_growth(const struct trial *trial)
{
	struct spread *more = &trial->row->times[trial->more];
	struct spread *less = &trial->row->times[trial->less];

	if (trial->row->type == ROW_CPU || MIN(more->count, less->count) < MEDIAN_SPANS)
		return 0;
	/* To spare most rows a sort: median times count is at most about twice the total. */
	if (3 * (double)more->total < least_time(trial))
		return 0;
	double slow = (double)spread_percentile(more, 50),
	       fast = (double)spread_percentile(less, 50);
	double moved = (slow - fast) * (double)more->count;
	double gap = MIN(more->count, less->count) < FEW_SPANS ? MEDIAN_GROWTH : QUARTILE_GAP;

	if (slow < MEDIAN_GROWTH * fast || moved < least_time(trial) ||
	    (double)spread_percentile(more, 25) <= gap * (double)spread_percentile(less, 75))
		return 0;
	return moved;
}

static void describe(const struct trial *trial, const char *measure, struct ftd_change *change)
{
	struct ftd_change_side *sides[] = { &change->before, &change->after };

	change->measure = measure;
	for (enum which side = GOOD; side < CAPTURES; side++) {
		struct spread *times = &trial->row->times[side];
		struct ftd_change_side *figures = sides[side];
		double length = (double)MAX(trial->diff->sides[side].length, 1);

		figures->count = trial->row->counts[side];
		figures->total = times->total;
		figures->median = spread_percentile(times, 50);
		if (equal(measure, "share"))
			figures->value =
				(uint64_t)MIN(100 * (double)times->total / length + 0.5, 1e9);
		else if (equal(measure, "median"))
			figures->value = figures->median;
		else
			figures->value = equal(measure, "count") ? figures->count : figures->total;
	}
}

/* These come and go with the timing of a run. */
static bool is_transient(const char *error)
{
	return matches_any("ERESTART* EINTR EAGAIN ETIMEDOUT ECHILD", error);
}

/* Failures are set against their group's spans, not against time. */
static const char *judge_failure(struct trial *trial, struct ranked_change *change)
{
	const struct diff_row *row = trial->row;
	const struct diff_row *group = map_find_pointer(&trial->diff->sides[GOOD].rows, row->group);
	double share = ratio(row->counts[trial->more], group->counts[trial->more]);
	double expected = share * (double)group->counts[trial->less];
	bool is_call = row->kind->id == FTD_SPAN_SYSCALL;

	if (!group->counts[trial->less] || !row->counts[trial->more])
		return count_grew(trial) ? "count" : NULL;
	trial->scale = MAX(1, ratio(group->counts[trial->more], group->counts[trial->less]));
	bool is_new = !row->counts[trial->less] && !is_transient(row->error) &&
	              MIN(expected, (double)row->counts[trial->more]) >=
	                      (is_call ? NEW_CALL_FAILURES : NEW_REQUEST_FAILURES);

	if (!is_new && !count_grew(trial))
		return NULL;
	change->tier = is_new && trial->more == BAD ? TIER_NEW_FAILURE : TIER_TIME;
	change->weight = share * (double)trial->diff->sides[trial->more].length *
	                 types[is_transient(row->error) ? ROW_WAIT : ROW_WORK].weight;
	return "count";
}

static bool is_one_sided(const struct diff *diff, uint64_t sources)
{
	return (diff->sides[GOOD].sources ^ diff->sides[BAD].sources) & sources;
}

/* Gives the measure that has grown, or NULL. */
static const char *judge(struct trial *trial, struct ranked_change *change)
{
	const struct diff_row *row = trial->row;
	bool is_timed = row->times[trial->more].count;
	double by_total = is_timed ? total_growth(trial) : 0;
	double by_median = is_timed ? median_growth(trial) : 0;

	change->tier = TIER_COUNT;
	change->weight = (double)row->counts[trial->more] - (double)row->counts[trial->less];
	if (row->type == ROW_FAILURE)
		return judge_failure(trial, change);
	if (row->type == ROW_EVENT && !row->counts[trial->less])
		change->tier = TIER_ONE_SIDED;
	/* How often a task is switched is of no interest beside its time. */
	if (by_total == 0 && by_median == 0)
		return !(row->kind && row->kind->is_task_state) && count_grew(trial) ? "count"
		                                                                     : NULL;
	change->tier = TIER_TIME;
	change->weight =
		MAX(by_total, by_median) *
		types[is_one_sided(trial->diff, FTD_SPAN_BIT(row->kind->id)) ? ROW_WAIT : row->type]
			.weight;
	if (row->type == ROW_CPU)
		return "share";
	if (by_total != 0 && count_grew(trial) && by_median < by_total / 2)
		return "count";
	return by_median != 0 ? "median" : "total";
}

/* A capture that lacks a kind did not record it, unless a healthy run may well have none. */
static bool is_comparable(const struct diff *diff, const struct diff_row *row)
{
	const struct span_kind *kind = row->kind;

	if (!kind)
		return row->type == ROW_EVENT || !is_one_sided(diff, TRACER_SOURCE);
	if (row->type == ROW_CPU) /* without switches, a run is only the time between two records */
		return diff->sides[GOOD].sources & diff->sides[BAD].sources & KIND(RUN);
	return kind->is_request ||
	       FTD_SPAN_BIT(kind->id) & (KIND(BLOCK) | KIND(LOCK) | KIND(RECLAIM)) ||
	       !is_one_sided(diff, FTD_SPAN_BIT(kind->id) | kind->includes);
}

/*
 * A capture may hold more of everything for being longer, and also because the machine was faster
 * just then. That shows in three quarters of the counts growing together. False if memory runs out.
 */
static bool find_scale(const struct diff *diff, enum which more, double *scale)
{
	const struct diff_side *own = &diff->sides[more], *other = &diff->sides[!more];
	CLEANUP(spread_free) struct spread percents = { 0 };

	*scale = MAX(ratio(own->length, other->length),
	             ratio(own->whole_length, other->whole_length));
	if (!own->length || !other->length)
		*scale = ratio(own->graph_time, other->graph_time);
	for (size_t i = 0; i < diff->sides[GOOD].rows.count; i++) {
		const struct diff_row *row = map_pointer_at(&diff->sides[GOOD].rows, i);
		const uint64_t *counts = row->counts;

		if ((row->type != ROW_CPU || is_comparable(diff, row)) &&
		    MIN(counts[GOOD], counts[BAD]) >= COUNT_STEP &&
		    !spread_add(&percents, 100 * counts[more] / counts[!more]))
			return false;
	}
	double common =
		percents.count < COMMON_ROWS ? 1 : (double)spread_percentile(&percents, 25) / 100;

	*scale = MAX(MAX(*scale, 1), MIN(common, COMMON_GROWTH * *scale));
	return true;
}

static int compare_changes(const void *left, const void *right)
{
	const struct ranked_change *a = left, *b = right;
	int order = a->tier != b->tier ? COMPARE(a->tier, b->tier) : COMPARE(b->weight, a->weight);

	if (!order)
		order = strcmp(a->is.what, b->is.what);
	if (!order)
		order = strcmp(a->is.name, b->is.name);
	return order || !a->is.error || !b->is.error ? order : strcmp(a->is.error, b->is.error);
}

bool diff_judge(struct diff *diff, struct ftd_error *error)
{
	const struct diff_side *sides = diff->sides;
	const struct facts *good = sides[GOOD].capture->facts, *bad = sides[BAD].capture->facts;
	double scales[CAPTURES];

	if (!(good->durations_are_ns && bad->durations_are_ns) && !equal(good->clock, bad->clock))
		return error_set(
			error, FTD_ERR_INPUT,
			"the clocks %s and %s have different units; trace both runs with one trace_clock",
			good->clock, bad->clock);
	if (!find_scale(diff, GOOD, &scales[GOOD]) || !find_scale(diff, BAD, &scales[BAD]))
		return error_no_memory(error);
	for (size_t i = 0; i < diff->sides[GOOD].rows.count; i++) {
		struct diff_row *row = map_pointer_at(&diff->sides[GOOD].rows, i);
		struct ranked_change change = {
			.is = { .what = row->what, .name = row->name, .error = row->error }
		};
		struct trial trial = { diff, row, BAD, GOOD, scales[BAD] };
		const char *measure = judge(&trial, &change);

		if (!measure) {
			trial = (struct trial){ diff, row, GOOD, BAD, scales[GOOD] };
			measure = judge(&trial, &change);
		}
		if (!measure || !is_comparable(diff, row))
			continue;
		describe(&trial, measure, &change.is);
		if (!LIST_PUSH(&diff->changes, error, change))
			return false;
	}
	LIST_SORT(&diff->changes, compare_changes);
	return true;
}
