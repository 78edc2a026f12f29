/* NVMe commands, as drivers/nvme/host/trace.c prints them. Offsets count from command dword 10. */
#include "event/helpers/command.h"

#define DUMP_SIZE 24

static const struct command_meanings zone_actions = {
	.since = LINUX(6, 9, 0),
	.of = {
		[1] = "close zone",
		[2] = "finish zone",
		[3] = "open zone",
		[4] = "reset zone",
		[5] = "offline zone",
		[16] = "set zone descriptor extension",
	},
};

static const struct command_meanings zone_filters = {
	.since = LINUX(6, 9, 0),
	.of = {
		[0] = "list all zones",
		[1] = "list the zones in the ZSE: Empty state",
		[2] = "list the zones in the ZSIO: Implicitly Opened state",
		[3] = "list the zones in the ZSEO: Explicitly Opened state",
		[4] = "list the zones in the ZSC: Closed state",
		[5] = "list the zones in the ZSF: Full state",
		[6] = "list the zones in the ZSRO: Read Only state",
		[7] = "list the zones in the ZSO: Offline state",
		[9] = "list the zones that have the zone attribute",
	},
};

static const struct command_meanings register_actions = {
	.since = LINUX(6, 13, 0),
	.of = { "register", "unregister", "replace" },
};

static const struct command_meanings acquire_actions = {
	.since = LINUX(6, 13, 0),
	.of = { "acquire", "preempt", "preempt and abort" },
};

static const struct command_meanings release_actions = {
	.since = LINUX(6, 13, 0),
	.of = { "release", "clear" },
};

static const struct command_meanings reservation_types = {
	.since = LINUX(6, 13, 0),
	.of = {
		[1] = "write exclusive",
		[2] = "exclusive access",
		[3] = "write exclusive registrants only",
		[4] = "exclusive access registrants only",
		[5] = "write exclusive all registrants",
		[6] = "exclusive access all registrants",
	},
};

/* The index of an LBA format has its low bits at 3:0 and its high bits at 13:12. */
static uint64_t join_lbaf(uint64_t bits)
{
	return (bits & 0xf) | (bits >> 8 & 0x30);
}

static const struct command_field delete_sq[] = {
	{ "sqid", .at = 0, .size = 2 },
	{ 0 },
};

static const struct command_field create_sq[] = {
	{ "sqid", .at = 0, .size = 2 },
	{ "qsize", .at = 2, .size = 2 },
	{ "sq_flags", .at = 4, .size = 2, .radix = COMMAND_HEX },
	{ "cqid", .at = 6, .size = 2 },
	{ 0 },
};

static const struct command_field delete_cq[] = {
	{ "cqid", .at = 0, .size = 2 },
	{ 0 },
};

static const struct command_field create_cq[] = {
	{ "cqid", .at = 0, .size = 2 },
	{ "qsize", .at = 2, .size = 2 },
	{ "cq_flags", .at = 4, .size = 2, .radix = COMMAND_HEX },
	{ "irq_vector", .at = 6, .size = 2 },
	{ 0 },
};

static const struct command_field identify[] = {
	{ "cns", .at = 0, .size = 1 },
	{ "ctrlid", .at = 2, .size = 2 },
	{ 0 },
};

/* The Save bit is 0x80, but the kernel tests 0x8. */
static const struct command_field set_features[] = {
	{ "fid", .at = 0, .size = 1, .radix = COMMAND_HEX },
	{ "sv", .at = 3, .size = 1, .mask = 0x8, .radix = COMMAND_HEX },
	{ "cdw11", .at = 4, .size = 4, .radix = COMMAND_HEX },
	{ 0 },
};

static const struct command_field get_features[] = {
	{ "fid", .at = 0, .size = 1, .radix = COMMAND_HEX },
	{ "sel", .at = 1, .size = 1, .mask = 7, .radix = COMMAND_HEX },
	{ "cdw11", .at = 4, .size = 4, .radix = COMMAND_HEX },
	{ 0 },
};

static const struct command_field format_nvm[] = {
	{ "lbaf", .at = 0, .size = 2, .convert = join_lbaf },
	{ "mset", .at = 0, .size = 1, .shift = 4, .mask = 1 },
	{ "pi", .at = 0, .size = 1, .shift = 5 },
	{ "pil", .at = 1, .size = 1, .mask = 1 },
	{ "ses", .at = 1, .size = 1, .shift = 1, .mask = 7 },
	{ 0 },
};

