#include "stream/filter.h"

#include <stdio.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "stream/selection.h"

enum relation {
	EQUAL,
	NOT_EQUAL,
	AT_MOST,
	AT_LEAST,
	LESS,
	GREATER,
	HAS_BITS,
	MATCHES,
	RELATIONS
};

static const char *const relation_names[RELATIONS] = { "==", "!=", "<=", ">=", "<", ">", "&", "~" };

struct comparison {
	struct span field, value;
	enum relation relation;
	bool quoted;
	bool in_function; /* field.function == name */
};

struct filter_parser {
	struct builder builder; /* with no event, it checks each comparison against the catalog */
	struct catalog *catalog;
	const bool *events;
	struct span rest;
	unsigned depth;
	bool reads_comm; /* the name of the record's task */
	jmp_buf escape;
};

static bool take(struct filter_parser *parser, const char *text)
{
	parser->rest = trim(parser->rest);
	return take_prefix(&parser->rest, text);
}

static _Noreturn void expected(struct filter_parser *parser, const char *what)
{
	parser->rest = trim(parser->rest);
	if (!parser->rest.size)
		build_fail(&parser->builder, "expected %s at the end", what);
	build_fail(&parser->builder, "expected %s before '%.*s'", what,
	           (int)MIN(parser->rest.size, 24), parser->rest.data);
}

static struct span take_run(struct filter_parser *parser, const char *stops)
{
	struct span run = { trim(parser->rest).data, 0 };

	parser->rest = trim(parser->rest);
	while (run.size < parser->rest.size && !is_space(run.data[run.size]) &&
	       !strchr(stops, run.data[run.size]))
		run.size++;
	parser->rest = span_after(parser->rest, run.size);
	return run;
}

static struct comparison parse_comparison(struct filter_parser *parser)
{
	struct comparison found = { .field = take_run(parser, "=!<>&~|().\"'") };

	if (!found.field.size)
		expected(parser, "a field");
	found.in_function = take_prefix(&parser->rest, ".function");
	while (found.relation < RELATIONS && !take(parser, relation_names[found.relation]))
		found.relation++;
	if (found.relation == RELATIONS || (found.relation == HAS_BITS && take(parser, "&")))
		expected(parser, "one of == != < <= > >= & ~");
	found.quoted = take(parser, "\"") || take(parser, "'");
	if (found.quoted) {
		char quote = parser->rest.data[-1];

		if (!memchr(parser->rest.data, quote, parser->rest.size))
			expected(parser, "a closing quote");
		take_until(&parser->rest, quote, &found.value);
	} else if (!(found.value = take_run(parser, "()&|=<>")).size) {
		expected(parser, "a value");
	}
	return found;
}

static bool names_task(struct span name)
{
	return span_is(name, "comm") || span_is(name, "COMM") || span_is(name, "common_comm");
}

static const struct node *find_subject(struct builder *builder, struct span name,
                                       const struct ftd_field **field)
{
	*field = layout_find(event_layout(builder->event), name);
	if (*field)
		return build_field(builder, *field);
	if (span_is(name, "cpu") || span_is(name, "CPU") || span_is(name, "common_cpu"))
		return build_node(builder, (struct node){ .op = OP_CONTEXT,
		                                          .type = int_type(),
		                                          .index = CONTEXT_CPU });
	if (names_task(name))
		return build_node(builder, (struct node){ .op = OP_CONTEXT,
		                                          .type = string_type(builder),
		                                          .index = CONTEXT_COMM });
	return NULL;
}

static const struct node *wide_number(struct builder *builder, uint64_t value)
{
	return build_number(builder, integer_type(8, false), value);
}

static const struct node *in_range(struct builder *builder, const struct node *subject,
                                   uint64_t first, uint64_t last)
{
	return build_binary(
		builder, OP_AND,
		build_binary(builder, OP_LESS_EQUAL, wide_number(builder, first), subject),
		build_binary(builder, OP_LESS_EQUAL, subject, wide_number(builder, last)));
}

static const struct node *in_function(struct builder *builder, const struct node *subject,
                                      struct span name)
{
	struct address_range range = symbols_range_of(&builder->facts->symbols, name);

	if (!range.end)
		build_fail(builder, "kallsyms has no function '%.*s'", (int)MIN(name.size, 64),
		           name.data);
	return in_range(builder, subject, range.start, range.end - 1);
}

/* `list` is what follows "CPUS{". NULL if it is malformed. */
static const struct node *in_cpu_list(struct builder *builder, const struct node *subject,
                                      struct span list)
{
	const struct node *found = NULL;
	struct number_range range;
	struct span item;

