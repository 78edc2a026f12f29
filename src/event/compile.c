/* Print fmts to programs, with the quickest way to run each step, and what they lack. */
#include "event/expr/parser.h"
#include "event/program.h"

/* Bounds the text that is parsed again while looking for the end of a format string. */
#define RETRY_BUDGET (256U << 10)

static uint64_t mask_of(uint32_t size)
{
	return extend(UINT64_MAX, size, false);
}

static uint32_t size_at(const struct integer_place *place)
{
	return 8 - place->right / 8U;
}

/* The fewest digits that it prints; 0 if it may print more than digits. */
static uint32_t least_digits(const struct spec *spec)
{
	if (spec->plus || spec->space || spec->alternate ||
	    (spec->width > 1 && (spec->left || !spec->zero)))
		return 0;
	return (uint32_t)MAX(MAX(spec->width, spec->precision), 1);
}

static void plan_number(struct step *step)
{
	const struct integer_place *place = &step->value->place;
	const struct spec *spec = &step->spec;
	bool is_decimal = spec->conversion == CONVERT_DECIMAL;
	uint32_t digits = least_digits(spec);

	if (place->big_endian || !digits || digits > (is_decimal ? 8 : 16))
		return;
	bool has_sign = size_at(place) < spec->size ? place->is_signed : spec->is_signed;

	step->shape = is_decimal ? STEP_DECIMAL : STEP_HEX;
	step->offset = place->offset;
	step->mask = mask_of(MIN(size_at(place), spec->size));
	step->most = step->mask >> has_sign;
	step->count = digits;
}

static void plan_string(struct step *step)
{
	const struct ftd_field *field = step->value->field;

	if (!field_is_dynamic(field))
		step->shape = STEP_STRING;
	else if (field->storage == STORED_DATA_LOC && !field->place.big_endian &&
	         !step->value->index)
		step->shape = STEP_LOCATED_STRING;
	step->offset = field->offset;
}

static void plan_step(struct step *step)
{
	enum conversion conversion = step->spec.conversion;

	step->shape = STEP_GENERAL;
	if (step->width || step->precision)
		return;
	if (step->value->op == OP_FIELD && conversion <= CONVERT_HEX)
		plan_number(step);
	else if (step->value->op == OP_FIELD_ADDRESS && conversion == CONVERT_STRING &&
	         !step->spec.decorated)
		plan_string(step);
}

/* The integer field that alone decides the step's text; NULL if there is none. */
static const struct ftd_field *key_of(const struct step *step)
{
	struct field_set inputs = step->value->inputs;

	return inputs.has_more || step->width || step->precision ? NULL : inputs.first;
}

/* A wide field may be an address or a time, whose values never repeat. */
static bool is_worth_remembering(const struct step *step, const struct ftd_field *key)
{
	if (step->spec.conversion == CONVERT_POINTER)
		return !step->spec.is_address;
	if (step->spec.conversion == CONVERT_STRING && step->value->field)
		return true;
	return step->value->is_slow || (step->value->op != OP_FIELD && key->size <= 4);
}

/* Caches the steps from `first` on that depend on one field. Returns their count, at least 1. */
static uint32_t plan_cached_steps(struct step *first)
{
	const struct ftd_field *key = key_of(first);
	bool is_worth_it = false;
	uint32_t count = 0;

	for (const struct step *step = first; key && step->value && key_of(step) == key; step++) {
		is_worth_it |= is_worth_remembering(step, key);
		count++;
	}
	if (is_worth_it) {
		first->shape = STEP_REMEMBERED;
		first->offset = key->offset;
		first->mask = mask_of(key->size);
		first->count = count;
	}
	return MAX(count, 1);
}

void program_plan(struct step *steps)
{
	for (struct step *step = steps; step->value; step++)
		plan_step(step);
	while (steps->value)
		steps += plan_cached_steps(steps);
}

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
	format = view_of(BUILD_PRINTF(parser.builder, "%s%.*s\n", job->before, (int)format.size,
	                              format.data));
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

static void add_lack(struct lacks *lacks, struct view name, enum ftd_unknown cause)
{
	for (size_t i = 0; i < lacks->count; i++) {
		if (view_equal(lacks->items[i].name, name))
			return;
	}
	if (lacks->count < MAX_LACKS)
		lacks->items[lacks->count++] = (struct lack){ name, cause };
}

static void find_lacks(struct lacks *lacks, const struct node *node)
{
	/* The kernel's room to write in is no value, and a local may get its value later. */
	if (!node || node->type.kind == TYPE_VOID ||
	    (node->op == OP_ASSIGN && node_is_unknown(node->a) &&
	     node->a->constant.cause == FTD_UNKNOWN_OTHER))
		return;
	if (node_is_unknown(node))
		add_lack(lacks, value_string(node->constant), node->constant.cause);
	else if (node->op == OP_CALL && !node->call.helper)
		add_lack(lacks, node->name, node->cause);
	else if ((node->op == OP_FLAGS || node->op == OP_SYMBOLIC) && node->table.unknown.size)
		add_lack(lacks, node->table.unknown, FTD_UNKNOWN_TYPE);
	find_lacks(lacks, node->a);
	find_lacks(lacks, node->b);
	find_lacks(lacks, node->c);
	for (size_t i = 0; i < node->list.count; i++)
		find_lacks(lacks, node->list.items[i]);
}

struct lacks program_lacks(const struct program *program)
{
	struct lacks lacks = { 0 };

	for (size_t i = 0; program && i < program->count; i++) {
		find_lacks(&lacks, program->steps[i].width);
		find_lacks(&lacks, program->steps[i].precision);
		find_lacks(&lacks, program->steps[i].value);
	}
	return lacks;
}
