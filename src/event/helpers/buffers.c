/* Prints runs of bytes, as the trace_print_*_seq() functions of trace_output.c do. */
#include "base/lines.h"
#include "event/helpers/helper.h"
#include "event/printf/pointer.h"

#define HEX_GROUP 16
#define DUMP_PREFIX_ADDRESS 1
#define DUMP_PREFIX_OFFSET 2

/* A length is an int, and the kernel prints nothing for a negative one. */
static bool get_length(struct value bytes, struct value length, size_t *size)
{
	*size = (size_t)MAX((int32_t)length.bits, 0);
	return *size <= bytes.size;
}

static bool print_hex(struct helper_call *call)
{
	bool spaced = !kernel_has(call->machine, QUIRK_HEX_GROUPS_JOINED);
	size_t size;

	if (!get_length(call->args[0], call->args[1], &size))
		return false;
	for (size_t at = 0; at < size; at += HEX_GROUP) {
		text_puts(call->out, at && spaced ? " " : "");
		text_hex_bytes(call->out, call->args[0].bytes + at, MIN(size - at, HEX_GROUP), ' ');
	}
	return true;
}

static bool print_hex_joined(struct helper_call *call)
{
	size_t size;

	if (!get_length(call->args[0], call->args[1], &size))
		return false;
	text_hex_bytes(call->out, call->args[0].bytes, size, 0);
	return true;
}

static bool print_elements(struct helper_call *call, uint64_t count, uint64_t size)
{
	if (!is_integer_size(size) || count > call->args[0].size / size)
		return false;
	text_putc(call->out, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			text_putc(call->out, ',');
		text_hex(call->out, load_uint(call->args[0].bytes + i * size, (uint32_t)size,
		                              call->machine->big_endian));
	}
	text_putc(call->out, '}');
	return true;
}

static bool print_array(struct helper_call *call)
{
	return print_elements(call, (uint32_t)call->args[1].bits, call->args[2].bits);
}

static bool print_dynamic_array(struct helper_call *call)
{
	return call->args[2].bits &&
	       print_elements(call, call->args[1].bits / call->args[2].bits, call->args[2].bits);
}

static bool print_bitmask(struct helper_call *call)
{
	return print_bitmap(call->out, call->machine, call->args[0].bytes, call->args[0].size,
	                    (size_t)8 * (uint16_t)call->args[1].bits);
}

/* One line of hex_dump_to_buffer(). */
static void print_dump_row(struct helper_call *call, const uint8_t *bytes, size_t size,
                           size_t row_size)
{
	uint64_t asked = call->args[3].bits;
	uint32_t group = is_integer_size(asked) && size % asked == 0 ? (uint32_t)asked : 1;
	struct text *out = call->out;
	const char *start = out->at;

	for (size_t at = 0; at < size; at += group) {
		text_puts(out, at ? " " : "");
		text_commit(out,
		            put_hex_fixed(out->at,
		                          load_uint(bytes + at, group, call->machine->big_endian),
		                          2 * group));
	}
	if (!call->args[6].bits)
		return;
	text_fill(out, ' ', 2 * row_size + row_size / group + 1 - (size_t)(out->at - start));
	for (size_t at = 0; at < size; at++)
		text_putc(out, (char)(is_printable((char)bytes[at]) ? bytes[at] : '.'));
}

static bool print_hex_dump(struct helper_call *call)
{
	size_t row_size = call->args[2].bits == 32 ? 32 : 16, size;

	if (!get_length(call->args[4], call->args[5], &size))
		return false;
	text_putc(call->out, '\n');
	for (size_t at = 0; at < size; at += row_size) {
		text_put_string(call->out, call->args[0].bytes, call->args[0].size);
		if (call->args[1].bits == DUMP_PREFIX_ADDRESS) {
			print_unknown(call->lookup, call->out, not_a_number(call->args[4]));
			text_puts(call->out, ": ");
		} else if (call->args[1].bits == DUMP_PREFIX_OFFSET) {
			text_printf(call->out, "%08zx: ", at);
		}
		print_dump_row(call, call->args[4].bytes + at, MIN(size - at, row_size), row_size);
		text_putc(call->out, '\n');
	}
	return true;
}

const struct helper buffer_helpers[] = {
	{ "__print_hex", "bn", HELPER_STRING, .run = print_hex },
	{ "__print_hex_str", "bn", HELPER_STRING, .run = print_hex_joined },
	{ "__print_array", "bnn", HELPER_STRING, .run = print_array },
	{ "__print_hex_dump", "bnnnbnn", HELPER_STRING, .run = print_hex_dump },
	{ "ftd_dynamic_array", "bnn", HELPER_STRING, .run = print_dynamic_array },
	{ "ftd_bitmask", "bn", HELPER_STRING, .run = print_bitmask },
	{ 0 },
};
