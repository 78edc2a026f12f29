#include "kernel/strings.h"

#include <stdio.h>

#include "base/lines.h"

#define MAX_FETCHED_SIZE 1024

/* t_show() in trace_printk.c escapes these, and writes a backslash as it is. */
static const char plain[] = "\n\t\"", escaped[] = "nt\"";

struct fetched {
	uint64_t key; /* the address */
	const struct kernel_string *string;
};

static size_t unescape(char *text, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < size; i++) {
		const char *letter =
			text[i] == '\\' && i + 1 < size ? strchr(escaped, text[i + 1]) : NULL;

		text[kept++] = (char)(letter ? plain[letter - escaped] : text[i]);
		i += letter != NULL;
	}
	text[kept] = '\0';
	return kept;
}

static struct span make_line(struct arena *arena, uint64_t address, struct span text)
{
	size_t room = 2 * text.size + sizeof("0x0123456789abcdef : \"\"");
	char *line = arena_alloc(arena, room);

	if (!line)
		return (struct span){ 0 };
	size_t size = (size_t)snprintf(line, room, "0x%jx : \"", (uintmax_t)address);

	for (size_t i = 0; i < text.size; i++) {
		const char *special = strchr(plain, text.data[i]);

		if (special)
			line[size++] = '\\';
		line[size++] = (char)(special ? escaped[special - plain] : text.data[i]);
	}
	line[size++] = '"';
	return (struct span){ line, size };
}

bool strings_load(struct strings *strings, struct contents *contents)
{
	struct span rest = contents->sides[SIDE_PRINTK_FORMATS], line;
	uint64_t address;

	*strings = (struct strings){ .contents = contents, .lock = PTHREAD_MUTEX_INITIALIZER };
	while (take_line(&rest, &line)) {
		struct span quoted = trim(line);

		if (!take_prefix(&quoted, "0x") || !take_number(&quoted, 16, &address) ||
		    !take_prefix(&quoted, " : \"") || !quoted.size)
			continue;
		struct kernel_string *string = map_add(&strings->listed, address, sizeof(*string));
		char *text = arena_copy(&strings->arena, quoted);

		if (!string || !text)
			return false;
		string->text =
			(struct span){ text, unescape(text, strnlen(text, quoted.size - 1)) };
		string->line = line;
	}
	return true;
}

static const struct kernel_string *keep(struct strings *strings, uint64_t address, struct span text)
{
	struct kernel_string *string = arena_alloc(&strings->arena, sizeof(*string));
	char *copy = arena_copy(&strings->arena, text);
	struct span line = make_line(&strings->arena, address, text);
	struct fetched *slot = string && copy && line.data
	                               ? map_add(&strings->fetched, address, sizeof(*slot))
	                               : NULL;

	if (!slot) {
		contents_out_of_memory(strings->contents);
		return NULL;
	}
	*string = (struct kernel_string){ address, { copy, text.size }, line };
	slot->string = string;
	return string;
}

/* Addresses that hold no string are not remembered, since there is no end to them. */
const struct kernel_string *strings_fetch(struct strings *strings, uint64_t address)
{
	const struct contents *contents = strings->contents;
	char text[MAX_FETCHED_SIZE];

	pthread_mutex_lock(&strings->lock);
	const struct fetched *known = map_find(&strings->fetched, address, sizeof(*known));
	const struct kernel_string *string = known ? known->string : NULL;

	if (!known && contents->read_string(contents->string_context, address, text, sizeof(text)))
		string = keep(strings, address, span_of(text));
	pthread_mutex_unlock(&strings->lock);
	return string;
}

void strings_free(struct strings *strings)
{
	map_free(&strings->listed);
	map_free(&strings->fetched);
	arena_free(&strings->arena);
}
