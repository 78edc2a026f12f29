/*
 * A recursive-descent parser for the C in print fmts, shared by the files that make it up. A parser
 * lies on the stack and points into its text. The nodes that it makes point into neither.
 */
#pragma once

#include "event/expr/build.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_STRING, /* with its quotes, as a character is too */
	TOKEN_CHARACTER,
	TOKEN_PUNCTUATOR,
};

/* A plain value: copy it to look ahead, and copy it back to retreat. */
struct token {
	enum token_kind kind;
	struct view text;
	const char *end; /* of all the text */
};

struct token token_after(struct token token);

static inline struct token first_token(struct view text)
{
	return token_after((struct token){ .text.data = text.data, .end = text.data + text.size });
}

struct parser {
	struct builder *builder;
	struct token token;
	unsigned depth;
	bool in_names;   /* of flags or values, where an unknown word is no symbol */
	bool lacks_type; /* the statements at hand failed for want of BTF */
	struct local {
		struct view name;
		const struct node *node;
	} locals[MAX_LOCALS]; /* those in scope */
	uint32_t local_count;
	uint32_t slots_used; /* of the evaluator's locals, which scopes do not share */
};

/* "" is the end of the text. */
HOT_INLINE bool at_token(const struct parser *parser, const char *text)
{
	return view_is(parser->token.text, text);
}

struct view take_any(struct parser *parser);

HOT_INLINE bool take_token(struct parser *parser, const char *text)
{
	bool found = at_token(parser, text);

	if (found)
		take_any(parser);
	return found;
}

/* lexer.c */
void expect(struct parser *parser, const char *text);
struct view expect_word(struct parser *parser);
_Noreturn void fail_here(struct parser *parser, const char *wanted);
/* Steps over the bracketed group that starts here. */
void skip_group(struct parser *parser);
const struct node *parse_literal(struct parser *parser);
struct view parse_format_string(struct parser *parser);

/* Counts one more level of nesting until the end of the block, and fails past the limit. */
#define NESTED(parser)                                                                             \
	CLEANUP(ascend) __attribute__((unused)) struct parser *nested = descend(parser)
struct parser *descend(struct parser *parser);
void ascend(struct parser *const *parser);

/* expression.c */
const struct node *parse_assignment(struct parser *parser);
/* An expression, which may have commas, and then `closer`. */
const struct node *parse_expression_to(struct parser *parser, const char *closer);
/* Arguments up to `closer`, which is left unread. */
struct node_list parse_arguments(struct parser *parser, const char *closer);

/* statement.c */
bool starts_type(const struct parser *parser, struct token token);
struct type parse_type_name(struct parser *parser);
struct type parse_parenthesized_type(struct parser *parser);
const struct node *parse_statement_expression(struct parser *parser);
const struct node *build_assignment(struct parser *parser, const struct node *target,
                                    const struct node *value);
const struct node *find_local(const struct parser *parser, struct view name);

/* macros.c: a call, from after its opening parenthesis to before its closing one. */
const struct node *parse_call(struct parser *parser, struct view name);
/* What follows `REC->`. */
const struct node *parse_record_member(struct parser *parser);
