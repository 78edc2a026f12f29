/* The helpers and arrays of drivers that have only one or two, and string_choices.h. */
#include "event/helpers/pattern.h"

#define MAX_ESCAPED_SIZE 6000 /* a little short of where the kernel cuts the text */

static const struct pattern_row ceph_mds_ops[] = {
	{ 0x0100, "lookup" },       { 0x0101, "getattr" },     { 0x0102, "lookuphash" },
	{ 0x0103, "lookupparent" }, { 0x0104, "lookupino" },   { 0x0105, "lookupname" },
	{ 0x0106, "getvxattr" },    { 0x0110, "getfilelock" }, { 0x0302, "open" },
	{ 0x0305, "readdir" },      { 0x0400, "lookupsnap" },  { 0x0402, "lssnap" },
	{ 0x1105, "setxattr" },     { 0x1106, "rmxattr" },     { 0x1107, "setlayou" },
	{ 0x1108, "setattr" },      { 0x1109, "setfilelock" }, { 0x110a, "setdirlayout" },
	{ 0x1201, "mknod" },        { 0x1202, "link" },        { 0x1203, "unlink" },
	{ 0x1204, "rename" },       { 0x1220, "mkdir" },       { 0x1221, "rmdir" },
	{ 0x1222, "symlink" },      { 0x1301, "create" },      { 0x1400, "mksnap" },
	{ 0x1401, "rmsnap" },       { 0x1403, "renamesnap" },  { ANY, "?\??" },
};

static const struct pattern_row xen_hypercalls[] = {
	{ 0, "(set_trap_table)" },
	{ 1, "(mmu_update)" },
	{ 2, "(set_gdt)" },
	{ 3, "(stack_switch)" },
	{ 4, "(set_callbacks)" },
	{ 5, "(fpu_taskswitch)" },
	{ 6, "(sched_op_compat)" },
	{ 7, "(platform_op)" },
	{ 8, "(set_debugreg)" },
	{ 9, "(get_debugreg)" },
	{ 10, "(update_descriptor)" },
	{ 12, "(memory_op)" },
	{ 13, "(multicall)" },
	{ 14, "(update_va_mapping)" },
	{ 15, "(set_timer_op)" },
	{ 16, "(event_channel_op_compat)" },
	{ 17, "(xen_version)" },
	{ 18, "(console_io)" },
	{ 19, "(physdev_op_compat)" },
	{ 20, "(grant_table_op)" },
	{ 21, "(vm_assist)" },
	{ 22, "(update_va_mapping_otherdomain)" },
	{ 23, "(iret)" },
	{ 24, "(vcpu_op)" },
	{ 25, "(set_segment_base)" },
	{ 26, "(mmuext_op)" },
	{ 27, "(xsm_op)" },
	{ 28, "(nmi_op)" },
	{ 29, "(sched_op)" },
	{ 30, "(callback_op)" },
	{ 31, "(xenoprof_op)" },
	{ 32, "(event_channel_op)" },
	{ 33, "(physdev_op)" },
	{ 34, "(hvm_op)" },
	{ 35, "(sysctl)" },
	{ 36, "(domctl)" },
	{ 37, "(kexec_op)" },
	{ 38, "(tmem_op)" },
	{ 39, "(xc_reserved_op)" },
	{ 40, "(xenpmu_op)" },
	{ 41, "(dm_op)" },
	{ 48, "(mca)" },
	{ 49, "(arch_1)" },
	{ 50, "(arch_2)" },
	{ 51, "(arch_3)" },
	{ 52, "(arch_4)" },
	{ 53, "(arch_5)" },
	{ 54, "(arch_6)" },
	{ 55, "(arch_7)" },
	{ ANY, "" },
};

/* Landlock's paths and names, escaped so that none can pass for another field. */
static void print_untrusted(struct helper_call *call)
{
	static const char special[] = "\n\r\t\v\f\\\a\033\"", letters[] = "nrtvf\\ae\"";
	struct value bytes = call->args[0];
	const char *start = call->out->at;

	for (size_t i = 0; i < MIN(call->args[1].bits, bytes.size); i++) {
		char c = (char)bytes.bytes[i];
		const char *found = memchr(special, c, sizeof(special) - 1);

		if (found)
			text_printf(call->out, "\\%c", letters[found - special]);
		else if (!is_printable(c) || strchr(" ='", c))
			text_printf(call->out, "\\%03o", bytes.bytes[i]);
		else
			text_putc(call->out, c);
	}
	call->failed = call->args[1].bits > bytes.size || call->out->at - start >= MAX_ESCAPED_SIZE;
}