	if (!list.size || list.data[--list.size] != '}')
		return NULL;
	while (take_until(&list, ',', &item)) {
		if (!number_range_parse(&range, item))
			return NULL;
		const struct node *within = in_range(builder, subject, range.first, range.last);

		found = found ? build_binary(builder, OP_OR, found, within) : within;
	}
	return found;
}

/* `field.function == name` and `field & CPUS{0-3}`. */
static const struct node *compare_to_set(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject, struct span set)
{
	if (comparison->relation > NOT_EQUAL && comparison->relation != HAS_BITS)
		return NULL;
	const struct node *found = comparison->in_function ? in_function(builder, subject, set)
	                                                   : in_cpu_list(builder, subject, set);

	return found && comparison->relation == NOT_EQUAL ? build_not(builder, found) : found;
}

static const struct node *compare_number(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject)
{
	static const enum op ops[] = { OP_EQUAL, OP_NOT_EQUAL, OP_LESS_EQUAL, OP_LESS_EQUAL,
		                       OP_LESS,  OP_LESS,      OP_BIT_AND };
	struct type type = subject->type, wide = integer_type(8, type.is_signed);
	struct span text = comparison->value;
	uint64_t value;

	subject = build_cast(builder, subject, wide);
	if (comparison->in_function || take_prefix(&text, "CPUS{"))
		return compare_to_set(builder, comparison, subject, text);
	bool negative = take_prefix(&text, "-"),
	     is_hex = text.size > 1 && (text.data[1] | 0x20) == 'x';

	if (comparison->relation == MATCHES || !take_c_number(&text, &value) || text.size)
		return NULL;
	/* -1 for an unsigned field, and 0xffffffff for an int, mean those bits of the field. */
	if (negative)
		value = type.is_signed ? -value : extend(-value, type.size, false);
	else if (is_hex && value == extend(value, type.size, false))
		value = extend(value, type.size, type.is_signed);
	const struct node *number = build_number(builder, wide, value);
	bool swapped = comparison->relation == AT_LEAST || comparison->relation == GREATER;

	return build_binary(builder, ops[comparison->relation], swapped ? number : subject,
	                    swapped ? subject : number);
}

static const struct node *compare_string(struct builder *builder,
                                         const struct comparison *comparison,
                                         const struct node *subject, const struct ftd_field *field)
{
	struct span pattern = comparison->value;
	bool negated = comparison->relation == MATCHES ? take_prefix(&pattern, "!")
	                                               : comparison->relation == NOT_EQUAL;
	struct node_list args = { 0 };

	if (comparison->relation > NOT_EQUAL && comparison->relation != MATCHES)
		return NULL;
	node_list_add(builder, &args, subject);
	if (field && field->kind == FTD_FIELD_INTEGER) {
		subject = build_call(builder, span_of("ftd_string_at"), &args);
		args = (struct node_list){ 0 };
		node_list_add(builder, &args, subject);
	}
	node_list_add(builder, &args,
	              field && field->storage != STORED_INLINE
	                      ? build_node(builder, (struct node){ .op = OP_FIELD_LENGTH,
	                                                           .type = int_type(),
	                                                           .field = field })
	                      : wide_number(builder, field && field->kind != FTD_FIELD_INTEGER
	                                                     ? field->size
	                                                     : UINT32_MAX));
	node_list_add(builder, &args, build_string(builder, pattern));
	const struct node *node = build_call(
		builder, span_of(comparison->relation == MATCHES ? "ftd_matches" : "ftd_equals"),
		&args);

	return negated ? build_not(builder, node) : node;
}

/* NULL if the event lacks the field, or the field cannot be compared in that way. */
static const struct node *bind(struct builder *builder, const struct comparison *comparison,
                               bool *has_field)
{
	const struct ftd_field *field;
	const struct node *subject = find_subject(builder, comparison->field, &field), *node = NULL;

	if (!subject)
		return NULL;
	*has_field = true;
	bool is_number =
		field ? field->kind == FTD_FIELD_INTEGER : subject->type.kind == TYPE_INTEGER;
	bool is_string =
		!is_number || (field && field->is_pointer && strstr(field->declared_type, "char"));

	if (is_number && !comparison->quoted)
		node = compare_number(builder, comparison, subject);
	if (!node && is_string && !comparison->in_function)
		node = compare_string(builder, comparison, subject, field);
	return node;
}

