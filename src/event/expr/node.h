/*
 * A compiled C expression: a tree of typed nodes with its constants folded. Print fmts and filters
 * both compile to it, and one evaluator runs it.
 *
 * Nodes lie in their builder's arena and never change, so threads share them. Each thread has an
 * evaluator of its own, which borrows one record at a time.
 */
#pragma once

#include "event/field.h"
#include "event/helpers/helper.h"

#define MAX_LOCALS 64
#define MAX_LOCAL_STRUCT_SIZE 64
#define SCRATCH_SIZE (4U << 20)

enum op {
	OP_CONSTANT,
	OP_FIELD,         /* an integer field, or an element whose address is a */
	OP_FIELD_ADDRESS, /* of an inline field, or of the data of a dynamic one */
	OP_FIELD_LENGTH,  /* of a dynamic field's data */
	OP_LOAD,          /* the integer at address a */
	OP_STORE,         /* b, at address a */
	OP_ADVANCE,       /* address a, moved by b bytes */
	OP_CAST,
	OP_ADD, /* from here to OP_LESS_EQUAL: on a and b, in a's type */
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_BIT_AND,
	OP_BIT_OR,
	OP_BIT_XOR,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER, /* no node has these two: build_binary() swaps their operands */
	OP_GREATER_EQUAL,
	OP_AND,
	OP_OR,
	OP_CHOOSE,   /* a ? b : c, where b may be missing */
	OP_PICK,     /* list[a] */
	OP_FLAGS,    /* __print_flags(a, b, names) */
	OP_SYMBOLIC, /* __print_symbolic(a, names) */
	OP_CALL,     /* a helper; or with none, <?name(list)> */
	OP_BLOCK,    /* the list in turn, giving the last one's value */
	OP_SWITCH,   /* the list, from the case that equals a */
	OP_CASE,     /* a label; a is missing for the default */
	OP_BREAK,
	OP_LOCAL,
	OP_ASSIGN,  /* a, to a local */
	OP_RESERVE, /* zeroed memory for a local struct */
	OP_SCRATCH, /* trace_seq_buffer_ptr() */
	OP_PRINTF,  /* trace_seq_printf() */
	OP_RECORD,  /* its address */
	OP_CPU,     /* its CPU */
	OP_TEST,    /* a filter's own code */
};

struct named_value {
	uint64_t value;
	struct view name;
};

struct name_table {
	struct named_value *names;
	size_t count;
	struct view unknown; /* the first value that is not known, if there is one */
};

struct node_list {
	const struct node **items;
	uint32_t count;
};

struct field_set {
	const struct ftd_field *first;
	bool has_more;
};

struct evaluator;

struct node {
	enum op op;
	struct type type;
	const struct node *a, *b, *c;
	struct node_list list;
	union {
		struct value constant;
		struct integer_place place;
		struct name_table table;
		struct helper_binding call;
		const struct program *program;
		uint32_t index; /* of a local or a locator */
		struct {
			struct value (*run)(const void *data, struct evaluator *evaluator);
			const void *data;
		} test;
	};
	struct view name;       /* of an unknown function, or of the one member of a wrapper */
	enum ftd_unknown cause; /* of a call's <?...>, unless its helper says otherwise */
	const struct ftd_field *field; /* that it reads, or that it is but for casts */
	struct field_set inputs; /* the integer fields that it depends on; anything else is more */
	struct field_set shown;  /* those whose value it shows, in whole or in part */
	bool is_slow;            /* it searches a table, or calls a helper for a string */
	bool draws_on_facts;     /* it may look up a symbol, a string or a type */
	uint16_t height;
};

static inline bool node_is_number(const struct node *node)
{
	return node->op == OP_CONSTANT && node->constant.kind == VALUE_NUMBER;
}

static inline bool node_is_unknown(const struct node *node)
{
	return node->op == OP_CONSTANT && node->constant.kind == VALUE_UNKNOWN;
}

/*
 * Texts that were slow to work out (program.c). It has a fixed size, and forgets everything when it
 * is full, so a text is good only until the next is added.
 */
struct text_cache {
	uint16_t *slots; /* each a place in `store`, in units; a free one leads to no owner */
	struct text store;
	uint32_t count;
};

/* What one thread needs to evaluate nodes against a record. */
struct evaluator {
	const uint8_t *record; /* checked against its layout */
	uint32_t size;
	struct lookup lookup;
	struct text scratch;     /* strings that live until the next record */
	struct text shown;       /* a field as it prints, for tests; the first makes room */
	struct text_cache cache; /* of the steps that it has run */
	bool breaking;
	struct value cpu, comm; /* what a filter knows beside the fields */
	/* Each local has a value, and a place in case it is a struct. */
	struct value locals[MAX_LOCALS];
	uint8_t structs[MAX_LOCALS + 1][MAX_LOCAL_STRUCT_SIZE]; /* the last is READ_SLACK */
};

/* False if memory runs out; it must be freed even so. */
bool evaluator_init(struct evaluator *evaluator, struct facts *facts);
void evaluator_free(struct evaluator *evaluator);

HOT_INLINE void evaluator_start(struct evaluator *evaluator, const uint8_t *record, uint32_t size)
{
	evaluator->record = record;
	evaluator->size = size;
	text_clear(&evaluator->scratch);
}

/* Of nodes whose operands are all constants, with `evaluator` NULL, this is constant folding. */
struct value evaluate_tree(struct evaluator *evaluator, const struct node *node);

HOT_INLINE struct value evaluate(struct evaluator *evaluator, const struct node *node)
{
	if (node->op == OP_FIELD)
		return number_value(load_integer(&node->place, evaluator->record));
	return node->op == OP_CONSTANT ? node->constant : evaluate_tree(evaluator, node);
}
