/* The names of block operations, and of a zone's conditions. */
#include "event/helpers/pattern.h"

static const struct op {
	uint32_t number;
	const char *name;
	uint32_t removed_in;
} ops[] = {
	{ 0, "READ", 0 },
	{ 1, "WRITE", 0 },
	{ 2, "FLUSH", 0 },
	{ 3, "DISCARD", 0 },
	{ 5, "SECURE_ERASE", 0 },
	{ 7, "WRITE_SAME", LINUX(5, 18, 0) },
	{ 9, "WRITE_ZEROES", 0 },
	{ 32, "SCSI_IN", LINUX(5, 14, 0) },
	{ 33, "SCSI_OUT", LINUX(5, 14, 0) },
	{ 34, "DRV_IN", 0 },
	{ 35, "DRV_OUT", 0 },
};

static const char *const zone_ops[] = {
	"ZONE_OPEN", "ZONE_CLOSE", "ZONE_FINISH", "ZONE_APPEND", "ZONE_RESET", "ZONE_RESET_ALL",
};

/*
 * The numbers of zone_ops differ even within a stable series. The first row that a kernel has
 * reached applies, so a series starts with a row that undoes the backports of the one before.
 */
static const struct zone_numbering {
	uint32_t since;
	uint8_t numbers[ARRAY_SIZE(zone_ops)];
} zone_numberings[] = {
	{ LINUX(6, 17, 8), { 11, 13, 15, 7, 17, 19 } },
	{ LINUX(6, 16, 2), { 10, 11, 13, 7, 15, 17 } },
	{ LINUX(6, 16, 0), { 10, 11, 12, 7, 13, 15 } },
	{ LINUX(6, 15, 11), { 10, 11, 13, 7, 15, 17 } },
	{ LINUX(6, 13, 0), { 10, 11, 12, 7, 13, 15 } },
	{ LINUX(6, 12, 58), { 11, 13, 15, 7, 17, 19 } },
	{ LINUX(6, 12, 43), { 10, 11, 13, 7, 15, 17 } },
	{ LINUX(6, 8, 0), { 10, 11, 12, 7, 13, 15 } },
	{ LINUX(6, 7, 0), { 10, 11, 12, 13, 15, 17 } },
	{ LINUX(6, 6, 117), { 11, 13, 15, 7, 17, 19 } },
	{ LINUX(6, 6, 103), { 10, 11, 13, 7, 15, 17 } },
	{ LINUX(6, 2, 0), { 10, 11, 12, 13, 15, 17 } },
	{ LINUX(6, 1, 159), { 11, 13, 15, 7, 17, 19 } },
	{ LINUX(6, 1, 149), { 10, 11, 13, 7, 15, 17 } },
	{ LINUX(5, 16, 0), { 10, 11, 12, 13, 15, 17 } },
	{ LINUX(5, 15, 197), { 11, 13, 15, 21, 17, 19 } },
	{ LINUX(5, 15, 190), { 10, 11, 13, 15, 17, 19 } },
	{ LINUX(5, 11, 0), { 10, 11, 12, 13, 15, 17 } },
	{ LINUX(5, 10, 247), { 11, 13, 15, 21, 17, 19 } },
	{ LINUX(5, 10, 241), { 10, 11, 13, 15, 17, 19 } },
	{ 0, { 10, 11, 12, 13, 15, 17 } },
};

static const char *op_name(const struct machine *machine, uint32_t number)
{
	const struct zone_numbering *zone = zone_numberings;

	for (const struct op *op = ops; op < ops + ARRAY_SIZE(ops); op++) {
		if (op->number == number &&
		    !(op->removed_in && kernel_since(machine, op->removed_in)))
			return op->name;
	}
	while (!kernel_since(machine, zone->since))
		zone++;
	for (size_t i = 0; i < ARRAY_SIZE(zone_ops); i++) {
		if (zone->numbers[i] == number)
			return zone_ops[i];
	}
	return "UNKNOWN";
}

static bool blk_op_str(struct helper_call *call)
{
	text_puts(call->out, op_name(call->machine, (uint32_t)call->args[0].bits));
	return true;
}

static const struct pattern_row zone_conditions[] = {
	{ 0, "NOT_WP" },
	{ 1, "EMPTY" },
	{ 2, "IMP_OPEN" },
	{ 3, "EXP_OPEN" },
	{ 4, "CLOSED" },
	{ 13, "READONLY" },
	{ 14, "FULL" },
	{ 15, "OFFLINE" },
	{ 255, "ACTIVE", LINUX(6, 19, 0) },
	/* The kernel then prints the last name that it did find, in whichever record. */
	{ ANY, NULL },
};

const struct helper block_helpers[] = {
	NAMES("blk_zone_cond_str", 32, zone_conditions),
	{ "blk_op_str", "n", HELPER_STRING, .run = blk_op_str },
	{ 0 },
};
