#include "base/list.h"
#include "support/test.h"

#define KEYS 300

/* A plain array says what the map must hold. */
TEST(a_map_keeps_the_rest_when_items_come_and_go)
{
	CLEANUP(map_free) struct map map = { 0 };
	bool is_present[KEYS] = { 0 };
	size_t count = 0;
	unsigned seed = 1;

	for (int step = 0; step < 5000; step++) {
		uint64_t key = (uint64_t)rand_r(&seed) % KEYS;

		count -= is_present[key];
		is_present[key] = rand_r(&seed) % 2;
		count += is_present[key];
		if (is_present[key])
			assert_true(map_set_pointer(&map, key * key, &is_present[key]));
		else
			map_remove_pointer(&map, key * key);
		assert_int_equal(map.count, count);
		for (key = 0; key < KEYS; key++)
			assert_ptr_equal(map_find_pointer(&map, key * key),
			                 is_present[key] ? &is_present[key] : NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_keeps_the_rest_when_items_come_and_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
