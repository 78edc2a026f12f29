#include "kernel/strings.h"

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

struct view strings_make_line(struct arena *arena, uint64_t address, struct view text)
{
	size_t room = 2 * text.size + sizeof("0x0123456789abcdef : \"\"");
	char *line = arena_alloc(arena, room);

	if (!line)
		return (struct view){ 0 };
	size_t size = (size_t)snprintf(line, room, "0x%jx : \"", (uintmax_t)address);

	for (size_t i = 0; i < text.size; i++) {
		const char *special = strchr(plain, text.data[i]);

		if (special)
			line[size++] = '\\';
		line[size++] = (char)(special ? escaped[special - plain] : text.data[i]);
	}
	line[size++] = '"';
	return (struct view){ line, size };
}

bool strings_load(struct strings *strings, struct contents *contents)
{
	struct view rest = contents->sides[SIDE_PRINTK_FORMATS], line;
	uint64_t address;

	*strings = (struct strings){ .contents = contents, .lock = PTHREAD_MUTEX_INITIALIZER };
	while (take_line(&rest, &line)) {
		struct view quoted = trim(line);

		if (!take_prefix(&quoted, "0x") || !take_number(&quoted, 16, &address) ||
		    !take_prefix(&quoted, " : \"") || !quoted.size)
			continue;
		struct kernel_string *string = map_add(&strings->listed, address, sizeof(*string));
		char *text = arena_copy(&strings->arena, quoted);

		if (!string || !text)
			return false;
		string->text =
			(struct view){ text, unescape(text, strnlen(text, quoted.size - 1)) };
		string->line = line;
	}
	return true;
}

bool strings_move(struct strings *strings, uint64_t offset, struct address_range within)
{
	CLEANUP(map_free) struct map before = strings->listed;
	const struct kernel_string *all = before.items;

	strings->listed = (struct map){ 0 };
	for (size_t i = 0; i < before.count; i++) {
		uint64_t address = all[i].key + offset;

		if (!range_has(within, address))
			continue;
		struct kernel_string *string = map_add(&strings->listed, address, sizeof(*string));
		struct view line = strings_make_line(&strings->arena, address, all[i].text);

		if (!string || !line.data)
			return false;
		*string = (struct kernel_string){ address, all[i].text, line };
	}
	return true;
}

static void write_line(const struct kernel_string *string, const struct map *used, FILE *out)
{
	if (used && !map_find(used, string->key, sizeof(uint64_t)))
		return;
	fwrite(string->line.data, 1, string->line.size, out);
	fputc('\n', out);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct fetched *)a)->key, ((const struct fetched *)b)->key);
}

/* Threads fetch strings in any order, and the output must not depend on it. */
static void write_fetched(struct strings *strings, const struct map *used, FILE *out)
{
	size_t count = strings->fetched.count;
	AUTO_FREE struct fetched *sorted = count ? malloc(count * sizeof(*sorted)) : NULL;

	if (count && !sorted)
		contents_out_of_memory(strings->contents);
	if (!sorted)
		return;
	memcpy(sorted, strings->fetched.items, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), by_address);
	for (size_t i = 0; i < count; i++)
		write_line(sorted[i].string, used, out);
}

void strings_write(struct strings *strings, const struct map *used, FILE *out)
{
	for (size_t i = 0; i < strings->listed.count; i++)
		write_line((const struct kernel_string *)strings->listed.items + i, used, out);
	pthread_mutex_lock(&strings->lock);
	write_fetched(strings, used, out);
	pthread_mutex_unlock(&strings->lock);
}

static const struct kernel_string *keep(struct strings *strings, uint64_t address, struct view text)
{
	struct kernel_string *string = arena_alloc(&strings->arena, sizeof(*string));
	char *copy = arena_copy(&strings->arena, text);
	struct view line = strings_make_line(&strings->arena, address, text);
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
		string = keep(strings, address, view_of(text));
	pthread_mutex_unlock(&strings->lock);
	return string;
}

void strings_free(struct strings *strings)
{
	map_free(&strings->listed);
	map_free(&strings->fetched);
	arena_free(&strings->arena);
}
