/* A profile's stacks, folded. */
#include "base/escape.h"
#include "output/answers/printers.h"

/* The format has no escapes, so what would end a frame or a line gives way. */
static void put_frame(struct view name, struct text *out)
{
	char *start = out->at;

	text_put(out, name.data, name.size);
	for (char *at = start; at < out->at; at++) {
		if (*at == ';' || *at == '\n' || *at == '\t')
			*at = '_';
	}
	escape_controls(out, start);
}

/* `path` has room for every node. */
static void put_path(const struct profile *profile, const struct tree *tree, uint32_t node,
                     uint32_t *path, struct text *out)
{
	size_t depth = 0;

	for (; node != TREE_ROOT; node = tree_parent(tree, node))
		path[depth++] = tree_name(tree, node);
	while (depth--) {
		put_frame(profile_function(profile, path[depth])->term.text, out);
		text_puts(out, depth ? ";" : "");
	}
}

void print_folded(struct printout *printout, const struct profile *profile)
{
	static const char *const endings[] = { [ON_CPU] = " ", [OFF_CPU] = ";[off-cpu] " };
	const struct tree *tree = &profile->trees[profile->evidence];
	AUTO_FREE uint32_t *path = calloc((size_t)tree_size(tree) + 1, sizeof(*path));
	struct text *out = &printout->text;

	if (!path) {
		printout_no_memory(printout);
		return;
	}
	for (uint32_t node = 1; node <= tree_size(tree) && printout_spill(printout); node++) {
		for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++) {
			uint64_t weight = tree_node(tree, node)->weights[activity];

			if (!weight)
				continue;
			put_path(profile, tree, node, path, out);
			text_puts(out, endings[activity]);
			text_decimal(out, weight);
			text_putc(out, '\n');
		}
	}
}
