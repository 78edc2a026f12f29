/* The parts of the kernel's own output functions that printf cannot say. */
#include "event/helpers/pattern.h"

#define TRAMPOLINE_MARKER INT32_MAX
#define USER_STACK_ENTRIES 8
#define REGISTERS 6 /* FTRACE_REGS_MAX_ARGS */

static void print_caller(struct helper_call *call, uint64_t address)
{
	print_tracer_symbol(call->lookup, call->out, address,
	                    call->lookup->text_flags & FTD_TEXT_SYM_OFFSET);
}

static void tracer_symbol(struct helper_call *call)
{
	print_caller(call, call->args[0].bits);
}

static void tracer_parent(struct helper_call *call)
{
	if (!call->args[0].bits || call->lookup->text_flags & FTD_TEXT_NOPRINT_PARENT)
		return;
	text_puts(call->out, " <-");
	tracer_symbol(call);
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
static void probe_symbol(struct helper_call *call)
{
	uint64_t address = call->args[0].bits;

	if (is_user_address(call, address))
		text_hex(call->out, address);
	else
		print_tracer_symbol(call->lookup, call->out, address, call->args[1].bits);
}

static uint64_t long_at(const struct helper_call *call, size_t index)
{
	return load_long(call->machine, call->pointer.bytes + index * call->machine->long_size);
}

/* Whether a stack goes on to that index. Before Linux 5.2, ULONG_MAX follows the last caller. */
static bool has_caller(const struct helper_call *call, size_t index)
{
	uint32_t size = call->machine->long_size;

	return index < call->pointer.size / size &&
	       long_at(call, index) != extend(UINT64_MAX, size, false);
}

static void kernel_stack(struct helper_call *call)
{
	for (size_t i = 0; has_caller(call, i); i++) {
		text_puts(call->out, "\n => ");
		if (long_at(call, i) == TRAMPOLINE_MARKER)
			text_puts(call->out, "[FTRACE TRAMPOLINE]");
		else
			print_caller(call, long_at(call, i));
	}
}

static void user_stack(struct helper_call *call)
{
	for (size_t i = 0; i < USER_STACK_ENTRIES && has_caller(call, i) && long_at(call, i); i++)
		text_printf(call->out, "\n =>  <%0*jx>", 2 * (int)call->machine->long_size,
		            (uintmax_t)long_at(call, i));
}

/* The first word counts the callers. Before Linux 6.5 it printed as one, and a zero ended them. */
static void synthetic_stack(struct helper_call *call)
{
	bool counted = kernel_has(call->machine, QUIRK_COUNTED_SYNTHETIC_STACK);
	uint64_t count = MIN(call->pointer.size, call->args[1].bits) / call->machine->long_size;

	for (size_t i = counted; i < count && (counted || long_at(call, i)); i++) {
		text_puts(call->out, "=> ");
		print_symbol(call->lookup, call->out, long_at(call, i),
		             SYMBOL_OFFSET | SYMBOL_MODULE);
		text_putc(call->out, '\n');
	}
}

static void printk_message(struct helper_call *call)
{
	struct view format = lookup_string(call->lookup, call->args[0].bits);

	if (format.data) {
		print_binary(call->lookup, call->out, format, call->pointer);
		return;
	}
	call->lookup->unknown |= FTD_UNKNOWN_STRING;
	text_printf(call->out, "<?0x%jx ", (uintmax_t)call->args[0].bits);
	text_hex_bytes(call->out, call->pointer.bytes, call->pointer.size, 0);
	text_puts(call->out, ">\n");
}

static void puts_message(struct helper_call *call)
{
	struct view string = lookup_string(call->lookup, call->args[0].bits);

	if (string.data)
		text_put(call->out, string.data, string.size);
	else
		print_unknown_number(call->lookup, call->out, FTD_UNKNOWN_STRING,
		                     call->args[0].bits);
}

static void raw_bytes(struct helper_call *call)
{
	text_puts(call->out, call->pointer.size ? " " : "");
	text_hex_bytes(call->out, call->pointer.bytes, call->pointer.size, ' ');
}

static void signed_return(struct helper_call *call)
{
	call->result = return_value(call->args[0].bits);
}

static void task_name(struct helper_call *call)
{
	const char *name = facts_task_name(call->lookup->facts, (int32_t)call->args[0].bits);

	text_puts(call->out, name ? name : UNKNOWN_COMM);
}

/* The start of a buffer that a system call was given, as bytes and, if it has any, as text. */
static void syscall_buffer(struct helper_call *call)
{
	size_t size = (size_t)MIN(call->pointer.size, call->args[1].bits);
	bool partial = (int64_t)size < (int32_t)call->args[2].bits, has_text = false;

	text_putc(call->out, '(');
	text_hex_bytes(call->out, call->pointer.bytes, size, ':');
	text_puts(call->out, partial ? ", ...)" : ")");
	for (size_t i = 0; i < size; i++)
		has_text |= is_printable((char)call->pointer.bytes[i]);
	if (!has_text)
		return;
	text_puts(call->out, " \"");
	print_dotted(call->out, call->pointer.bytes, size);
	text_puts(call->out, partial ? "\"..." : "\"");
}

/* ---- A function's arguments, named and typed by BTF, as in print_function_args() ---- */

/* False if the registers ran out inside it. */
static bool print_wide(struct helper_call *call, const struct btf_type *type, unsigned *used)
{
	text_printf(call->out, "(%s)[",
	            btf_is_struct(type)   ? "STRUCT"
	            : btf_is_union(type)  ? "UNION"
	            : btf_is_enum64(type) ? "ENUM64"
	            : btf_is_float(type)  ? "FLOAT"
	                                  : "UNKNOWN");
	for (uint32_t at = 0; !at || at < type->size; at += call->machine->long_size) {
		text_puts(call->out, at ? ":" : "");
		if (*used == REGISTERS) {
			text_puts(call->out, "...]");
			return false;
		}
		text_hex(call->out, long_at(call, (*used)++));
	}
	text_putc(call->out, ']');
	return true;
}

static bool print_argument(struct helper_call *call, struct btf_ref ref, unsigned *used)
{
	const struct btf_type *type = btf_resolve(&ref);

	if (!type || btf_is_void(type))
		text_putc(call->out, '?');
	else if (!btf_is_enum(type) && !btf_is_int(type) && !btf_is_ptr(type))
		return print_wide(call, type, used);
	uint64_t value = long_at(call, (*used)++);
	int64_t as_signed = (int64_t)extend(value, call->machine->long_size, true);
	bool is_enum = type && btf_is_enum(type);

	if (is_enum || (type && btf_is_int(type) && btf_int_encoding(type) & BTF_INT_SIGNED))
		text_signed(call->out, as_signed);
	else
		text_hex(call->out, value);
	for (uint32_t i = 0; is_enum && i < btf_vlen(type); i++) {
		if (btf_enum(type)[i].val == as_signed) {
			text_printf(call->out, " [%s]",
			            btf_name_at(ref.btf, btf_enum(type)[i].name_off));
			break;
		}
	}
	return true;
}

static void print_parameters(struct helper_call *call, struct btf_ref ref)
{
	const struct btf_type *prototype =
		btf__type_by_id(ref.btf, btf__type_by_id(ref.btf, ref.id)->type);
	unsigned count = prototype && btf_is_func_proto(prototype) ? btf_vlen(prototype) : 0;

	if (call->lookup->usage)
		usage_add_type(call->lookup->usage, ref);
	for (unsigned i = 0, used = 0; i < count; i++) {
		text_puts(call->out, i ? ", " : "");
		if (used == REGISTERS) {
			text_puts(call->out, "...");
			return;
		}
		text_printf(call->out,
		            "%s=", btf_name_at(ref.btf, btf_params(prototype)[i].name_off));
		ref.id = btf_params(prototype)[i].type;
		if (!print_argument(call, ref, &used))
			return;
	}
}

static void function_arguments(struct helper_call *call)
{
	struct facts *facts = call->lookup->facts;
	struct symbol_match match;

	call->failed = call->pointer.size < REGISTERS * call->machine->long_size;
	if (call->failed)
		return;
	text_putc(call->out, '(');
	if (!facts->btf.path || !symbols_table(&facts->symbols)) {
		call->lookup->unknown |= facts->btf.path ? FTD_UNKNOWN_SYMBOL : FTD_UNKNOWN_TYPE;
		for (unsigned used = 0; used < REGISTERS;) {
			text_puts(call->out, used ? " " : "<?");
			text_hex(call->out, long_at(call, used++));
		}
		text_putc(call->out, '>');
	} else if (lookup_symbol(call->lookup, call->args[0].bits, &match)) {
		struct btf_ref function =
			btf_find(&facts->btf, BTF_NAME_FUNCTION, match.name, "vmlinux");

		if (function.btf)
			print_parameters(call, function);
	}
	text_putc(call->out, ')');
}

const struct helper tracer_helpers[] = {
	{ "ftd_symbol", "ip", tracer_symbol },
	{ "ftd_parent", "parent_ip", tracer_parent },
	{ "ftd_arguments", "ip, *registers", function_arguments },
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
