/*
 * A variable in the stopped kernel: an address, and a type from its BTF. Members are found by name
 * and pointers followed by their types, so nothing here knows the layout of any kernel.
 *
 * An object is a plain value that lasts as long as its walk. One that this kernel does not have
 * has no type, and gives others like it. Reading it gives 0, and counts as a miss.
 */
#pragma once

#include "input/dump/walk.h"

struct object {
	struct walk *walk;
	uint64_t address;
	uint32_t type;             /* 0 if there is no such thing */
	uint32_t bit_offset, bits; /* of a bit field */
};

/* An enumerator's value, or `otherwise` if this kernel has none of that name. */
uint64_t enumerator_or(struct walk *walk, const char *name, uint64_t otherwise);

struct object object_at(struct walk *walk, const char *tag, uint64_t address);
/* A variable that is a struct, and the struct that a variable points to. */
struct object object_named(struct walk *walk, const char *tag, const char *symbol);
struct object object_behind(struct walk *walk, const char *tag, const char *symbol);
/* What would hold its member `path` at that address, as the kernel's container_of(). */
struct object object_around(struct walk *walk, const char *tag, const char *path, uint64_t address);
/* One CPU's copy of a per-CPU variable. */
struct object object_on_cpu(struct object variable, uint64_t cpu);

/*
 * A path such as "commit_page.page.commit" follows any pointer on its way; "" stays. Where kernels
 * differ, "__state|state" is the first of those paths that this one has.
 */
struct object object_member(struct object object, const char *path);
/* Of an array, or of those that a pointer leads to. */
struct object object_element(struct object object, const char *path, uint64_t index);
/* What a pointer points to. */
struct object object_target(struct object object, const char *path);
uint64_t object_length(struct object array);
uint32_t object_size(struct object object);

static inline bool object_has(struct object object, const char *path)
{
	return object_member(object, path).type;
}

/* An integer, a pointer, or a counter such as a local_t. It is not sign-extended. */
uint64_t object_number(struct object object, const char *path);
/* Where the characters of an array or a pointer are. */
uint64_t object_characters(struct object object, const char *path);
/* Those characters, in a buffer that lasts to the end of the caller's block. */
#define OBJECT_STRING(object, path) object_string(object, path, (char[NAME_SIZE]){ 0 })
char *object_string(struct object object, const char *path, char buffer[NAME_SIZE]);

/*
 * The nodes of a circular list_head list, in order after `start`. A link counts only if the link
 * back agrees, so no list can loop. One that is broken is followed from both ends.
 */
struct linked_list {
	LIST(uint64_t) nodes;
	size_t gap;          /* the index at which nodes are missing; SIZE_MAX if none is */
	struct object first; /* what would hold a node at address 0 */
	size_t taken;        /* by FOR_EACH_ENTRY */
};

#define LINK_FLAGS 3ULL /* the ring buffer keeps these in its links */
#define AUTO_LINKED_LIST CLEANUP(linked_list_free)

/* The nodes are the member `link` of a struct `tag`. A gap counts as a miss. */
struct linked_list list_at(struct object start, const char *tag, const char *link);
/* The list whose head is a variable. It is empty in a kernel that was built without it. */
struct linked_list list_named(struct walk *walk, const char *symbol, const char *tag,
                              const char *link);
struct object list_entry(const struct linked_list *list, size_t index);

/* As the kernel's list_for_each_entry(), over a list that it frees. The body must not `break`. */
#define FOR_EACH_ENTRY(item, list)                                                                 \
	for (AUTO_LINKED_LIST struct linked_list item##_list = (list);                             \
	     item##_list.taken < item##_list.nodes.count;)                                         \
		for (struct object item = list_entry(&item##_list, item##_list.taken++);           \
		     (item).walk; (item).walk = NULL)

static inline void linked_list_free(struct linked_list *list)
{
	free(list->nodes.items);
}
