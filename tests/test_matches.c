/* Lines that are copied from their repeats, and compressed by their notes, come back as they were.
 */
#include "output/packer.h"
#include "support/test.h"

#define TRIALS 300
#define BODIES 300
#define ROOM (10U << 20)

struct body {
	uint8_t key[24 + KEY_PADDING];
	uint32_t key_size, form;
	char *text;
	size_t size;
};

struct trial {
	struct body bodies[BODIES];
	uint32_t tasks, time_step;
	uint64_t time, copies;
	struct repeats repeats;
	struct text text, expected;
};

/* Mostly the body before it with a few bytes changed, as another record of one event is. */
static void make_body(struct body *body, const struct body *before, uint32_t number)
{
	static const char letters[] = "aab 01,=\n\0\xff";

	*body = (struct body){ .key_size = 4 + random_below(21), .form = random_below(4) };
	memcpy(body->key + body->key_size - 4, &number, sizeof(number));
	body->size = random_below(one_in(400) ? 300000 : one_in(10) ? 4 : 200);
	body->text = malloc(body->size + 1);
	assert_non_null(body->text);
	for (size_t i = 0, from = 0; i < body->size;
	     i++, from += one_in(50) ? random_below(9) : 1) {
		if (before && from < before->size && !one_in(30))
			body->text[i] = before->text[from];
		else
			body->text[i] = letters[random_below(sizeof(letters))];
	}
}

static void add_line(struct trial *trial, const struct body *body)
{
	uint32_t task = random_below(trial->tasks);
	struct body_key key = { body->key, body->key_size, body->form };
	const char *start = trial->text.at;

	trial->time += random_below(trial->time_step);
	if (one_in(200))
		text_printf(&trial->text, "# no note of this %*u\n", (int)random_below(200), task);
	text_printf(&trial->text, "%*u %ju: ", (int)(task * 7 % 50), task, (uintmax_t)trial->time);
	text_put(&trial->expected, start, (size_t)(trial->text.at - start));
	text_put(&trial->expected, body->text, body->size);
	/* A hint may be wrong. */
	if (repeats_copy(&trial->repeats, key, one_in(20) ? 0 : task, &trial->text)) {
		trial->copies++;
		return;
	}
	text_put(&trial->text, body->text, body->size);
	if (one_in(20))
		repeats_forbid(&trial->repeats);
	repeats_end_body(&trial->repeats, 0, &trial->text);
}

static void add_lines(struct trial *trial)
{
	uint32_t lines = 1 + random_below(one_in(25) ? 2 * MAX_LINE_NOTES : one_in(5) ? 4 : 2000);
	uint32_t next = 0, body_count = 1 + random_below(one_in(4) ? 3 : BODIES);

	trial->tasks = 1 + random_below(one_in(2) ? 2 : 50);
	trial->time_step = one_in(4) ? 1 : 1000;
	for (uint32_t i = 0; i < body_count; i++)
		make_body(&trial->bodies[i], i ? &trial->bodies[i - 1] : NULL, i + 1);
	text_clear(&trial->text);
	text_clear(&trial->expected);
	repeats_clear(&trial->repeats);
	while (lines-- && text_size(&trial->text) < ROOM - 400000) {
		next = one_in(4) ? random_below(body_count) : next + 1 < body_count ? next + 1 : 0;
		add_line(trial, &trial->bodies[next]);
	}
	for (uint32_t i = 0; i < body_count; i++)
		free(trial->bodies[i].text);
}

static void assert_unpacks_to(struct view frame, const struct text *expected)
{
	AUTO_FREE char *unpacked = malloc(text_size(expected) + 1);

	assert_int_equal(ZSTD_decompress(unpacked, text_size(expected), frame.data, frame.size),
	                 text_size(expected));
	assert_true(memcmp(unpacked, expected->start, text_size(expected)) == 0);
}

/* What a thread has packed before must not count, or the bytes would depend on the threads. */
static void assert_packs_afresh_to(struct trial *trial, struct view frame)
{
	CLEANUP(packer_free) struct packer packer;
	struct view again;

	random_fill(trial->text.at, TEXT_SLACK);
	assert_true(packer_init(&packer, &(struct ftd_write_options){ .compress = true }, NULL));
	assert_true(packer_pack(&packer, &trial->text, &trial->repeats, &again, NULL));
	assert_int_equal(again.size, frame.size);
	assert_true(memcmp(again.data, frame.data, frame.size) == 0);
}

TEST(random_lines_survive_the_round_trip)
{
	static struct trial trial;
	CLEANUP(packer_free) struct packer packer;
	unsigned by_notes = 0;
	struct view frame, searched;

	assert_true(packer_init(&packer, &(struct ftd_write_options){ .compress = true }, NULL));
	assert_true(repeats_init(&trial.repeats) && text_init(&trial.text, ROOM) &&
	            text_init(&trial.expected, ROOM));
	for (unsigned seed = 0; seed < TRIALS; seed++) {
		random_seed(seed);
		add_lines(&trial);
		assert_true(packer_pack(&packer, &trial.text, &trial.repeats, &frame, NULL));
		assert_unpacks_to(frame, &trial.expected);
		assert_packs_afresh_to(&trial, frame);
		assert_true(packer_pack(&packer, &trial.text, NULL, &searched, NULL));
		by_notes += searched.size != frame.size;
	}
	assert_true(trial.copies > 100ULL * TRIALS);
	assert_in_range(by_notes, matches_suit_zstd() ? TRIALS / 3 : 0, TRIALS - 1);
	repeats_free(&trial.repeats);
	text_free(&trial.text);
	text_free(&trial.expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(random_lines_survive_the_round_trip) };

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
