/* The numbers are those of the kernel's own tables: arch/x86/entry/syscalls and its like. */
#include "kernel/machine.h"
#include "support/test.h"

TEST(each_architecture_has_its_own_numbers)
{
	static const struct {
		const char *architecture;
		uint32_t long_size;
		int openat, exit_group;
	} machines[] = {
		{ "x86_64", 8, 257, 231 },  { "i686", 4, 295, 252 },  { "aarch64", 8, 56, 94 },
		{ "armv7l", 4, 322, 248 },  { "arm64", 8, 56, 94 },   { "riscv64", 8, 56, 94 },
		{ "ppc64le", 8, 286, 234 }, { "s390x", 8, 288, 248 }, { "loongarch64", 8, 56, 94 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct machine machine = { .long_size = machines[i].long_size,
			                   .big_endian = equal(machines[i].architecture, "s390x") };
		const char *name = architecture_named(&machine, view_of(machines[i].architecture));

		assert_string_equal(syscall_name(name, machines[i].openat), "openat");
		assert_string_equal(syscall_name(name, machines[i].exit_group), "exit_group");
		assert_string_equal(syscall_name(name, 435), "clone3");
	}
}

TEST(what_is_not_known_has_no_name)
{
	assert_null(syscall_name("", 0));
	assert_null(syscall_name("mips64", 1));
	assert_null(syscall_name("x86_64", -1));
	assert_null(syscall_name("x86_64", 400));
	assert_null(syscall_name("x86_64", 0x40000001));
}

TEST(errors_include_those_that_stay_in_the_kernel)
{
	assert_string_equal(errno_name("", 2), "ENOENT");
	assert_string_equal(errno_name("", 512), "ERESTARTSYS");
	assert_string_equal(errno_name("", 524), "ENOTSUPP");
	assert_null(errno_name("", 0));
	assert_null(errno_name("", 4000));
}

TEST(errors_are_numbered_as_the_traced_machine_does)
{
	assert_string_equal(errno_name("x86_64", 110), "ETIMEDOUT");
	assert_string_equal(errno_name("mips64", 145), "ETIMEDOUT");
	assert_string_equal(errno_name("sparc64", 60), "ETIMEDOUT");
	assert_string_equal(errno_name("mips", 1133), "EDQUOT");
	assert_string_equal(errno_name("ppc64le", 58), "EDEADLOCK");
	assert_null(errno_name("aarch64", 58));
	assert_null(errno_name("mips", 110));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_architecture_has_its_own_numbers),
		cmocka_unit_test(what_is_not_known_has_no_name),
		cmocka_unit_test(errors_are_numbered_as_the_traced_machine_does),
		cmocka_unit_test(errors_include_those_that_stay_in_the_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
