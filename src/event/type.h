/*
 * C's types at the traced machine's word size, as far as print fmts need them. A type is a plain
 * value. Its element lies in a builder's arena, and its name in the text that it came from.
 */
#pragma once

#include "kernel/btf.h"
#include "kernel/machine.h"

enum type_kind {
	TYPE_UNKNOWN, /* a name that the capture does not explain */
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_POINTER,
	TYPE_ARRAY, /* its value is its address, and so is a struct's */
	TYPE_STRUCT,
	TYPE_RECORD, /* REC */
};

struct type {
	enum type_kind kind;
	uint32_t size;
	bool is_signed, is_bool;
	const struct type *element; /* of a pointer or an array */
	struct view name;           /* to look up in BTF, should its size or members be needed */
	struct btf_ref btf;
};

static inline struct type integer_type(uint32_t size, bool is_signed)
{
	return (struct type){ .kind = TYPE_INTEGER, .size = size, .is_signed = is_signed };
}

#define INT_TYPE integer_type(4, true)
#define LONG_TYPE(machine, is_signed) integer_type((machine)->long_size, is_signed)
#define VOID_TYPE ((struct type){ .kind = TYPE_VOID, .size = 1 })

static inline bool type_has_elements(const struct type *type)
{
	return type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY;
}

/* Whether it is one of the words, which have spaces between them. */
bool is_listed(struct view word, const char *words);
/* A keyword such as "unsigned" or "const", or one of the kernel's everyday typedefs. */
bool is_type_word(const struct machine *machine, struct view word);
/* Words that say nothing about a value, such as "const" and "__user". */
bool is_qualifier(struct view word);

/* The type that words such as "const unsigned long" or "struct page" name; no '*' or '['. */
struct type type_from_words(const struct machine *machine, struct view words);
