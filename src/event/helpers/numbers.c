/* Helpers on plain numbers: byte order, logarithms, units of time and rectangles. */
#include "event/helpers/general.h"
#include "kernel/facts.h"

static bool give(struct helper_call *call, uint64_t result)
{
	call->result = result;
	return true;
}

bool first_argument(struct helper_call *call)
{
	return give(call, call->args[0].bits);
}

bool swap16(struct helper_call *call)
{
	return give(call, __builtin_bswap16((uint16_t)call->args[0].bits));
}

bool swap32(struct helper_call *call)
{
	return give(call, __builtin_bswap32((uint32_t)call->args[0].bits));
}

bool swap64(struct helper_call *call)
{
	return give(call, __builtin_bswap64(call->args[0].bits));
}

static bool read_integer(struct helper_call *call, uint32_t size, bool big_endian)
{
	return call->args[0].size >= size &&
	       give(call, load_uint(call->args[0].bytes, size, big_endian));
}

bool read_le16(struct helper_call *call)
{
	return read_integer(call, 2, false);
}

bool read_le32(struct helper_call *call)
{
	return read_integer(call, 4, false);
}

bool read_be16(struct helper_call *call)
{
	return read_integer(call, 2, true);
}

bool read_be32(struct helper_call *call)
{
	return read_integer(call, 4, true);
}

bool log2_floor(struct helper_call *call)
{
	return give(call, call->args[0].bits ? 63U - (unsigned)__builtin_clzll(call->args[0].bits)
	                                     : UINT64_MAX);
}

bool whole_seconds(struct helper_call *call)
{
	return give(call, call->args[0].bits / NS_PER_SECOND);
}

bool nanoseconds_over(struct helper_call *call)
{
	return give(call, call->args[0].bits % NS_PER_SECOND);
}

bool whole_microseconds(struct helper_call *call)
{
	return give(call, (uint64_t)((int64_t)call->args[0].bits / 1000));
}

bool whole_milliseconds(struct helper_call *call)
{
	return give(call, (uint64_t)((int64_t)call->args[0].bits / 1000000));
}

static bool convert_jiffies(struct helper_call *call, uint64_t per_second, bool round_up)
{
	uint64_t hz = call->machine->hz,
		 jiffies = extend(call->args[0].bits, call->machine->long_size, false);

	return hz && give(call, jiffies / hz * per_second +
	                                (jiffies % hz * per_second + (round_up ? hz - 1 : 0)) / hz);
}

bool jiffies_to_msecs(struct helper_call *call)
{
	return convert_jiffies(call, 1000, true);
}

bool jiffies_to_usecs(struct helper_call *call)
{
	return convert_jiffies(call, 1000000, false);
}

/* A struct drm_rect is four ints: x1, y1, x2, y2. */
static bool measure_rectangle(struct helper_call *call, size_t axis)
{
	const uint8_t *corners = call->args[0].bytes + 4 * axis;
	bool big_endian = call->machine->big_endian;

	return call->args[0].size >= 16 &&
	       give(call, load32(corners + 8, big_endian) - load32(corners, big_endian));
}

bool drm_rect_width(struct helper_call *call)
{
	return measure_rectangle(call, 0);
}

bool drm_rect_height(struct helper_call *call)
{
	return measure_rectangle(call, 1);
}
