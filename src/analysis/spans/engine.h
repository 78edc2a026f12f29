/* The inside of the engine, for the files that implement analysis/spans.h. It owns all its parts.
 */
#pragma once

#include "analysis/spans/custom.h"
#include "analysis/spans/filter.h"
#include "analysis/spans/model.h"
#include "analysis/spans/read_ahead.h"

struct lane_watch {
	struct traced_cpu *cpu;
	uint64_t bit; /* among its CPU's lanes */
	bool is_blind;
};

struct spans {
	struct model model;
	struct read_ahead ahead;
	const struct queued_record *given;
	bool has_more;
	uint64_t run;
	struct lane_watch *watches; /* by lane */
	struct bound_rule *rules;   /* by event index */
	struct custom_rule custom;
	struct span_filter filter;
};
