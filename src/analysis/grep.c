/* Finds the records whose line matches a pattern, soon after each is printed. */
#include "analysis/narrow.h"
#include "base/c_locale.h"
#include "base/threads.h"
#include "stream/lane.h"
#include "stream/select/pattern.h"
#include "text/graph.h"

#define BYTES_PER_THREAD (256U << 10)
/* Lines are printed in runs, in which repeats are copied and one search serves them all. */
#define RUN_LINES 8192
#define RUN_SIZE (1U << 20) /* of its text, and of its records */

struct line_search {
	const struct ftd_selection *selection;
	const char *pattern;
	struct columns columns;
	struct graph_fields graph;
	struct record_bitmap *matches; /* each thread adds to its own lane */
};

struct printed_line {
	uint64_t ordinal; /* of its first record */
	uint64_t end;     /* in the run's text */
	uint32_t records;
	bool may_match;
};

struct line_matcher {
	struct lanes lanes;
	struct renderer *renderer;
	struct pattern pattern;
	struct text text;  /* of the run */
	struct text bytes; /* of its records, which their lane has moved past */
	size_t count;
	struct printed_line lines[RUN_LINES];
	bool last_matched;
};

static bool start_matcher(struct loop_thread *thread)
{
	const struct line_search *search = thread->loop->shared;
	struct line_matcher *matcher = thread->state;
	const struct ftd_capture *capture = search->selection->capture;
	/* Lanes are quicker with no selection than with one that every record passes. */
	bool selects = selection_chooses_within_cpus(search->selection) || capture->log;

	matcher->renderer = renderer_new(&search->columns);
	if (!lanes_init(&matcher->lanes, capture, selects ? search->selection : NULL) ||
	    !matcher->renderer || !repeats_init(&matcher->renderer->repeats) ||
	    !text_init(&matcher->text, RUN_SIZE + MAX_LINE_SIZE) ||
	    !text_init(&matcher->bytes, RUN_SIZE + MAX_PAGE_SIZE + KEY_PADDING))
		return error_no_memory(&thread->error);
	return pattern_compile(&matcher->pattern, search->pattern, &thread->error);
}

static void free_matcher(void *state)
{
	struct line_matcher *matcher = state;

	lanes_free(&matcher->lanes);
	renderer_free(matcher->renderer);
	text_free(&matcher->text);
	text_free(&matcher->bytes);
	pattern_free(&matcher->pattern);
}

/* Adds the lane's head to the run, and moves on. `cpu` is NULL unless it is a call graph's. */
static void print_head(struct line_matcher *matcher, const struct graph_fields *fields,
                       struct graph_cpu *cpu, struct lane *lane)
{
	struct printed_line *printed = &matcher->lines[matcher->count++];
	const uint8_t *copy = (const uint8_t *)matcher->bytes.at;
	struct ftd_record record;

	*printed = (struct printed_line){ lane_ordinal(lane),
		                          .records = lane->head.kind == FTD_RECORD_EVENT };
	if (lane->head.size)
		text_put_padded(&matcher->bytes, (const char *)lane->head.data, lane->head.size);
	text_fill(&matcher->bytes, 0, KEY_PADDING);
	record_copy(&record, &lane->head, copy);
	lane_advance(lane);
	if (cpu && graph_draws(&record)) {
		struct graph_line line = { record, .shape = GRAPH_COMMENT, .depth = cpu->depth };
		const struct graph_event *places = graph_event_of(fields, &record);

		if (places)
			graph_shape_call(fields, places, cpu, &line, &lane->head);
		render_graph_line(matcher->renderer, fields, &line, &matcher->text);
		printed->records = line.shape == GRAPH_LEAF ? 2 : 1;
		if (line.shape == GRAPH_LEAF)
			lane_advance(lane);
	} else {
		render_line(matcher->renderer, &record, &matcher->text);
	}
	printed->end = text_size(&matcher->text);
}

