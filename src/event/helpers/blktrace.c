/* The blk tracer's line, as print_one_line() in blktrace.c has it, and its parts as fields. */
#include "event/helpers/blktrace.h"

#include "event/helpers/helper.h"

/* Every helper here takes the same arguments. */
#define PARAMS "action, bytes, sector, device, error, pid, *data, data_size"

enum {
	ACTION,
	BYTES,
	SECTOR,
	DEVICE,
	ERROR,
	PID,
	DATA,
	DATA_SIZE
};

static const char *const action_letters[] = { "",  "Q", "M", "F",  "G", "S", "R", "D",
	                                      "C", "P", "U", "UT", "I", "X", "B", "A" };

static bool is_message(const struct helper_call *call)
{
	return (call->args[ACTION].bits & ~(uint64_t)BLK_HAS_CGROUP) == (BLK_NOTIFY | 2);
}

/* Empty if the kernel has no letters for it. */
static const char *letters_of(const struct helper_call *call)
{
	uint64_t what = BLK_ACTION(call->args[ACTION].bits);

	return is_message(call) ? "m"
	                        : action_letters[what < ARRAY_SIZE(action_letters) ? what : 0];
}

/* What follows the struct and the cgroup's ID. */
static struct view payload_of(const struct helper_call *call)
{
	struct view data = { (const char *)call->args[DATA].bytes,
		             (size_t)MIN(call->args[DATA].size, call->args[DATA_SIZE].bits) };

	return view_after(data, call->args[ACTION].bits & BLK_HAS_CGROUP ? MIN(data.size, 8) : 0);
}

static void print_letters(struct helper_call *call)
{
	text_puts(call->out, letters_of(call));
}

static void print_rwbs(struct helper_call *call)
{
	uint64_t action = call->args[ACTION].bits;
	char rwbs[8], *at = stpcpy(rwbs, action & BLK_FLUSH ? "F" : "");

	at = stpcpy(at, action & BLK_DISCARD        ? "D"
	                : action & BLK_WRITE_ZEROES ? "WZ"
	                : action & BLK_WRITE        ? "W"
	                : call->args[BYTES].bits    ? "R"
	                                            : "N");
	at = stpcpy(at, action & BLK_FUA ? "F" : "");
	at = stpcpy(at, action & BLK_AHEAD ? "A" : "");
	at = stpcpy(at, action & BLK_SYNC ? "S" : "");
	stpcpy(at, action & BLK_META ? "M" : "");
	text_printf(call->out, "%*s", (int)call->helper->number, is_message(call) ? "N" : rwbs);
}

static void print_cgroup(struct helper_call *call)
{
	uint64_t id = load64(call->args[DATA].bytes, call->machine->big_endian);

	if (call->args[ACTION].bits & BLK_HAS_CGROUP) {
		call->failed = call->args[DATA].size < sizeof(id);
		text_printf(call->out, "%x,%x", (uint32_t)id, (uint32_t)(id >> 32));
	}
}

static void print_payload(struct helper_call *call)
{
	struct view payload = payload_of(call);

	if (is_message(call))
		text_put(call->out, payload.data, payload.size);
	else
		text_hex_bytes(call->out, (const uint8_t *)payload.data, payload.size, ' ');
}

/* A driver's own command. Of the zeros at its end, only the first is shown. */
static void print_command(struct view command, struct text *out)
{
	size_t shown = command.size;

	if (!shown)
		return;
	while (shown > 1 && !command.data[shown - 1] && !command.data[shown - 2])
		shown--;
	text_putc(out, '(');
	text_hex_bytes(out, (const uint8_t *)command.data, shown, ' ');
	text_puts(out, shown < command.size ? " ..) " : ") ");
}

/* Fails if the record lacks the numbers that its action should have. Those are big-endian. */
static void print_details(struct helper_call *call, uint64_t what)
{
	const char *name = facts_task_name(call->lookup->facts, (int32_t)call->args[PID].bits);
	uintmax_t sector = call->args[SECTOR].bits, bytes = call->args[BYTES].bits;
	uintmax_t sectors = bytes >> BLK_SECTOR_BITS;
	bool has_error = what == BLK_REQUEUE || what == BLK_COMPLETE;
	bool is_unplug = what == BLK_UNPLUG || what == BLK_UNPLUG_TIMER;
	struct view payload = payload_of(call);
	struct text *out = call->out;

	if (payload.size < (what == BLK_REMAP ? 16 : is_unplug || what == BLK_SPLIT ? 8 : 0))
		call->failed = true;
	if (what == BLK_REMAP) {
		uint32_t from = load32(payload.data, true);

		text_printf(out, "%ju + %ju <- (%u,%u) %ju", sector, sectors, from >> MINOR_BITS,
		            from % (1U << MINOR_BITS), (uintmax_t)load64(payload.data + 8, true));
		return;
	}
	if (what == BLK_SPLIT) {
		text_printf(out, "%ju / %ju ", sector, (uintmax_t)load64(payload.data, true));
	} else if (call->args[ACTION].bits & BLK_PASSTHROUGH) {
		if (!has_error)
			text_printf(out, "%ju ", bytes);
		print_command(payload, out);
	} else if (sectors) {
		text_printf(out, "%ju + %ju ", sector, sectors);
	} else if (has_error) {
		text_printf(out, "%ju ", sector);
	}
	if (has_error)
		text_printf(out, "[%u]", (uint16_t)call->args[ERROR].bits);
	else
		text_printf(out, "[%s]", name ? name : UNKNOWN_COMM);
	if (is_unplug)
		text_printf(out, " %ju", (uintmax_t)load64(payload.data, true));
}

static void print_line(struct helper_call *call)
{
	uint64_t action = call->args[ACTION].bits;
	uint32_t device = (uint32_t)call->args[DEVICE].bits;

	if (!*letters_of(call)) {
		text_printf(call->out, "Unknown action %x", (unsigned)BLK_ACTION(action));
		return;
	}
	text_printf(call->out, "%3u,%-3u ", device >> MINOR_BITS, device % (1U << MINOR_BITS));
	print_cgroup(call);
	text_printf(call->out, "%s%2s ", action & BLK_HAS_CGROUP ? " " : "", letters_of(call));
	print_rwbs(call);
	text_putc(call->out, ' ');
	if (is_message(call))
		print_payload(call);
	else
		print_details(call, BLK_ACTION(action));
}

/* The number is the width of the column of flags. */
const struct helper blktrace_helpers[] = {
	{ "ftd_blk_line", PARAMS, .run = print_line, .number = 3 },
	{ "ftd_blk_act", PARAMS, .run = print_letters },
	{ "ftd_blk_rwbs", PARAMS, .run = print_rwbs },
	{ "ftd_blk_cgroup", PARAMS, .run = print_cgroup },
	{ "ftd_blk_data", PARAMS, .run = print_payload },
	{ 0 },
};
