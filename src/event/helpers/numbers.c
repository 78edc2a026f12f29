/* Helpers on plain numbers: byte order, logarithms, units of time and rectangles. */
#include "event/helpers/helper.h"
#include "kernel/facts.h"

static bool give(struct helper_call *call, uint64_t result)
{
	call->result = result;
	return true;
}

/* These three take their size from the row. */
static bool swap_bytes(struct helper_call *call)
{
	return give(call, __builtin_bswap64(call->args[0].bits) >> (64 - 8 * call->helper->number));
}

static bool read_little_endian(struct helper_call *call)
{
	uint32_t size = call->helper->number;

	return call->args[0].size >= size &&
	       give(call, load_uint(call->args[0].bytes, size, false));
}

static bool read_big_endian(struct helper_call *call)
{
	uint32_t size = call->helper->number;

	return call->args[0].size >= size && give(call, load_uint(call->args[0].bytes, size, true));
}

static bool divide(struct helper_call *call)
{
	return give(call, (uint64_t)((int64_t)call->args[0].bits / call->helper->number));
}

static bool log2_floor(struct helper_call *call)
{
	return give(call, call->args[0].bits ? 63U - (unsigned)__builtin_clzll(call->args[0].bits)
	                                     : UINT64_MAX);
}

/* The row gives the number of the lowest bit. Only those that count from 1 have an answer for 0. */
static bool find_first_bit(struct helper_call *call)
{
	uint64_t bits = call->args[0].bits;
	uint32_t lowest = call->helper->number;

	return (bits || lowest) && give(call, bits ? lowest + (unsigned)__builtin_ctzll(bits) : 0);
}

static bool whole_seconds(struct helper_call *call)
{
	return give(call, call->args[0].bits / NS_PER_SECOND);
}

static bool nanoseconds_over(struct helper_call *call)
{
	return give(call, call->args[0].bits % NS_PER_SECOND);
}

static bool convert_jiffies(struct helper_call *call, uint64_t per_second, bool round_up)
{
	uint64_t hz = call->machine->hz,
		 jiffies = extend(call->args[0].bits, call->machine->long_size, false);

	call->cause = FTD_UNKNOWN_CONFIG;
	return hz && give(call, jiffies / hz * per_second +
	                                (jiffies % hz * per_second + (round_up ? hz - 1 : 0)) / hz);
}

static bool jiffies_to_msecs(struct helper_call *call)
{
	return convert_jiffies(call, 1000, true);
}

static bool jiffies_to_usecs(struct helper_call *call)
{
	return convert_jiffies(call, 1000000, false);
}

/* A struct drm_rect is four ints: x1, y1, x2, y2. The row gives the axis. */
static bool measure_rectangle(struct helper_call *call)
{
	const uint8_t *corners = call->args[0].bytes + (size_t)4 * call->helper->number;
	bool big_endian = call->machine->big_endian;

	return call->args[0].size >= 16 &&
	       give(call, load32(corners + 8, big_endian) - load32(corners, big_endian));
}

const struct helper number_helpers[] = {
	{ "__print_ns_to_secs", "n", "u64", .run = whole_seconds },
	{ "__print_ns_without_secs", "n", "u32", .run = nanoseconds_over },
	{ "__fswab16", "n", "u16", .run = swap_bytes, .number = 2 },
	{ "__fswab32", "n", "u32", .run = swap_bytes, .number = 4 },
	{ "__fswab64", "n", "u64", .run = swap_bytes, .number = 8 },
	{ "__builtin_bswap16", "n", "u16", .run = swap_bytes, .number = 2 },
	{ "__builtin_bswap32", "n", "u32", .run = swap_bytes, .number = 4 },
	{ "__builtin_bswap64", "n", "u64", .run = swap_bytes, .number = 8 },
	{ "__le16_to_cpup", "b", "u16", .run = read_little_endian, .number = 2 },
	{ "__le32_to_cpup", "b", "u32", .run = read_little_endian, .number = 4 },
	{ "__be16_to_cpup", "b", "u16", .run = read_big_endian, .number = 2 },
	{ "__be32_to_cpup", "b", "u32", .run = read_big_endian, .number = 4 },
	{ "__ilog2_u32", "n", "int", .run = log2_floor },
	{ "__ilog2_u64", "n", "int", .run = log2_floor },
	{ "__builtin_ctz", "n", "int", .run = find_first_bit },
	{ "__builtin_ctzl", "n", "int", .run = find_first_bit },
	{ "__builtin_ctzll", "n", "int", .run = find_first_bit },
	{ "__ffs", "n", "unsigned long", .run = find_first_bit },
	{ "variable__ffs", "n", "unsigned long", .run = find_first_bit },
	{ "ffs", "n", "int", .run = find_first_bit, .number = 1 },
	{ "variable_ffs", "n", "int", .run = find_first_bit, .number = 1 },
	{ "__builtin_ffs", "n", "int", .run = find_first_bit, .number = 1 },
	{ "__builtin_ffsll", "n", "int", .run = find_first_bit, .number = 1 },
	{ "ktime_to_ns", "n", "s64", .run = divide, .number = 1 },
	{ "ktime_to_us", "n", "s64", .run = divide, .number = 1000 },
	{ "ktime_to_ms", "n", "s64", .run = divide, .number = 1000000 },
	{ "jiffies_to_msecs", "n", "u32", .run = jiffies_to_msecs },
	{ "jiffies_to_usecs", "n", "u32", .run = jiffies_to_usecs },
	{ "drm_rect_width", "b", "int", .run = measure_rectangle, .number = 0 },
	{ "drm_rect_height", "b", "int", .run = measure_rectangle, .number = 1 },
	{ 0 },
};
