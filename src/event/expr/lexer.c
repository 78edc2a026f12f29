/* C's tokens and literals. */
#include "event/expr/parser.h"

/* A quote that is never closed takes the rest, which is then searched only once. */
static enum token_kind cut_at_quote(struct view *text)
{
	for (size_t i = 1; i < text->size; i += text->data[i] == '\\' ? 2 : 1) {
		if (text->data[i] == text->data[0]) {
			text->size = i + 1;
			return text->data[0] == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
		}
	}
	return TOKEN_PUNCTUATOR;
}

static size_t punctuator_size(struct view text)
{
	if (take_prefix(&text, "<<=") || take_prefix(&text, ">>="))
		return 3;
	if (text.size < 2 || !strchr("<>=&|+-", text.data[1]))
		return 1;
	text.size = 2;
	return is_listed(text, "-> << >> <= >= == != && || += -= *= /= %= &= |= ^= ++ --") ? 2 : 1;
}

struct token token_after(struct token token)
{
	const char *end = token.text.data + token.text.size;
	struct view rest = { end, (size_t)(token.end - end) };

	take_while(&rest, is_space);
	token.text = take_while(&rest, is_word);
	if (token.text.size) {
		token.kind = is_digit(token.text.data[0]) ? TOKEN_NUMBER : TOKEN_WORD;
	} else if (!rest.size) {
		token.kind = TOKEN_END;
	} else if (rest.data[0] != '"' && rest.data[0] != '\'') {
		token.kind = TOKEN_PUNCTUATOR;
		token.text.size = punctuator_size(rest);
	} else {
		token.kind = cut_at_quote(&rest);
		token.text = rest;
	}
	return token;
}

void fail_here(struct parser *parser, const char *wanted)
{
	struct view found = parser->token.text, rest = found;
	size_t shown = take_while(&rest, is_printable).size;

	if (!found.size)
		build_fail(parser->builder, "expected %s at the end", wanted);
	build_fail(parser->builder, "expected %s before '%.*s'", wanted, (int)MIN(shown, 24),
	           found.data);
}

struct view take_any(struct parser *parser)
{
	struct view text = parser->token.text;

	parser->token = token_after(parser->token);
	return text;
}

void expect(struct parser *parser, const char *text)
{
	if (!take_token(parser, text))
		fail_here(parser, text);
}

struct view expect_word(struct parser *parser)
{
	if (parser->token.kind != TOKEN_WORD)
		fail_here(parser, "a name");
	return take_any(parser);
}

void skip_group(struct parser *parser)
{
	size_t depth = 0;

	do {
		if (parser->token.kind == TOKEN_END)
			fail_here(parser, "a closing bracket");
		const char *start = take_any(parser).data;

		depth += memchr("([{", *start, 3) != NULL;
		depth -= depth && memchr(")]}", *start, 3);
		build_spend(parser->builder, (size_t)(parser->token.text.data - start));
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
	take_any(parser);
	return build_number(parser->builder, integer_type(size, !is_unsigned), value);
}

static char take_character(struct view *text)
{
	static const char letters[] = "abefnrtv", codes[] = "\a\b\033\f\n\r\t\v";
	uint64_t code;

	if (text->size > 1 && take_prefix(text, "\\")) {
		const char *letter = memchr(letters, text->data[0], sizeof(letters) - 1);
		bool is_hex = text->data[0] == 'x';
		struct view digits = { text->data + is_hex,
			               is_hex ? text->size - 1 : MIN(text->size, 3) };

		if (letter) {
			*text = view_after(*text, 1);
			return codes[letter - letters];
		}
		if (take_number(&digits, is_hex ? 16 : 8, &code)) {
			*text = view_after(*text, (size_t)(digits.data - text->data));
			return (char)code;
		}
	}
	*text = view_after(*text, 1);
	return text->data[-1];
}

static struct view inside_quotes(struct view token)
{
	return (struct view){ token.data + 1, token.size - 2 };
}

static const struct node *parse_strings(struct parser *parser)
{
	size_t size = 0;

	for (struct token ahead = parser->token; ahead.kind == TOKEN_STRING;
	     ahead = token_after(ahead))
		size += ahead.text.size;
	char *joined = build_alloc(parser->builder, size);

	for (size = 0; parser->token.kind == TOKEN_STRING;) {
		for (struct view text = inside_quotes(take_any(parser)); text.size;)
			joined[size++] = take_character(&text);
	}
	return build_string(parser->builder, (struct view){ joined, size });
}

const struct node *parse_literal(struct parser *parser)
{
	struct token token = parser->token;

	if (token.kind == TOKEN_NUMBER)
		return parse_number(parser, token.text);
	if (token.kind == TOKEN_STRING)
		return parse_strings(parser);
	if (token.kind != TOKEN_CHARACTER || token.text.size < 3)
		fail_here(parser, "an expression");
	struct view text = inside_quotes(take_any(parser));
	uint8_t code = (uint8_t)take_character(&text);

	return build_int(parser->builder,
	                 parser->builder->machine->char_signed ? (int8_t)code : code);
}

struct view parse_format_string(struct parser *parser)
{
	if (parser->token.kind != TOKEN_STRING)
		fail_here(parser, "a format string");
	return value_string(parse_strings(parser)->constant);
}
