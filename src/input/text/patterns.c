#include "input/text/patterns.h"

#include <fnmatch.h>

#include "base/lines.h"

#define MAX_TRIES 64 /* of places where a line's strings could end */

static struct view name_before(struct view literal)
{
	while (literal.size && !is_word(literal.data[literal.size - 1]))
		literal.size--;
	size_t start = literal.size;

	while (start && is_word(literal.data[start - 1]))
		start--;
	return view_after(literal, start);
}

static const struct pattern_step *compile(const char *pattern, struct arena *arena)
{
	struct view rest = view_of(pattern);
	size_t count = 1;

	for (const char *at = pattern; *at; at++)
		count += *at == '%';
	struct pattern_step *steps = arena_alloc(arena, count * sizeof(*steps));

	for (size_t i = 0; steps && take_until(&rest, '%', &steps[i].literal) && rest.size; i++) {
		struct pattern_step *step = &steps[i];

		step->name = name_before(step->literal);
		if (take_prefix(&rest, "{"))
			take_until(&rest, '}', &step->name);
		while (shown_kinds[step->type].letter != *rest.data)
			step->type++;
		rest = view_after(rest, 1);
	}
	return steps;
}

const struct patterns *patterns_compile(struct arena *arena)
{
	struct patterns *all = arena_alloc(arena, known_event_count * sizeof(*all));

	for (size_t i = 0; all && i < known_event_count; i++) {
		all[i].event = &known_events[i];
		for (size_t j = 0; j < MAX_SPELLINGS && known_events[i].spellings[j]; j++) {
			all[i].spellings[j] = compile(known_events[i].spellings[j], arena);
			if (!all[i].spellings[j])
				return NULL;
		}
	}
	return all;
}

HOT_INLINE bool take_literal(struct view *rest, struct view literal)
{
	if (rest->size < literal.size ||
	    (literal.size && memcmp(rest->data, literal.data, literal.size) != 0))
		return false;
	*rest = view_after(*rest, literal.size);
	return true;
}

struct matcher {
	struct view left;
	unsigned tries;
};

static bool match(struct matcher *matcher, const struct pattern_step *step, struct view rest,
                  struct text_value *value);

/* A string is the shortest after which the rest matches. The last takes all that is left. */
static bool match_string(struct matcher *matcher, const struct pattern_step *step, struct view rest,
                         struct text_value *value)
{
	const struct pattern_step *next = step + 1;

	if (!next->literal.size) {
		value->text = rest;
		matcher->left = view_after(rest, rest.size);
		return true;
	}
	for (size_t size = 0; size < rest.size && matcher->tries < MAX_TRIES; size++) {
		if (rest.data[size] != *next->literal.data)
			continue;
		value->text = (struct view){ rest.data, size };
		if (match(matcher, next, view_after(rest, size), value + 1))
			return true;
	}
	return false;
}

static bool match(struct matcher *matcher, const struct pattern_step *step, struct view rest,
                  struct text_value *value)
{
	if (!take_literal(&rest, step->literal))
		return false;
	matcher->tries++;
	for (; step->name.size; value++) {
		value->name = step->name;
		value->types = TYPES(step->type);
		if (step->type >= SHOWN_COMM || step->type == SHOWN_KERNEL_TEXT)
			return match_string(matcher, step, rest, value);
		if (!take_value(&rest, step->type, value))
			return false;
		while (UNLIKELY(rest.size > 1 && memcmp(rest.data, "  ", 2) == 0))
			rest = view_after(rest, 1);
		if (!take_literal(&rest, (++step)->literal))
			return false;
	}
	matcher->left = rest;
	return !rest.size || *rest.data == ' ' || *rest.data == ',' || *rest.data == '\n';
}

const struct pattern_step *patterns_match(const struct patterns *patterns, struct view *body,
                                          struct text_values *values)
{
	for (size_t i = 0; i < MAX_SPELLINGS && patterns->spellings[i]; i++) {
		const struct pattern_step *steps = patterns->spellings[i];
		struct matcher matcher = { 0 };

		if (!match(&matcher, steps, *body, values->items))
			continue;
		for (values->count = 0; steps[values->count].name.size;)
			values->count++;
		*body = matcher.left;
		return steps;
	}
	return NULL;
}

const struct patterns *patterns_find(const struct patterns *all, const char *name, struct view body)
{
	struct text_values values;

	for (const struct patterns *row = all; row < all + known_event_count; row++) {
		struct view rest = body;

		if (fnmatch(row->event->names, name, FNM_EXTMATCH) == 0 &&
		    (*row->event->names != '*' || patterns_match(row, &rest, &values)))
			return row;
	}
	return NULL;
}

bool patterns_begin(const struct patterns *patterns, struct view body)
{
	const struct pattern_step *first = patterns->spellings[0];

	return first && first->type == SHOWN_COMM && take_literal(&body, first->literal);
}
