/* The kinds of %p. Those that follow their pointer write nothing if the bytes are too few. */
#include "event/printf/printf.h"

#define MAX_HEX_BYTES 64

/* The traced machine's numbers, whatever ours are. */
#define LINUX_AF_INET 2
#define LINUX_AF_INET6 10

/* A hex digit stands for the byte at that offset. The first row that starts a suffix applies. */
static const struct spelling {
	char suffix[4];
	uint8_t size;
	const char *text;
} spellings[] = {
	{ "I6", 16, "01:23:45:67:89:ab:cd:ef" },
	{ "i6", 16, "0123456789abcdef" },
	{ "MR", 6, "5:4:3:2:1:0" },
	{ "MF", 6, "0-1-2-3-4-5" },
	{ "M", 6, "0:1:2:3:4:5" },
	{ "mR", 6, "543210" },
	{ "m", 6, "012345" },
	{ "Ul", 16, "3210-54-76-89-abcdef" },
	{ "UL", 16, "3210-54-76-89-abcdef" },
	{ "U", 16, "0123-45-67-89-abcdef" },
};

/* A MAC address, a UUID, or an IPv6 address in full. */
static bool spell(struct text *out, const char *suffix, struct value at)
{
	const struct spelling *row = spellings, *end = spellings + ARRAY_SIZE(spellings);
	bool is_upper = suffix[0] == 'U' && (suffix[1] == 'L' || suffix[1] == 'B');

	while (row < end && (row->suffix[0] != suffix[0] || !starts_with(suffix, row->suffix)))
		row++;
	if (row == end || at.size < row->size)
		return false;
	for (const char *c = row->text; *c; c++) {
		unsigned offset = (unsigned)(is_digit(*c) ? *c - '0' : *c - 'a' + 10);

		if (!is_word(*c))
			text_putc(out, *c);
		else if (is_upper)
			text_printf(out, "%02X", at.bytes[offset]);
		else
			text_commit(out, put_hex_fixed(out->at, at.bytes[offset], 2));
	}
	return true;
}

static bool is_reversed(const struct machine *machine, char order)
{
	return order == 'l' || (order == 'h' && !machine->big_endian);
}

static void print_ip4(struct text *out, const uint8_t *bytes, bool padded, bool reversed)
{
	for (unsigned i = 0; i < 4; i++) {
		if (i)
			text_putc(out, '.');
		text_commit(out, put_decimal_short(out->at, bytes[reversed ? 3 - i : i],
		                                   padded ? 3 : 1));
	}
}

/* Mapped and ISATAP addresses end in an IPv4 one. */
static void print_short_ip6(struct text *out, const uint8_t *bytes)
{
	uint32_t third = load32(bytes + 8, true);
	bool has_ip4 =
		(all_zero(bytes, 8) && third == 0xffff) || (third | 0x02000000) == 0x02005efe;
	size_t groups = has_ip4 ? 6 : 8, gap = groups, gap_size = 1;

	for (size_t i = 0, run = 0; i < groups; i++) {
		run = load16(bytes + 2 * i, true) ? 0 : run + 1;
		if (run > gap_size) {
			gap = i + 1 - run;
			gap_size = run;
		}
	}
	for (size_t i = 0; i < groups; i += i == gap ? gap_size : 1) {
		if (i == gap || (i && i != gap + gap_size))
			text_puts(out, i == gap ? "::" : ":");
		if (i != gap)
			text_commit(out, put_hex(out->at, load16(bytes + 2 * i, true)));
	}
	if (has_ip4) {
		text_putc(out, ':');
		print_ip4(out, bytes + 12, false, false);
	}
}

static void print_part(struct text *out, const char *modifiers, char letter, char mark,
                       uint32_t value)
{
	if (strchr(modifiers, letter)) {
		text_putc(out, mark);
		text_decimal(out, value);
	}
}

