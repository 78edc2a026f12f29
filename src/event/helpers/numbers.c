/* Helpers on plain numbers: byte order, logarithms, units of time and rectangles. */
#include "event/helpers/helper.h"

/* These take their size from the row. */
static void swap_bytes(struct helper_call *call)
{
	call->result = __builtin_bswap64(call->args[0].bits) >> (64 - 8 * call->helper->number);
}

static void read_integer(struct helper_call *call)
{
	uint32_t size = call->helper->number;
	bool big_endian = starts_with(call->helper->names, "__be");

	call->failed = call->args[0].size < size;
	call->result = load_uint(call->args[0].bytes, size, big_endian);
}

static void divide(struct helper_call *call)
{
	call->result = (uint64_t)((int64_t)call->args[0].bits / call->helper->number);
}

/* The row gives the size of the parameter, which has no sign. */
static void log2_floor(struct helper_call *call)
{
	uint64_t bits = extend(call->args[0].bits, call->helper->number, false);

	call->result = bits ? 63U - (unsigned)__builtin_clzll(bits) : UINT64_MAX;
}

/* The row gives the number of the lowest bit. Only those that count from 1 have an answer for 0. */
static void find_first_bit(struct helper_call *call)
{
	uint64_t bits = call->args[0].bits;
	uint32_t lowest = call->helper->number;

	call->failed = !bits && !lowest;
	call->result = bits ? lowest + (unsigned)__builtin_ctzll(bits) : 0;
}

static void whole_seconds(struct helper_call *call)
{
	call->result = call->args[0].bits / NS_PER_SECOND;
}

static void nanoseconds_over(struct helper_call *call)
{
	call->result = call->args[0].bits % NS_PER_SECOND;
}

/* The row gives the units in a second. Only milliseconds are rounded up. */
static void convert_jiffies(struct helper_call *call)
{
	uint64_t hz = call->machine->hz, per_second = call->helper->number;
	uint64_t jiffies = extend(call->args[0].bits, call->machine->long_size, false);
	uint64_t rounding = per_second == 1000 ? hz - 1 : 0;

	call->cause = FTD_UNKNOWN_CONFIG;
	call->failed = !hz;
	if (hz)
		call->result =
			jiffies / hz * per_second + (jiffies % hz * per_second + rounding) / hz;
}

/* A struct drm_rect is four ints: x1, y1, x2, y2. The row gives the axis. */
static void measure_rectangle(struct helper_call *call)
{
	const uint8_t *corners = call->args[0].bytes + (size_t)4 * call->helper->number;
	bool big_endian = call->machine->big_endian;

	call->failed = call->args[0].size < 16;
	call->result = load32(corners + 8, big_endian) - load32(corners, big_endian);
}

const struct helper number_helpers[] = {
	{ "__print_ns_to_secs", "ns", whole_seconds, .returns = "u64" },
	{ "__print_ns_without_secs", "ns", nanoseconds_over, .returns = "u32" },
	{ "__fswab16 __builtin_bswap16", "x", swap_bytes, "u16", .number = 2 },
	{ "__fswab32 __builtin_bswap32", "x", swap_bytes, "u32", .number = 4 },
	{ "__fswab64 __builtin_bswap64", "x", swap_bytes, "u64", .number = 8 },
	{ "__le16_to_cpup", "*x", read_integer, "u16", .number = 2 },
	{ "__le32_to_cpup", "*x", read_integer, "u32", .number = 4 },
	{ "__be16_to_cpup", "*x", read_integer, "u16", .number = 2 },
	{ "__be32_to_cpup", "*x", read_integer, "u32", .number = 4 },
	{ "__ilog2_u32", "x", log2_floor, "int", .number = 4 },
	{ "__ilog2_u64", "x", log2_floor, "int", .number = 8 },
	{ "__builtin_ctz __builtin_ctzl __builtin_ctzll", "x", find_first_bit, .returns = "int" },
	{ "__ffs variable__ffs", "x", find_first_bit, .returns = "unsigned long" },
	{ "ffs variable_ffs __builtin_ffs __builtin_ffsll", "x", find_first_bit, "int",
	  .number = 1 },
	{ "ktime_to_ns", "kt", divide, "s64", .number = 1 },
	{ "ktime_to_us", "kt", divide, "s64", .number = 1000 },
	{ "ktime_to_ms", "kt", divide, "s64", .number = 1000000 },
	{ "jiffies_to_msecs", "j", convert_jiffies, "u32", .number = 1000 },
	{ "jiffies_to_usecs", "j", convert_jiffies, "u32", .number = 1000000 },
	{ "drm_rect_width", "*rect", measure_rectangle, "int", .number = 0 },
	{ "drm_rect_height", "*rect", measure_rectangle, "int", .number = 1 },
	{ 0 },
};
