#include "event/printf/lookup.h"

void usage_add_type(struct usage *usage, struct btf_ref type)
{
	for (size_t i = 0; i < usage->types.count; i++) {
		if (usage->types.items[i].btf == type.btf && usage->types.items[i].id == type.id)
			return;
	}
	usage->out_of_memory |= !LIST_PUSH(&usage->types, NULL, type);
}

void usage_add_symbol(struct usage *usage, size_t index)
{
	usage->out_of_memory |= !map_add(&usage->symbols, index, sizeof(uint64_t));
}

void usage_free(struct usage *usage)
{
	map_free(&usage->symbols);
	map_free(&usage->strings);
	free(usage->types.items);
}

bool lookup_symbol(struct lookup *lookup, uint64_t address, struct symbol_match *match)
{
	bool found = symbols_find(&lookup->facts->symbols, address, match);

	if (lookup->usage)
		usage_add_symbol(lookup->usage, match->index);
	return found;
}

struct view lookup_string(struct lookup *lookup, uint64_t address)
{
	struct view string = strings_find(&lookup->facts->strings, address);

	if (string.data && lookup->usage)
		lookup->usage->out_of_memory |=
			!map_add(&lookup->usage->strings, address, sizeof(address));
	return string;
}

void print_unknown(struct lookup *lookup, struct text *out, struct value unknown)
{
	struct view what = value_string(unknown);

	lookup->unknown |= unknown.cause;
	text_puts(out, "<?");
	text_put(out, what.data, what.size);
	text_putc(out, '>');
}

void print_unknown_number(struct lookup *lookup, struct text *out, enum ftd_unknown cause,
                          uint64_t raw)
{
	lookup->unknown |= cause;
	text_puts(out, "<?");
	text_hex(out, raw);
	text_putc(out, '>');
}

void unknown_counts_add(struct unknown_counts *sum, const struct unknown_counts *more)
{
	for (size_t set = 1; set < ARRAY_SIZE(sum->with); set++)
		sum->with[set] += more->with[set];
}

uint64_t unknown_count(const struct unknown_counts *counts, enum ftd_unknown cause)
{
	uint64_t count = 0;

	for (size_t set = 1; set < ARRAY_SIZE(counts->with); set++)
		count += set & cause ? counts->with[set] : 0;
	return count;
}

void unknown_summarize(const struct unknown_counts *counts, struct ftd_summary *summary)
{
	for (size_t set = 1; set < ARRAY_SIZE(counts->with); set++) {
		summary->unknown += counts->with[set];
		summary->unknown_causes |= counts->with[set] ? set : 0;
	}
}

/* Where a kretprobe hides a return address. The first name went by the text of the symbol. */
static bool is_return_trampoline(const struct symbol_match *match, unsigned style)
{
	if (view_is(match->name, "kretprobe_trampoline"))
		return !(style & SYMBOL_OFFSET);
	return !match->offset && (view_is(match->name, "__kretprobe_trampoline") ||
	                          view_is(match->name, "arch_rethook_trampoline"));
}

static void print_bare_address(struct lookup *lookup, struct text *out, uint64_t address,
                               unsigned style)
{
	if (address && symbols_may_lack(&lookup->facts->symbols, address))
		print_unknown_number(lookup, out, FTD_UNKNOWN_SYMBOL, address);
	else if (!(style & SYMBOL_TRACER) || (address && style & SYMBOL_OFFSET))
		text_hex(out, address);
	else if (address)
		text_printf(out, "0x%08jx", (uintmax_t)address);
	else
		text_putc(out, '0');
}

void print_symbol(struct lookup *lookup, struct text *out, uint64_t address, unsigned style)
{
	uint64_t back = style & SYMBOL_BACKTRACE ? 1 : 0;
	struct symbol_match match;

	if (!address || !lookup_symbol(lookup, address - back, &match)) {
		print_bare_address(lookup, out, address, style);
		return;
	}
	if (style & SYMBOL_TRACER && is_return_trampoline(&match, style)) {
		text_puts(out, "[unknown/kretprobe'd]");
		return;
	}
	text_put(out, match.name.data, match.name.size);
	if (style & SYMBOL_OFFSET) {
		text_putc(out, '+');
		text_hex(out, match.offset + back);
		text_putc(out, '/');
		text_hex(out, match.size);
	}
	if (style & SYMBOL_MODULE && match.module.size) {
		text_puts(out, " [");
		text_put(out, match.module.data, match.module.size);
		text_putc(out, ']');
	}
}

void print_tracer_symbol(struct lookup *lookup, struct text *out, uint64_t address,
                         bool with_offset)
{
	print_symbol(lookup, out, address,
	             SYMBOL_TRACER | (with_offset ? SYMBOL_OFFSET | SYMBOL_MODULE : 0));
	if (address && lookup->text_flags & FTD_TEXT_SYM_ADDR)
		text_printf(out, " <%0*jx>", 2 * (int)lookup->facts->machine.long_size,
		            (uintmax_t)address);
}
