#include "event/unknown.h"

void unknown_counts_add(struct unknown_counts *sum, const struct unknown_counts *more)
{
	for (size_t set = 1; set < ARRAY_SIZE(sum->with); set++)
		sum->with[set] += more->with[set];
}

uint64_t unknown_count(const struct unknown_counts *counts, enum ftd_unknown cause)
{
	uint64_t count = 0;

	for (size_t set = 1; set < ARRAY_SIZE(counts->with); set++)
		count += set & cause ? counts->with[set] : 0;
	return count;
}

void unknown_summarize(const struct unknown_counts *counts, struct ftd_summary *summary)
{
	for (size_t set = 1; set < ARRAY_SIZE(counts->with); set++) {
		summary->unknown += counts->with[set];
		summary->unknown_causes |= counts->with[set] ? set : 0;
	}
}

static void add_lack(struct lacks *lacks, struct view name, enum ftd_unknown cause)
{
	for (size_t i = 0; i < lacks->count; i++) {
		if (view_equal(lacks->items[i].name, name))
			return;
	}
	if (lacks->count < MAX_LACKS)
		lacks->items[lacks->count++] = (struct lack){ name, cause };
}

static void find_lacks(struct lacks *lacks, const struct node *node)
{
	/* The kernel's room to write in is no value, and a local may get its value later. */
	if (!node || node->type.kind == TYPE_VOID ||
	    (node->op == OP_ASSIGN && node_is_unknown(node->a) &&
	     node->a->constant.cause == FTD_UNKNOWN_OTHER))
		return;
	if (node_is_unknown(node))
		add_lack(lacks, value_string(node->constant), node->constant.cause);
	else if (node->op == OP_CALL && !node->call.helper)
		add_lack(lacks, node->name, node->cause);
	else if ((node->op == OP_FLAGS || node->op == OP_SYMBOLIC) && node->table.unknown.size)
		add_lack(lacks, node->table.unknown, FTD_UNKNOWN_TYPE);
	find_lacks(lacks, node->a);
	find_lacks(lacks, node->b);
	find_lacks(lacks, node->c);
	for (size_t i = 0; i < node->list.count; i++)
		find_lacks(lacks, node->list.items[i]);
}

struct lacks program_lacks(const struct program *program)
{
	struct lacks lacks = { 0 };

	for (size_t i = 0; program && i < program->count; i++) {
		find_lacks(&lacks, program->steps[i].width);
		find_lacks(&lacks, program->steps[i].precision);
		find_lacks(&lacks, program->steps[i].value);
	}
	return lacks;
}
