/* %pM, %pI4, %pI6 and %pIS with their modifiers. */
#include "event/printf/pointer.h"

/* The traced machine's numbers, whatever ours are. */
#define LINUX_AF_INET 2
#define LINUX_AF_INET6 10

bool print_mac_address(struct text *out, const struct pointee *at)
{
	const char *suffix = at->spec->suffix;
	uint8_t bytes[6];

	if (at->size < sizeof(bytes))
		return false;
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = at->bytes[suffix[1] == 'R' ? 5 - i : i];
	text_hex_bytes(out, bytes, sizeof(bytes),
	               (char)(suffix[0] == 'm'   ? 0
	                      : suffix[1] == 'F' ? '-'
	                                         : ':'));
	return true;
}

static void print_ip4(struct text *out, const uint8_t *bytes, bool padded, bool reversed)
{
	for (unsigned i = 0; i < 4; i++) {
		uint8_t part = bytes[reversed ? 3 - i : i];

		if (i)
			text_putc(out, '.');
		text_commit(out, padded ? put_decimal_fixed(out->at, part, 3)
		                        : put_decimal(out->at, part));
	}
}

static bool is_reversed(const struct machine *machine, char order)
{
	return order == 'l' || (order == 'h' && !machine->big_endian);
}

/* Mapped and ISATAP addresses end in an IPv4 one. */
static bool ends_in_ip4(const uint8_t *bytes)
{
	uint32_t third = load32(bytes + 8, true);

	return (all_zero(bytes, 8) && third == 0xffff) || (third | 0x02000000) == 0x02005efe;
}

static void print_short_ip6(struct text *out, const uint8_t *bytes)
{
	size_t groups = ends_in_ip4(bytes) ? 6 : 8, gap = groups, gap_size = 1;
	bool separate = false;

	for (size_t i = 0, run = 0; i < groups; i++) {
		run = load16(bytes + 2 * i, true) ? 0 : run + 1;
		if (run > gap_size) {
			gap = i + 1 - run;
			gap_size = run;
		}
	}
	for (size_t i = 0; i < groups; i++) {
		if (i == gap) {
			text_puts(out, "::");
			separate = false;
			i += gap_size - 1;
			continue;
		}
		if (separate)
			text_putc(out, ':');
		text_commit(out, put_hex(out->at, load16(bytes + 2 * i, true)));
		separate = true;
	}
	if (groups == 8)
		return;
	if (separate)
		text_putc(out, ':');
	print_ip4(out, bytes + 12, false, false);
}

static void print_ip6(struct text *out, const uint8_t *bytes, bool colons, bool shortened)
{
	if (colons && shortened) {
		print_short_ip6(out, bytes);
		return;
	}
	for (size_t i = 0; i < 16; i += 2) {
		if (i && colons)
			text_putc(out, ':');
		text_hex_bytes(out, bytes + i, 2, 0);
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

static bool print_socket_address(struct text *out, const struct pointee *at)
{
	const char *modifiers = at->spec->suffix + 2, *order = strpbrk(modifiers, "hlnb");
	bool capital = at->spec->suffix[0] == 'I', brackets = strpbrk(modifiers, "pfs");

	if (at->size < 2)
		return false;
	uint16_t family = load16(at->bytes, at->machine->big_endian);

	if (family == LINUX_AF_INET && at->size >= 8) {
		print_ip4(out, at->bytes + 4, !capital, order && is_reversed(at->machine, *order));
		print_part(out, modifiers, 'p', ':', load16(at->bytes + 2, true));
	} else if (family == LINUX_AF_INET6 && at->size >= 28) {
		text_puts(out, brackets ? "[" : "");
		print_ip6(out, at->bytes + 8, capital, strchr(modifiers, 'c'));
		text_puts(out, brackets ? "]" : "");
		print_part(out, modifiers, 'p', ':', load16(at->bytes + 2, true));
		print_part(out, modifiers, 'f', '/', load32(at->bytes + 4, true) & 0x0fffffff);
		print_part(out, modifiers, 's', '%',
		           load32(at->bytes + 24, at->machine->big_endian));
	} else if (family != LINUX_AF_INET && family != LINUX_AF_INET6) {
		text_puts(out, "(einval)");
	} else {
		return false;
	}
	return true;
}

bool print_ip_address(struct text *out, const struct pointee *at)
{
	const char *suffix = at->spec->suffix;

	if (suffix[1] == 'S')
		return print_socket_address(out, at);
	if (suffix[1] == '4' && at->size >= 4)
		print_ip4(out, at->bytes, suffix[0] == 'i', is_reversed(at->machine, suffix[2]));
	else if (suffix[1] == '6' && at->size >= 16)
		print_ip6(out, at->bytes, suffix[0] == 'I', suffix[2] == 'c');
	else
		return false;
	return true;
}
