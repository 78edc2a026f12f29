/*
 * Makes nodes by C's rules: promotions, the usual conversions and pointer arithmetic. Constants
 * fold as they are made. A failure leaves by longjmp, so none of these returns NULL.
 *
 * A builder lies on its caller's stack. What it makes lies in the caller's arena, and outlives it.
 */
#pragma once

#include <setjmp.h>

#include "event/catalog.h"
#include "event/expr/node.h"

struct builder {
	struct facts *facts;
	const struct machine *machine;
	const struct ftd_event *event; /* may be NULL */
	struct arena *arena;
	struct usage *usage; /* notes the BTF types that are looked up; may be NULL */
	size_t cost;
	jmp_buf *escape;
	char problem[160];
	bool out_of_memory; /* stays set after the longjmp: nothing made can be trusted */
};

PRINTF_LIKE(2) _Noreturn void build_fail(struct builder *builder, const char *format, ...);
/* Fails once the work so far is past MAX_COMPILE_COST, so that no text takes long to compile. */
void build_spend(struct builder *builder, size_t cost);
void *build_alloc(struct builder *builder, size_t size);
/* Passes on the result of an allocation, and fails if it is NULL. */
void *build_check(struct builder *builder, void *memory);
/* For callers with no jmp_buf set: NULL sets out_of_memory, and becomes an empty string. */
static inline const char *build_noted(struct builder *builder, const char *string)
{
	builder->out_of_memory |= !string;
	return string ? string : "";
}

/* A copy in the arena, with READ_SLACK. */
struct view build_text(struct builder *builder, struct view text);

/* Nodes in a row, in the arena. A zeroed one is empty. */
struct node_list {
	const struct node **items;
	size_t count, capacity;
};

void node_list_add(struct builder *builder, struct node_list *list, const struct node *node);

struct type int_type(void);
struct type long_type(const struct builder *builder, bool is_signed);
struct type pointer_to(struct builder *builder, struct type element);
struct type array_of(struct builder *builder, struct type element, uint32_t size);
struct type string_type(struct builder *builder);

/* Copies `node` into the arena, and works out what it depends on. */
const struct node *build_node(struct builder *builder, struct node node);
const struct node *build_number(struct builder *builder, struct type type, uint64_t bits);
const struct node *build_string(struct builder *builder, struct view text);
const struct node *build_unknown(struct builder *builder, struct view what, enum ftd_unknown cause);
/* A copy that has another type, and the same bits. */
const struct node *build_retyped(struct builder *builder, const struct node *node,
                                 struct type type);
const struct node *build_cast(struct builder *builder, const struct node *node, struct type type);
const struct node *build_promoted(struct builder *builder, const struct node *node);
const struct node *build_not(struct builder *builder, const struct node *node);
const struct node *build_binary(struct builder *builder, enum op op, const struct node *a,
                                const struct node *b);
const struct node *build_choice(struct builder *builder, const struct node *condition,
                                const struct node *yes, const struct node *no);
/* An array of constants: an OP_PICK that still lacks its index. */
const struct node *build_table(struct builder *builder, struct type element,
                               struct node_list *items);
/* A call of the helper of that name, or one that shows its inputs if there is none. */
const struct node *build_call(struct builder *builder, struct view name,
                              const struct node_list *args);

/* Fields, memory and the types in BTF; in access.c. */
const struct node *build_field(struct builder *builder, const struct ftd_field *field);
/* The address of the whole record, and the word that says where a dynamic field's data lies. */
const struct node *build_record(struct builder *builder);
const struct node *build_locator(struct builder *builder, const struct ftd_field *field);
const struct node *build_dereference(struct builder *builder, const struct node *address);
const struct node *build_address(struct builder *builder, const struct node *node);
const struct node *build_member(struct builder *builder, const struct node *node, struct view name);
const struct node *build_size_of(struct builder *builder, struct type type);
/* NULL if BTF does not have it. */
const struct node *build_enumerator(struct builder *builder, struct view name);
/* Fills in a named type from the event's own fields or from BTF, if they know it. */
struct type complete_type(struct builder *builder, struct type type);

/* Bare names; in names.c. Each is NULL if the capture does not know the name. */

/* A constant, an array of strings, an enumerator or a variable. */
const struct node *build_known_name(struct builder *builder, struct view name);
/* An address from kallsyms, which takes a search through all of it. */
const struct node *build_symbol(struct builder *builder, struct view name, bool address_is_taken);
