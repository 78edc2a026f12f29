/* SCSI command descriptor blocks (CDBs), as drivers/scsi/scsi_trace.c prints them. */
#include "event/helpers/command.h"

#define VARIABLE_LENGTH_CMD 0x7f
#define ANY_ACTION (-1)

static uint64_t zero_is_256(uint64_t blocks)
{
	return blocks ? blocks : 256;
}

/* A header of 8 bytes, then 16 for each region. A shorter list wraps around in the kernel too. */
static uint64_t count_regions(uint64_t list_size)
{
	return (uint32_t)(list_size - 8) / 16;
}

static const struct command_field no_fields[] = { { 0 } };

static const struct command_field rw6[] = {
	{ "lba", .at = 0, .size = 4, .mask = 0x1fffff },
	{ "txlen", .at = 4, .size = 1, .convert = zero_is_256 },
	{ 0 },
};

static const struct command_field rw10[] = {
	{ "lba", .at = 2, .size = 4 },
	{ "txlen", .at = 7, .size = 2 },
	{ "protect", .at = 1, .size = 1, .shift = 5 },
	{ 0 },
};

static const struct command_field same10[] = {
	{ "lba", .at = 2, .size = 4 },
	{ "txlen", .at = 7, .size = 2 },
	{ "protect", .at = 1, .size = 1, .shift = 5 },
	{ "unmap", .at = 1, .size = 1, .shift = 3, .mask = 1 },
	{ 0 },
};

static const struct command_field rw12[] = {
	{ "lba", .at = 2, .size = 4 },
	{ "txlen", .at = 6, .size = 4 },
	{ "protect", .at = 1, .size = 1, .shift = 5 },
	{ 0 },
};

static const struct command_field rw16[] = {
	{ "lba", .at = 2, .size = 8 },
	{ "txlen", .at = 10, .size = 4 },
	{ "protect", .at = 1, .size = 1, .shift = 5 },
	{ 0 },
};

static const struct command_field same16[] = {
	{ "lba", .at = 2, .size = 8 },
	{ "txlen", .at = 10, .size = 4 },
	{ "protect", .at = 1, .size = 1, .shift = 5 },
	{ "unmap", .at = 1, .size = 1, .shift = 3, .mask = 1 },
	{ 0 },
};

static const struct command_field atomic16[] = {
	{ "lba", .at = 2, .size = 8 },
	{ "txlen", .at = 12, .size = 2 },
	{ "boundary_size", .at = 10, .size = 2 },
	{ 0 },
};

static const struct command_field rw32[] = {
	{ "lba", .at = 12, .size = 8 },
	{ "txlen", .at = 28, .size = 4 },
	{ "protect", .at = 10, .size = 1, .shift = 5 },
	{ "ei_lbrt", .at = 20, .size = 4 },
	{ 0 },
};

static const struct command_field same32[] = {
	{ "lba", .at = 12, .size = 8 },
	{ "txlen", .at = 28, .size = 4 },
	{ "protect", .at = 10, .size = 1, .shift = 5 },
	{ "ei_lbrt", .at = 20, .size = 4 },
	{ "unmap", .at = 10, .size = 1, .shift = 3, .mask = 1 },
	{ 0 },
};

static const struct command_field unmap[] = {
	{ "regions", .at = 7, .size = 2, .convert = count_regions },
	{ 0 },
};

static const struct command_field action_in[] = {
	{ "lba", .at = 2, .size = 8 },
	{ "alloc_len", .at = 10, .size = 4 },
	{ 0 },
};

static const struct command_field maintenance[] = {
	{ "alloc_len", .at = 6, .size = 4 },
	{ 0 },
};

static const struct command_field zbc_in[] = {
	{ "zone", .at = 2, .size = 8 },
	{ "alloc_len", .at = 10, .size = 4 },
	{ "options", .at = 14, .size = 1, .mask = 0x3f },
	{ "partial", .at = 14, .size = 1, .shift = 7 },
	{ 0 },
};

static const struct command_field zbc_out[] = {
	{ "zone", .at = 2, .size = 8 },
	{ "all", .at = 14, .size = 1, .mask = 1 },
	{ 0 },
};

