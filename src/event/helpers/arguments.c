/* A traced function's arguments, named and typed by BTF: the kernel's print_function_args(). */
#include "event/helpers/helper.h"

#define REGISTERS 6 /* FTRACE_REGS_MAX_ARGS */

/* The registers are the helper's second argument. */
static uint64_t take_register(const struct helper_call *call, unsigned *used)
{
	return load_long(call->machine,
	                 call->args[1].bytes + (size_t)(*used)++ * call->machine->long_size);
}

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
		text_hex(call->out, take_register(call, used));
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
	uint64_t value = take_register(call, used);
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

static bool function_arguments(struct helper_call *call)
{
	struct facts *facts = call->lookup->facts;
	struct symbol_match match;

	if (call->args[1].size < REGISTERS * call->machine->long_size)
		return false;
	text_putc(call->out, '(');
	if (!facts->btf.path || !symbols_table(&facts->symbols)) {
		call->lookup->unknown |= facts->btf.path ? FTD_UNKNOWN_SYMBOL : FTD_UNKNOWN_TYPE;
		for (unsigned used = 0; used < REGISTERS;) {
			text_puts(call->out, used ? " " : "<?");
			text_hex(call->out, take_register(call, &used));
		}
		text_putc(call->out, '>');
	} else if (lookup_symbol(call->lookup, call->args[0].bits, &match)) {
		struct btf_ref function =
			btf_find(&facts->btf, BTF_NAME_FUNCTION, match.name, "vmlinux");

		if (function.btf)
			print_parameters(call, function);
	}
	text_putc(call->out, ')');
	return true;
}

const struct helper argument_helpers[] = {
	{ "ftd_arguments", "ip, *args", .run = function_arguments },
	{ 0 },
};
