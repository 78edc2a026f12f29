/* The parts of the kernel's own output functions that printf cannot say. */
#include "base/digits.h"
#include "base/lines.h"
#include "event/helpers/helper.h"
#include "event/printf/printf.h"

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

static bool probe_string(struct helper_call *call)
{
	if (!call->args[1].bits) {
		text_puts(call->out, "(fault)");
		return true;
	}
	text_putc(call->out, '"');
	text_put_string(call->out, call->args[0].bytes, call->args[0].size);
	text_putc(call->out, '"');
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

/* Where the scheduler's clock cannot be read in an NMI, the total is neither kept nor printed. */
static bool nmi_totals(struct helper_call *call)
{
	if (call->args[0].bits && call->args[1].bits)
		text_printf(call->out, " nmi-total:%ju", (uintmax_t)call->args[1].bits);
	if (call->args[0].bits)
		text_printf(call->out, " nmi-count:%ju", (uintmax_t)call->args[0].bits);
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
	const char *bytes = (const char *)call->args[0].bytes;

	text_putc(call->out, '(');
	text_hex_bytes(call->out, call->args[0].bytes, size, ':');
	text_puts(call->out, partial ? ", ...)" : ")");
	for (size_t i = 0; i < size; i++)
		has_text |= is_printable(bytes[i]);
	if (!has_text)
		return true;
	text_puts(call->out, " \"");
	for (size_t i = 0; i < size; i++)
		text_putc(call->out, (char)(is_printable(bytes[i]) ? bytes[i] : '.'));
	text_puts(call->out, partial ? "\"..." : "\"");
	return true;
}

const struct helper tracer_helpers[] = {
	{ "ftd_symbol", "n", HELPER_STRING, .run = tracer_symbol },
	{ "ftd_probe_symbol", "nn", HELPER_STRING, .run = probe_symbol },
	{ "ftd_probe_string", "bn", HELPER_STRING, .run = probe_string },
	{ "ftd_kernel_stack", "b", HELPER_STRING, .run = kernel_stack },
	{ "ftd_user_stack", "b", HELPER_STRING, .run = user_stack },
	{ "ftd_synthetic_stack", "bn", HELPER_STRING, .run = synthetic_stack },
	{ "ftd_printk", "nb", HELPER_STRING, .run = printk_message },
	{ "ftd_puts", "n", HELPER_STRING, .run = puts_message },
	{ "ftd_parent", "n", HELPER_STRING, .run = tracer_parent },
	{ "ftd_raw_bytes", "b", HELPER_STRING, .run = raw_bytes },
	{ "ftd_nmi_totals", "nn", HELPER_STRING, .run = nmi_totals },
	{ "ftd_return_value", "n", "unsigned long long", .run = signed_return },
	{ "ftd_task_name", "n", HELPER_STRING, .run = task_name },
	{ "ftd_syscall_buffer", "bnn", HELPER_STRING, .run = syscall_buffer },
	{ 0 },
};
