/*
 * The kernel's filter syntax (Documentation/trace/events.rst), compiled for each event to the same
 * nodes as a print fmt. A comparison with a field that the event lacks is unknown: it never makes
 * a record match, and neither does its negation.
 *
 * If memory runs out, each function tells the contents so.
 */
#include "stream/select/comparison.h"
#include "stream/select/select.h"

static const struct {
	const char *text;
	enum op op;
} relations[] = {
	{ "==", OP_EQUAL },         { "!=", OP_NOT_EQUAL }, { "<=", OP_LESS_EQUAL },
	{ ">=", OP_GREATER_EQUAL }, { "<", OP_LESS },       { ">", OP_GREATER },
	{ "&", OP_BIT_AND },        { "~", OP_TEST },
};

struct filter_parser {
	struct builder builder;
	/* If set, it gets each comparison in place of comparison_bind(). NULL means unknown. */
	const struct node *(*check)(struct filter_parser *parser,
	                            const struct comparison *comparison);
	const struct ftd_selection *selection; /* for `check` */
	struct view rest;
	unsigned depth;
	struct view unseen;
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

static struct view take_run(struct filter_parser *parser, const char *stops)
{
	parser->rest = trim(parser->rest);
	struct view run = { parser->rest.data, 0 };

	while (run.size < parser->rest.size && !is_space(run.data[run.size]) &&
	       !strchr(stops, run.data[run.size]) && !starts_with(run.data + run.size, "||"))
		run.size++;
	parser->rest = view_after(parser->rest, run.size);
	return run;
}

/* A single bar is part of a word, as between the names of flags. A list of CPUs may have spaces. */
static struct view take_bare_value(struct filter_parser *parser)
{
	struct view rest = trim(parser->rest);
	const char *brace = starts_with(rest.data, "CPUS{") ? strchr(rest.data, '}') : NULL;

	if (!brace)
		return take_run(parser, "()&=<>");
	parser->rest = view_after(rest, (size_t)(brace + 1 - rest.data));
	return (struct view){ rest.data, (size_t)(brace + 1 - rest.data) };
}

static struct comparison parse_comparison(struct filter_parser *parser)
{
	struct comparison found = { .field = take_run(parser, "=!<>&~|().\"'") };

	if (!found.field.size)
		expected(parser, "a field");
	found.user_string = take_prefix(&parser->rest, ".ustring");
	found.in_function = take_prefix(&parser->rest, ".function");
	for (size_t i = 0; !found.relation && i < ARRAY_SIZE(relations); i++) {
		found.relation = take(parser, relations[i].text) ? relations[i].text : NULL;
		found.op = relations[i].op;
	}
	if (!found.relation || (found.op == OP_BIT_AND && take(parser, "&")))
		expected(parser, "one of == != < <= > >= & ~");
	found.quoted = take(parser, "\"") || take(parser, "'");
	if (found.quoted) {
		char quote = parser->rest.data[-1];

		if (!memchr(parser->rest.data, quote, parser->rest.size))
			expected(parser, "a closing quote");
		take_until(&parser->rest, quote, &found.value);
	} else if (!(found.value = take_bare_value(parser)).size) {
		expected(parser, "a value");
	}
	return found;
}

static _Noreturn void fits_no_field(struct filter_parser *parser,
                                    const struct comparison *comparison)
{
	build_fail(&parser->builder, "'%.*s %s %.*s' fits no field: %s",
	           (int)MIN(comparison->field.size, 32), comparison->field.data,
	           comparison->relation, (int)MIN(comparison->value.size, 32),
	           comparison->value.data,
	           comparison->user_string ? "the string that it points to was not recorded"
	           : comparison->op == OP_BIT_AND
	                   ? "& takes a number, the name of a flag, or a list like CPUS{0-3,8}"
	                   : "numbers take numbers, and strings take == != ~");
}

/* Events whose text names the field go first, so that few formats have to be parsed. */
static const struct node *check_comparison(struct filter_parser *parser,
                                           const struct comparison *comparison)
{
	const struct catalog *catalog = parser->selection->capture->catalog;
	const bool *events = parser->selection->events;
	const char *name = build_text(&parser->builder, comparison->field).data;
	bool has_field = false;

	for (size_t i = 0; i < 2 * catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i % catalog->count];

		if ((events && !events[event->index]) ||
		    event_mentions(event, name) != (i == event->index))
			continue;
		parser->builder.event = event;
		parser->builder.cost = 0; /* the limit is for each event */
		has_field |= comparison_finds(event, comparison->field);
		/* The stand-in is as tall as any comparison, so the check meets the same limits. */
		if (comparison_bind(&parser->builder, comparison))
			return BUILD(&parser->builder, OP_CPU, INT_TYPE, .height = 8);
	}
	if (has_field)
		fits_no_field(parser, comparison);
	struct suggestion suggestion = { .wanted = comparison->field };