static const struct command_field format_nvm_low_lbaf[] = {
	{ "lbaf", .at = 0, .size = 1, .mask = 0xf },
	{ "mset", .at = 0, .size = 1, .shift = 4, .mask = 1 },
	{ "pi", .at = 0, .size = 1, .shift = 5 },
	{ "pil", .at = 1, .size = 1, .mask = 1 },
	{ "ses", .at = 1, .size = 1, .shift = 1, .mask = 7 },
	{ 0 },
};

static const struct command_field get_lba_status[] = {
	{ "slba", .at = 0, .size = 8, .radix = COMMAND_HEX },
	{ "mndw", .at = 8, .size = 4, .radix = COMMAND_HEX },
	{ "rl", .at = 12, .size = 2, .radix = COMMAND_HEX },
	{ "atype", .at = 15, .size = 1 },
	{ 0 },
};

static const struct command_field read_write[] = {
	{ "slba", .at = 0, .size = 8 },
	{ "len", .at = 8, .size = 2 },
	{ "ctrl", .at = 10, .size = 2, .radix = COMMAND_HEX },
	{ "dsmgmt", .at = 12, .size = 4 },
	{ "reftag", .at = 16, .size = 4 },
	{ 0 },
};

static const struct command_field dsm[] = {
	{ "nr", .at = 0, .size = 4 },
	{ "attributes", .at = 4, .size = 4 },
	{ 0 },
};

static const struct command_field zone_mgmt_send[] = {
	{ "slba", .at = 0, .size = 8 },
	{ "zsa", .at = 12, .size = 1, .meanings = &zone_actions },
	{ "all", .at = 13, .size = 1 },
	{ 0 },
};

static const struct command_field zone_mgmt_recv[] = {
	{ "slba", .at = 0, .size = 8 }, { "numd", .at = 8, .size = 4 },
	{ "zra", .at = 12, .size = 1 }, { "zrasf", .at = 13, .size = 1, .meanings = &zone_filters },
	{ "pr", .at = 14, .size = 1 },  { 0 },
};

static const struct command_field resv_register[] = {
	{ "rrega", .at = 0, .size = 1, .mask = 7, .meanings = &register_actions },
	{ "iekey", .at = 0, .size = 1, .shift = 3, .mask = 1 },
	{ "ptpl", .at = 3, .size = 1, .shift = 6 },
	{ 0 },
};

static const struct command_field resv_acquire[] = {
	{ "racqa", .at = 0, .size = 1, .mask = 7, .meanings = &acquire_actions },
	{ "iekey", .at = 0, .size = 1, .shift = 3, .mask = 1 },
	{ "rtype", .at = 1, .size = 1, .meanings = &reservation_types },
	{ 0 },
};

static const struct command_field resv_release[] = {
	{ "rrela", .at = 0, .size = 1, .mask = 7, .meanings = &release_actions },
	{ "iekey", .at = 0, .size = 1, .shift = 3, .mask = 1 },
	{ "rtype", .at = 1, .size = 1, .meanings = &reservation_types },
	{ 0 },
};

static const struct command_field resv_report[] = {
	{ "numd", .at = 0, .size = 4 },
	{ "eds", .at = 4, .size = 1, .mask = 1 },
	{ 0 },
};

static const struct command_field property_set[] = {
	{ "attrib", .at = 0, .size = 1 },
	{ "ofst", .at = 4, .size = 4, .radix = COMMAND_HEX },
	{ "value", .at = 8, .size = 8, .radix = COMMAND_HEX },
	{ 0 },
};

static const struct command_field property_get[] = {
	{ "attrib", .at = 0, .size = 1 },
	{ "ofst", .at = 4, .size = 4, .radix = COMMAND_HEX },
	{ 0 },
};

static const struct command_field connect_queue[] = {
	{ "recfmt", .at = 0, .size = 2 }, { "qid", .at = 2, .size = 2 },
	{ "sqsize", .at = 4, .size = 2 }, { "cattr", .at = 6, .size = 1 },
	{ "kato", .at = 8, .size = 4 },   { 0 },
};

static const struct command_field auth_send[] = {
	{ "spsp0", .at = 1, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "spsp1", .at = 2, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "secp", .at = 3, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "tl", .at = 4, .size = 4 },
	{ 0 },
};

