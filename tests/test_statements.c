/*
 * Statements and builtins in print fmts. The C compiler works out each expected value, from the
 * very text that the print fmt holds.
 */
#include "support/builder.h"

struct entry {
	int op;
	unsigned bits;
};

static const char fields[] = FIELD("int op", 8, 4, 1) FIELD("unsigned int bits", 12, 4, 0);
static const struct entry entries[] = {
	{ 0, 0 }, { 1, 6 }, { 2, 0x80000001 }, { 3, 9 }, { -7, 1 }
};

static const char *print_entry(const struct entry *entry, const char *print_fmt)
{
	uint8_t record[16] = { 0 };

	put_integer(X86_64, record + 8, 4, (uint64_t)entry->op);
	put_integer(X86_64, record + 12, 4, entry->bits);
	return print_record(X86_64, "test/e", fields, print_fmt, record, sizeof(record)) +
	       strlen("e: ");
}

/* As in linux/log2.h: fls(n) - 1. */
#define __ilog2_u32(n) ((uint32_t)(n) ? 31 - __builtin_clz((uint32_t)(n)) : -1)
#define __ilog2_u64(n) ((uint64_t)(n) ? 63 - __builtin_clzll((unsigned long long)(n)) : -1)

#define CHECK(...)                                                                                 \
	for (const struct entry *REC = entries; REC < entries + ARRAY_SIZE(entries); REC++)        \
	assert_string_equal(print_entry(REC, #__VA_ARGS__), path_of(__VA_ARGS__).text)

/* clang-format off */

TEST(a_switch_runs_from_its_case_to_a_break)
{
	CHECK("%s", ({
		const char *name = "other";
		switch (REC->op) {
		case 0: name = "read"; break;
		case 1: case 2: name = "write"; break;
		case -7: if (REC->bits) break; name = "never"; break;
		default: break;
		}
		name;
	}));
	CHECK("%d", ({
		int sum = 0;
		switch (REC->op) {
		case 1: sum += 1; __attribute__((fallthrough));
		default: sum += 10; __attribute__((fallthrough));
		case 2: sum += 100; break;
		case 3: sum += 1000;
		}
		sum;
	}));
}

TEST(a_break_leaves_only_the_inner_switch)
{
	CHECK("%d", ({
		int sum = 0;
		switch (REC->op & 1) {
		case 1:
			switch (REC->bits) { case 6: sum = 1; break; default: sum = 2; }
			sum *= 10;
			break;
		default: sum = -1;
		}
		sum;
	}));
}

TEST(a_do_while_of_zero_runs_once)
{
	CHECK("%u", ({
		unsigned int left = REC->bits;
		do { left >>= 1; do { left ^= 5; } while (0); } while (0);
		left;
	}));
}

TEST(a_real_loop_shows_the_fields_that_it_reads)
{
	assert_string_equal(print_entry(&entries[1], "\"%d %d\", ({ int n = REC->bits; do { n >>= 1; } while (n > 1); n; }), REC->op"),
	                    "<?statements(0x6)> 1");
}

TEST(builtins_give_what_the_compiler_s_do)
{
	CHECK("%d %d", __builtin_constant_p(3 << 2), __builtin_constant_p(REC->op + getpid()));
	CHECK("%ld", __builtin_expect(REC->op > 1, 0));
	CHECK("%zu", sizeof(__builtin_choose_expr(sizeof(REC->op) == 4, (short)REC->op, 1LL)));
	CHECK("%u", __builtin_choose_expr(0, 7U, REC->bits));
	CHECK("%d%d%d", __builtin_types_compatible_p(__typeof__(REC->op), int),
	      __builtin_types_compatible_p(__typeof__(REC->bits), int), __builtin_types_compatible_p(long, short));
	CHECK("%x %x %llx", __builtin_bswap16((unsigned short)REC->bits), __builtin_bswap32(REC->bits),
	      (unsigned long long)__builtin_bswap64(REC->bits));
}

TEST(a_logarithm_takes_its_argument_at_its_own_size)
{
	CHECK("%d %d", __ilog2_u32(REC->op), __ilog2_u32(REC->bits));
	CHECK("%d %d", __ilog2_u64(REC->op), __ilog2_u64(REC->bits));
}

/* Each shape of step meets the values at which it gives way to the general one. */
TEST(numbers_print_as_the_c_library_s_at_any_width_and_sign)
{
	CHECK("%d %u %x|%d %u %x", REC->op, REC->op, REC->op, REC->bits, REC->bits, REC->bits);
	CHECK("%03d %08u %09u %.2d %016x %3d", REC->op, REC->bits, REC->bits, REC->op | 1, REC->bits, REC->op);
	CHECK("%lld %llx %llu %hhd %hx", (long long)REC->op, (long long)REC->op, (long long)REC->bits, (signed char)REC->op, (unsigned short)REC->bits);
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_switch_runs_from_its_case_to_a_break),
		cmocka_unit_test(a_break_leaves_only_the_inner_switch),
		cmocka_unit_test(a_do_while_of_zero_runs_once),
		cmocka_unit_test(a_real_loop_shows_the_fields_that_it_reads),
		cmocka_unit_test(builtins_give_what_the_compiler_s_do),
		cmocka_unit_test(a_logarithm_takes_its_argument_at_its_own_size),
		cmocka_unit_test(numbers_print_as_the_c_library_s_at_any_width_and_sign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
