/*
 * Print fmts on one known record. Expected text is worked out from the kernel's lib/vsprintf.c,
 * Documentation/core-api/printk-formats.rst and kernel/trace/trace_output.c.
 */
#include "support/builder.h"

struct row {
	const char *print_fmt, *expected;
};

/* clang-format off */
static const char fields[] =
	FIELD("int minus", 8, 4, 1)
	FIELD("u32 flags", 12, 4, 0)
	FIELD("u64 big", 16, 8, 0)
	FIELD("char comm[8]", 24, 8, 0)
	FIELD("u8 bytes[32]", 32, 32, 0)
	FIELD("__data_loc char[] name", 64, 4, 0)
	FIELD("__rel_loc char[] rel_name", 68, 4, 0)
	FIELD("__data_loc u8[] data", 72, 4, 0)
	FIELD("__rel_loc u8[] rel_data", 76, 4, 0);
/* clang-format on */

#define DATA_AT 88
#define RECORD_SIZE 120

static const uint8_t counting[32] = { 0,  1,  2,  3,  4,  5,   6,   7,   8,   9,  10,
	                              11, 12, 13, 14, 15, 'A', 'B', 'C', 'D', 20, 21,
	                              22, 23, 24, 25, 26, 27,  28,  29,  30,  31 };

