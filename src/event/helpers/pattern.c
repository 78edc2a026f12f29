#include "event/helpers/pattern.h"

/* Each step leaves `at` after what it has read. */
struct reader {
	struct helper_call *call;
	const char *at;
	bool failed;
};

static bool expand(struct reader *reader);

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

static struct value pointer_argument(const struct helper_call *call)
{
	const struct value *arg = call->args;

	while (arg->kind != VALUE_BYTES)
		arg++;
	return *arg;
}

static uint64_t read_bytes(struct reader *reader, uint32_t *width)
{
	struct value bytes = pointer_argument(reader->call);
	uint32_t first = read_number(reader);
	uint32_t last = take(reader, '.') && take(reader, '.') ? read_number(reader) : first;

	*width = 8 * (last - first + 1);
	/* The kernel would read on into whatever follows the record. */
	reader->failed |= last >= bytes.size;
	if (reader->failed)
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

static bool print_row(struct helper_call *call, const struct pattern_row *row, uint64_t value)
{
	while ((row->value != value && row->value != ANY) ||
	       !kernel_since(call->machine, row->since))
		row++;
	return row->pattern && expand(&(struct reader){ call, row->pattern });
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

/* Stops at the end of the branch of that index, or of the last. Returns where that starts. */
static const char *find_branch(struct reader *reader, uint64_t index)
{
	const char *start = reader->at;

	for (skip_branch(reader); index-- && take(reader, '|'); skip_branch(reader))
		start = reader->at;
	return start;
}

static void expand_braces(struct reader *reader)
{
	if (starts_with(reader->at, "@}")) {
		struct view string = value_string(pointer_argument(reader->call));

		text_put(reader->call->out, string.data, string.size);
		reader->at++;
		return;
	}
	uint64_t value = read_value(reader);

	if (take(reader, '?')) {
		if (!value)
			skip_branch(reader);
		if (value || take(reader, '|'))
			expand(reader);
	} else if (take(reader, ':')) {
		reader->at = find_branch(reader, value);
		expand(reader);
	} else {
		take(reader, ' ');
		print_as_told(reader, value);
	}
	while (take(reader, '|'))
		skip_branch(reader);
}

/* Stops at the end of the pattern, or of a branch. */
static bool expand(struct reader *reader)
{
	for (;; reader->at++) {
		const char *end = reader->at;

		/* The three marks follow the letters in ASCII. */
		while (*end && *end < '{')
			end++;
		text_put(reader->call->out, reader->at, (size_t)(end - reader->at));
		reader->at = end;
		if (!take(reader, '{'))
			return !reader->failed;
		expand_braces(reader);
	}
}

bool print_pattern(struct helper_call *call)
{
	return expand(&(struct reader){ call, call->helper->data });
}

bool print_name(struct helper_call *call)
{
	return print_row(call, call->helper->data,
	                 extend(call->args[0].bits, call->helper->number / 8, false));
}
