#include "kernel/strings.h"

#include "base/lines.h"

#define MAX_FETCHED_SIZE 1024

/* t_show() in trace_printk.c escapes these, and writes a backslash as it is. */
static const char plain[] = "\n\t\"", escaped[] = "nt\"";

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

struct escaped_byte strings_escape(char c)
{
	const char *special = strchr(plain, c);

	return special ? (struct escaped_byte){ { '\\', escaped[special - plain] } }
	               : (struct escaped_byte){ { c } };
}

/* False if memory runs out, now or as `text` was copied. */
static bool add_string(struct map *map, uint64_t address, struct view text)
{
	struct kernel_string *string = text.data ? map_add(map, address, sizeof(*string)) : NULL;

	if (string)
		string->text = text;
	return string;
}

bool strings_load(struct strings *strings, struct contents *contents, uint64_t offset,
                  struct address_range within)
{
	struct view rest = contents->sides[SIDE_PRINTK_FORMATS], line;
	uint64_t address;

	*strings = (struct strings){ .contents = contents, .lock = PTHREAD_MUTEX_INITIALIZER };
	while (take_line(&rest, &line)) {
		struct view quoted = trim(line);

		if (!take_prefix(&quoted, "0x") || !take_number(&quoted, 16, &address) ||
		    !take_prefix(&quoted, " : \"") || !quoted.size ||
		    !range_has(within, address + offset))
			continue;
		char *text = arena_copy(&strings->arena, quoted);
		size_t size = text ? unescape(text, strnlen(text, quoted.size - 1)) : 0;

		if (!add_string(&strings->listed, address + offset, (struct view){ text, size }))
			return false;
	}
	return true;
}

static void write_lines(const struct map *map, const struct map *used, FILE *out)
{
	FOR_EACH(const struct kernel_string, string, map) {
		if (used && !map_find(used, string->key, sizeof(uint64_t)))
			continue;
		fprintf(out, "0x%jx : \"", (uintmax_t)string->key);
		for (size_t at = 0; at < string->text.size; at++)
			fputs(strings_escape(string->text.data[at]).text, out);
		fputs("\"\n", out);
	}
}

void strings_write(struct strings *strings, const struct map *used, FILE *out)
{
	write_lines(&strings->listed, used, out);
	pthread_mutex_lock(&strings->lock);
	/* Threads fetch strings in any order, and the output must not depend on it. */
	map_sort(&strings->fetched, sizeof(struct kernel_string), compare_keys);
	write_lines(&strings->fetched, used, out);
	pthread_mutex_unlock(&strings->lock);
}

/* Addresses that hold no string are not remembered, since there is no end to them. */
OUT_OF_LINE static struct view fetch(struct strings *strings, uint64_t address)
{
	struct contents *contents = strings->contents;
	char bytes[MAX_FETCHED_SIZE];

	pthread_mutex_lock(&strings->lock);
	const struct kernel_string *known = map_find(&strings->fetched, address, sizeof(*known));
	struct view text = known ? known->text : (struct view){ 0 };

	if (!known &&
	    contents->read_string(contents->string_context, address, bytes, sizeof(bytes))) {
		text = (struct view){ arena_copy(&strings->arena, view_of(bytes)), strlen(bytes) };
		if (!add_string(&strings->fetched, address, text)) {
			contents_out_of_memory(contents);
			text = (struct view){ 0 };
		}
	}
	pthread_mutex_unlock(&strings->lock);
	return text;
}

struct view strings_find(struct strings *strings, uint64_t address)
{
	const struct kernel_string *string = map_find(&strings->listed, address, sizeof(*string));

	if (string)
		return string->text;
	return strings->contents->read_string ? fetch(strings, address) : (struct view){ 0 };
}

void strings_free(struct strings *strings)
{
	map_free(&strings->listed);
	map_free(&strings->fetched);
	arena_free(&strings->arena);
}