/* The first row that matches applies. */
static const struct cdb_kind {
	uint8_t opcode;
	int action; /* the service action */
	const char *prefix;
	const struct command_field *fields;
	uint32_t since;
} kinds[] = {
	{ 0x28, ANY_ACTION, "", rw10, 0 },                   /* READ_10 */
	{ 0x2a, ANY_ACTION, "", rw10, 0 },                   /* WRITE_10 */
	{ 0x2f, ANY_ACTION, "", rw10, 0 },                   /* VERIFY */
	{ 0x88, ANY_ACTION, "", rw16, 0 },                   /* READ_16 */
	{ 0x8a, ANY_ACTION, "", rw16, 0 },                   /* WRITE_16 */
	{ 0x8f, ANY_ACTION, "", rw16, 0 },                   /* VERIFY_16 */
	{ 0x08, ANY_ACTION, "", rw6, 0 },                    /* READ_6 */
	{ 0x0a, ANY_ACTION, "", rw6, 0 },                    /* WRITE_6 */
	{ 0xa8, ANY_ACTION, "", rw12, 0 },                   /* READ_12 */
	{ 0xaa, ANY_ACTION, "", rw12, 0 },                   /* WRITE_12 */
	{ 0xaf, ANY_ACTION, "", rw12, 0 },                   /* VERIFY_12 */
	{ 0x41, ANY_ACTION, "", same10, 0 },                 /* WRITE_SAME */
	{ 0x93, ANY_ACTION, "", same16, 0 },                 /* WRITE_SAME_16 */
	{ 0x42, ANY_ACTION, "", unmap, 0 },                  /* UNMAP */
	{ 0x9c, ANY_ACTION, "", atomic16, LINUX(6, 11, 0) }, /* WRITE_ATOMIC_16 */

	/* VARIABLE_LENGTH_CMD */
	{ 0x7f, 0x09, "READ_32 ", rw32, 0 },
	{ 0x7f, 0x0a, "VERIFY_32 ", rw32, 0 },
	{ 0x7f, 0x0b, "WRITE_32 ", rw32, 0 },
	{ 0x7f, 0x0d, "WRITE_SAME_32 ", same32, 0 },

	/* ZBC_OUT */
	{ 0x94, 0x01, "CLOSE_ZONE ", zbc_out, 0 },
	{ 0x94, 0x02, "FINISH_ZONE ", zbc_out, 0 },
	{ 0x94, 0x03, "OPEN_ZONE ", zbc_out, 0 },
	{ 0x94, 0x04, "RESET_WRITE_POINTER ", zbc_out, 0 },
	{ 0x94, ANY_ACTION, "UNKNOWN", no_fields, 0 },

	/* ZBC_IN */
	{ 0x95, 0x00, "REPORT_ZONES ", zbc_in, 0 },
	{ 0x95, ANY_ACTION, "UNKNOWN", no_fields, 0 },

	/* SERVICE_ACTION_IN_16 */
	{ 0x9e, 0x10, "READ_CAPACITY_16 ", action_in, 0 },
	{ 0x9e, 0x12, "GET_LBA_STATUS ", action_in, 0 },
	{ 0x9e, ANY_ACTION, "UNKNOWN", no_fields, 0 },

	/* MAINTENANCE_IN */
	{ 0xa3, 0x05, "REPORT_IDENTIFYING_INFORMATION ", maintenance, 0 },
	{ 0xa3, 0x0a, "REPORT_TARGET_PORT_GROUPS ", maintenance, 0 },
	{ 0xa3, 0x0b, "REPORT_ALIASES ", maintenance, 0 },
	{ 0xa3, 0x0c, "REPORT_SUPPORTED_OPERATION_CODES ", maintenance, 0 },
	{ 0xa3, 0x0d, "REPORT_SUPPORTED_TASK_MANAGEMENT_FUNCTIONS ", maintenance, 0 },
	{ 0xa3, 0x0e, "REPORT_PRIORITY ", maintenance, 0 },
	{ 0xa3, 0x0f, "REPORT_TIMESTAMP ", maintenance, 0 },
	{ 0xa3, 0x10, "MANAGEMENT_PROTOCOL_IN ", maintenance, 0 },
	{ 0xa3, ANY_ACTION, "UNKNOWN", no_fields, 0 },

	/* MAINTENANCE_OUT */
	{ 0xa4, 0x06, "SET_IDENTIFYING_INFORMATION ", maintenance, 0 },
	{ 0xa4, 0x0a, "SET_TARGET_PORT_GROUPS ", maintenance, 0 },
	{ 0xa4, 0x0b, "CHANGE_ALIASES ", maintenance, 0 },
	{ 0xa4, 0x0e, "SET_PRIORITY ", maintenance, 0 },
	{ 0xa4, 0x0f, "SET_TIMESTAMP ", maintenance, 0 },
	{ 0xa4, 0x10, "MANAGEMENT_PROTOCOL_OUT ", maintenance, 0 },
	{ 0xa4, ANY_ACTION, "UNKNOWN", no_fields, 0 },
};

static bool read_service_action(struct value cdb, int *action)
{
	bool variable = cdb.bytes[0] == VARIABLE_LENGTH_CMD;

	if (cdb.size < (variable ? 10U : 2U))
		return false;
	*action = variable ? load16(cdb.bytes + 8, true) : cdb.bytes[1] & 0x1f;
	return true;
}

/* The kernel ignores the length that it is given in args[2]. */
static bool scsi_trace_parse_cdb(struct helper_call *call)
{
	struct value cdb = call->args[1];

	if (!cdb.size)
		return false;
	for (const struct cdb_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		int action = ANY_ACTION;

		if (kind->opcode != cdb.bytes[0] || !kernel_since(call->machine, kind->since))
			continue;
		if (kind->action != ANY_ACTION && !read_service_action(cdb, &action))
			return false;
		if (kind->action != action)
			continue;
		if (!command_has_fields(cdb, kind->fields))
			return false;
		text_puts(call->out, kind->prefix);
		command_print_fields(call, cdb, kind->fields, true, " ");
		return true;
	}
	text_putc(call->out, '-');
	return true;
}

const struct helper scsi_helpers[] = {
	{ "scsi_trace_parse_cdb", "-bn", HELPER_STRING, .run = scsi_trace_parse_cdb },
	{ 0 },
};
