/* What is concluded about a kernel from its version, and the strings that a container supplies. */
#include "kernel/facts.h"
#include "kernel/machine.h"
#include "support/test.h"

static bool has(uint32_t version, unsigned flavors, quirk kernels)
{
	return kernel_has(&(struct machine){ .version = version, .flavors = flavors }, kernels);
}

static void a_quirk_holds_for_its_stable_series_and_flavors(void **state)
{
	(void)state;
	assert_false(has(LINUX(5, 4, 68), 0, QUIRK_WIDE_PIDS));
	assert_true(has(LINUX(5, 4, 69), 0, QUIRK_WIDE_PIDS));
	assert_false(has(LINUX(5, 7, 0), 0, QUIRK_WIDE_PIDS));
	assert_false(has(LINUX(5, 14, 0), 0, QUIRK_BH_OFF_FLAG));
	assert_true(has(LINUX(5, 14, 0), FLAVOR_RED_HAT, QUIRK_BH_OFF_FLAG));
	assert_false(has(LINUX(6, 12, 0), FLAVOR_RED_HAT, QUIRK_LAZY_RESCHED_FLAG));
	assert_true(has(LINUX(6, 6, 0), FLAVOR_REALTIME, QUIRK_LAZY_RESCHED_FLAG));
}

static void an_unknown_version_is_the_newest_that_the_formats_allow(void **state)
{
	(void)state;
	assert_true(has(0, 0, QUIRK_SYSCALL_HEX_PREFIX));
	assert_false(has(0, 0, QUIRK_NULL_POINTER_WORD));
	assert_true(kernel_has(&(struct machine){ .older_than = LINUX(5, 2, 0) },
	                       QUIRK_NULL_POINTER_WORD));
}

static void the_version_names_the_machine_and_not_its_builder(void **state)
{
	static const struct {
		uint32_t long_size;
		bool big_endian;
		const char *version, *architecture;
	} cases[] = {
		{ 8, false, "Linux version 6.1.0-50-rt-amd64 (a@b)", "x86_64" },
		{ 8, false, "Linux version 5.14.0-427.el9.aarch64 (me@x86_64)", "aarch64" },
		{ 8, false, "Linux host 6.8.0 #1 SMP x86_64 GNU/Linux", "x86_64" },
		{ 4, false, "Linux version 6.1.0-50-armmp", "armv7l" },
		{ 8, true, "Linux version 6.1.0-50-s390x", "s390x" },
		{ 8, false, "Linux version 5.10.43 (build@amd64) (x86_64-linux-gnu-gcc (GCC) 9)",
		  "" },
		{ 4, false, "Linux version 6.1.0-50-amd64", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct machine machine = { .long_size = cases[i].long_size,
			                   .big_endian = cases[i].big_endian };
		const char *found = architecture_mentioned(&machine, view_of(cases[i].version));

		assert_string_equal(found ? found : "", cases[i].architecture);
	}
}

static bool read_memory(void *context, uint64_t address, char *buffer, size_t size)
{
	++*(unsigned *)context;
	snprintf(buffer, size, "say \"%s\"\n", address == 0x3000 ? "three" : "two");
	return address == 0x2000 || address == 0x3000;
}

static void strings_in_memory_are_read_once_and_can_be_written_out(void **state)
{
	unsigned reads = 0;
	struct contents contents = {
		.sides[SIDE_PRINTK_FORMATS] = view_of("0x1000 : \"listed\"\n"),
		.read_string = read_memory,
		.string_context = &reads,
	};
	CLEANUP(strings_free) struct strings strings;
	char written[256] = "";
	FILE *out = fmemopen(written, sizeof(written), "w");

	(void)state;
	assert_true(strings_load(&strings, &contents, 0, ALL_ADDRESSES));
	assert_string_equal(strings_find(&strings, 0x1000).data, "listed");
	assert_string_equal(strings_find(&strings, 0x3000).data, "say \"three\"\n");
	assert_ptr_equal(strings_find(&strings, 0x2000).data, strings_find(&strings, 0x2000).data);
	assert_int_equal(reads, 2);
	assert_null(strings_find(&strings, 0x4000).data);
	strings_write(&strings, NULL, out);
	fclose(out);
	assert_string_equal(written, "0x1000 : \"listed\"\n"
	                             "0x2000 : \"say \\\"two\\\"\\n\"\n"
	                             "0x3000 : \"say \\\"three\\\"\\n\"\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_quirk_holds_for_its_stable_series_and_flavors),
		cmocka_unit_test(an_unknown_version_is_the_newest_that_the_formats_allow),
		cmocka_unit_test(the_version_names_the_machine_and_not_its_builder),
		cmocka_unit_test(strings_in_memory_are_read_once_and_can_be_written_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
