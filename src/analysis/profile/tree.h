/*
 * Stacks, merged: one node for each distinct path from a task down to a function. A node is known
 * by its number, and has a higher one than its parent. Memory follows the number of paths.
 *
 * A tree knows names only as its maker's numbers for them. A zeroed one is empty.
 */
#pragma once

#include "base/list.h"

#define TREE_ROOT 0 /* above the tasks; it is not stored */

enum activity {
	ON_CPU,
	OFF_CPU,
	ACTIVITIES
};

struct tree_node {
	uint64_t key;                 /* its parent and its name */
	uint64_t weights[ACTIVITIES]; /* its own, without its children's */
};

struct tree {
	struct map nodes;
};

/* Nodes run from 1 to this. */
static inline uint32_t tree_size(const struct tree *tree)
{
	return (uint32_t)tree->nodes.count;
}

static inline struct tree_node *tree_node(const struct tree *tree, uint32_t node)
{
	return (struct tree_node *)tree->nodes.items + (node - 1);
}

static inline uint32_t tree_parent(const struct tree *tree, uint32_t node)
{
	return (uint32_t)(tree_node(tree, node)->key >> 32);
}

static inline uint32_t tree_name(const struct tree *tree, uint32_t node)
{
	return (uint32_t)tree_node(tree, node)->key;
}
