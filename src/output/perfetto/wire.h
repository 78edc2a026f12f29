/*
 * Perfetto's protocol buffers, appended to a struct text. A message's length comes before its
 * bytes, so wire_open leaves one byte for it, and wire_close makes more room if that is too few.
 */
#pragma once

#include "base/text.h"

/* Field numbers from Perfetto's protos/perfetto/trace/, which never change once they are given. */
/* clang-format off */
enum { TRACE_PACKET = 1 };
enum { PACKET_FTRACE_EVENTS = 1, PACKET_PROCESS_TREE = 2, PACKET_CLOCK_SNAPSHOT = 6,
       PACKET_TIMESTAMP = 8, PACKET_SEQUENCE_ID = 10, PACKET_TRACK_EVENT = 11,
       PACKET_INTERNED_DATA = 12, PACKET_SEQUENCE_FLAGS = 13, PACKET_FTRACE_STATS = 34,
       PACKET_SYSTEM_INFO = 45, PACKET_TRACK_DESCRIPTOR = 60 };
enum { SEQUENCE_STATE_CLEARED = 1 };

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_LOST_EVENTS = 3 };
enum { EVENT_TIMESTAMP = 1, EVENT_PID = 2, EVENT_PRINT = 3, EVENT_GENERIC = 327 };
enum { PRINT_TEXT = 2 };
enum { GENERIC_NAME = 1, GENERIC_FIELD = 2 };
enum { ARGUMENT_NAME = 1, ARGUMENT_STRING = 3, ARGUMENT_INT = 4, ARGUMENT_UINT = 5 };

enum { INTERNED_KERNEL_SYMBOLS = 26 };
enum { INTERNED_ID = 1, INTERNED_STRING = 2 };

enum { SYSTEM_UTSNAME = 1 };
enum { UTSNAME_SYSNAME = 1, UTSNAME_RELEASE = 3, UTSNAME_MACHINE = 4 };

enum { SNAPSHOT_CLOCKS = 1 };
enum { SNAPSHOT_CLOCK_ID = 1, SNAPSHOT_TIMESTAMP = 2 };
enum { BUILTIN_REALTIME = 1, BUILTIN_BOOTTIME = 6 };

enum { TREE_PROCESSES = 1, TREE_THREADS = 2 };
enum { PROCESS_PID = 1, PROCESS_COMMAND = 3 };
enum { THREAD_TID = 1, THREAD_NAME = 2, THREAD_TGID = 3 };

enum { STATS_PHASE = 1, STATS_CPU = 2 };
enum { STATS_AT_START = 1, STATS_AT_END = 2 };
enum { COUNTERS_CPU = 1, COUNTERS_ENTRIES = 2, COUNTERS_OVERRUN = 3, COUNTERS_COMMIT_OVERRUN = 4,
       COUNTERS_DROPPED = 8 };

enum { DESCRIPTOR_UUID = 1, DESCRIPTOR_NAME = 2 };
enum { TRACK_EVENT_TYPE = 9, TRACK_EVENT_UUID = 11, TRACK_EVENT_NAME = 23 };
enum { TRACK_EVENT_INSTANT = 3 };
/* clang-format on */

#define WIRE_VARINT 0
#define WIRE_LENGTH 2
#define MAX_WIRE_DEPTH 8

struct wire {
	struct text *out;
	size_t depth;
	char *starts[MAX_WIRE_DEPTH]; /* of the messages that are open, the outermost first */
};

HOT_INLINE char *put_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

/* A negative number goes in sign-extended, as int32 and int64 fields want it. */
HOT_INLINE void wire_number(struct wire *wire, uint32_t field, uint64_t value)
{
	struct text *out = wire->out;

	text_commit(out, put_varint(put_varint(out->at, field << 3 | WIRE_VARINT), value));
}

/* Starts a message, or a string: what is then appended to the text that it returns. */
HOT_INLINE struct text *wire_open(struct wire *wire, uint32_t field)
{
	struct text *out = wire->out;

	text_commit(out, put_varint(out->at, field << 3 | WIRE_LENGTH) + 1);
	wire->starts[wire->depth++] = out->at;
	return out;
}

/* Ends the innermost. */
HOT_INLINE void wire_close(struct wire *wire)
{
	char *start = wire->starts[--wire->depth];
	struct text *out = wire->out;
	size_t size = (size_t)(out->at - start);

	if (UNLIKELY(size >= 0x80)) {
		size_t more = (size_t)(63 - __builtin_clzll(size)) / 7;

		if (!text_has_room(out, more))
			return;
		memmove(start + more, start, size);
		out->at += more;
	}
	put_varint(start - 1, size);
}

/* Ends all but the outermost `depth`. */
HOT_INLINE void wire_close_to(struct wire *wire, size_t depth)
{
	while (wire->depth > depth)
		wire_close(wire);
}

HOT_INLINE void wire_string(struct wire *wire, uint32_t field, const char *string)
{
	struct text *out = wire->out;
	size_t size = strlen(string);

	text_commit(out, put_varint(put_varint(out->at, field << 3 | WIRE_LENGTH), size));
	text_put(out, string, size);
}

/* Takes back a newline that ends the open string. */
static inline void wire_chomp(struct wire *wire)
{
	wire->out->at -= wire->out->at > wire->starts[wire->depth - 1] && wire->out->at[-1] == '\n';
}
