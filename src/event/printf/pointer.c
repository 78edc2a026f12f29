#include "event/printf/pointer.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "kernel/syscalls.h"

#define MAX_ERRNO 4095
#define MAX_HEX_BYTES 64

static bool is_error_pointer(const struct machine *machine, uint64_t address)
{
	return extend(address, machine->long_size, true) >= (uint64_t)-MAX_ERRNO;
}

const char *pointer_fault(const struct machine *machine, uint64_t address)
{
	if (!address)
		return "(null)";
	return address < MIN_PAGE_SIZE || is_error_pointer(machine, address) ? "(efault)" : NULL;
}

static bool print_hex_buffer(struct text *out, const struct pointee *at)
{
	size_t count = at->spec->width < 0 ? 1 : (size_t)MIN(at->spec->width, MAX_HEX_BYTES);
	char kind = at->spec->suffix[1];

	if (count > at->size)
		return false;
	text_hex_bytes(out, at->bytes, count,
	               (char)(kind == 'C'   ? ':'
	                      : kind == 'D' ? '-'
	                      : kind == 'N' ? 0
	                                    : ' '));
	return true;
}

/* A bitmap is an array of the traced machine's longs. */
static uint64_t bitmap_from(const struct machine *machine, const uint8_t *bytes, size_t bit)
{
	size_t word_bits = (size_t)8 * machine->long_size;

	return load_long(machine, bytes + bit / word_bits * machine->long_size) >> bit % word_bits;
}

static bool holds_bits(const struct machine *machine, size_t size, size_t bits)
{
	return align_up(bits, 8ULL * machine->long_size) / 8 <= size;
}

bool print_bitmap(struct text *out, const struct machine *machine, const uint8_t *bytes,
                  size_t size, size_t bits)
{
	if (!holds_bits(machine, size, bits))
		return false;
	while (bits) {
		size_t low = (bits - 1) / 32 * 32;
		uint64_t chunk = bitmap_from(machine, bytes, low) & ((1ULL << (bits - low)) - 1);

		text_commit(out, put_hex_fixed(out->at, chunk, (unsigned)(bits - low + 3) / 4));
		bits = low;
		if (bits)
			text_putc(out, ',');
	}
	return true;
}

static bool print_bits(struct text *out, const struct pointee *at)
{
	size_t bits = (size_t)MAX(at->spec->width, 0);
	const char *separator = "";

	if (at->spec->suffix[1] != 'l')
		return print_bitmap(out, at->machine, at->bytes, at->size, bits);
	if (!holds_bits(at->machine, at->size, bits))
		return false;
	for (size_t first = 0, end; first < bits; first = end + 1) {
		for (end = first; end < bits && bitmap_from(at->machine, at->bytes, end) & 1;)
			end++;
		if (end == first)
			continue;
		text_printf(out, "%s%zu", separator, first);
		if (end > first + 1)
			text_printf(out, "-%zu", end - 1);
		separator = ",";
	}
	return true;
}

static bool print_uuid(struct text *out, const struct pointee *at)
{
	static const uint8_t swapped[8] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	char kind = at->spec->suffix[1];

	if (at->size < 16)
		return false;
	for (unsigned i = 0; i < 16; i++) {
		if (i >= 4 && i <= 10 && i % 2 == 0)
			text_putc(out, '-');
		text_printf(out, kind == 'L' || kind == 'B' ? "%02X" : "%02x",
		            at->bytes[(kind == 'l' || kind == 'L') && i < 8 ? swapped[i] : i]);
	}
	return true;
}

static bool print_physical_address(struct text *out, const struct pointee *at)
{
	uint32_t size = at->spec->size;

	if (at->size < size)
		return false;
	text_puts(out, "0x");
	text_commit(out, put_hex_fixed(out->at, load_uint(at->bytes, size, at->machine->big_endian),
	                               2 * size));
	return true;
}

