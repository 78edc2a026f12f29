#include "json_check.h"

#include "base/lines.h"

struct input {
	const uint8_t *at, *end;
};

static bool eat(struct input *in, const char *any_of)
{
	bool found = in->at < in->end && *in->at && strchr(any_of, *in->at);

	in->at += found;
	return found;
}

static bool eat_run(struct input *in, const char *any_of)
{
	const uint8_t *start = in->at;

	while (eat(in, any_of))
		;
	return in->at > start;
}

static bool eat_token(struct input *in, const char *token)
{
	size_t size = strlen(token);

	eat_run(in, " \t\r\n");
	if ((size_t)(in->end - in->at) < size || memcmp(in->at, token, size) != 0)
		return false;
	in->at += size;
	return true;
}

static bool eat_character(struct input *in)
{
	static const uint32_t least[] = { 0x20, 0x80, 0x800, 0x10000 };
	uint32_t code = *in->at++;
	unsigned more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : code >= 0xc0;

	if (code >= 0xf8 || (code >= 0x80 && !more))
		return false;
	code &= more ? 0x3fU >> more : 0x7f;
	for (unsigned i = 0; i < more; i++) {
		if (in->at == in->end || *in->at >> 6 != 2)
			return false;
		code = code << 6 | (*in->at++ & 0x3f);
	}
	return code >= least[more] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

static bool eat_escape(struct input *in)
{
	if (!eat(in, "u"))
		return eat(in, "\"\\/bfnrt");
	for (int i = 0; i < 4; i++) {
		if (!eat(in, "0123456789abcdefABCDEF"))
			return false;
	}
	return true;
}

static bool eat_string(struct input *in)
{
	if (!eat_token(in, "\""))
		return false;
	while (in->at < in->end && *in->at != '"') {
		if (!(eat(in, "\\") ? eat_escape(in) : eat_character(in)))
			return false;
	}
	return eat(in, "\"");
}

static bool eat_number(struct input *in)
{
	static const char digits[] = "0123456789";

	eat(in, "-");
	if ((!eat(in, "0") && !eat_run(in, digits)) || (eat(in, ".") && !eat_run(in, digits)))
		return false;
	if (!eat(in, "eE"))
		return true;
	eat(in, "+-");
	return eat_run(in, digits);
}

static bool eat_value(struct input *in)
{
	bool is_object = eat_token(in, "{");
	const char *closer = is_object ? "}" : "]";

	if (!is_object && !eat_token(in, "[")) {
		if (in->at < in->end && *in->at == '"')
			return eat_string(in);
		return eat_token(in, "true") || eat_token(in, "false") || eat_token(in, "null") ||
		       eat_number(in);
	}
	if (eat_token(in, closer))
		return true;
	do {
		if ((is_object && !(eat_string(in) && eat_token(in, ":"))) || !eat_value(in))
			return false;
	} while (eat_token(in, ","));
	return eat_token(in, closer);
}

bool is_json(struct view text)
{
	struct input in = { (const uint8_t *)text.data, (const uint8_t *)text.data + text.size };

	return eat_value(&in) && eat_token(&in, "") && in.at == in.end;
}

bool is_json_lines(struct view text)
{
	while (text.size) {
		const char *end = memchr(text.data, '\n', text.size);

		if (!end || !is_json((struct view){ text.data, (size_t)(end - text.data) }))
			return false;
		text = view_after(text, (size_t)(end + 1 - text.data));
	}
	return true;
}
