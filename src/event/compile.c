/* Print fmts to programs. */
#include "event/expr/parser.h"
#include "event/program.h"

/* Bounds the text that is parsed again while looking for the end of a format string. */
#define RETRY_BUDGET (256U << 10)

static const struct node *take_argument(struct builder *builder, struct node_list *args)
{
	if (!args->count)
		build_fail(builder, "the format string has more conversions than arguments");
	args->count--;
	return *args->items++;
}

static void add_conversion(struct builder *builder, struct step *step, struct view *format,
                           struct node_list *args)
{
	if (!spec_parse(format, builder->machine, &step->spec))
		build_fail(builder, "a conversion is unknown, or wider than the limit");
	step->width = step->spec.width_is_argument ? take_argument(builder, args) : NULL;
	step->precision = step->spec.precision_is_argument ? take_argument(builder, args) : NULL;
	step->value = take_argument(builder, args);
	const struct type *type = &step->value->type;

	/* phys_addr_t and dma_addr_t vary with the configuration; the argument shows their size. */
	if (step->spec.suffix[0] == 'a' && type_has_elements(type) &&
	    type->element->kind == TYPE_INTEGER)
		step->spec.size = (uint8_t)type->element->size;
}

struct program *program_new(struct builder *builder, size_t count)
{
	static const char nothing[READ_SLACK];
	size_t size = sizeof(struct program) + (count + 1) * sizeof(struct step);
	struct program *program = build_keep(builder, size);

	program->steps[count].literal.data = nothing;
	return program;
}

const struct program *program_build(struct builder *builder, struct view format,
                                    struct node_list args)
{
	build_spend(builder, args.count * sizeof(struct step));
	struct program *program = program_new(builder, args.count);
	char *literal = build_alloc(builder, format.size + READ_SLACK);
	struct step *step = program->steps;

	for (step->literal.data = literal; format.size;) {
		char c = format.data[0];

		format = view_after(format, 1);
		if (c == '%' && !take_prefix(&format, "%")) {
			add_conversion(builder, step, &format, &args);
			step = &program->steps[++program->count];
			step->literal.data = literal;
		} else {
			*literal++ = c;
			step->literal.size++;
		}
	}
	program_plan(program->steps);
	return program;
}

struct compilation {
	struct builder *builder;
	const char *before;
	struct view format; /* if its data is NULL, `text` starts with it */
	struct view text;
};

static const void *compile_print_fmt(void *context)
{
	const struct compilation *job = context;
	struct parser parser = { job->builder, .token = first_token(job->text) };
	struct view format = job->format.data ? job->format : parse_format_string(&parser);

	if (!at_token(&parser, ""))
		expect(&parser, ",");
	format = build_printf(parser.builder, "%s%.*s\n", job->before, (int)format.size,
	                      format.data);
	return program_build(parser.builder, format, parse_arguments(&parser, ""));
}

const struct program *program_compile(struct builder *builder, struct view print_fmt,
                                      bool has_escapes, const char *before)
{
	struct compilation job = { builder, before, .text = print_fmt };
	char first_problem[sizeof(builder->problem)] = "it has no quoted format string";
	const struct program *program = NULL;
	size_t tries = 0;

	if (has_escapes)
		return build_try(builder, compile_print_fmt, &job);
	/* Nothing marks which quote ends the string: it is the first that leaves good arguments. */
	for (size_t end = 1; !program && end < print_fmt.size && print_fmt.data[0] == '"'; end++) {
		job.format = (struct view){ print_fmt.data + 1, end - 1 };
		job.text = view_after(print_fmt, end + 1);
		if (print_fmt.data[end] != '"' || (job.text.size && job.text.data[0] != ','))
			continue;
		if (++tries * print_fmt.size > RETRY_BUDGET + 2 * print_fmt.size)
			break;
		program = build_try(builder, compile_print_fmt, &job);
		if (tries == 1)
			memcpy(first_problem, builder->problem, sizeof(first_problem));
	}
	memcpy(builder->problem, first_problem, sizeof(first_problem));
	return program;
}

static const void *compile_own(void *context)
{
	const struct compilation *job = context;
	struct parser parser = { .builder = job->builder };
	char *format = build_alloc(parser.builder, job->text.size), *at = format;
	struct node_list args = { 0 };

	for (struct view rest = job->text; rest.size; rest = view_after(rest, 1)) {
		if (!take_prefix(&rest, "${")) {
			*at++ = rest.data[0];
			continue;
		}
		parser.token = first_token(rest);
		node_list_add(parser.builder, &args, parse_assignment(&parser));
		rest = view_after(rest, (size_t)(parser.token.text.data - rest.data));
		expect(&parser, "}");
	}
	return program_build(parser.builder, (struct view){ format, (size_t)(at - format) }, args);
}

const struct program *program_compile_own(struct builder *builder, const char *format)
{
	struct compilation job = { builder, .text = view_of(format ? format : "") };

	return format ? build_try(builder, compile_own, &job) : NULL;
}
