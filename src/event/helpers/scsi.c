/* SCSI command descriptor blocks (CDBs), as drivers/scsi/scsi_trace.c prints them. */
#include "event/helpers/pattern.h"

#define RW6 "lba={@0..3[20:0]} txlen={@4?{@4}|256}"
#define RW10 "lba={@2..5} txlen={@7..8} protect={@1[7:5]}"
#define RW12 "lba={@2..5} txlen={@6..9} protect={@1[7:5]}"
#define RW16 "lba={@2..9} txlen={@10..13} protect={@1[7:5]}"
#define RW32 " lba={@12..19} txlen={@28..31} protect={@10[7:5]} ei_lbrt={@20..23}"
#define ZONE " zone={@2..9} all={@14[0]}"
#define ACTION_IN " lba={@2..9} alloc_len={@10..13}"
#define MAINTENANCE " alloc_len={@6..9}"

static const struct pattern_row opcodes[] = {
	{ 0x28, RW10 },                      /* READ_10 */
	{ 0x2a, RW10 },                      /* WRITE_10 */
	{ 0x2f, RW10 },                      /* VERIFY */
	{ 0x88, RW16 },                      /* READ_16 */
	{ 0x8a, RW16 },                      /* WRITE_16 */
	{ 0x8f, RW16 },                      /* VERIFY_16 */
	{ 0x08, RW6 },                       /* READ_6 */
	{ 0x0a, RW6 },                       /* WRITE_6 */
	{ 0xa8, RW12 },                      /* READ_12 */
	{ 0xaa, RW12 },                      /* WRITE_12 */
	{ 0xaf, RW12 },                      /* VERIFY_12 */
	{ 0x41, RW10 " unmap={@1[3]}" },     /* WRITE_SAME */
	{ 0x93, RW16 " unmap={@1[3]}" },     /* WRITE_SAME_16 */
	{ 0x42, "regions={@7..8 regions}" }, /* UNMAP */
	/* WRITE_ATOMIC_16 */
	{ 0x9c, "lba={@2..9} txlen={@12..13} boundary_size={@10..11}", LINUX(6, 11, 0) },
	/* These go by their service action. */
	{ 0x7f, "{@8..9 variable_length}" },
	{ 0x94, "{@1[4:0] zbc_out}" },
	{ 0x95, "{@1[4:0] zbc_in}" },
	{ 0x9e, "{@1[4:0] service_action_in}" },
	{ 0xa3, "{@1[4:0] maintenance_in}" },
	{ 0xa4, "{@1[4:0] maintenance_out}" },
	{ ANY, "-" },
};

static const struct pattern_row variable_length[] = {
	{ 0x09, "READ_32" RW32 },
	{ 0x0a, "VERIFY_32" RW32 },
	{ 0x0b, "WRITE_32" RW32 },
	{ 0x0d, "WRITE_SAME_32" RW32 " unmap={@10[3]}" },
	{ ANY, "-" },
};

static const struct pattern_row zbc_out[] = {
	{ 0x01, "CLOSE_ZONE" ZONE }, { 0x02, "FINISH_ZONE" ZONE },
	{ 0x03, "OPEN_ZONE" ZONE },  { 0x04, "RESET_WRITE_POINTER" ZONE },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row zbc_in[] = {
	{ 0x00,
	  "REPORT_ZONES zone={@2..9} alloc_len={@10..13} options={@14[5:0]} partial={@14[7]}" },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row service_action_in[] = {
	{ 0x10, "READ_CAPACITY_16" ACTION_IN },
	{ 0x12, "GET_LBA_STATUS" ACTION_IN },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row maintenance_in[] = {
	{ 0x05, "REPORT_IDENTIFYING_INFORMATION" MAINTENANCE },
	{ 0x0a, "REPORT_TARGET_PORT_GROUPS" MAINTENANCE },
	{ 0x0b, "REPORT_ALIASES" MAINTENANCE },
	{ 0x0c, "REPORT_SUPPORTED_OPERATION_CODES" MAINTENANCE },
	{ 0x0d, "REPORT_SUPPORTED_TASK_MANAGEMENT_FUNCTIONS" MAINTENANCE },
	{ 0x0e, "REPORT_PRIORITY" MAINTENANCE },
	{ 0x0f, "REPORT_TIMESTAMP" MAINTENANCE },
	{ 0x10, "MANAGEMENT_PROTOCOL_IN" MAINTENANCE },
	{ ANY, "UNKNOWN" },
};

static const struct pattern_row maintenance_out[] = {
	{ 0x06, "SET_IDENTIFYING_INFORMATION" MAINTENANCE },
	{ 0x0a, "SET_TARGET_PORT_GROUPS" MAINTENANCE },
	{ 0x0b, "CHANGE_ALIASES" MAINTENANCE },
	{ 0x0e, "SET_PRIORITY" MAINTENANCE },
	{ 0x0f, "SET_TIMESTAMP" MAINTENANCE },
	{ 0x10, "MANAGEMENT_PROTOCOL_OUT" MAINTENANCE },
	{ ANY, "UNKNOWN" },
};

/* A header of 8 bytes, then 16 for each region. A shorter list wraps around in the kernel too. */
static void print_regions(struct helper_call *call, uint64_t list_size)
{
	text_decimal(call->out, (uint32_t)(list_size - 8) / 16);
}

static const struct pattern_list lists[] = { ROWS(opcodes),           ROWS(variable_length),
	                                     ROWS(zbc_out),           ROWS(zbc_in),
	                                     ROWS(service_action_in), ROWS(maintenance_in),
	                                     ROWS(maintenance_out),   FUNCTION(regions) };

const struct helper scsi_helpers[] = {
	/* The kernel ignores the length that it is given. */
	{ "scsi_trace_parse_cdb", "[p], *cdb, len", print_pattern, .data = "{@0 opcodes}",
	  .lists = lists, .number = true },
	{ 0 },
};
