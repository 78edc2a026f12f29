/*
 * NVMe commands, as trace.c prints them in drivers/nvme/host and in drivers/nvme/target. Offsets
 * count from command dword 10.
 */
#include "event/helpers/pattern.h"

#define DUMP_SIZE 24

static const struct pattern_row zone_actions[] = {
	{ 1, "close zone" }, { 2, "finish zone" },  { 3, "open zone" },
	{ 4, "reset zone" }, { 5, "offline zone" }, { 16, "set zone descriptor extension" },
	{ ANY, "reserved" },
};

static const struct pattern_row zone_filters[] = {
	{ 0, "list all zones" },
	{ 1, "list the zones in the ZSE: Empty state" },
	{ 2, "list the zones in the ZSIO: Implicitly Opened state" },
	{ 3, "list the zones in the ZSEO: Explicitly Opened state" },
	{ 4, "list the zones in the ZSC: Closed state" },
	{ 5, "list the zones in the ZSF: Full state" },
	{ 6, "list the zones in the ZSRO: Read Only state" },
	{ 7, "list the zones in the ZSO: Offline state" },
	{ 9, "list the zones that have the zone attribute" },
	{ ANY, "reserved" },
};

static const struct pattern_row reservations[] = {
	{ 1, "write exclusive" },
	{ 2, "exclusive access" },
	{ 3, "write exclusive registrants only" },
	{ 4, "exclusive access registrants only" },
	{ 5, "write exclusive all registrants" },
	{ 6, "exclusive access all registrants" },
	{ ANY, "reserved" },
};

static const struct pattern_row target_admin[] = {
	{ 0x06, "cns={@0}, ctrlid={@2..3}" },
	/* The Save bit is 0x80, but the kernel tests 0x8. */
	{ 0x09, "fid=0x{@0 %x}, sv=0x{@3&0x8 %x}, cdw11=0x{@4..7 %x}", LINUX(5, 15, 0) },
	{ 0x0a, "fid=0x{@0 %x}{v5.15?,} sel=0x{@1[2:0] %x}{v5.15?,} cdw11=0x{@4..7 %x}" },
	{ 0x86, "slba=0x{@0..7 %llx}, mndw=0x{@8..11 %x}, rl=0x{@12..13 %x}, atype={@15}" },
	{ ANY, "cdw10={dump}" },
};

/* The host knows more. */
static const struct pattern_row admin[] = {
	{ 0x00, "sqid={@0..1}" },
	{ 0x01, "sqid={@0..1}, qsize={@2..3}, sq_flags=0x{@4..5 %x}, cqid={@6..7}" },
	{ 0x04, "cqid={@0..1}" },
	{ 0x05, "cqid={@0..1}, qsize={@2..3}, cq_flags=0x{@4..5 %x}, irq_vector={@6..7}" },
	{ 0x80,
	  "lbaf={v6.9?{@1[5:4],@0[3:0]}|{@0[3:0]}}, mset={@0[4]}, pi={@0[7:5]}, pil={@1[0]}, "
	  "ses={@1[3:1]}",
	  LINUX(5, 12, 0) },
	{ ANY, "{A[7:0] target_admin}" },
};

#define READ_WRITE                                                                                 \
	"slba={@0..7}, len={@8..9}, ctrl=0x{@10..11 %x}, dsmgmt={@12..15}, reftag={@16..19}"
#define RREGA "rrega={@0[2:0]}{v6.13?:{@0[2:0]:register|unregister|replace|reserved}}"
#define RACQA "racqa={@0[2:0]}{v6.13?:{@0[2:0]:acquire|preempt|preempt and abort|reserved}}"
#define RRELA "rrela={@0[2:0]}{v6.13?:{@0[2:0]:release|clear|reserved}}"
#define IEKEY ", iekey={@0[3]}, "
#define RTYPE "rtype={@1}{v6.13?:{@1 reservations}}"

