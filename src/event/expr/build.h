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

/* A type or a symbol that compiling drew on; see struct usage. */
struct used_fact {
	struct btf_ref type;
	size_t symbol; /* its index, if there is no type */
	const struct used_fact *next;
};

struct builder {
	struct facts *facts;
	const struct machine *machine;
	const struct ftd_event *event;
	struct arena *arena;
	const struct used_fact *used;
	bool has_call;   /* it has made a call of one of the kernel's functions */
	bool reads_comm; /* it has made a test of the name of the record's task */
	size_t cost;
	jmp_buf *escape;
	char problem[160];
};

static inline struct builder builder_for(const struct ftd_event *event, struct arena *arena)
{
	struct facts *facts = event->catalog->facts;

	return (struct builder){ facts, &facts->machine, event, .arena = arena };
}

/*
 * Returns what `work` returns, or NULL if it fails. Every other function here must run inside such
 * a call. If memory runs out, the contents are told so too.
 */
const void *build_try(struct builder *builder, const void *(*work)(void *context), void *context);
PRINTF_LIKE(2) _Noreturn void build_fail(struct builder *builder, const char *format, ...);
/* Fails once the work so far is past MAX_COMPILE_COST, so that no text takes long to compile. */
void build_spend(struct builder *builder, size_t cost);
/* Passes on the result of an allocation, and fails if it is NULL. */
void *build_check(struct builder *builder, void *memory);
/* Zeroed memory. Only the second counts toward the cost. */
void *build_keep(struct builder *builder, size_t size);
void *build_alloc(struct builder *builder, size_t size);
/* Texts in the arena, with a NUL and READ_SLACK. */
struct view build_text(struct builder *builder, struct view text);
struct view build_join(struct builder *builder, const char *a, const char *b, const char *c);
/* A plain string in the arena. */
#define BUILD_PRINTF(builder, ...) build_check(builder, arena_printf((builder)->arena, __VA_ARGS__))

/* An array that only ever grew by this, with room for one more item. A zeroed list is empty. */
void *build_room(struct builder *builder, void *items, size_t count, size_t item_size);
void node_list_add(struct builder *builder, struct node_list *list, const struct node *node);

struct type pointer_to(struct builder *builder, struct type element);
struct type array_of(struct builder *builder, struct type element, uint32_t size);
struct type string_type(struct builder *builder);

/* Copies `node` into the arena, and works out what it depends on. */
const struct node *build_node(struct builder *builder, struct node node);
#define BUILD(builder, its_op, its_type, ...)                                                      \
	build_node(builder, (struct node){ .op = (its_op), .type = (its_type), __VA_ARGS__ })

const struct node *build_number(struct builder *builder, struct type type, uint64_t bits);
const struct node *build_int(struct builder *builder, int64_t value);
const struct node *build_string(struct builder *builder, struct view text);
const struct node *build_unknown(struct builder *builder, struct view what, enum ftd_unknown cause);
/* Something that has a type but no value that we could know, such as REC itself. */
const struct node *build_opaque(struct builder *builder, const char *what, struct type type);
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
                               struct node_list items);
/* A call of the helper of that name, or one that shows its inputs if there is none. */
const struct node *build_call(struct builder *builder, struct view name, struct node_list args);

/* Fields, memory and the types in BTF, in access.c. */
const struct node *build_field(struct builder *builder, const struct ftd_field *field);
const struct node *build_dereference(struct builder *builder, const struct node *address);
/* *(type *)address */
const struct node *build_load(struct builder *builder, const struct node *address,
                              struct type type);
const struct node *build_address(struct builder *builder, const struct node *node);
const struct node *build_member(struct builder *builder, const struct node *node, struct view name);
const struct node *build_size_of(struct builder *builder, struct type type);
/* Fills in a named type from the event's own fields or from BTF, if they know it. */
struct type complete_type(struct builder *builder, struct type type);

/* In names.c. A constant, an array of strings, an enumerator or a variable; NULL if none. */
const struct node *build_known_name(struct builder *builder, struct view name);
/* An address from kallsyms, which takes a search through all of it; NULL if none. */
const struct node *build_symbol(struct builder *builder, struct view name, bool address_is_taken);
/* A type or an enumerator in BTF, noted as used. */
struct btf_ref build_find_btf(struct builder *builder, enum btf_name_kind kind, struct view name);
