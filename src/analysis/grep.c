#include "analysis/grep.h"

#include "base/bounds.h"
#include "base/c_locale.h"
#include "base/threads.h"
#include "stream/lane.h"
#include "stream/select/pattern.h"
#include "text/graph.h"

#define BYTES_PER_THREAD (256U << 10)

struct line_search {
	const struct ftd_selection *selection;
	const char *pattern;
	struct columns columns;
	struct graph_fields graph;
	struct record_bitmap *matches; /* each thread adds to its own lane */
};

struct line_matcher {
	struct lanes lanes;
	struct renderer *renderer;
	struct text line;
	struct text bytes; /* of a record that its lane has moved past */
	struct pattern pattern;
	bool last_matched;
};

static bool start_matcher(struct loop_thread *thread)
{
	const struct line_search *search = thread->loop->shared;
	struct line_matcher *matcher = thread->state;

	matcher->renderer = renderer_new(&search->columns);
	if (!lanes_init(&matcher->lanes, search->selection->capture, search->selection) ||
	    !matcher->renderer || !text_init(&matcher->line, MAX_LINE_SIZE) ||
	    !text_init(&matcher->bytes, MAX_PAGE_SIZE))
		return error_no_memory(&thread->error);
	return pattern_compile(&matcher->pattern, search->pattern, &thread->error);
}

static void free_matcher(void *state)
{
	struct line_matcher *matcher = state;

	lanes_free(&matcher->lanes);
	renderer_free(matcher->renderer);
	text_free(&matcher->line);
	text_free(&matcher->bytes);
	pattern_free(&matcher->pattern);
}

/* Prints the lane's head and moves on. Returns how many records the line stands for. */
static unsigned print_graph_head(struct line_matcher *matcher, const struct graph_fields *fields,
                                 struct graph_cpu *cpu, struct lane *lane)
{
	struct graph_line line = { .record = lane->head, .shape = GRAPH_COMMENT };
	const struct graph_event *places = graph_event_of(fields, &lane->head);

	text_clear(&matcher->bytes);
	text_put(&matcher->bytes, lane->head.data, lane->head.size);
	line.record.data = (const uint8_t *)matcher->bytes.start;
	line.depth = cpu->depth;
	lane_advance(lane);
	if (places)
		graph_shape_call(fields, places, cpu, &line, &lane->head);
	render_graph_line(matcher->renderer, fields, &line, &matcher->line);
	if (line.shape != GRAPH_LEAF)
		return 1;
	lane_advance(lane);
	return 2;
}

static bool line_matches(struct line_matcher *matcher)
{
	struct text *line = &matcher->line;

	/* In text that was read, a leaf's return has no line, and goes with its call. */
	if (text_size(line)) {
		*--line->at = '\0'; /* in place of the newline */
		matcher->last_matched = pattern_matches(
			&matcher->pattern, (struct view){ line->start, text_size(line) });
	}
	return matcher->last_matched;
}

static bool search_lane(struct loop_thread *thread)
{
	USE_C_LOCALE;
	const struct line_search *search = thread->loop->shared;
	struct line_matcher *matcher = thread->state;
	bool is_graph = prints_graph(&search->columns);
	struct graph_cpu cpu = { 0 };
	CLEANUP(lane_free) struct lane lane;

	lane_init(&lane, &matcher->lanes, thread->item, 1);
	lane_rewind(&lane);
	for (lane_advance(&lane); lane.state == LANE_READY;) {
		uint64_t ordinal = lane_ordinal(&lane);
		unsigned count = lane.head.kind == FTD_RECORD_EVENT;

		text_clear(&matcher->line);
		if (is_graph && graph_draws(&lane.head)) {
			count = print_graph_head(matcher, &search->graph, &cpu, &lane);
		} else {
			render_line(matcher->renderer, &lane.head, &matcher->line);
			lane_advance(&lane);
		}
		for (bool matches = count && line_matches(matcher); matches && count--;) {
			if (!record_bitmap_add(search->matches, thread->item, ordinal + count))
				return error_no_memory(&thread->error);
		}
	}
	if (matcher->pattern.out_of_memory)
		return error_no_memory(&thread->error);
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
