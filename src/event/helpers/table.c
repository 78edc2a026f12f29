#include "event/helpers/general.h"
#include "event/helpers/storage.h"

#define STRING "char *"

static const struct helper helpers[] = {
	/* include/trace/stages/ */
	{ "__print_hex", "bn", STRING, print_hex },
	{ "__print_hex_str", "bn", STRING, print_hex_joined },
	{ "__print_array", "bnn", STRING, print_array },
	{ "__print_hex_dump", "bnnnbnn", STRING, print_hex_dump },
	{ "__print_ns_to_secs", "n", "u64", whole_seconds },
	{ "__print_ns_without_secs", "n", "u32", nanoseconds_over },
	{ "ftd_dynamic_array", "bnn", STRING, print_dynamic_array },
	{ "ftd_bitmask", "bn", STRING, print_bitmask },

	/* Byte order, bits and time */
	{ "__fswab16", "n", "u16", swap16 },
	{ "__fswab32", "n", "u32", swap32 },
	{ "__fswab64", "n", "u64", swap64 },
	{ "__builtin_bswap16", "n", "u16", swap16 },
	{ "__builtin_bswap32", "n", "u32", swap32 },
	{ "__builtin_bswap64", "n", "u64", swap64 },
	{ "__le16_to_cpup", "b", "u16", read_le16 },
	{ "__le32_to_cpup", "b", "u32", read_le32 },
	{ "__be16_to_cpup", "b", "u16", read_be16 },
	{ "__be32_to_cpup", "b", "u32", read_be32 },
	{ "__ilog2_u32", "n", "int", log2_floor },
	{ "__ilog2_u64", "n", "int", log2_floor },
	{ "ktime_to_ns", "n", "s64", first_argument },
	{ "ktime_to_us", "n", "s64", whole_microseconds },
	{ "ktime_to_ms", "n", "s64", whole_milliseconds },
	{ "jiffies_to_msecs", "n", "u32", jiffies_to_msecs },
	{ "jiffies_to_usecs", "n", "u32", jiffies_to_usecs },

	/* Words */
	{ "str_yes_no", "n", STRING, str_yes_no },
	{ "str_on_off", "n", STRING, str_on_off },
	{ "str_true_false", "n", STRING, str_true_false },
	{ "str_enabled_disabled", "n", STRING, str_enabled_disabled },
	{ "str_read_write", "n", STRING, str_read_write },
	{ "yesno", "n", STRING, str_yes_no },
	{ "onoff", "n", STRING, str_on_off },

	/* Drivers */
	{ "drm_rect_width", "b", "int", drm_rect_width },
	{ "drm_rect_height", "b", "int", drm_rect_height },
	{ "blk_op_str", "n", STRING, blk_op_str },
	{ "scsi_trace_parse_cdb", "-bn", STRING, scsi_trace_parse_cdb },
	{ "nvme_trace_disk_name", "-b", STRING, nvme_trace_disk_name },
	{ "nvme_trace_parse_admin_cmd", "-nb", STRING, nvme_trace_parse_admin_cmd },
	{ "nvme_trace_parse_nvm_cmd", "-nb", STRING, nvme_trace_parse_nvm_cmd },
	{ "nvme_trace_parse_fabrics_cmd", "-nb", STRING, nvme_trace_parse_fabrics_cmd },
	{ "libata_trace_parse_status", "-n", STRING, libata_trace_parse_status },
	{ "libata_trace_parse_host_stat", "-n", STRING, libata_trace_parse_host_stat },
	{ "libata_trace_parse_eh_action", "-n", STRING, libata_trace_parse_eh_action },
	{ "libata_trace_parse_eh_err_mask", "-n", STRING, libata_trace_parse_eh_err_mask },
	{ "libata_trace_parse_qc_flags", "-n", STRING, libata_trace_parse_qc_flags },
	{ "libata_trace_parse_tf_flags", "-n", STRING, libata_trace_parse_tf_flags },
	{ "libata_trace_parse_subcmd", "-nnn", STRING, libata_trace_parse_subcmd },
	{ "mc_event_error_type", "n", STRING, mc_event_error_type },
	{ "usb_speed_string", "n", STRING, usb_speed_string },
	{ "usb_state_string", "n", STRING, usb_state_string },

	/* For the print fmts that style/ writes */
	{ "ftd_symbol", "n", STRING, tracer_symbol },
	{ "ftd_probe_symbol", "nn", STRING, probe_symbol },
	{ "ftd_probe_string", "bn", STRING, probe_string },
	{ "ftd_kernel_stack", "b", STRING, kernel_stack },
	{ "ftd_user_stack", "b", STRING, user_stack },
	{ "ftd_synthetic_stack", "bn", STRING, synthetic_stack },
	{ "ftd_printk", "nb", STRING, printk_message },
	{ "ftd_puts", "n", STRING, puts_message },
	{ "ftd_parent", "n", STRING, tracer_parent },
	{ "ftd_raw_bytes", "b", STRING, raw_bytes },
	{ "ftd_nmi_totals", "nn", STRING, nmi_totals },
	{ "ftd_task_name", "n", STRING, task_name },
	{ "ftd_syscall_buffer", "bnn", STRING, syscall_buffer },
	{ "ftd_arguments", "nb", STRING, function_arguments },
};

const struct helper *helper_find(struct view name)
{
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (view_is(name, helpers[i].name))
			return &helpers[i];
	}
	return NULL;
}