static const struct command_field auth_receive[] = {
	{ "spsp0", .at = 1, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "spsp1", .at = 2, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "secp", .at = 3, .size = 1, .radix = COMMAND_HEX_BYTE },
	{ "al", .at = 4, .size = 4 },
	{ 0 },
};

/* The first row that matches applies. A table ends with a row that has no fields. */
struct command_kind {
	uint8_t opcode;
	const struct command_field *fields;
	const char *separator;
	uint32_t since;
};

static const struct command_kind admin_commands[] = {
	{ 0x00, delete_sq, ", ", 0 },
	{ 0x01, create_sq, ", ", 0 },
	{ 0x04, delete_cq, ", ", 0 },
	{ 0x05, create_cq, ", ", 0 },
	{ 0x06, identify, ", ", 0 },
	{ 0x09, set_features, ", ", LINUX(5, 15, 0) },
	{ 0x0a, get_features, ", ", LINUX(5, 15, 0) },
	{ 0x0a, get_features, " ", 0 },
	{ 0x80, format_nvm, ", ", LINUX(6, 9, 0) },
	{ 0x80, format_nvm_low_lbaf, ", ", LINUX(5, 12, 0) },
	{ 0x86, get_lba_status, ", ", 0 },
	{ 0 },
};

static const struct command_kind nvm_commands[] = {
	{ 0x01, read_write, ", ", 0 }, /* write */
	{ 0x02, read_write, ", ", 0 }, /* read */
	{ 0x08, read_write, ", ", 0 }, /* write zeroes */
	{ 0x09, dsm, ", ", 0 },
	{ 0x0d, resv_register, ", ", LINUX(6, 9, 0) },
	{ 0x0e, resv_report, ", ", LINUX(6, 9, 0) },
	{ 0x11, resv_acquire, ", ", LINUX(6, 9, 0) },
	{ 0x15, resv_release, ", ", LINUX(6, 9, 0) },
	{ 0x79, zone_mgmt_send, ", ", LINUX(5, 12, 0) },
	{ 0x7a, zone_mgmt_recv, ", ", LINUX(5, 12, 0) },
	{ 0x7d, read_write, ", ", LINUX(5, 12, 0) }, /* zone append */
	{ 0 },
};

static const struct command_kind fabrics_commands[] = {
	{ 0x00, property_set, ", ", 0 },
	{ 0x01, connect_queue, ", ", 0 },
	{ 0x04, property_get, ", ", 0 },
	{ 0x05, auth_send, ", ", LINUX(6, 0, 0) },
	{ 0x06, auth_receive, ", ", LINUX(6, 0, 0) },
	{ 0 },
};

/* A command that the kernel does not know prints as a hex dump. */
static bool print_command(struct helper_call *call)
{
	const struct command_kind *kinds = call->helper->data;
	uint8_t opcode = (uint8_t)call->args[1].bits;
	struct value command = call->args[2];

	for (const struct command_kind *kind = kinds; kind->fields; kind++) {
		if (kind->opcode != opcode || !kernel_since(call->machine, kind->since))
			continue;
		if (!command_has_fields(command, kind->fields))
			return false;
		command_print_fields(call, command, kind->fields, false, kind->separator);
		return true;
	}
	if (command.size < DUMP_SIZE)
		return false;
	text_puts(call->out, kinds == fabrics_commands ? "specific=" : "cdw10=");
	text_hex_bytes(call->out, command.bytes, DUMP_SIZE, ' ');
	return true;
}

static bool nvme_trace_disk_name(struct helper_call *call)
{
	if (!call->args[1].size)
		return false;

	struct view name = value_string(call->args[1]);

	if (name.size) {
		text_puts(call->out, "disk=");
		text_put(call->out, name.data, name.size);
		text_puts(call->out, ", ");
	}
	return true;
}

const struct helper nvme_helpers[] = {
	{ "nvme_trace_disk_name", "-b", HELPER_STRING, .run = nvme_trace_disk_name },
	{ "nvme_trace_parse_admin_cmd", "-nb", HELPER_STRING, .run = print_command,
	  .data = admin_commands },
	{ "nvme_trace_parse_nvm_cmd", "-nb", HELPER_STRING, .run = print_command,
	  .data = nvm_commands },
	{ "nvme_trace_parse_fabrics_cmd", "-nb", HELPER_STRING, .run = print_command,
	  .data = fabrics_commands },
	{ 0 },
};