static _Noreturn void no_such_field(struct filter_parser *parser, struct span name)
{
	struct suggestion suggestion = { .wanted = name };

	for (size_t i = 0; i < parser->catalog->count; i++) {
		const struct layout *layout = !parser->events || parser->events[i]
		                                      ? event_layout(&parser->catalog->events[i])
		                                      : NULL;

		for (size_t j = 0; layout && j < layout->count; j++)
			suggest(&suggestion, layout->fields[j].name);
	}
	build_fail(&parser->builder, "no %sevent has a field '%.*s'; did you mean '%s'?",
	           parser->events ? "selected " : "", (int)MIN(name.size, 48), name.data,
	           suggestion.best);
}

/* Events whose text names the field go first, so that few formats have to be parsed. */
static void check_comparison(struct filter_parser *parser, const struct comparison *comparison)
{
	const char *name = build_text(&parser->builder, comparison->field).data;
	bool has_field = false, suits = false;

	for (size_t i = 0; !suits && i < 2 * parser->catalog->count; i++) {
		const struct ftd_event *event =
			&parser->catalog->events[i % parser->catalog->count];

		if ((parser->events && !parser->events[event->index]) ||
		    event_mentions(event, name) != (i == event->index))
			continue;
		parser->builder.event = event;
		parser->builder.cost = 0; /* the limit is for each event */
		suits = bind(&parser->builder, comparison, &has_field);
	}
	parser->builder.event = NULL;
	if (!has_field)
		no_such_field(parser, comparison->field);
	if (!suits)
		build_fail(
			&parser->builder,
			"'%.40s %s %.*s' fits no field: numbers take numbers, and strings take == != ~",
			name, relation_names[comparison->relation],
			(int)MIN(comparison->value.size, 40), comparison->value.data);
}

static const struct node *parse_either(struct filter_parser *parser);

static const struct node *parse_term(struct filter_parser *parser)
{
	struct builder *builder = &parser->builder;
	const struct node *node = NULL;
	bool has_field;

	if (++parser->depth > MAX_EXPRESSION_DEPTH)
		build_fail(builder, "it nests deeper than the limit of %d", MAX_EXPRESSION_DEPTH);
	if (take(parser, "!")) {
		node = build_not(builder, parse_term(parser));
	} else if (take(parser, "(")) {
		node = parse_either(parser);
		if (!take(parser, ")"))
			expected(parser, "')'");
	} else {
		struct comparison comparison = parse_comparison(parser);

		if (builder->event) {
			node = bind(builder, &comparison, &has_field);
			parser->reads_comm |=
				names_task(comparison.field) &&
				!layout_find(event_layout(builder->event), comparison.field);
		} else {
			check_comparison(parser, &comparison);
			/* As tall as any comparison, and no constant, so that the check meets the
			 * same limits. */
			node = build_node(builder,
			                  (struct node){ .op = OP_CONTEXT, .type = int_type() });
			for (unsigned height = 0; height < 8; height++)
				node = build_not(builder, node);
		}
	}
	parser->depth--;
	return node ? node : build_unknown(builder, span_of("no such field"));
}

static const struct node *parse_both(struct filter_parser *parser)
{
	const struct node *node = parse_term(parser);

	while (take(parser, "&&"))
		node = build_binary(&parser->builder, OP_AND, node, parse_term(parser));
	return node;
}

static const struct node *parse_either(struct filter_parser *parser)
{
	const struct node *node = parse_both(parser);

	while (take(parser, "||"))
		node = build_binary(&parser->builder, OP_OR, node, parse_both(parser));
	return node;
}

static const struct node *parse_filter(struct filter_parser *parser)
{
	parser->builder.facts = parser->catalog->facts;
	parser->builder.machine = &parser->catalog->facts->machine;
	parser->builder.escape = &parser->escape;
	if (setjmp(parser->escape))
		return NULL;
	const struct node *node = parse_either(parser);

	if (trim(parser->rest).size)
		expected(parser, "&& or ||");
	return node;
}

bool filter_check(struct catalog *catalog, const bool *events, const char *text,
                  struct ftd_error *error)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct filter_parser parser = {
		.builder.arena = &arena, .catalog = catalog, .events = events, .rest = span_of(text)
	};

	return parse_filter(&parser) ||
	       error_set(error, FTD_ERR_USAGE, "in the filter '%.200s': %s", text,
	                 parser.builder.problem);
}

const struct node *filter_compile(const struct ftd_event *event, const char *text,
                                  struct arena *arena, bool *reads_comm)
{
	struct filter_parser parser = { .builder = { .arena = arena, .event = event },
		                        .catalog = event->catalog,
		                        .rest = span_of(text) };

	const struct node *filter = parse_filter(&parser);

	*reads_comm = parser.reads_comm;
	return filter;
}