/* Of the choices of words that a match must hold, the likeliest to be rare; NULL if it has none. */
static const struct word_choice *longest_words(const struct pattern *pattern)
{
	const struct word_choice *best = NULL;

	for (size_t i = 0; i < pattern->required_count; i++) {
		if (!best || pattern->required[i].shortest > best->shortest)
			best = &pattern->required[i];
	}
	return best;
}

static void mark_lines_with(struct line_matcher *matcher, const char *word)
{
	const char *text = matcher->text.start;
	struct printed_line *line = matcher->lines;

	for (const char *at = text; at < matcher->text.at;) {
		const char *found = strstr(at, word);

		/* That stops at a NUL, which %c can print. */
		if (!found) {
			at += strlen(at) + 1;
			continue;
		}
		while (text + line->end <= found)
			line++;
		line->may_match = true;
		at = text + line->end;
	}
}

/* Adds the run's matches to the bitmap, and starts another. False if memory runs out. */
static bool match_run(struct line_matcher *matcher, struct record_bitmap *matches, size_t lane)
{
	const struct word_choice *required = longest_words(&matcher->pattern);
	char *start = matcher->text.start;

	*matcher->text.at = '\0';
	for (size_t i = 0; required && i < required->count; i++)
		mark_lines_with(matcher, required->words[i]);
	FOR_EACH_OF(const struct printed_line, line, matcher->lines, matcher->count) {
		char *end = matcher->text.start + line->end;

		/* In text that was read, a leaf's return has no line, and goes with its call. */
		if (line->records && end > start) {
			end[-1] = '\0'; /* in place of the newline */
			matcher->last_matched =
				(line->may_match || !required) &&
				pattern_matches(&matcher->pattern,
			                        (struct view){ start, (size_t)(end - start) - 1 });
		}
		for (uint32_t i = 0; matcher->last_matched && i < line->records; i++) {
			if (!record_bitmap_add(matches, lane, line->ordinal + i))
				return false;
		}
		start = end;
	}
	matcher->count = 0;
	text_clear(&matcher->text);
	text_clear(&matcher->bytes);
	repeats_clear(&matcher->renderer->repeats);
	return !matcher->pattern.out_of_memory;
}

static bool search_lane(struct loop_thread *thread)
{
	USE_C_LOCALE;
	const struct line_search *search = thread->loop->shared;
	struct line_matcher *matcher = thread->state;
	struct graph_cpu cpu = { 0 }, *graph_cpu = prints_graph(&search->columns) ? &cpu : NULL;

	if (!selection_has_cpu(search->selection, thread->item))
		return true;
	CLEANUP(lane_free) struct lane lane;

	lane_open(&lane, &matcher->lanes, thread->item, FIRST_MOMENT);
	for (lane_advance(&lane); lane.state == LANE_READY;) {
		while (lane.state == LANE_READY && matcher->count < RUN_LINES &&
		       MAX(text_size(&matcher->text), text_size(&matcher->bytes)) < RUN_SIZE)
			print_head(matcher, &search->graph, graph_cpu, &lane);
		if (!match_run(matcher, search->matches, thread->item))
			return error_no_memory(&thread->error);
	}
	return lanes_check(&matcher->lanes, &thread->error);
}

bool grep_records(struct ftd_selection *selection, const struct ftd_selection_options *options,
                  struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct line_search search = { .selection = selection, .pattern = options->grep };
	struct parallel_loop loop = {
		.items = lane_count(capture),
		.threads = threads_count(capture->contents.threads, capture_bytes(capture),
		                         BYTES_PER_THREAD),
		.state_size = sizeof(struct line_matcher),
		.shared = &search,
		.start = start_matcher,
		.run = search_lane,
		.free_state = free_matcher,
	};

	if (!columns_init(&search.columns, capture, (unsigned)options->text_flags, error))
		return false;
	graph_fields_init(&search.graph, &search.columns);
	search.matches = record_bitmap_new(selection);
	bool ok = search.matches ? parallel_loop_run(&loop, error) : error_no_memory(error);

	selection->matches = search.matches;
	return ok;
}
