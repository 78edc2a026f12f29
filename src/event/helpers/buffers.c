/* Prints runs of bytes, as the trace_print_*_seq() functions of trace_output.c do. */
#include "event/helpers/helper.h"

#define HEX_GROUP 16
#define DUMP_PREFIX_ADDRESS 1
#define DUMP_PREFIX_OFFSET 2

/* A length is an int, and the kernel prints nothing for a negative one. */
static size_t get_length(struct helper_call *call, struct value bytes, struct value length)
{
	size_t size = (size_t)MAX((int32_t)length.bits, 0);

	call->failed = size > bytes.size;
	return call->failed ? 0 : size;
}

/* The row gives what goes between bytes. */
static void print_hex(struct helper_call *call)
{
	char separator = (char)call->helper->number;
	bool spaced = separator && !kernel_has(call->machine, QUIRK_HEX_GROUPS_JOINED);
	size_t size = get_length(call, call->args[0], call->args[1]);

	for (size_t at = 0; at < size; at += HEX_GROUP) {
		text_puts(call->out, at && spaced ? " " : "");
		text_hex_bytes(call->out, call->args[0].bytes + at, MIN(size - at, HEX_GROUP),
		               separator);
	}
}

/* The row says whether the length is in bytes, and not in elements. */
static void print_array(struct helper_call *call)
{
	uint64_t length = (uint32_t)call->args[1].bits, size = call->args[2].bits;
	uint64_t count = call->helper->number && size ? length / size : length;

	call->failed = !is_integer_size(size) || count > call->args[0].size / size;
	text_putc(call->out, '{');
	for (size_t i = 0; !call->failed && i < count; i++) {
		text_puts(call->out, i ? "," : "");
		text_hex(call->out, load_uint(call->args[0].bytes + i * size, (uint32_t)size,
		                              call->machine->big_endian));
	}
	text_putc(call->out, '}');
}

static void print_bitmask(struct helper_call *call)
{
	call->failed = !print_bitmap(call->out, call->machine, call->args[0],
	                             8 * (size_t)(uint16_t)call->args[1].bits);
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
		print_hex_word(out, call->machine, bytes + at, group);
	}
	if (!call->args[6].bits)
		return;
	text_fill(out, ' ', 2 * row_size + row_size / group + 1 - (size_t)(out->at - start));
	print_dotted(out, bytes, size);
}

static void print_hex_dump(struct helper_call *call)
{
	size_t row_size = call->args[2].bits == 32 ? 32 : 16;
	size_t size = get_length(call, call->args[4], call->args[5]);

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
}

const struct helper buffer_helpers[] = {
	{ "__print_hex", "*buf, len", print_hex, .number = ' ' },
	{ "__print_hex_str", "*buf, len", .run = print_hex },
	{ "__print_array", "*array, count, el_size", .run = print_array },
	{ "ftd_dynamic_array", "*array, size, el_size", print_array, .number = true },
	{ "ftd_bitmask", "*bitmask, size", .run = print_bitmask },
	{ "__print_hex_dump", "*prefix, prefix_type, rowsize, groupsize, *buf, len, ascii",
	  .run = print_hex_dump },
	{ 0 },
};