	suggest_fields(&suggestion, catalog, events);
	build_fail(&parser->builder, "no %sevent has a field '%.48s'; did you mean '%s'?",
	           events ? "selected " : "", name, suggestion.best);
}

static const struct node *note_if_unseen(struct filter_parser *parser,
                                         const struct comparison *comparison)
{
	FOR_EACH_EVENT(event, parser->selection->capture->catalog) {
		if (parser->selection->seen[event->index] &&
		    comparison_finds(event, comparison->field))
			return NULL;
	}
	if (!parser->unseen.size)
		parser->unseen = comparison->field;
	return NULL;
}

static const struct node *parse_either(struct filter_parser *parser);

static const struct node *parse_term(struct filter_parser *parser)
{
	struct builder *builder = &parser->builder;
	const struct node *node = NULL;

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

		node = parser->check ? parser->check(parser, &comparison)
		                     : comparison_bind(builder, &comparison);
	}
	parser->depth--;
	return node ? node : build_unknown(builder, view_of("no such field"), FTD_UNKNOWN_OTHER);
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

static const void *parse_filter(void *context)
{
	struct filter_parser *parser = context;
	const struct node *node = parse_either(parser);

	if (trim(parser->rest).size)
		expected(parser, "&& or ||");
	return node;
}

bool select_by_filter(struct ftd_selection *selection, const char *text, struct ftd_error *error)
{
	const struct catalog *catalog = selection->capture->catalog;
	CLEANUP(arena_free) struct arena arena = { 0 };

	if (!text)
		return true;
	selection->where = arena_copy(&selection->arena, view_of(text));
	selection->seen = arena_alloc(&selection->arena, catalog->count * sizeof(*selection->seen));
	if (!selection->where || !selection->seen)
		return error_no_memory(error);
	struct filter_parser parser = { builder_for(catalog->events, &arena), check_comparison,
		                        selection, .rest = view_of(text) };
	bool is_good = build_try(&parser.builder, parse_filter, &parser);

	if (!contents_check_memory(catalog->contents, error))
		return false;
	if (!is_good)
		return error_set(error, FTD_ERR_USAGE, "in the filter '%.200s': %s", text,
		                 parser.builder.problem);
	return true;
}

const struct node *filter_compile(const struct ftd_event *event, const char *text,
                                  struct arena *arena, bool *reads_comm)
{
	struct filter_parser parser = { builder_for(event, arena), .rest = view_of(text) };
	const struct node *filter = build_try(&parser.builder, parse_filter, &parser);

	*reads_comm = parser.builder.reads_comm;
	return filter;
}

void selection_warn_of_filter(const struct ftd_selection *selection)
{
	struct catalog *catalog = selection->capture->catalog;
	CLEANUP(arena_free) struct arena arena = { 0 };

	if (!selection->where)
		return;
	struct filter_parser parser = { builder_for(catalog->events, &arena), note_if_unseen,
		                        selection, .rest = view_of(selection->where) };

	build_try(&parser.builder, parse_filter, &parser);
	if (parser.unseen.size)
		contents_warn(
			catalog->contents,
			"none of the selected records has the field '%.*s'; was its event enabled?",
			(int)MIN(parser.unseen.size, 64), parser.unseen.data);
}
