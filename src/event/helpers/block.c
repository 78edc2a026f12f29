/* Block operations and zones' conditions; and what drivers/ata/libata-trace.c prints. */
#include "event/helpers/pattern.h"

static const struct pattern_row ops[] = {
	{ 0, "READ" },
	{ 1, "WRITE" },
	{ 2, "FLUSH" },
	{ 3, "DISCARD" },
	{ 5, "SECURE_ERASE" },
	{ 7, "{v5.18?{A zone_op}|WRITE_SAME}" },
	{ 9, "WRITE_ZEROES" },
	{ 32, "{v5.14?UNKNOWN|SCSI_IN}" },
	{ 33, "{v5.14?UNKNOWN|SCSI_OUT}" },
	{ 34, "DRV_IN" },
	{ 35, "DRV_OUT" },
	{ ANY, "{A zone_op}" },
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

static void print_zone_op(struct helper_call *call, uint64_t op)
{
	const struct zone_numbering *zone = zone_numberings;
	size_t i = 0;

	while (!kernel_since(call->machine, zone->since))
		zone++;
	while (i < ARRAY_SIZE(zone_ops) && zone->numbers[i] != (uint32_t)op)
		i++;
	text_puts(call->out, i < ARRAY_SIZE(zone_ops) ? zone_ops[i] : "UNKNOWN");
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

/* As in "{ DRDY DSC }". */
static void print_ata_flags(struct helper_call *call)
{
	text_puts(call->out, "{ ");
	print_pattern(call);
	text_putc(call->out, '}');
}

/* As in "9{ ACTIVE IO }", or a bare "0". */
static void print_ata_mask(struct helper_call *call)
{
	uint32_t bits = (uint32_t)call->args[0].bits;

	text_commit(call->out, put_hex(call->out->at, bits));
	if (bits)
		print_ata_flags(call);
}

/* A queued command's subcommand has five bits, but the kernel's mask also keeps bit 6. */
static const struct pattern_row ata_commands[] = {
	{ 0x4a, "{B[7:0]: REPORT_ZONES|}" }, /* ZAC_MGMT_IN */
	{ 0x63, "{B[7:0] ncq_non_data}" },
	{ 0x64, "{C&0x5f: DATASET_MANAGEMENT|| WRITE_LOG_DMA_EXT|}" }, /* FPDMA_SEND */
	{ 0x65, "{C&0x5f:| READ_LOG_DMA_EXT| ZAC_MGMT_IN|}" },         /* FPDMA_RECV */
	/* ZAC_MGMT_OUT */
	{ 0x9f, "{B[7:0]:| CLOSE_ZONE| FINISH_ZONE| OPEN_ZONE| RESET_WRITE_POINTER|}" },
	{ ANY, "" },
};

static const struct pattern_row ncq_non_data[] = {
	{ 0, " ABORT_QUEUE" }, { 5, " SET_FEATURES" }, { 6, " ZERO_EXT" }, { 7, " ZAC_MGMT_OUT" },
	{ ANY, "" },
};

static const struct pattern_list lists[] = { ROWS(ops), FUNCTION(zone_op), ROWS(ata_commands),
	                                     ROWS(ncq_non_data), ROWS(zone_conditions) };

const struct helper block_helpers[] = {
	PATTERN("blk_op_str", "op", "{A[31:0] ops}"),
	PATTERN("blk_zone_cond_str", "cond", "{A[31:0] zone_conditions}"),
	{ "libata_trace_parse_status", "[p], status", print_ata_flags,
	  .data = "{A[7]?BUSY }{A[6]?DRDY }{A[5]?DF }{A[4]?DSC }{A[3]?DRQ }{A[2]?CORR }"
	          "{A[1]?SENSE }{A[0]?ERR }" },
	{ "libata_trace_parse_host_stat", "[p], host_stat", print_ata_flags,
	  .data = "{A[2]?INTR }{A[1]?ERR }{A[0]?ACTIVE }" },
	/* Either reset bit prints as RESET: the kernel never reaches SOFTRESET and HARDRESET. */
	{ "libata_trace_parse_eh_action", "[p], eh_action", print_ata_mask,
	  .data = "{A[0]?REVALIDATE }{A[2:1]?RESET }{A[3]?ENABLE_LINK }{A[5]?PARK }" },
	{ "libata_trace_parse_eh_err_mask", "[p], eh_err_mask", print_ata_mask,
	  .data = "{A[0]?DEV }{A[1]?HSM }{A[2]?TIMEOUT }{A[3]?MEDIA }{A[4]?ATA_BUS }"
	          "{A[5]?HOST_BUS }{A[6]?SYSTEM }{A[7]?INVALID }{A[8]?OTHER }"
	          "{A[9]?NODEV_HINT }{A[10]?NCQ }" },
	{ "libata_trace_parse_qc_flags", "[p], qc_flags", print_ata_mask,
	  .data = "{A[0]?ACTIVE }{A[1]?DMAMAP }{A[3]?IO }{A[4]?RESULT_TF }{A[5]?CLEAR_EXCL }"
	          "{A[6]?QUIET }{A[7]?RETRY }{A[16]?FAILED }{A[17]?SENSE_VALID }"
	          "{A[18]?EH_SCHEDULED }" },
	{ "libata_trace_parse_tf_flags", "[p], tf_flags", print_ata_mask,
	  .data = "{A[0]?LBA48 }{A[1]?ISADDR }{A[2]?DEV }{A[3]?WRITE }{A[4]?LBA }{A[5]?FUA }"
	          "{A[6]?POLL }" },
	PATTERN("libata_trace_parse_subcmd", "[p], cmd, feature, hob_nsect",
	        "{A[7:0] ata_commands}"),
	{ 0 },
};