static const struct pattern_row nvm[] = {
	{ 0x01, READ_WRITE }, /* write */
	{ 0x02, READ_WRITE }, /* read */
	{ 0x08, READ_WRITE }, /* write zeroes */
	{ 0x09, "nr={@0..3}, attributes={@4..7}" },
	{ 0x0d, RREGA IEKEY "ptpl={@3[7:6]}", LINUX(6, 9, 0) },
	{ 0x0e, "numd={@0..3}, eds={@4[0]}", LINUX(6, 9, 0) },
	{ 0x11, RACQA IEKEY RTYPE, LINUX(6, 9, 0) },
	{ 0x15, RRELA IEKEY RTYPE, LINUX(6, 9, 0) },
	{ 0x79, "slba={@0..7}, zsa={@12}{v6.9?:{@12 zone_actions}}, all={@13}", LINUX(5, 12, 0) },
	{ 0x7a,
	  "slba={@0..7}, numd={@8..11}, zra={@12}, zrasf={@13}{v6.9?:{@13 zone_filters}}, "
	  "pr={@14}",
	  LINUX(5, 12, 0) },
	{ 0x7d, READ_WRITE, LINUX(5, 12, 0) }, /* zone append */
	{ ANY, "cdw10={dump}" },
};

/* The target learned the host's commands later: first those for zones, and then all. */
static const struct pattern_row target_nvm[] = {
	{ ANY, "{A[7:0] nvm}", LINUX(6, 13, 0) },
	{ 0x01, READ_WRITE },
	{ 0x02, READ_WRITE },
	{ 0x08, READ_WRITE },
	{ 0x09, "{A[7:0] nvm}" },
	{ 0x79, "{A[7:0] nvm}", LINUX(6, 9, 0) },
	{ 0x7a, "{A[7:0] nvm}", LINUX(6, 9, 0) },
	{ 0x7d, READ_WRITE, LINUX(6, 9, 0) },
	{ ANY, "cdw10={dump}" },
};

#define SECURITY "spsp0={@1 %02x}, spsp1={@2 %02x}, secp={@3 %02x}, "

static const struct pattern_row fabrics[] = {
	{ 0x05, SECURITY "tl={@4..7}", LINUX(6, 0, 0) },
	{ 0x06, SECURITY "al={@4..7}", LINUX(6, 0, 0) },
	{ ANY, "{A[7:0] first_fabrics}" },
};

/* Those that the target knew before Linux 6.9. */
static const struct pattern_row first_fabrics[] = {
	{ 0x00, "attrib={@0}, ofst=0x{@4..7 %x}, value=0x{@8..15 %llx}" },
	{ 0x01, "recfmt={@0..1}, qid={@2..3}, sqsize={@4..5}, cattr={@6}, kato={@8..11}" },
	{ 0x04, "attrib={@0}, ofst=0x{@4..7 %x}" },
	{ ANY, "specific={dump}" },
};

/* Older targets record a pointer to the controller, and not its ID. */
static const struct pattern_row controllers[] = { { 0, "_" }, { ANY, NULL } };

static void print_dump(struct helper_call *call, uint64_t value UNUSED)
{
	call->failed |= call->pointer.size < DUMP_SIZE;
	text_hex_bytes(call->out, call->pointer.bytes, MIN(call->pointer.size, DUMP_SIZE), ' ');
}

static const struct pattern_list lists[] = {
	ROWS(nvm),          ROWS(admin),         ROWS(fabrics),      ROWS(target_nvm),
	ROWS(target_admin), ROWS(first_fabrics), ROWS(zone_actions), ROWS(zone_filters),
	ROWS(reservations), ROWS(controllers),   FUNCTION(dump)
};

#define COMMAND "[p], opcode, *cdw10"

const struct helper nvme_helpers[] = {
	/* The null block driver borrowed this one. */
	PATTERN("nvme_trace_disk_name nvmet_trace_disk_name nullb_trace_disk_name", "[p], *name",
	        "{@0?disk={@}, }"),
	PATTERN("nvme_trace_parse_admin_cmd", COMMAND, "{A[7:0] admin}"),
	PATTERN("nvme_trace_parse_nvm_cmd", COMMAND, "{A[7:0] nvm}"),
	PATTERN("nvme_trace_parse_fabrics_cmd", COMMAND, "{A[7:0] fabrics}"),
	PATTERN("nvmet_trace_ctrl_id", "[p], id", "{A?{A}|_}"),
	PATTERN("nvmet_trace_ctrl_name", "[p], ctrl", "{A controllers}"),
	PATTERN("nvmet_trace_parse_admin_cmd", COMMAND, "{A[7:0] target_admin}"),
	PATTERN("nvmet_trace_parse_nvm_cmd", COMMAND, "{A[7:0] target_nvm}"),
	PATTERN("nvmet_trace_parse_fabrics_cmd", COMMAND,
	        "{v6.9?{A[7:0] fabrics}|{A[7:0] first_fabrics}}"),
	{ 0 },
};
