/* The parts of the kernel's own output functions that printf cannot say. */
#include "event/helpers/pattern.h"

#define TRAMPOLINE_MARKER INT32_MAX
#define USER_STACK_ENTRIES 8

static void print_caller(struct helper_call *call, uint64_t address)
{
	print_tracer_symbol(call->lookup, call->out, address,
	                    call->lookup->text_flags & FTD_TEXT_SYM_OFFSET);
}

static bool tracer_symbol(struct helper_call *call)
{
	print_caller(call, call->args[0].bits);
	return true;
}

static bool tracer_parent(struct helper_call *call)
{
	if (!call->args[0].bits || call->lookup->text_flags & FTD_TEXT_NOPRINT_PARENT)
		return true;
	text_puts(call->out, " <-");
	return tracer_symbol(call);
}

/* On s390, the kernel's addresses are as low as a user's. */
static bool is_user_address(struct helper_call *call, uint64_t address)
{
	struct facts *facts = call->lookup->facts;
	struct symbol_match match;

	return (int64_t)extend(address, call->machine->long_size, true) > 0 &&
	       !lookup_symbol(call->lookup, address, &match) &&
	       !(starts_with(facts->architecture, "s390") &&
	         symbols_may_lack(&facts->symbols, address));
}

/* A uprobe's format is a kprobe's. It shows by its address, which is not the kernel's. */
static bool probe_symbol(struct helper_call *call)
{
	uint64_t address = call->args[0].bits;

	if (is_user_address(call, address))
		text_hex(call->out, address);
	else
		print_tracer_symbol(call->lookup, call->out, address, call->args[1].bits);
	return true;
}

static size_t count_longs(const struct helper_call *call, uint64_t most_bytes)
{
	return (size_t)MIN(call->args[0].size, most_bytes) / call->machine->long_size;
}

static uint64_t long_at(const struct helper_call *call, size_t index)
{
	return load_long(call->machine, call->args[0].bytes + index * call->machine->long_size);
}

/* Before Linux 5.2, ULONG_MAX follows the last caller. */
static bool is_end_mark(const struct helper_call *call, size_t index)
{
	return long_at(call, index) == extend(UINT64_MAX, call->machine->long_size, false);
}

static bool kernel_stack(struct helper_call *call)
{
	for (size_t i = 0; i < count_longs(call, UINT32_MAX) && !is_end_mark(call, i); i++) {
		text_puts(call->out, "\n => ");
		if (long_at(call, i) == TRAMPOLINE_MARKER)
			text_puts(call->out, "[FTRACE TRAMPOLINE]");
		else
			print_caller(call, long_at(call, i));
	}
	return true;
}

static bool user_stack(struct helper_call *call)
{
	size_t count = MIN(count_longs(call, UINT32_MAX), USER_STACK_ENTRIES);

	for (size_t i = 0; i < count && long_at(call, i) && !is_end_mark(call, i); i++)
		text_printf(call->out, "\n =>  <%0*jx>", 2 * (int)call->machine->long_size,
		            (uintmax_t)long_at(call, i));
	return true;
}

/* The first word counts the callers. Before Linux 6.5 it printed as one, and a zero ended them. */
static bool synthetic_stack(struct helper_call *call)
{
	bool counted = kernel_has(call->machine, QUIRK_COUNTED_SYNTHETIC_STACK);

	for (size_t i = counted;
	     i < count_longs(call, call->args[1].bits) && (counted || long_at(call, i)); i++) {
		text_puts(call->out, "=> ");
		print_symbol(call->lookup, call->out, long_at(call, i),
		             SYMBOL_OFFSET | SYMBOL_MODULE);
		text_putc(call->out, '\n');
	}
	return true;
}

static bool printk_message(struct helper_call *call)
{
	struct view format = lookup_string(call->lookup, call->args[0].bits);

	if (format.data) {
		print_binary(call->lookup, call->out, format, call->args[1]);
		return true;
	}
	call->lookup->unknown |= FTD_UNKNOWN_STRING;
	text_printf(call->out, "<?0x%jx ", (uintmax_t)call->args[0].bits);
	text_hex_bytes(call->out, call->args[1].bytes, call->args[1].size, 0);
	text_puts(call->out, ">\n");
	return true;
}

static bool puts_message(struct helper_call *call)
{
	struct view string = lookup_string(call->lookup, call->args[0].bits);

	if (string.data)
		text_put(call->out, string.data, string.size);
	else
		print_unknown_number(call->lookup, call->out, FTD_UNKNOWN_STRING,
		                     call->args[0].bits);
	return true;
}

static bool raw_bytes(struct helper_call *call)
{
	text_puts(call->out, call->args[0].size ? " " : "");
	text_hex_bytes(call->out, call->args[0].bytes, call->args[0].size, ' ');
	return true;
}

static bool signed_return(struct helper_call *call)
{
	call->result = return_value(call->args[0].bits);
	return true;
}

static bool task_name(struct helper_call *call)
{
	const char *name = facts_task_name(call->lookup->facts, (int32_t)call->args[0].bits);

	text_puts(call->out, name ? name : UNKNOWN_COMM);
	return true;
}

/* The start of a buffer that a system call was given, as bytes and, if it has any, as text. */
static bool syscall_buffer(struct helper_call *call)
{
	size_t size = (size_t)MIN(call->args[0].size, call->args[1].bits);
	bool partial = (int64_t)size < (int32_t)call->args[2].bits, has_text = false;

	text_putc(call->out, '(');
	text_hex_bytes(call->out, call->args[0].bytes, size, ':');
	text_puts(call->out, partial ? ", ...)" : ")");
	for (size_t i = 0; i < size; i++)
		has_text |= is_printable((char)call->args[0].bytes[i]);
	if (!has_text)
		return true;
	text_puts(call->out, " \"");
	print_dotted(call->out, call->args[0].bytes, size);
	text_puts(call->out, partial ? "\"..." : "\"");
	return true;
}

const struct helper tracer_helpers[] = {
	{ "ftd_symbol", "ip", tracer_symbol },
	{ "ftd_parent", "parent_ip", tracer_parent },
	{ "ftd_probe_symbol", "ip, with_offset", probe_symbol },
	{ "ftd_probe_string", "*string, size", print_pattern, .data = "{B?\"{@}\"|(fault)}" },
	{ "ftd_kernel_stack", "*callers", kernel_stack },
	{ "ftd_user_stack", "*callers", user_stack },
	{ "ftd_synthetic_stack", "*stack, size", synthetic_stack },
	{ "ftd_printk", "fmt, *buf", printk_message },
	{ "ftd_puts", "str", puts_message },
	{ "ftd_raw_bytes", "*buf", raw_bytes },
	/* Where the scheduler's clock cannot be read in an NMI, no total is kept or printed. */
	{ "ftd_nmi_totals", "count, total", print_pattern,
	  .data = "{A?{B? nmi-total:{B}} nmi-count:{A}}" },
	{ "ftd_return_value", "retval", signed_return, "unsigned long long" },
	{ "ftd_task_name", "pid", task_name },
	{ "ftd_syscall_buffer", "*buffer, size, whole_size", syscall_buffer },
	{ 0 },
};
