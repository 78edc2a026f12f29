/* ATA registers, flags and subcommands, as drivers/ata/libata-trace.c prints them. */
#include "event/helpers/helper.h"

#include "base/digits.h"

/* Lists of these are in the order of printing, and end with a NULL name. */
struct flag {
	uint32_t mask;
	const char *name;
};

static const struct flag status_bits[] = {
	{ 0x80, "BUSY" }, { 0x40, "DRDY" },  { 0x20, "DF" },  { 0x10, "DSC" }, { 0x08, "DRQ" },
	{ 0x04, "CORR" }, { 0x02, "SENSE" }, { 0x01, "ERR" }, { 0 },
};

static const struct flag host_stat_bits[] = {
	{ 0x4, "INTR" },
	{ 0x2, "ERR" },
	{ 0x1, "ACTIVE" },
	{ 0 },
};

/* Either reset bit prints as RESET: the kernel never reaches its SOFTRESET and HARDRESET. */
static const struct flag eh_actions[] = {
	{ 0x01, "REVALIDATE" }, { 0x06, "RESET" }, { 0x08, "ENABLE_LINK" }, { 0x20, "PARK" }, { 0 },
};

static const struct flag eh_errors[] = {
	{ 0x001, "DEV" },     { 0x002, "HSM" },        { 0x004, "TIMEOUT" }, { 0x008, "MEDIA" },
	{ 0x010, "ATA_BUS" }, { 0x020, "HOST_BUS" },   { 0x040, "SYSTEM" },  { 0x080, "INVALID" },
	{ 0x100, "OTHER" },   { 0x200, "NODEV_HINT" }, { 0x400, "NCQ" },     { 0 },
};

static const struct flag qc_flags[] = {
	{ 0x00001, "ACTIVE" },
	{ 0x00002, "DMAMAP" },
	{ 0x00008, "IO" },
	{ 0x00010, "RESULT_TF" },
	{ 0x00020, "CLEAR_EXCL" },
	{ 0x00040, "QUIET" },
	{ 0x00080, "RETRY" },
	{ 0x10000, "FAILED" },
	{ 0x20000, "SENSE_VALID" },
	{ 0x40000, "EH_SCHEDULED" },
	{ 0 },
};

static const struct flag tf_flags[] = {
	{ 0x01, "LBA48" }, { 0x02, "ISADDR" }, { 0x04, "DEV" },  { 0x08, "WRITE" },
	{ 0x10, "LBA" },   { 0x20, "FUA" },    { 0x40, "POLL" }, { 0 },
};

enum ata_command {
	ZAC_MGMT_IN = 0x4a,
	NCQ_NON_DATA = 0x63,
	FPDMA_SEND = 0x64,
	FPDMA_RECV = 0x65,
	ZAC_MGMT_OUT = 0x9f,
};

static const struct subcommand {
	uint8_t command, number;
	const char *name;
} subcommands[] = {
	{ ZAC_MGMT_IN, 0, "REPORT_ZONES" },         { NCQ_NON_DATA, 0, "ABORT_QUEUE" },
	{ NCQ_NON_DATA, 5, "SET_FEATURES" },        { NCQ_NON_DATA, 6, "ZERO_EXT" },
	{ NCQ_NON_DATA, 7, "ZAC_MGMT_OUT" },        { FPDMA_SEND, 0, "DATASET_MANAGEMENT" },
	{ FPDMA_SEND, 2, "WRITE_LOG_DMA_EXT" },     { FPDMA_RECV, 1, "READ_LOG_DMA_EXT" },
	{ FPDMA_RECV, 2, "ZAC_MGMT_IN" },           { ZAC_MGMT_OUT, 1, "CLOSE_ZONE" },
	{ ZAC_MGMT_OUT, 2, "FINISH_ZONE" },         { ZAC_MGMT_OUT, 3, "OPEN_ZONE" },
	{ ZAC_MGMT_OUT, 4, "RESET_WRITE_POINTER" },
};

/* As in "{ DRDY DSC }". */
static bool print_names(struct helper_call *call)
{
	text_puts(call->out, "{ ");
	for (const struct flag *flag = call->helper->data; flag->name; flag++) {
		if (call->args[1].bits & flag->mask) {
			text_puts(call->out, flag->name);
			text_putc(call->out, ' ');
		}
	}
	text_putc(call->out, '}');
	return true;
}

/* As in "9{ ACTIVE IO }", or a bare "0". */
static bool print_number_and_names(struct helper_call *call)
{
	uint32_t bits = (uint32_t)call->args[1].bits;

	text_commit(call->out, put_hex(call->out->at, bits));
	return !bits || print_names(call);
}

static bool libata_trace_parse_subcmd(struct helper_call *call)
{
	uint8_t command = (uint8_t)call->args[1].bits, feature = (uint8_t)call->args[2].bits;
	uint8_t hob_nsect = (uint8_t)call->args[3].bits;
	/* The subcommand has five bits, but the kernel's mask also keeps bit 6. */
	int number = command == FPDMA_SEND || command == FPDMA_RECV ? hob_nsect & 0x5f : feature;

	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		if (subcommands[i].command == command && subcommands[i].number == number) {
			text_putc(call->out, ' ');
			text_puts(call->out, subcommands[i].name);
		}
	}
	return true;
}

const struct helper libata_helpers[] = {
	{ "libata_trace_parse_status", "-n", HELPER_STRING, .run = print_names,
	  .data = status_bits },
	{ "libata_trace_parse_host_stat", "-n", HELPER_STRING, .run = print_names,
	  .data = host_stat_bits },
	{ "libata_trace_parse_eh_action", "-n", HELPER_STRING, .run = print_number_and_names,
	  .data = eh_actions },
	{ "libata_trace_parse_eh_err_mask", "-n", HELPER_STRING, .run = print_number_and_names,
	  .data = eh_errors },
	{ "libata_trace_parse_qc_flags", "-n", HELPER_STRING, .run = print_number_and_names,
	  .data = qc_flags },
	{ "libata_trace_parse_tf_flags", "-n", HELPER_STRING, .run = print_number_and_names,
	  .data = tf_flags },
	{ "libata_trace_parse_subcmd", "-nnn", HELPER_STRING, .run = libata_trace_parse_subcmd },
	{ 0 },
};
