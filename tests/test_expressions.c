/* Random C expressions give what the C compiler makes of them: the same value, size and sign. */
#include "support/builder.h"

#include <spawn.h>
#include <sys/wait.h>

#define EXPRESSIONS 1000
#define RECORDS 4
#define FIRST_ID 1000
#define RECORD_SIZE 72

/*
 * Expressions are written with @ for the keyword `long` and $ for its suffix. For the compiler they
 * become the type of that width, so that a 32-bit machine needs no 32-bit compiler.
 */
static const struct member {
	const char *type, *name;
	uint32_t offset, size; /* 0: a long */
	bool is_signed;
} members[] = {
	{ "s8", "a", 8, 1, true },     { "u8", "b", 9, 1, false },
	{ "short", "c", 10, 2, true }, { "u16", "d", 12, 2, false },
	{ "int", "e", 16, 4, true },   { "unsigned int", "f", 20, 4, false },
	{ "@", "g", 24, 0, true },     { "unsigned @", "h", 32, 0, false },
	{ "s64", "i", 40, 8, true },   { "u64", "j", 48, 8, false },
};

static const char *const types[] = {
	"signed char", "unsigned char",
	"short",       "unsigned short",
	"int",         "unsigned",
	"@",           "unsigned @",
	"long long",   "unsigned long long",
	"bool",        "s8",
	"u8",          "s16",
	"u16",         "s32",
	"u32",         "s64",
	"u64",
};

static const char *const literals[] = {
	"0",           "1",
	"2",           "7",
	"255",         "017",
	"'a'",         "'\\n'",
	"0x80",        "0xffff",
	"2147483647",  "2147483648",
	"0x80000000",  "0xffffffff",
	"4294967296",  "0xffffffffffffffff",
	"1U",          "1$",
	"3U$",         "0x80000000$",
	"3000000000$", "0xffffffffU$",
	"5LL",         "1ULL",
	"1000000007",
};

struct generator {
	FILE *out;
	unsigned locals; /* v0 and on are in scope */
};

static void write_expression(struct generator *g, int depth);

/* Each # in `pattern` becomes an expression. */
static void write_pattern(struct generator *g, const char *pattern, int depth)
{
	for (; *pattern; pattern++) {
		if (*pattern == '#')
			write_expression(g, depth - 1);
		else
			fputc(*pattern, g->out);
	}
}

static void write_block(struct generator *g, int depth)
{
	static const char *const assignments[] = { "=", "+=", "-=", "*=", "&=", "|=", "^=" };
	unsigned own = g->locals;

	fprintf(g->out, "({ %s v%u = ", RANDOM_ITEM(types), own);
	write_pattern(g, "#; ", depth);
	g->locals++;
	if (one_in(2)) {
		write_pattern(g, one_in(2) ? "if (#) " : "if (#) { } else ", depth);
		fprintf(g->out, "v%u %s ", own, RANDOM_ITEM(assignments));
		write_pattern(g, "#; ", depth);
	}
	write_pattern(g, "#; })", depth);
	g->locals--;
}

static void write_operand(struct generator *g, int depth)
{
	static const char *const prefixes[] = { "- ", "~", "!", "+ " };
	static const char *const patterns[] = { "(#)",
		                                "(#)",
		                                "(# ?: #)",
		                                "(#, #)",
		                                "REC->list[(#) & 3]",
		                                "*(REC->list + ((#) & 3))",
		                                "(u32)sizeof(#)" };

	if (one_in(5))
		fputs(RANDOM_ITEM(prefixes), g->out);
	if (one_in(5))
		fprintf(g->out, "(%s)", RANDOM_ITEM(types));
	if (depth > 0 && one_in(8))
		write_block(g, depth);
	else if (depth > 0 && one_in(3))
		write_pattern(g, RANDOM_ITEM(patterns), depth);
	else if (g->locals && one_in(2))
		fprintf(g->out, "v%u", random_below(g->locals));
	else if (one_in(3))
		fputs(RANDOM_ITEM(literals), g->out);
	else
		fprintf(g->out, "REC->%s", RANDOM_ITEM(members).name);
}

