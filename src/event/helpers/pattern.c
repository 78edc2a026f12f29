#include "event/helpers/pattern.h"

/* Each step leaves `at` after what it has read. */
struct reader {
	struct helper_call *call;
	const char *at;
};

static void expand(struct reader *reader);

static bool take(struct reader *reader, char c)
{
	bool found = *reader->at == c;

	reader->at += found;
	return found;
}

static uint32_t read_number(struct reader *reader)
{
	uint32_t number = 0;

	while (is_digit(*reader->at))
		number = 10 * number + (uint32_t)(*reader->at++ - '0');
	return number;
}

static uint64_t read_bytes(struct reader *reader, uint32_t *width)
{
	struct value bytes = reader->call->pointer;
	uint32_t first = read_number(reader), last = first;

	if (take(reader, '.')) {
		take(reader, '.');
		last = read_number(reader);
	}
	*width = 8 * (last - first + 1);
	/* The kernel would read on into whatever follows the record. */
	reader->call->failed |= last >= bytes.size;
	if (reader->call->failed)
		return 0;
	return load_uint(bytes.bytes + first, *width / 8, reader->call->helper->number);
}

static uint64_t read_bits(struct reader *reader, uint32_t *width)
{
	uint64_t value = take(reader, '@') ? read_bytes(reader, width)
	                                   : reader->call->args[*reader->at++ - 'A'].bits;

	if (take(reader, '&'))
		return value & strtoull(reader->at, (char **)&reader->at, 16);
	if (!take(reader, '['))
		return value;
	uint32_t high = read_number(reader), low = take(reader, ':') ? read_number(reader) : high;

	take(reader, ']');
	*width = high - low + 1;
	return value >> low & UINT64_MAX >> (64 - *width);
}

static uint64_t read_value(struct reader *reader)
{
	uint64_t value = 0;
	uint32_t width = 0;

	if (take(reader, 'v')) {
		uint32_t major = read_number(reader);

		take(reader, '.');
		return kernel_since(reader->call->machine, LINUX(major, read_number(reader), 0));
	}
	if (*reader->at >= 'a')
		return 0;
	do {
		uint64_t bits = read_bits(reader, &width);

		value = value << width % 64 | bits;
	} while (take(reader, ','));
	return value;
}

static void print_row(struct helper_call *call, const struct pattern_row *row, uint64_t value)
{
	while ((row->value != value && row->value != ANY) ||
	       !kernel_since(call->machine, row->since))
		row++;
	if (row->pattern)
		expand(&(struct reader){ call, row->pattern });
	else
		call->failed = true;
}

/* By a conversion or a list, which runs to the closing brace. */
static void print_as_told(struct reader *reader, uint64_t value)
{
	struct helper_call *call = reader->call;
	const struct pattern_list *list = call->helper->lists;
	struct view how = { reader->at, (size_t)(strchr(reader->at, '}') - reader->at) };
	struct spec spec;

	reader->at += how.size;
	if (!how.size) {
		text_decimal(call->out, value);
	} else if (take_prefix(&how, "%")) {
		spec_parse(&how, call->machine, &spec);
		print_number(call->out, &spec, value);
	} else {
		while (list->name[0] != how.data[0] || !view_is(how, list->name))
			list++;
		if (list->print)
			list->print(call, value);
		else
			print_row(call, list->rows, value);
	}
}

static void skip_branch(struct reader *reader)
{
	for (int depth = 0; depth || (*reader->at != '|' && *reader->at != '}'); reader->at++)
		depth += (*reader->at == '{') - (*reader->at == '}');
}

/* Expands the branch of that index. Past the last, that is the last or else nothing. */
static void choose(struct reader *reader, uint64_t index, bool last_is_default)
{
	for (; index; index--) {
		const char *start = reader->at;

		skip_branch(reader);
		if (!take(reader, '|')) {
			reader->at = last_is_default ? start : reader->at;
			break;
		}
	}
	expand(reader);
	while (take(reader, '|'))
		skip_branch(reader);
}

static void expand_braces(struct reader *reader)
{
	if (reader->at[0] == '@' && reader->at[1] == '}') {
		struct view string = value_string(reader->call->pointer);

		text_put(reader->call->out, string.data, string.size);
		reader->at++;
		return;
	}
	uint64_t value = read_value(reader);

	if (take(reader, '?')) {
		choose(reader, !value, false);
	} else if (take(reader, ':')) {
		choose(reader, value, true);
	} else {
		take(reader, ' ');
		print_as_told(reader, value);
	}
}

/* Stops at the end of the pattern, or of a branch. */
static void expand(struct reader *reader)
{
	for (;; reader->at++) {
		const char *end = reader->at;

		/* The three marks follow the letters in ASCII. */
		while (*end && *end < '{')
			end++;
		text_put(reader->call->out, reader->at, (size_t)(end - reader->at));
		reader->at = end;
		if (!take(reader, '{'))
			return;
		expand_braces(reader);
	}
}

void print_pattern(struct helper_call *call)
{
	expand(&(struct reader){ call, call->helper->data });
}
