/* The values that a line names itself, and the types that each could have. */
#include "input/text/patterns.h"

#define LONGEST_NAME 64

/* Takes off what closes a list, but not a bracket that the value itself opened. */
static struct view without_punctuation(struct view text)
{
	for (; text.size; text.size--) {
		char last = text.data[text.size - 1];
		char opening = (char)(last == ')'   ? '('
		                      : last == ']' ? '['
		                      : last == '}' ? '{'
		                                    : 0);

		if (opening ? memchr(text.data, opening, text.size) != NULL
		            : last != ',' && last != ';' && last != ':' && last != ' ')
			break;
	}
	return text;
}

/*
 * Whether a word is a number, and of which types. Hex digits with no prefix stay a string, as do
 * zeros before a long number, which show that it is hex or octal, but not which.
 */
static bool classify(struct text_value *value, struct view word, bool all_hex)
{
	struct view rest = value->text = without_punctuation(word);
	size_t size = rest.size;

	value->types = 1U << SHOWN_STRING;
	if (take_prefix(&rest, "0x") || all_hex) {
		if (!take_number(&rest, 16, &value->number) || rest.size)
			return false;
		value->types |= 1U << (all_hex ? SHOWN_HEX : SHOWN_POINTER);
		return true;
	}
	if (!take_signed(&rest, &value->number) || rest.size)
		return false;
	if (size > 3 && *word.data == '0')
		return true;
	if (*word.data == '-' || value->number <= INT64_MAX)
		value->types |= 1U << SHOWN_SIGNED;
	if (*word.data != '-')
		value->types |= 1U << SHOWN_UNSIGNED;
	if (!value->number)
		value->types |= 1U << SHOWN_POINTER; /* %#x prints 0 with no prefix */
	return true;
}

static bool is_field_name(struct view name)
{
	return name.size && name.size <= LONGEST_NAME && !is_digit(*name.data) &&
	       !take_prefix(&name, "common_");
}

/* Takes a word up to its first equals sign. False unless a name comes right before that. */
static bool take_name(struct view *word, struct view *name)
{
	for (; word->size; *word = view_after(*word, word->size != 0)) {
		*name = take_word(word, "");
		if (take_prefix(word, "="))
			return is_field_name(*name);
	}
	return false;
}

/* The word as the name of the one after it, as in "slot 3" and "(fd: 3"; else it is empty. */
static struct view as_label(struct view word, bool needs_colon)
{
	word = view_after(word, !is_word(*word.data));
	struct view name = take_word(&word, "");
	bool has_colon = take_prefix(&word, ":");

	if (word.size || !is_field_name(name) || (needs_colon && !has_colon))
		name.size = 0;
	return name;
}

static bool is_hex_word(struct view word)
{
	uint64_t number;

	return word.size >= 8 && take_number(&word, 16, &number) && !word.size;
}

__attribute__((flatten)) void add_pairs(struct sighting *sighting, struct view event_name)
{
	struct text_value *open = NULL; /* a string, which runs on until the next name */
	struct view text = sighting->rest, word, label = { 0 };
	/* Since Linux 6.19, openat has its flags by name, and its numbers in decimal. */
	bool all_hex = take_prefix(&event_name, "sys_enter_") && !view_has(text, ", flags: O_");

	while (sighting->count < MAX_VALUES && take_until(&text, ' ', &word)) {
		struct text_value *value = &sighting->values[sighting->count];
		struct view after_name = word;

		if (!word.size)
			continue;
		if (!all_hex && take_name(&after_name, &value->name)) {
			open = classify(value, after_name, false) ? NULL : value;
			sighting->count++;
			label.size = 0;
		} else if (open) {
			open->text.size = (size_t)(word.data + word.size - open->text.data);
			open->text = without_punctuation(open->text);
		} else if (label.size && (classify(value, word, all_hex) || all_hex ||
		                          is_digit(*word.data) || is_hex_word(value->text))) {
			value->name = label;
			sighting->count++;
			label.size = 0;
		} else {
			label = as_label(word, all_hex);
		}
		if (word.data[word.size - 1] == ',')
			open = NULL;
	}
}