/* Operators go without parentheses, so precedence decides. Only what is undefined is kept out. */
static void write_expression(struct generator *g, int depth)
{
	static const char *const operators[] = { "*",  "/", "%",  "+", "-",  "+",  "-",  "<<",
		                                 ">>", "<", "<=", ">", ">=", "==", "!=", "&",
		                                 "^",  "|", "^",  "|", "&&", "||" };
	const uint32_t first_shift = 7;
	uint32_t tightest = 0;

	write_operand(g, depth);
	for (uint32_t count = random_below(depth > 0 ? 4 : 2); count; count--) {
		const char *operator=
			operators[tightest + random_below(ARRAY_SIZE(operators) - tightest)];
		bool shifts = equal(operator, "<<") || equal(operator, ">>");

		fprintf(g->out, " %s ", operator);
		if (shifts)
			write_pattern(g, "((#) & 31)", depth);
		else if (strchr("/%", operator[0]))
			write_pattern(g, one_in(2) ? "((#) & 255 | 1)" : "(-2 - ((#) & 15))",
			              depth);
		else
			write_operand(g, depth);
		tightest = shifts ? first_shift : 0;
	}
	if (depth > 0 && one_in(5))
		write_pattern(g, " ? # : #", depth);
}

/* The arguments of a printf that shows the expression's value, size and sign. */
static char *generate(void)
{
	AUTO_FREE char *expression = NULL;
	char *arguments = NULL;
	size_t size;
	struct generator g = { open_memstream(&expression, &size), 0 };

	write_expression(&g, 1 + (int)random_below(2));
	fclose(g.out);
	assert_true(asprintf(&arguments,
	                     "\"%%llx %%d %%d\", (u64)(%s), (int)sizeof(%s), (typeof(%s))-1 < 0",
	                     expression, expression, expression) > 0);
	return arguments;
}

static void write_spelled(FILE *out, const char *text, const char *keyword, const char *suffix)
{
	for (; *text; text++) {
		if (*text == '@' || *text == '$')
			fputs(*text == '@' ? keyword : suffix, out);
		else
			fputc(*text, out);
	}
}

static void write_for_compiler(FILE *out, struct geometry geometry, const char *text)
{
	bool wide = geometry.long_size == 8;

	write_spelled(out, text, wide ? "long long" : "int", wide ? "LL" : "");
}

static uint32_t size_of(const struct member *member, struct geometry geometry)
{
	return member->size ? member->size : geometry.long_size;
}

static void save_event(const char *folder, struct geometry geometry, unsigned index,
                       const char *arguments)
{
	AUTO_FREE char *fields = NULL, *print_fmt = NULL;
	size_t size;
	FILE *out = open_memstream(&fields, &size);

	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++) {
		fputs("\tfield:", out);
		write_spelled(out, member->type, "long", "L");
		fprintf(out, " %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", member->name,
		        member->offset, size_of(member, geometry), member->is_signed);
	}
	fputs(FIELD("int list[4]", 56, 16, 1), out);
	fclose(out);
	out = open_memstream(&print_fmt, &size);
	write_spelled(out, arguments, "long", "L");
	fclose(out);
	save_format(folder, path_of("test/e%u", index).text, FIRST_ID + index, fields, print_fmt);
}

static void add_value(FILE *program, struct geometry geometry, uint8_t *at, uint32_t size)
{
	uint64_t top = 1ULL << (8 * size - 1), any = random_bits();
	const uint64_t values[] = { 0, 1, 3, top, top - 1, UINT64_MAX, any, any, any };
	uint64_t value = RANDOM_ITEM(values);

	put_integer(geometry, at, size, value);
	fprintf(program, "%#jxULL, ", (uintmax_t)value);
}

