#include "base/lines.h"
#include "event/expr/parser.h"
#include "event/program.h"

/* Bounds the text that is parsed again while looking for the end of a format string. */
#define RETRY_BUDGET (256U << 10)

struct argument_queue {
	const struct node_list *list;
	size_t used;
};

static const struct node *next_argument(struct builder *builder, struct argument_queue *args)
{
	if (args->used == args->list->count)
		build_fail(builder, "the format string has more conversions than arguments");
	return args->list->items[args->used++];
}

static void add_conversion(struct builder *builder, struct step *step, struct view *format,
                           struct argument_queue *args)
{
	if (!spec_parse(format, builder->machine, &step->spec))
		build_fail(builder, "a conversion is unknown, or wider than the limit");
	if (step->spec.width_is_argument)
		step->width = next_argument(builder, args);
	if (step->spec.precision_is_argument)
		step->precision = next_argument(builder, args);
	step->value = next_argument(builder, args);
	const struct type *type = &step->value->type;

	/* phys_addr_t and dma_addr_t vary with the configuration; the argument shows their size. */
	if (step->spec.suffix[0] == 'a' && type_has_elements(type) &&
	    type->element->kind == TYPE_INTEGER)
		step->spec.size = (uint8_t)type->element->size;
}

const struct program *program_build(struct builder *builder, struct view format,
                                    const struct node_list *args)
{
	struct program *program = build_alloc(builder, sizeof(*program));
	struct step *steps = build_alloc(builder, (args->count + 1) * sizeof(*steps)),
		    *step = steps;
	char *literal = build_alloc(builder, format.size + READ_SLACK);
	struct argument_queue rest = { args, 0 };

	program->steps = steps;
	for (step->literal.data = literal; format.size;) {
		char c = format.data[0];

		format = view_after(format, 1);
		if (c == '%' && !take_prefix(&format, "%")) {
			add_conversion(builder, step, &format, &rest);
			(++step)->literal.data = literal;
		} else {
			*literal++ = c;
			step->literal.size++;
		}
	}
	program_plan(steps);
	return program;
}

/* `format` is the string's text if it is known already; else `source` starts with it. */
static const struct program *compile(struct builder *builder, const struct view *format,
                                     struct view source, const char *before, const char *after)
{
	struct parser parser = { .builder = builder, .lexer = lexer_start(source) };

	if (!format && parser.lexer.token.kind != TOKEN_STRING)
		fail_here(&parser, "a format string");
	struct view text = format ? *format : value_string(parse_literal(&parser)->constant);

	if (!at_token(&parser, ""))
		expect(&parser, ",");
	struct node_list args = parse_arguments(&parser, "");
	const char *whole = build_check(builder, arena_printf(builder->arena, "%s%.*s%s", before,
	                                                      (int)text.size, text.data, after));

	return program_build(builder, view_of(whole), &args);
}

static const struct program *try_compile(struct builder *builder, const struct view *format,
                                         struct view source, const char *before, const char *after)
{
	jmp_buf escape;

	builder->escape = &escape;
	if (setjmp(escape))
		return NULL;
	return compile(builder, format, source, before, after);
}

const struct program *program_compile(struct builder *builder, struct view print_fmt,
                                      enum quoting quoting, const char *before, const char *after)
{
	const struct program *program = NULL;
	char first_problem[sizeof(builder->problem)] = "it has no quoted format string";
	size_t budget = RETRY_BUDGET + 2 * print_fmt.size;
	unsigned tries = 0;

	if (quoting == QUOTED_C)
		return try_compile(builder, NULL, print_fmt, before, after);
	/* Nothing marks which quote ends the string: it is the first that leaves good arguments. */
	for (size_t end = 1; !program && end < print_fmt.size && print_fmt.data[0] == '"'; end++) {
		struct view format = { print_fmt.data + 1, end - 1 },
			    rest = view_after(print_fmt, end + 1);

		if (print_fmt.data[end] != '"' || (rest.size && rest.data[0] != ','))
			continue;
		if (++tries * print_fmt.size > budget)
			break;
		program = try_compile(builder, &format, rest, before, after);
		if (tries == 1)
			memcpy(first_problem, builder->problem, sizeof(first_problem));
	}
	memcpy(builder->problem, first_problem, sizeof(first_problem));
	return program;
}
