/* C's tokens and literals. */
#include "base/lines.h"
#include "event/expr/parser.h"

static size_t quoted_size(struct view text)
{
	for (size_t i = 1; i < text.size; i++) {
		if (text.data[i] == text.data[0])
			return i + 1;
		i += text.data[i] == '\\';
	}
	return 0;
}

static size_t punctuator_size(struct view text)
{
	static const char *const longer[] = {
		"<<=", ">>=", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
		"+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "++", "--"
	};

	for (size_t i = 0;
	     text.size > 1 && strchr("<>=&|+-", text.data[1]) && i < ARRAY_SIZE(longer); i++) {
		if (take_prefix(&text, longer[i]))
			return strlen(longer[i]);
	}
	return 1;
}

void lexer_advance(struct lexer *lexer)
{
	struct view rest = lexer->rest;
	enum token_kind kind = TOKEN_END;
	size_t size = 0;

	while (rest.size && is_space(rest.data[0]))
		rest = view_after(rest, 1);
	if (rest.size && is_word(rest.data[0])) {
		kind = is_digit(rest.data[0]) ? TOKEN_NUMBER : TOKEN_WORD;
		while (size < rest.size && is_word(rest.data[size]))
			size++;
	} else if (rest.size && (rest.data[0] == '"' || rest.data[0] == '\'')) {
		size = quoted_size(rest);
		kind = !size                 ? TOKEN_PUNCTUATOR
		       : rest.data[0] == '"' ? TOKEN_STRING
		                             : TOKEN_CHARACTER;
		/* A quote that is never closed takes the rest, which is then searched only once. */
		if (!size)
			size = rest.size;
	} else if (rest.size) {
		kind = TOKEN_PUNCTUATOR;
		size = punctuator_size(rest);
	}
	lexer->token = (struct token){ kind, { rest.data, size } };
	lexer->rest = view_after(rest, size);
}

void fail_here(struct parser *parser, const char *wanted)
{
	struct view found = parser->lexer.token.text;
	int shown = 0;

	while ((size_t)shown < MIN(found.size, 24) && is_printable(found.data[shown]))
		shown++;
	if (!found.size)
		build_fail(parser->builder, "expected %s at the end", wanted);
	build_fail(parser->builder, "expected %s before '%.*s'", wanted, shown, found.data);
}

void expect(struct parser *parser, const char *text)
{
	if (!take_token(parser, text))
		fail_here(parser, *text ? text : "the end");
}

struct view expect_word(struct parser *parser)
{
	struct token token = parser->lexer.token;

	if (token.kind != TOKEN_WORD)
		fail_here(parser, "a name");
	lexer_advance(&parser->lexer);
	return token.text;
}

void skip_group(struct parser *parser)
{
	size_t depth = 0;

	do {
		struct token token = parser->lexer.token;

		if (token.kind == TOKEN_END)
			fail_here(parser, "a closing bracket");
		if (token.kind == TOKEN_PUNCTUATOR) {
			depth += memchr("([{", token.text.data[0], 3) != NULL;
			depth -= depth && memchr(")]}", token.text.data[0], 3);
		}
		lexer_advance(&parser->lexer);
		build_spend(parser->builder,
		            (size_t)(parser->lexer.token.text.data - token.text.data));
	} while (depth);
}

/* A literal has the first type that holds it. Only hex and octal ones turn unsigned unasked. */
static const struct node *parse_number(struct parser *parser, struct view text)
{
	bool decimal = text.data[0] != '0', is_unsigned = false;
	unsigned longs = 0;
	uint64_t value;

	if (take_prefix(&text, "0b") ? !take_number(&text, 2, &value)
	                             : !take_c_number(&text, &value))
		fail_here(parser, "a number of at most 64 bits");
	for (size_t i = 0; i < text.size; i++) {
		if ((text.data[i] | 0x20) != 'u' && (text.data[i] | 0x20) != 'l')
			fail_here(parser, "an integer");
		is_unsigned |= (text.data[i] | 0x20) == 'u';
		longs += (text.data[i] | 0x20) == 'l';
	}
	uint32_t size = longs > 1 ? 8 : longs ? parser->builder->machine->long_size : 4;

	if (value > (decimal && !is_unsigned ? INT32_MAX : UINT32_MAX))
		size = 8;
	is_unsigned |= value > (size == 4 ? INT32_MAX : INT64_MAX);
	lexer_advance(&parser->lexer);
	return build_number(parser->builder, integer_type(size, !is_unsigned), value);
}

static char take_character(struct view *text)
{
	static const char letters[] = "abefnrtv", codes[] = "\a\b\033\f\n\r\t\v";
	uint64_t code;

	if (text->size > 1 && take_prefix(text, "\\")) {
		const char *letter = memchr(letters, text->data[0], sizeof(letters) - 1);
		struct view octal = { text->data, MIN(text->size, 3) };

		if (letter) {
			*text = view_after(*text, 1);
			return codes[letter - letters];
		}
		if (take_number(&octal, 8, &code)) {
			*text = view_after(*text, (size_t)(octal.data - text->data));
			return (char)code;
		}
		struct view hex = *text;

		if (take_prefix(&hex, "x") && take_number(&hex, 16, &code)) {
			*text = hex;
			return (char)code;
		}
	}
	*text = view_after(*text, 1);
	return text->data[-1];
}

static struct view inside_quotes(struct token token)
{
	return (struct view){ token.text.data + 1, token.text.size - 2 };
}

static const struct node *parse_strings(struct parser *parser)
{
	size_t size = 0;

	for (struct lexer ahead = parser->lexer; ahead.token.kind == TOKEN_STRING;
	     lexer_advance(&ahead))
		size += ahead.token.text.size;
	char *joined = build_alloc(parser->builder, size);

	for (size = 0; parser->lexer.token.kind == TOKEN_STRING; lexer_advance(&parser->lexer)) {
		for (struct view text = inside_quotes(parser->lexer.token); text.size;)
			joined[size++] = take_character(&text);
	}
	return build_string(parser->builder, (struct view){ joined, size });
}

const struct node *parse_literal(struct parser *parser)
{
	struct token token = parser->lexer.token;

	if (token.kind == TOKEN_NUMBER)
		return parse_number(parser, token.text);
	if (token.kind == TOKEN_STRING)
		return parse_strings(parser);
	if (token.kind != TOKEN_CHARACTER || token.text.size < 3)
		fail_here(parser, "an expression");
	struct view text = inside_quotes(token);

	lexer_advance(&parser->lexer);
	return build_number(
		parser->builder, int_type(),
		extend((uint8_t)take_character(&text), 1, parser->builder->machine->char_signed));
}