static bool print_socket_address(struct text *out, const struct machine *machine,
                                 const char *suffix, struct value at)
{
	const char *modifiers = suffix + 2, *order = modifiers + strcspn(modifiers, "hlnb");
	bool brackets = strpbrk(modifiers, "pfs");

	if (at.size < 2)
		return false;
	uint16_t family = load16(at.bytes, machine->big_endian);

	if (family != LINUX_AF_INET && family != LINUX_AF_INET6) {
		text_puts(out, "(einval)");
	} else if (at.size < (family == LINUX_AF_INET ? 8 : 28)) {
		return false;
	} else if (family == LINUX_AF_INET) {
		print_ip4(out, at.bytes + 4, suffix[0] == 'i', is_reversed(machine, *order));
		print_part(out, modifiers, 'p', ':', load16(at.bytes + 2, true));
	} else {
		text_puts(out, brackets ? "[" : "");
		if (suffix[0] == 'I' && strchr(modifiers, 'c'))
			print_short_ip6(out, at.bytes + 8);
		else
			spell(out, suffix[0] == 'I' ? "I6" : "i6", bytes_value(at.bytes + 8, 16));
		text_puts(out, brackets ? "]" : "");
		print_part(out, modifiers, 'p', ':', load16(at.bytes + 2, true));
		print_part(out, modifiers, 'f', '/', load32(at.bytes + 4, true) & 0x0fffffff);
		print_part(out, modifiers, 's', '%', load32(at.bytes + 24, machine->big_endian));
	}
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

bool print_bitmap(struct text *out, const struct machine *machine, struct value bitmap, size_t bits)
{
	if (!holds_bits(machine, bitmap.size, bits))
		return false;
	while (bits) {
		size_t low = (bits - 1) / 32 * 32;
		uint64_t chunk =
			bitmap_from(machine, bitmap.bytes, low) & ((1ULL << (bits - low)) - 1);

		text_commit(out, put_hex_fixed(out->at, chunk, (unsigned)(bits - low + 3) / 4));
		text_puts(out, low ? "," : "");
		bits = low;
	}
	return true;
}

static void print_bit_list(struct text *out, const struct machine *machine, const uint8_t *bytes,
                           size_t bits)
{
	const char *separator = "";

	for (size_t first = 0, end; first < bits; first = end + 1) {
		for (end = first; end < bits && bitmap_from(machine, bytes, end) & 1;)
			end++;
		if (end == first)
			continue;
		text_printf(out, "%s%zu", separator, first);
		if (end > first + 1)
			text_printf(out, "-%zu", end - 1);
		separator = ",";
	}
}

void print_hex_word(struct text *out, const struct machine *machine, const uint8_t *at,
                    uint32_t size)
{
	text_commit(out,
	            put_hex_fixed(out->at, load_uint(at, size, machine->big_endian), 2 * size));
}

void print_dotted(struct text *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		text_putc(out, (char)(is_printable((char)bytes[i]) ? bytes[i] : '.'));
}

/* %p4cc: a pixel format, whose top bit says that it is big-endian. */
static void print_fourcc(struct text *out, uint32_t code)
{
	uint32_t letters = htole32(code & INT32_MAX);

	print_dotted(out, (const uint8_t *)&letters, sizeof(letters));
	text_printf(out, " %s-endian (0x%08x)", code >> 31 ? "big" : "little", code);
}

/* False also for the kinds that need memory which no record holds. */
static bool print_pointee(struct text *out, const struct machine *machine, const struct spec *spec,
                          struct value at)
{
	const char *suffix = spec->suffix;
	size_t bits = (size_t)MAX(spec->width, 0),
	       count = spec->width < 0 ? 1 : MIN(bits, MAX_HEX_BYTES);

	if (suffix[0] == 'h' && count <= at.size) {
		text_hex_bytes(out, at.bytes, count,
		               (char)(suffix[1] == 'C'   ? ':'
		                      : suffix[1] == 'D' ? '-'
		                      : suffix[1] == 'N' ? 0
		                                         : ' '));
	} else if (suffix[0] == 'b' && suffix[1] != 'l') {
		return print_bitmap(out, machine, at, bits);
	} else if (suffix[0] == 'b' && holds_bits(machine, at.size, bits)) {
		print_bit_list(out, machine, at.bytes, bits);
	} else if (suffix[0] == 'a' && at.size >= spec->size) {
		text_puts(out, "0x");
		print_hex_word(out, machine, at.bytes, spec->size);
	} else if (suffix[0] == '4' && starts_with(suffix, "4cc") && at.size >= 4) {
		print_fourcc(out, load32(at.bytes, machine->big_endian));
	} else if ((suffix[0] | 0x20) == 'i' && suffix[1] == 'S') {
		return print_socket_address(out, machine, suffix, at);
	} else if ((suffix[0] | 0x20) == 'i' && suffix[1] == '4' && at.size >= 4) {
		print_ip4(out, at.bytes, suffix[0] == 'i', is_reversed(machine, suffix[2]));
	} else if (suffix[0] == 'I' && suffix[1] == '6' && suffix[2] == 'c' && at.size >= 16) {
		print_short_ip6(out, at.bytes);
	} else {
		return spell(out, suffix, at);
	}
	return true;
}

static bool is_error_pointer(const struct machine *machine, uint64_t address)
{
	return extend(address, machine->long_size, true) >= -LAST_ERRNO;
}

const char *pointer_fault(const struct machine *machine, uint64_t address)
{
	if (!address)
		return "(null)";
	return address < MIN_PAGE_SIZE || is_error_pointer(machine, address) ? "(efault)" : NULL;
}

void print_pointer(struct lookup *lookup, struct text *out, const struct spec *spec,
                   struct value value)
{
	const struct machine *machine = &lookup->facts->machine;
	uint64_t address = extend(value.bits, machine->long_size, false);
	char letter = spec->suffix[0], *start = out->at;
	struct spec changed = *spec;

	if (value.kind == VALUE_BYTES) {
		if (!print_pointee(out, machine, spec, value)) {
			lookup->unknown |= FTD_UNKNOWN_OTHER;
			text_printf(out, "<?%%p%s>", spec->suffix);
		} else if (letter != 'h' && letter != 'b' && letter != 'a') {
			print_fit(out, start, spec);
		}
	} else if (!address && spec->null_width) {
		changed.width = spec->width < 0 ? spec->null_width : spec->width;
		text_puts(out, "(null)");
		print_fit(out, start, &changed);
	} else if (spec_is_symbol(spec)) {
		print_symbol(lookup, out, address,
		             SYMBOL_MODULE | (letter == 's' || letter == 'f' ? 0 : SYMBOL_OFFSET) |
		                     (letter == 'B' ? SYMBOL_BACKTRACE : 0));
		print_fit(out, start, spec);
	} else if (letter == 'e' && is_error_pointer(machine, address)) {
		const char *name = errno_name(lookup->facts->architecture, -(int32_t)address);

		if (name)
			text_printf(out, "-%s", name);
		else
			text_signed(out, (int32_t)address);
		print_fit(out, start, spec);
	} else if (letter == 'e' || spec->is_address) {
		spec_as_address(&changed);
		print_number(out, &changed, address);
	} else if (letter == 'h' && !spec->width) {
		return;
	} else if (pointer_fault(machine, address)) {
		text_puts(out, pointer_fault(machine, address));
	} else {
		print_unknown_number(lookup, out, FTD_UNKNOWN_OTHER, address);
	}
}
