/*
 * Helpers that any subsystem may call. Those named ftd_ stand for a macro, or for kernel C code.
 * None keeps anything between calls.
 */
#pragma once

#include "event/helpers/helper.h"

/* buffers.c */
helper_fn print_hex, print_hex_joined, print_array, print_dynamic_array, print_hex_dump,
	print_bitmask;

/* numbers.c */
helper_fn swap16, swap32, swap64, read_le16, read_le32, read_be16, read_be32, log2_floor;
helper_fn first_argument, whole_seconds, nanoseconds_over, jiffies_to_msecs, jiffies_to_usecs;
helper_fn whole_microseconds, whole_milliseconds, drm_rect_width, drm_rect_height;

/* words.c */
helper_fn str_yes_no, str_on_off, str_true_false, str_enabled_disabled, str_read_write;
helper_fn mc_event_error_type, usb_speed_string, usb_state_string;

/* tracers.c */
helper_fn tracer_symbol, probe_symbol, probe_string, kernel_stack, user_stack, synthetic_stack;
helper_fn tracer_parent, printk_message, puts_message, raw_bytes, nmi_totals, task_name,
	syscall_buffer;

/* arguments.c */
helper_fn function_arguments;