/* %p4cc: a pixel format, whose top bit says that it is big-endian. */
static bool print_fourcc(struct text *out, const struct pointee *at)
{
	if (at->size < 4 || !starts_with(at->spec->suffix, "4cc"))
		return false;
	uint32_t code = load32(at->bytes, at->machine->big_endian);

	for (unsigned shift = 0; shift < 32; shift += 8) {
		char c = (char)((code & INT32_MAX) >> shift);

		text_putc(out, (char)(is_printable(c) ? c : '.'));
	}
	text_printf(out, " %s-endian (0x%08x)", code >> 31 ? "big" : "little", code);
	return true;
}

/* The kinds that follow their pointer. Those with no function need memory that no record holds. */
static const struct pointer_kind {
	const char *letters;
	bool (*print)(struct text *out, const struct pointee *at);
	bool fits; /* the width and precision work as for %s */
} kinds[] = {
	{ "h", print_hex_buffer, false },  { "b", print_bits, false },
	{ "Mm", print_mac_address, true }, { "Ii", print_ip_address, true },
	{ "U", print_uuid, true },         { "a", print_physical_address, false },
	{ "4", print_fourcc, true },       { "RrEVNdtCDgGOA", NULL, false },
};

static const struct pointer_kind *find_kind(char letter)
{
	for (size_t i = 0; letter && i < ARRAY_SIZE(kinds); i++) {
		if (strchr(kinds[i].letters, letter))
			return &kinds[i];
	}
	return NULL;
}

static void print_null(struct text *out, struct spec spec)
{
	char *start = out->at;

	if (spec.width < 0)
		spec.width = spec.null_width;
	text_puts(out, "(null)");
	print_fit(out, start, &spec);
}

/* A plain %p, or %pe. */
static void print_address_or_error(struct text *out, const struct facts *facts,
                                   const struct spec *spec, uint64_t address)
{
	struct spec plain = *spec;
	char *start = out->at;

	if (spec->is_address || !is_error_pointer(&facts->machine, address)) {
		spec_as_address(&plain);
		print_number(out, &plain, address);
		return;
	}
	int number = -(int32_t)address;
	const char *name = errno_name(facts->architecture, number);

	if (name)
		text_printf(out, "-%s", name);
	else
		text_signed(out, -number);
	print_fit(out, start, spec);
}

static void print_named(struct lookup *lookup, struct text *out, const struct spec *spec,
                        uint64_t address)
{
	char letter = spec->suffix[0];
	char *start = out->at;

	print_symbol(lookup, out, address,
	             SYMBOL_MODULE | (letter == 's' || letter == 'f' ? 0 : SYMBOL_OFFSET) |
	                     (letter == 'B' ? SYMBOL_BACKTRACE : 0));
	print_fit(out, start, spec);
}

void print_pointer(struct lookup *lookup, struct text *out, const struct spec *spec,
                   struct value value)
{
	const struct machine *machine = &lookup->facts->machine;
	const struct pointer_kind *kind = find_kind(spec->suffix[0]);
	char *start = out->at;

	if (value.kind == VALUE_BYTES) {
		const struct pointee at = { machine, spec, value.bytes, value.size };

		if (!kind || !kind->print || !kind->print(out, &at)) {
			lookup->unknown |= FTD_UNKNOWN_OTHER;
			text_printf(out, "<?%%p%s>", spec->suffix);
		} else if (kind->fits) {
			print_fit(out, start, spec);
		}
		return;
	}
	uint64_t address = extend(value.bits, machine->long_size, false);
	const char *fault = pointer_fault(machine, address);

	if (!address && spec->null_width)
		print_null(out, *spec);
	else if (spec_is_symbol(spec))
		print_named(lookup, out, spec, address);
	else if (!kind)
		print_address_or_error(out, lookup->facts, spec, address);
	else if (spec->suffix[0] == 'h' && !spec->width)
		return;
	else if (fault)
		text_puts(out, fault);
	else
		print_unknown_number(lookup, out, FTD_UNKNOWN_OTHER, address);
}
