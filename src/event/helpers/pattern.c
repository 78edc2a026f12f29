#include "event/helpers/pattern.h"

#include "base/lines.h"
#include "event/printf/number.h"

/* Each step leaves `at` after what it has read. */
struct reader {
	struct helper_call *call;
	const char *at;
	bool failed;
};

static bool expand_whole(struct helper_call *call, const char *pattern);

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

/* `kind` is a letter of the helper's `params`. */
static struct value find_argument(const struct helper_call *call, char kind, int index)
{
	size_t i = 0;

	while (call->helper->params[i] != kind || index--)
		i++;
	return call->args[i];
}

static uint64_t low_bits(uint64_t value, uint32_t count)
{
	return value & UINT64_MAX >> (64 - count);
}

static uint64_t read_bytes(struct reader *reader, uint32_t *width)
{
	struct value bytes = find_argument(reader->call, 'b', 0);
	uint32_t first = read_number(reader);
	bool is_range = starts_with(reader->at, "..");

	reader->at += is_range ? 2 : 0;
	uint32_t last = is_range ? read_number(reader) : first;

	*width = 8 * (last - first + 1);
	/* The kernel would read on into whatever follows the record. */
	reader->failed |= last >= bytes.size;
	if (reader->failed)
		return 0;
	return load_uint(bytes.bytes + first, *width / 8, reader->call->helper->number);
}

static uint64_t read_bits(struct reader *reader, uint32_t *width)
{
	uint64_t value = take(reader, '@')
	                         ? read_bytes(reader, width)
	                         : find_argument(reader->call, 'n', *reader->at++ - 'A').bits;

	if (take(reader, '&')) {
		char *end;

		value &= strtoull(reader->at, &end, 16);
		reader->at = end;
	} else if (take(reader, '[')) {
		uint32_t high = read_number(reader);
		uint32_t low = take(reader, ':') ? read_number(reader) : high;

		take(reader, ']');
		*width = high - low + 1;
		value = low_bits(value >> low, *width);
	}
	return value;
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

static bool print_row(struct helper_call *call, const struct pattern_row *row, uint64_t value)
{
	while ((row->value != value && row->value != ANY) ||
	       !kernel_since(call->machine, row->since))
		row++;
	return row->pattern && expand_whole(call, row->pattern);
}

static bool print_by_list(struct helper_call *call, struct view name, uint64_t value)
{
	const struct pattern_list *list = call->helper->lists;

	while (list->name && (list->name[0] != name.data[0] || !view_is(name, list->name)))
		list++;
	if (list->print)
		return list->print(call, value);
	return list->rows && print_row(call, list->rows, value);
}

/* By a conversion or a list, which runs to the closing brace. */
static void print_as_told(struct reader *reader, uint64_t value)
{
	struct helper_call *call = reader->call;
	struct view how = { reader->at, (size_t)(strchr(reader->at, '}') - reader->at) };
	struct spec spec;

	reader->at += how.size;
	if (!how.size)
		text_decimal(call->out, value);
	else if (!take_prefix(&how, "%"))
		reader->failed |= !print_by_list(call, how, value);
	else if (spec_parse(&how, call->machine, &spec))
		print_number(call->out, &spec, value);
}

static void skip_branch(struct reader *reader)
{
	for (int depth = 0; depth || (*reader->at != '|' && *reader->at != '}'); reader->at++)
		depth += (*reader->at == '{') - (*reader->at == '}');
}

static void copy_literal(struct reader *reader)
{
	const char *start = reader->at, *end = start;

	/* The three marks follow the letters in ASCII. */
	while (*end && *end < '{')
		end++;
	text_put(reader->call->out, start, (size_t)(end - start));
	reader->at = end;
}

/* Stops at the end of the pattern, or of a branch. */
static void expand(struct reader *reader)
{
	for (copy_literal(reader); take(reader, '{'); copy_literal(reader)) {
		uint64_t value = read_value(reader);

		if (take(reader, '?')) {
			(value ? expand : skip_branch)(reader);
			take(reader, '|');
			(value ? skip_branch : expand)(reader);
		} else {
			take(reader, ' ');
			print_as_told(reader, value);
		}
		take(reader, '}');
	}
}

static bool expand_whole(struct helper_call *call, const char *pattern)
{
	struct reader reader = { call, pattern, false };
	char *start = call->out->at;

	expand(&reader);
	if (reader.failed)
		call->out->at = start;
	return !reader.failed;
}

bool print_pattern(struct helper_call *call)
{
	return expand_whole(call, call->helper->data);
}

bool print_name(struct helper_call *call)
{
	return print_row(call, call->helper->data,
	                 low_bits(call->args[0].bits, call->helper->number));
}