static const struct pattern_list lists[] = { ROWS(ceph_mds_ops), ROWS(xen_hypercalls) };

const struct helper driver_helpers[] = {
	PATTERN("str_yes_no yesno", "v", "{A?yes|no}"),
	PATTERN("str_on_off onoff", "v", "{A?on|off}"),
	PATTERN("str_true_false", "v", "{A?true|false}"),
	PATTERN("str_enabled_disabled", "v", "{A?enabled|disabled}"),
	PATTERN("str_read_write", "v", "{A?read|write}"),
	PATTERN("snd_pcm_direction_name", "direction", "{A?Capture|Playback}"),
	PATTERN("mc_event_error_type", "type", "{A:Corrected|Uncorrected|Deferred|Fatal|Info}"),
	PATTERN("ceph_cap_op_name", "op",
	        "{A[31:0]:grant|revoke|trunc|export|import|update|drop|flush|flush_ack|flushsnap|"
	        "flushsnap_ack|release|renew|?\??}"),
	PATTERN("ceph_mds_op_name", "op", "{A[31:0] ceph_mds_ops}"),
	PATTERN("xen_hypercall_name", "op", "{A[31:0] xen_hypercalls}"),
	/* A page request, from Intel's IOMMU. */
	PATTERN("decode_prq_descriptor", "[str], [size], dw0, dw1, dw2, dw3",
	        "rid=0x{A[31:16] %x} addr=0x{B[63:12] %llx} "
	        "{B[0]?r|-}{B[1]?w|-}{A[52]?x|-}{A[53]?p|-}{B[2]?l|-} pasid=0x{A[51:32] %x} "
	        "index=0x{B[11:3] %x}{A[9]? private=0x{C %llx}/0x{D %llx}\n}"),
	{ "__trace_print_untrusted_str", "[p], *src, len", .run = print_untrusted },
	{ 0 },
};

#define BINDER_COMMANDS                                                                            \
	"BC_TRANSACTION BC_REPLY BC_ACQUIRE_RESULT BC_FREE_BUFFER BC_INCREFS BC_ACQUIRE"           \
	" BC_RELEASE BC_DECREFS BC_INCREFS_DONE BC_ACQUIRE_DONE BC_ATTEMPT_ACQUIRE"                \
	" BC_REGISTER_LOOPER BC_ENTER_LOOPER BC_EXIT_LOOPER BC_REQUEST_DEATH_NOTIFICATION"         \
	" BC_CLEAR_DEATH_NOTIFICATION BC_DEAD_BINDER_DONE BC_TRANSACTION_SG BC_REPLY_SG"

const char *helper_find_array(const struct facts *facts, struct view name)
{
	/* A kernel returns only the codes that it has names for. */
	if (view_is(name, "binder_return_strings"))
		return "BR_ERROR BR_OK BR_TRANSACTION BR_REPLY BR_ACQUIRE_RESULT BR_DEAD_REPLY"
		       " BR_TRANSACTION_COMPLETE BR_INCREFS BR_ACQUIRE BR_RELEASE BR_DECREFS"
		       " BR_ATTEMPT_ACQUIRE BR_NOOP BR_SPAWN_LOOPER BR_FINISHED BR_DEAD_BINDER"
		       " BR_CLEAR_DEATH_NOTIFICATION_DONE BR_FAILED_REPLY BR_FROZEN_REPLY"
		       " BR_ONEWAY_SPAM_SUSPECT BR_TRANSACTION_PENDING_FROZEN BR_FROZEN_BINDER"
		       " BR_CLEAR_FREEZE_NOTIFICATION_DONE";
	if (!view_is(name, "binder_command_strings"))
		return NULL;
	/* A program may send any command. The last three are 6.12's, and Android backports them. */
	if (!kernel_since(&facts->machine, LINUX(6, 12, 0)) && !strstr(facts->release, "android"))
		return BINDER_COMMANDS;
	return BINDER_COMMANDS " BC_REQUEST_FREEZE_NOTIFICATION BC_CLEAR_FREEZE_NOTIFICATION"
			       " BC_FREEZE_NOTIFICATION_DONE";
}
