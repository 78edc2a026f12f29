/* Interrupts that eat a CPU. Their time is added up in slices, and a storm is a row of busy ones.
 */
#include "analysis/spans/filter.h"
#include "analysis/spans/names.h"
#include "analysis/spans/tasks.h"
#include "analysis/why/analysis.h"

#define SOURCES 8
#define PERCENT_STEP 5
#define QUIET_SLICES 2 /* end a storm */

struct storm {
	uint64_t slice, slice_time;
	uint64_t earlier[100 / PERCENT_STEP + 1], earlier_count; /* slices, by their share */
	/* Since the last quiet slice before the storm, if there is one. */
	struct period period;
	uint64_t time;
	struct storm_source {
		const char *name;
		uint64_t id, time, count;
		enum ftd_span_kind kind;
	} sources[SOURCES];
};

static unsigned earlier_median(const struct storm *storm)
{
	uint64_t below = 0;
	unsigned step = 0;

	while ((below += storm->earlier[step]) < storm->earlier_count / 2)
		step++;
	return step * PERCENT_STEP;
}

static void judge(struct why *why, const struct storm *storm, uint32_t cpu)
{
	uint64_t length = storm->period.last - storm->period.first;
	const struct storm_source *top = storm->sources;

	if (length < STALL &&
	    (length < SHORT_STORM || !IS_SHARE(storm->time, length, SHORT_STORM_PERCENT)))
		return;
	for (const struct storm_source *source = top; source < storm->sources + SOURCES; source++)
		top = source->time > top->time ? source : top;
	if (!top->name)
		return;
	struct ftd_span handler = { .kind = top->kind, .id = top->id, .name = top->name };
	struct finding finding = {
		.trouble = TROUBLE_STORM,
		.period = { storm->period.first, MIN(storm->period.last, why->now) },
		.is_open = storm->period.last + STORM_SLICE >= why->now,
		.lost = storm->time,
		.pile = { .count = top->count, .total = storm->time, .whole = length, .cpu = cpu }
	};

	strcpy(finding.pile.name, handler_title(&handler).text);
	finding_add(why, &finding);
}

static void end_storm(struct why *why, struct storm *storm, uint32_t cpu)
{
	if (storm->time)
		judge(why, storm, cpu);
	storm->time = 0;
	memset(storm->sources, 0, sizeof(storm->sources));
}

/* Closes the slice that is being filled, and goes on to a later one. */
static void advance(struct why *why, struct storm *storm, uint32_t cpu, uint64_t slice)
{
	uint64_t start = storm->slice * STORM_SLICE;
	unsigned percent = (unsigned)MIN(100 * storm->slice_time / STORM_SLICE, 100);
	bool has_risen = percent >= RISEN_STORM_PERCENT && storm->earlier_count >= EARLIER_WAITS &&
	                 percent >= UNUSUAL_FACTOR * earlier_median(storm);

	if (percent >= STORM_PERCENT || has_risen) {
		storm->period = (struct period){ storm->time ? storm->period.first : start,
			                         start + STORM_SLICE };
		storm->time += storm->slice_time;
	} else {
		storm->earlier[percent / PERCENT_STEP]++;
		storm->earlier_count++;
	}
	storm->earlier[0] += slice - storm->slice - 1;
	storm->earlier_count += slice - storm->slice - 1;
	if (!storm->time || slice >= storm->period.last / STORM_SLICE + QUIET_SLICES)
		end_storm(why, storm, cpu);
	storm->slice = slice;
	storm->slice_time = 0;
}

/* The source with the least time makes way for a new one. */
static void add_source(struct storm *storm, const struct ftd_span *span, uint64_t time)
{
	struct storm_source *source = storm->sources;

	for (struct storm_source *other = source;
	     other < storm->sources + SOURCES && source->name != span->name; other++)
		source = other->name == span->name || other->time < source->time ? other : source;
	if (source->name != span->name)
		*source = (struct storm_source){ .name = span->name,
			                         .id = span->id,
			                         .kind = span->kind };
	source->time += time;
	source->count++;
}

void storm_note(struct why *why, const struct ftd_span *span)
{
	const struct traced_cpu *cpu = cpu_find(why->model, span->cpu);
	struct storm **storm = &why->cpus[cpu - why->model->cpus].storm;
	uint64_t time = span->duration - MIN(span->children + span->off_cpu, span->duration);
	uint64_t slice = span->end / STORM_SLICE;

	if (UNLIKELY(!*storm)) {
		*storm = allocated(why, arena_alloc(&why->arena, sizeof(**storm)));
		if (!*storm)
			return;
		(*storm)->slice = MIN(why->diagnosis.period.first / STORM_SLICE, slice);
		(*storm)->slice =
			MAX((*storm)->slice,
		            MIN(why->cpus[cpu - why->model->cpus].gap_end / STORM_SLICE, slice));
	}
	if (UNLIKELY(slice > (*storm)->slice))
		advance(why, *storm, span->cpu, slice);
	(*storm)->slice_time += time;
	add_source(*storm, span, time);
}

void storms_conclude(struct why *why)
{
	for (size_t i = 0; i < why->model->cpu_count; i++) {
		struct storm *storm = why->cpus[i].storm;

		if (storm)
			advance(why, storm, why->model->cpus[i].number,
			        storm->slice + QUIET_SLICES + 1);
	}
}