/* `bytes`, `data` and `rel_data` all hold `bytes`; the last two only its first `size`. */
static void check_rows(struct geometry geometry, const void *bytes, uint32_t size,
                       const struct row *rows, size_t count)
{
	uint8_t record[RECORD_SIZE] = { [2] = 0x08 /* in a hard interrupt */ };
	unsigned wrong = 0;

	put_integer(geometry, record + 8, 4, (uint64_t)-42);
	put_integer(geometry, record + 12, 4, 0x15);
	put_integer(geometry, record + 16, 8, 12000000345);
	memcpy(record + 24, "fullname", 8);
	memcpy(record + 32, bytes, size);
	put_integer(geometry, record + 64, 4, 4 << 16 | 80);
	put_integer(geometry, record + 68, 4, 4 << 16 | (84 - 72));
	put_integer(geometry, record + 72, 4, size << 16 | DATA_AT);
	put_integer(geometry, record + 76, 4, size << 16 | (DATA_AT - 80));
	memcpy(record + 80, "abs\0rel", 8);
	memcpy(record + DATA_AT, bytes, size);
	for (const struct row *row = rows; row < rows + count; row++) {
		const char *actual = print_record(geometry, "test/e", fields, row->print_fmt,
		                                  record, sizeof(record));

		if (!starts_with(actual, "e: ") || !equal(actual + 3, row->expected)) {
			print_error("%s\n  actual %s\nexpected e: %s\n", row->print_fmt, actual,
			            row->expected);
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

#define CHECK_WITH(geometry, bytes, size, ...)                                                     \
	do {                                                                                       \
		static const struct row rows[] = { __VA_ARGS__ };                                  \
		check_rows(geometry, bytes, size, rows, ARRAY_SIZE(rows));                         \
	} while (0)
#define CHECK(geometry, ...) CHECK_WITH(geometry, counting, sizeof(counting), __VA_ARGS__)
#define ROW(expected, ...)                                                                         \
	{                                                                                          \
#__VA_ARGS__, expected                                                             \
	}

/* clang-format off */

TEST(integers_take_flags_widths_and_sizes)
{
	CHECK(X86_64,
	      ROW("-42 -42 4294967254 100%", "%d %i %u 100%%", REC->minus, REC->minus, REC->minus),
	      ROW("ffffffd6 FFFFFFD6 25", "%x %X %o", REC->minus, REC->minus, REC->flags),
	      ROW("[  -42][-42  ][-0042]", "[%5d][%-5d][%05d]", REC->minus, REC->minus, REC->minus),
	      ROW("+21| 21|21", "%+d|% d|%+u", REC->flags, REC->flags, REC->flags),
	      ROW("0x15 0X15 025 0x000015", "%#x %#X %#o %#08x", 21, 21, 21, 21),
	      ROW("[  0021][21    ]", "[%6.4d][%-06d]", 21, 21),
	      ROW("[   21][21   ][0021]", "[%*d][%*d][%.*d]", 5, 21, -5, 21, 4, 21),
	      ROW("214 -1 65494 -32768", "%hhu %hhd %hu %hd", REC->minus, 255, REC->minus, 32768),
	      ROW("12000000345 2cb417959", "%llu %Lx", REC->big, REC->big),
	      ROW("-9223372036854775808 18446744073709551615", "%lld %zu", 1ULL << 63, ~0UL));
}

TEST(integers_follow_the_kernel_where_it_differs_from_the_c_library)
{
	CHECK(X86_64,
	      ROW("0x0 0", "%#x %#o", 0, 0),
	      ROW("0", "%.0d", 0),
	      ROW("00000021", "%08.4d", 21));
}

TEST(a_long_is_as_wide_as_the_traced_machines)
{
	CHECK(X86_64, ROW("ffffffffffffffd6 8", "%lx %zu", (long)REC->minus, sizeof(void *)));
	CHECK(POWERPC, ROW("ffffffd6 4", "%lx %zu", (long)REC->minus, sizeof(void *)));
}

TEST(strings_and_characters_take_widths)
{
	CHECK(X86_64,
	      ROW("fullname", "%s", REC->comm),
	      ROW("[  abs][abs  ][ab]", "[%5s][%-5s][%.2s]", "abs", __get_str(name), __get_str(name)),
	      ROW("[ful][][  fu]", "[%.*s][%.*s][%4.2s]", 3, REC->comm, -1, REC->comm, REC->comm),
	      ROW("f[  u][l  ]", "%c[%3c][%-3c]", REC->comm[0], REC->comm[1], REC->comm[2]),
	      ROW("name", "%s", REC->comm + 4),
	      ROW("(null) (efault)", "%s %s", (char *)0, (char *)16),
	      ROW("a constant", "%s", (char *)0xc0002000),
	      ROW("<?0xc0003000>", "%s", (char *)0xc0003000));
}

TEST(plain_pointers_fill_a_long)
{
	CHECK(X86_64,
	      ROW("00000000000000ab 0000000000000000", "%p %p", (void *)0xab, (void *)0),
	      ROW("00000000000000ab 00000000000000ab", "%px %pK", (void *)0xab, (void *)0xab),
	      ROW("[    ab]", "[%6p]", (void *)0xab),
	      ROW("0x00000002cb417959 0x00000002cb417959", "%pa %pad", &REC->big, &REC->big));
	CHECK(ARM, ROW("000000ab 0x00000015", "%p %pap", (void *)0xab, &REC->flags));
}

TEST(error_pointers_print_their_name)
{
	CHECK(ARM,
	      ROW("-ENOMEM -EPROBE_DEFER -1234", "%pe %pe %pe", (void *)-12, (void *)-517, (void *)-1234),
	      ROW("[-EIO    ]", "[%-8pe]", (void *)-5),
	      ROW("c0001000", "%pe", (void *)0xc0001000));
}

TEST(code_pointers_print_their_symbol)
{
	CHECK(ARM,
	      ROW("schedule schedule+0x10/0x80", "%ps %pS", (void *)0xc0001010, (void *)0xc0001010),
	      ROW("schedule schedule+0x10/0x80", "%pf %pF", (void *)0xc0001010, (void *)0xc0001010),
	      ROW("idle+0x0/0x80 schedule+0x80/0x80", "%pSR %pB", (void *)0xc0001080, (void *)0xc0001080),
	      ROW("[idle  ]", "[%-6ps]", (void *)0xc0001080),
	      ROW("0x0 0xd0000000", "%ps %pS", (void *)0, (void *)0xd0000000));
}

TEST(buffers_print_as_hex_mac_addresses_and_uuids)
{
	CHECK(X86_64,
	      ROW("00 01 02|00:01:02", "%*ph|%3phC", 3, REC->bytes, REC->bytes),
	      ROW("00-01-02|000102|00|", "%3phD|%3phN|%ph|%*ph", REC->bytes, REC->bytes, REC->bytes, 0, REC->bytes),
	      ROW("0a:0b:0c:0d:0e:0f 0f:0e:0d:0c:0b:0a", "%pM %pMR", REC->bytes + 10, &REC->bytes[10]),
	      ROW("00-01-02-03-04-05 000102030405 050403020100", "%pMF %pm %pmR", REC->bytes, REC->bytes, REC->bytes),
	      ROW("00010203-0405-0607-0809-0a0b0c0d0e0f", "%pU", REC->bytes),
	      ROW("00010203-0405-0607-0809-0a0b0c0d0e0f", "%pUb", REC->bytes),
	      ROW("00010203-0405-0607-0809-0A0B0C0D0E0F", "%pUB", REC->bytes),
	      ROW("03020100-0504-0706-0809-0a0b0c0d0e0f", "%pUl", REC->bytes),
	      ROW("03020100-0504-0706-0809-0A0B0C0D0E0F", "%pUL", REC->bytes));
}

TEST(ip_addresses_print_in_every_spelling)
{
	CHECK(X86_64,
	      ROW("1.2.3.4 001.002.003.004", "%pI4 %pi4", REC->bytes + 1, REC->bytes + 1),
	      ROW("3.2.1.0 3.2.1.0 0.1.2.3", "%pI4h %pI4l %pI4n", REC->bytes, REC->bytes, REC->bytes),
	      ROW("0001:0203:0405:0607:0809:0a0b:0c0d:0e0f", "%pI6", REC->bytes),
	      ROW("000102030405060708090a0b0c0d0e0f", "%pi6", REC->bytes),
	      ROW("1:203:405:607:809:a0b:c0d:e0f", "%pI6c", REC->bytes));
	CHECK(S390X, ROW("0.1.2.3", "%pI4h", REC->bytes));
}

TEST(short_ipv6_addresses_drop_their_first_longest_run_of_zeros)
{
	CHECK_WITH(X86_64, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1", 18,
	           ROW(":: ::1", "%pI6c %pI6c", REC->bytes, REC->bytes + 2));
	CHECK_WITH(X86_64, "\0\1\0\0\0\0\0\2\0\0\0\0\0\3\0\0", 16, ROW("1::2:0:0:3:0", "%pI6c", REC->bytes));
	CHECK_WITH(X86_64, "\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0\0\1", 16, ROW("::ffff:10.0.0.1", "%pI6c", REC->bytes));
	CHECK_WITH(X86_64, "\xfe\x80\0\0\0\0\0\0\0\0\x5e\xfe\x0a\0\0\1", 16, ROW("fe80::5efe:10.0.0.1", "%pI6c", REC->bytes));
}

TEST(socket_addresses_print_by_family)
{
	CHECK_WITH(X86_64, "\2\0\x1f\x90\x7f\0\0\1\0\0\0\0\0\0\0\0", 16,
	           ROW("127.0.0.1 127.000.000.001", "%pIS %piS", REC->bytes, REC->bytes),
	           ROW("127.0.0.1:8080", "%pISpc", __get_sockaddr(data)),
	           ROW("127.0.0.1:8080", "%pISpc", __get_rel_sockaddr(rel_data)));
	CHECK_WITH(S390X, "\0\x0a\0\x50\0\0\0\x09\xfe\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\3", 28,
	           ROW("fe80:0000:0000:0000:0000:0000:0000:0001", "%pIS", REC->bytes),
	           ROW("fe80::1 [fe80::1]:80/9%3", "%pISc %pISpfsc", REC->bytes, REC->bytes));
	CHECK(X86_64, ROW("(einval)", "%pIS", REC->bytes));
}

TEST(bitmaps_are_arrays_of_the_traced_machines_longs)
{
	CHECK_WITH(X86_64, "\x2f\0\0\0\1\0\0\x80", 8,
	           ROW("80000001,0000002f 1,0000002f 02f", "%64pb %*pb %10pb", REC->bytes, 33, REC->bytes, REC->bytes),
	           ROW("0-3,5,32,63", "%*pbl", 64, REC->bytes),
	           ROW("80000001,0000002f 80000001,0000002f", "%s %s", __get_bitmask(data), __get_cpumask(data)),
	           ROW("80000001,0000002f", "%s", __get_rel_bitmask(rel_data)),
	           ROW("80000001,0000002f", "%s", __get_rel_cpumask(rel_data)));
	CHECK_WITH(S390X, "\0\0\0\1\0\0\0\2", 8, ROW("00000001,00000002", "%s", __get_bitmask(data)));
	CHECK_WITH(POWERPC, "\0\0\0\1\0\0\0\2", 8, ROW("00000002,00000001", "%s", __get_bitmask(data)));
}

TEST(dynamic_fields_are_found_from_the_record_or_from_their_word)
{
	CHECK(S390X,
	      ROW("abs rel", "%s %s", __get_str(name), __get_rel_str(rel_name)),
	      ROW("4 32", "%u %u", __get_dynamic_array_len(name), __get_rel_dynamic_array_len(rel_data)),
	      ROW("203", "%x", ((u16 *)__get_dynamic_array(data))[1]),
	      ROW("4050607", "%x", *((u32 *)__get_rel_dynamic_array(rel_data) + 1)));
}

TEST(flags_and_symbols_print_their_names)
{
	CHECK(X86_64,
	      ROW("A|C|0x10", "%s", __print_flags(REC->flags, "|", { 1, "A" }, { 2, "B" }, { 4, "C" })),
	      ROW("AC, E", "%s", __print_flags(REC->flags, ", ", { 5, "AC" }, { 1, "A" }, { 1 << 4, "E" })),
	      ROW("[]", "[%s]", __print_flags(0, "|", { 0, "none" })),
	      ROW("first", "%s", __print_symbolic(REC->flags, { 1, "one" }, { 21, "first" }, { 21, "second" })),
	      ROW("0x15", "%s", __print_symbolic(REC->flags, { 1, "one" }, { 0, ((void *)0) }, { 21, "past" })),
	      ROW("ENOMSG", "%s", __print_symbolic(REC->minus, { -42, "ENOMSG" })),
	      ROW("0xffffffffffffffd6", "%s", __print_symbolic(REC->minus, { 0, "OK" })),
	      ROW("[A|0x14  ]", "[%-8s]", REC->flags ? __print_flags(REC->flags, "|", { 1, "A" }) : "none"));
	CHECK(ARM,
	      ROW("0xcb417959", "%s", __print_symbolic(REC->big, { 0, "zero" })),
	      ROW("big", "%s", __print_symbolic_u64(REC->big, { 0xcb417959, "low" }, { 12000000345, "big" })),
	      ROW("H|0xcb417959", "%s", __print_flags_u64(REC->big, "|", { 1ULL << 33, "H" })));
}

TEST(arrays_and_hex_print_in_the_traced_machines_order)
{
	CHECK(X86_64,
	      ROW("0e 0f 41|0e0f41", "%s|%s", __print_hex(REC->bytes + 14, 3), __print_hex_str(REC->bytes + 14, 3)),
	      ROW("00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f 41", "%s", __print_hex(REC->bytes, 17)),
	      ROW("{0x0,0x1} {0x100,0x302}", "%s %s", __print_array(REC->bytes, 2, 1), __print_array(REC->bytes, 2, 2)),
	      ROW("{0x706050403020100} {}", "%s %s", __print_array(REC->bytes, 1, 8), __print_array(REC->bytes, 0, 4)));
	CHECK_WITH(S390X, counting, 8, ROW("{0x10203,0x4050607}", "%s", __print_dynamic_array(data, sizeof(u32))));
}

TEST(hex_dumps_print_in_rows)
{
	CHECK(X86_64,
	      ROW("\n> 00000000: 00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f\n> 00000010: 41 42\n",
	          "%s", __print_hex_dump("> ", 2, 16, 1, REC->bytes, 18, false)),
	      ROW("\n0f0e0d0c 44434241                    ....ABCD\n",
	          "%s", __print_hex_dump("", 0, 16, 4, REC->bytes + 12, 8, true)));
}

TEST(times_swaps_and_contexts_are_worked_out)
{
	CHECK(ARM,
	      ROW("12.000000345", "%llu.%09u", __print_ns_to_secs(REC->big), __print_ns_without_secs(REC->big)),
	      ROW("84", "%u", jiffies_to_msecs(REC->flags)),
	      ROW("12000000 12000", "%lld %lld", ktime_to_us(REC->big), ktime_to_ms(REC->big)),
	      ROW("yes off", "%s %s", str_yes_no(REC->flags), str_on_off(REC->flags & 2)),
	      ROW("no on", "%s %s", yesno(REC->flags & 2), onoff(REC->flags)),
	      ROW("high-speed UNKNOWN", "%s %s", usb_speed_string(3), usb_speed_string(REC->minus)),
	      ROW("suspended UNKNOWN", "%s %s", usb_state_string(8), usb_state_string(9)),
	      ROW("--> 1", "--> %d", ret),
	      ROW("8080808", "%x", drm_rect_width((const struct drm_rect *)REC->bytes)),
	      ROW("1500 15000000", "%x %x", __fswab16(REC->flags), __builtin_bswap32(REC->flags)),
	      ROW("5979 41cb", "%x %x", (u16)(__fswab64(REC->big) >> 48), (u16)(__fswab64(REC->big) >> 32)),
	      ROW("hard", "%s", (REC->common_flags & 0x8) ? "hard" : ""));
}

/* KVM's formats build their text in such a block. */
TEST(a_block_may_print_into_the_scratch_buffer)
{
	CHECK(X86_64,
	      ROW("sp 15 w-x new! then", "%s %s", ({
		      const char *saved_ptr = trace_seq_buffer_ptr(p);
		      static const char *access_str[] = { "---", "w-x" };
		      trace_seq_printf(p, "sp %x %s" " %s", REC->flags, access_str[REC->flags & 1],
		                       REC->minus < 0 ? "new" : "old");
		      trace_seq_putc(p, '!');
		      trace_seq_printf(p, "%c", 0);
		      saved_ptr;
	      }), "then"));
}

TEST(what_the_record_cannot_supply_is_marked_and_the_rest_stays)
{
	CHECK(X86_64,
	      ROW("page=<?vmemmap_base> 21", "page=%lx %u", vmemmap_base + REC->flags, REC->flags),
	      ROW("mode=<?21> 21", "mode=%s %u", __print_symbolic(REC->flags, { MODE_ABS, "ABS" }), REC->flags));
}

TEST(the_format_string_may_hold_bare_quotes_and_newlines)
{
	CHECK(X86_64, { "\"name=\"%s\", \"%u\"\n\tend\", __get_str(name), REC->flags", "name=\"abs\", \"21\"\n\tend" });
}

/* ---- The latency tracers, whose print fmts the kernel does not use ---- */

/* The arguments are the record's 32-bit words after the common fields. */
#define TRACER_LINE(name, ...)                                                                     \
	tracer_line("ftrace/" #name, name, (const uint32_t[]){ __VA_ARGS__ },                      \
	            sizeof((const uint32_t[]){ __VA_ARGS__ }))

static const char *tracer_line(const char *name, const char *declared, const uint32_t *words,
                               uint32_t size)
{
	uint8_t record[64] = { 0 };

	for (size_t at = 0; at < size; at += 4)
		put_integer(X86_64, record + 8 + at, 4, words[at / 4]);
	return print_record(X86_64, name, declared, "\"unused\"", record, 8 + size);
}

TEST(hwlat_prints_nmi_totals_only_after_an_nmi)
{
	static const char hwlat[] =
		FIELD("u64 duration", 8, 8, 0)
		FIELD("u64 outer_duration", 16, 8, 0)
		FIELD("u64 nmi_total_ts", 24, 8, 0)
		FIELD("s64 tv_sec", 32, 8, 1)
		FIELD("long tv_nsec", 40, 8, 1)
		FIELD("unsigned int nmi_count", 48, 4, 0)
		FIELD("unsigned int seqnum", 52, 4, 0)
		FIELD("unsigned int count", 56, 4, 0);

	assert_string_equal(TRACER_LINE(hwlat, 14, 0, 15, 0, 0, 0, 1581527483, 0, 6, 0, 0, 1, 9),
	                    "#1     inner/outer(us):   14/15    ts:1581527483.000000006 count:9");
	assert_string_equal(TRACER_LINE(hwlat, 14, 0, 15, 0, 7, 0, 5, 0, 6, 0, 2, 30, 1),
	                    "#30    inner/outer(us):   14/15    ts:5.000000006 count:1 nmi-total:7 nmi-count:2");
}

TEST(osnoise_prints_the_share_of_the_cpu_that_was_left)
{
	static const char osnoise[] =
		FIELD("u64 noise", 8, 8, 0)
		FIELD("u64 runtime", 16, 8, 0)
		FIELD("u64 max_sample", 24, 8, 0)
		FIELD("unsigned int hw_count", 32, 4, 0)
		FIELD("unsigned int nmi_count", 36, 4, 0)
		FIELD("unsigned int irq_count", 40, 4, 0)
		FIELD("unsigned int softirq_count", 44, 4, 0)
		FIELD("unsigned int thread_count", 48, 4, 0);

	assert_string_equal(TRACER_LINE(osnoise, 190, 0, 1000000, 0, 9, 0, 18, 0, 1007, 17, 1),
	                    "1000000        190  99.98100       9     18      0   1007     17      1");
}

TEST(timerlat_names_its_context)
{
	static const char timerlat[] =
		FIELD("unsigned int seqnum", 8, 4, 0)
		FIELD("int context", 12, 4, 1)
		FIELD("u64 timer_latency", 16, 8, 0);

	assert_string_equal(TRACER_LINE(timerlat, 1, 0, 932, 0), "#1     context    irq timer_latency       932 ns");
	assert_string_equal(TRACER_LINE(timerlat, 1, 1, 11700, 0), "#1     context thread timer_latency     11700 ns");
	assert_string_equal(TRACER_LINE(timerlat, 2, 2, 5, 0), "#2     context user-ret timer_latency         5 ns");
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_take_flags_widths_and_sizes),
		cmocka_unit_test(integers_follow_the_kernel_where_it_differs_from_the_c_library),
		cmocka_unit_test(a_long_is_as_wide_as_the_traced_machines),
		cmocka_unit_test(strings_and_characters_take_widths),
		cmocka_unit_test(plain_pointers_fill_a_long),
		cmocka_unit_test(error_pointers_print_their_name),
		cmocka_unit_test(code_pointers_print_their_symbol),
		cmocka_unit_test(buffers_print_as_hex_mac_addresses_and_uuids),
		cmocka_unit_test(ip_addresses_print_in_every_spelling),
		cmocka_unit_test(short_ipv6_addresses_drop_their_first_longest_run_of_zeros),
		cmocka_unit_test(socket_addresses_print_by_family),
		cmocka_unit_test(bitmaps_are_arrays_of_the_traced_machines_longs),
		cmocka_unit_test(dynamic_fields_are_found_from_the_record_or_from_their_word),
		cmocka_unit_test(flags_and_symbols_print_their_names),
		cmocka_unit_test(arrays_and_hex_print_in_the_traced_machines_order),
		cmocka_unit_test(hex_dumps_print_in_rows),
		cmocka_unit_test(times_swaps_and_contexts_are_worked_out),
		cmocka_unit_test(a_block_may_print_into_the_scratch_buffer),
		cmocka_unit_test(what_the_record_cannot_supply_is_marked_and_the_rest_stays),
		cmocka_unit_test(the_format_string_may_hold_bare_quotes_and_newlines),
		cmocka_unit_test(hwlat_prints_nmi_totals_only_after_an_nmi),
		cmocka_unit_test(osnoise_prints_the_share_of_the_cpu_that_was_left),
		cmocka_unit_test(timerlat_names_its_context),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