/* Makes the same records for the pages and for the program. */
static void start_program(FILE *program, struct geometry geometry, uint8_t records[][RECORD_SIZE])
{
	fputs("#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n", program);
	for (unsigned bits = 8; bits <= 64; bits *= 2)
		fprintf(program, "typedef int%u_t s%u; typedef uint%u_t u%u;\n", bits, bits, bits,
		        bits);
	fputs("struct record { ", program);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		write_for_compiler(program, geometry,
		                   path_of("%s %s; ", members[i].type, members[i].name).text);
	fputs("int list[4]; } records[] = {\n", program);
	for (size_t r = 0; r < RECORDS; r++) {
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			add_value(program, geometry, records[r] + members[i].offset,
			          size_of(&members[i], geometry));
		for (size_t at = 56; at < RECORD_SIZE; at += 4)
			add_value(program, geometry, records[r] + at, 4);
	}
	fprintf(program,
	        "}, *REC;\n#define SHOW(f, ...) for (REC = records; REC < records + %d; REC++) "
	        "printf(f \"\\n\", __VA_ARGS__)\nint main(void) {\n",
	        RECORDS);
}

static char *run_program(void)
{
	struct path base = scratch("oracle");
	char *argv[] = {
		"sh", "-c",
		"${CC:-cc} -std=gnu11 -w -fwrapv \"$0.c\" -o \"$0\" && \"$0\" > \"$0.txt\"",
		base.text, NULL
	};
	pid_t child;
	int status;

	assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, argv, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	return read_file(scratch("oracle.txt").text, NULL);
}

static void compare(const char *folder, char *const *arguments, char *answers)
{
	struct ftd_capture *capture = open_capture(folder);
	struct ftd_reader *reader = ftd_reader_new(capture, NULL, NULL);

	for (unsigned i = 0; i < EXPRESSIONS * RECORDS; i++) {
		const struct ftd_record *record = ftd_next(reader);
		const char *line = ftd_render(reader, record, 0, NULL),
			   *answer = strsep(&answers, "\n");
		const char *problem = ftd_event_problem(ftd_record_event(record));

		if (!ends_with(line, path_of(": %s\n", answer).text))
			FAIL("%s\nshould be %s, but is %s", arguments[i / RECORDS], answer,
			     problem ? problem : line);
	}
	ftd_reader_free(reader);
	ftd_close(capture);
}

static void check_against_compiler(struct geometry geometry, unsigned seed)
{
	CLEANUP(free_pages) struct pages pages = { .geometry = geometry };
	struct path folder = new_capture(geometry);
	FILE *program = fopen(scratch("oracle.c").text, "w");
	uint8_t records[RECORDS][RECORD_SIZE] = { 0 };
	char *arguments[EXPRESSIONS];

	random_seed(seed);
	start_program(program, geometry, records);
	for (unsigned i = 0; i < EXPRESSIONS; i++) {
		arguments[i] = generate();
		save_event(folder.text, geometry, i, arguments[i]);
		fputs("SHOW(", program);
		write_for_compiler(program, geometry, arguments[i]);
		fputs(");\n", program);
		start_page(&pages, 1 + i);
		for (size_t r = 0; r < RECORDS; r++) {
			put_integer(geometry, records[r], 2, FIRST_ID + i);
			add_record(&pages, 0, records[r], RECORD_SIZE);
		}
	}
	fputs("}\n", program);
	assert_int_equal(fclose(program), 0);
	save_cpu(folder.text, 0, &pages);
	AUTO_FREE char *answers = run_program();

	compare(folder.text, arguments, answers);
	for (unsigned i = 0; i < EXPRESSIONS; i++)
		free(arguments[i]);
}

TEST(expressions_agree_with_the_compiler_on_64_bits)
{
	check_against_compiler(X86_64, 1);
}

TEST(expressions_agree_with_the_compiler_on_big_endian_32_bits)
{
	check_against_compiler(POWERPC, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_agree_with_the_compiler_on_64_bits),
		cmocka_unit_test(expressions_agree_with_the_compiler_on_big_endian_32_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
