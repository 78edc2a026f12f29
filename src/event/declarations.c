/*
 * The one file that uses libtraceevent. Its parser trusts its input, so it is handed a tidied copy
 * that has only declarations of a plain shape.
 */
#include "event/declarations.h"

#include <pthread.h>
#include <traceevent/event-parse.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "base/text.h"

/* libtraceevent takes quadratic time over a type's words. */
#define MAX_DECLARATOR_SIZE 512

/* libtraceevent keeps its lexer in globals. This guards those; it holds no state of ours. */
static pthread_mutex_t traceevent_lock = PTHREAD_MUTEX_INITIALIZER;

/* Steps over "(...)" or "[...]", with whatever nests in it. */
static bool skip_group(struct span *rest, struct span *inside)
{
	size_t depth = 0;

	for (size_t i = 0; i < rest->size; i++) {
		depth += rest->data[i] == '(' || rest->data[i] == '[';
		depth -= rest->data[i] == ')' || rest->data[i] == ']';
		if (!depth) {
			*inside = (struct span){ rest->data + 1, i ? i - 1 : 0 };
			*rest = span_after(*rest, i + 1);
			return i;
		}
	}
	return false;
}

/* Writes "TYPE NAME" or "TYPE NAME[N]", wherever the brackets were and whatever they held. */
static bool tidy_declarator(struct span rest, struct text *out)
{
	bool is_array = false, after_word = false;
	uint64_t length = 0;
	struct span inside;
	size_t start = text_size(out);
	unsigned words = 0;

	while ((rest = trim(rest)).size) {
		size_t size = 0;

		if (take_prefix(&rest, "__attribute__")) {
			if (!skip_group(&rest, &inside))
				return false;
		} else if (rest.data[0] == '[' || rest.data[0] == '(') {
			is_array |= rest.data[0] == '[';
			if (!skip_group(&rest, &inside))
				return false;
			if (!take_number(&inside, 10, &length) || inside.size ||
			    length > MAX_PAGE_SIZE)
				length = 0;
		} else if (words && take_prefix(&rest, "*")) {
			text_puts(out, " *");
			after_word = false;
		} else {
			while (size < rest.size && is_word(rest.data[size]))
				size++;
			/* The lexer swaps mac80211's ..._PR_FMT macros for strings, and leaks them.
			 */
			if (!size || is_digit(rest.data[0]) ||
			    memmem(rest.data, size, "_PR_FMT", 7))
				return false;
			text_printf(out, "%s%.*s", words++ ? " " : "", (int)size, rest.data);
			rest = span_after(rest, size);
			after_word = true;
		}
	}
	if (is_array)
		text_printf(out, length ? "[%ju]" : "[]", (uintmax_t)length);
	return words >= 2 && after_word && text_size(out) - start <= MAX_DECLARATOR_SIZE;
}

static bool take_property(struct span *line, const char *label, uint64_t *value)
{
	*line = trim(*line);
	return take_prefix(line, label) && take_number(line, 10, value) && take_prefix(line, ";");
}

static const char *tidy(struct span text, struct text *out, size_t *count)
{
	struct span line, declarator;
	uint64_t offset, size, is_signed;

	text_puts(out, "name: event\nID: 1\nformat:\n");
	for (*count = 0; take_line(&text, &line);) {
		line = trim(line);
		if (!take_prefix(&line, "field:"))
			continue;
		text_puts(out, "\tfield:");
		if (!take_until(&line, ';', &declarator) || !tidy_declarator(declarator, out) ||
		    !take_property(&line, "offset:", &offset) ||
		    !take_property(&line, "size:", &size))
			return "a field line is malformed";
		if (offset > MAX_PAGE_SIZE || size > MAX_PAGE_SIZE || ++*count > MAX_FIELDS)
			return "its fields are past the limits";
		if (!take_property(&line, "signed:", &is_signed))
			is_signed = 0;
		text_printf(out, ";\toffset:%ju;\tsize:%ju;\tsigned:%d;\n", (uintmax_t)offset,
		            (uintmax_t)size, is_signed != 0);
	}
	text_puts(out, "\n\nprint fmt: \"\"\n");
	return *count && !out->overflowed ? NULL : "it has no fields";
}

static const char *copy_fields(const struct tep_format_field *field, struct arena *arena,
                               struct declaration *declarations, size_t count)
{
	for (size_t i = 0; i < count; i++, field = field->next) {
		if (!field || !field->type || !field->name)
			return "a field declaration is not understood";
		declarations[i] = (struct declaration){
			.type = arena_copy(arena, span_of(field->type)),
			.name = arena_copy(arena, span_of(field->name)),
			.offset = (uint32_t)field->offset,
			.size = (uint32_t)field->size,
			.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
			.is_array = field->flags & TEP_FIELD_IS_ARRAY,
			.length = field->arraylen,
		};
		if (!declarations[i].type || !declarations[i].name)
			return "out of memory";
	}
	return NULL;
}

const char *declarations_parse(struct span text, struct arena *arena,
                               struct declaration **declarations, size_t *count)
{
	CLEANUP(text_free) struct text tidied;

	if (!text_init(&tidied, 2 * text.size + 64))
		return "out of memory";
	const char *problem = tidy(text, &tidied, count);

	if (problem)
		return problem;
	*declarations = arena_alloc(arena, *count * sizeof(**declarations));
	pthread_mutex_lock(&traceevent_lock);
	struct tep_handle *tep = *declarations ? tep_alloc() : NULL;
	struct tep_event *event = NULL;

	if (tep)
		tep_parse_format(tep, &event, tidied.start, text_size(&tidied), "system");
	problem = copy_fields(event ? event->format.common_fields : NULL, arena, *declarations,
	                      *count);
	tep_free(tep);
	pthread_mutex_unlock(&traceevent_lock);
	return problem;
}
