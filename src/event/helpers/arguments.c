/* A traced function's arguments, named and typed by BTF: the kernel's print_function_args(). */
#include "event/helpers/helper.h"
#include "event/printf/lookup.h"

#define REGISTERS 6 /* FTRACE_REGS_MAX_ARGS */

struct registers {
	const struct machine *machine;
	const uint8_t *bytes;
	unsigned used;
};

static uint64_t take_register(struct registers *registers)
{
	return load_long(registers->machine,
	                 registers->bytes +
	                         (size_t)registers->used++ * registers->machine->long_size);
}

/* False if the registers ran out inside it. */
static bool print_wide(struct text *out, const struct btf_type *type, struct registers *registers,
                       uint64_t first)
{
	text_printf(out, "(%s)[",
	            btf_is_struct(type)   ? "STRUCT"
	            : btf_is_union(type)  ? "UNION"
	            : btf_is_enum64(type) ? "ENUM64"
	            : btf_is_float(type)  ? "FLOAT"
	                                  : "UNKNOWN");
	text_hex(out, first);
	for (uint32_t at = registers->machine->long_size; at < type->size;
	     at += registers->machine->long_size) {
		text_putc(out, ':');
		if (registers->used == REGISTERS) {
			text_puts(out, "...]");
			return false;
		}
		text_hex(out, take_register(registers));
	}
	text_putc(out, ']');
	return true;
}

static bool print_argument(struct text *out, struct btf_ref ref, struct registers *registers)
{
	const struct btf_type *type = btf_resolve(&ref);
	uint64_t value = take_register(registers);
	int64_t as_signed = (int64_t)extend(value, registers->machine->long_size, true);

	if (!type || btf_is_void(type)) {
		text_putc(out, '?');
		text_hex(out, value);
	} else if (btf_is_enum(type) ||
	           (btf_is_int(type) && btf_int_encoding(type) & BTF_INT_SIGNED)) {
		text_signed(out, as_signed);
	} else if (btf_is_ptr(type) || btf_is_int(type)) {
		text_hex(out, value);
	} else {
		return print_wide(out, type, registers, value);
	}
	for (uint32_t i = 0; type && btf_is_enum(type) && i < btf_vlen(type); i++) {
		if (btf_enum(type)[i].val == as_signed) {
			text_printf(out, " [%s]", btf_name_at(ref.btf, btf_enum(type)[i].name_off));
			break;
		}
	}
	return true;
}

static void print_parameters(struct text *out, struct btf_ref function, struct registers *registers)
{
	const struct btf_type *prototype =
		btf__type_by_id(function.btf, btf__type_by_id(function.btf, function.id)->type);

	for (uint32_t i = 0; prototype && btf_is_func_proto(prototype) && i < btf_vlen(prototype);
	     i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];

		text_puts(out, i ? ", " : "");
		if (registers->used == REGISTERS) {
			text_puts(out, "...");
			return;
		}
		text_printf(out, "%s=", btf_name_at(function.btf, parameter->name_off));
		if (!print_argument(out,
		                    (struct btf_ref){ .btf = function.btf, .id = parameter->type },
		                    registers))
			return;
	}
}

static bool function_arguments(struct helper_call *call)
{
	struct registers registers = { call->machine, call->args[1].bytes, 0 };
	struct facts *facts = call->lookup->facts;
	struct symbol_match match;

	if (call->args[1].size < REGISTERS * call->machine->long_size)
		return false;
	text_putc(call->out, '(');
	if (!facts->btf.path || !symbols_table(&facts->symbols)) {
		call->lookup->unknown |= facts->btf.path ? FTD_UNKNOWN_SYMBOL : FTD_UNKNOWN_TYPE;
		text_puts(call->out, "<?");
		while (registers.used < REGISTERS) {
			text_puts(call->out, registers.used ? " " : "");
			text_hex(call->out, take_register(&registers));
		}
		text_putc(call->out, '>');
	} else if (lookup_symbol(call->lookup, call->args[0].bits, &match)) {
		struct btf_ref function =
			btf_find(&facts->btf, BTF_NAME_FUNCTION, match.name, "vmlinux");

		if (function.btf && call->lookup->usage)
			usage_add_type(call->lookup->usage, function);
		if (function.btf)
			print_parameters(call->out, function, &registers);
	}
	text_putc(call->out, ')');
	return true;
}

const struct helper argument_helpers[] = {
	{ "ftd_arguments", "nb", HELPER_STRING, .run = function_arguments },
	{ 0 },
};
