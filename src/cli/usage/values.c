/* Checks an option's value, and stores it where the table of options says. */
#include "cli/usage/usage.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *place_of(struct arguments *arguments, const struct flag *flag)
{
	return (char *)arguments + flag->offset;
}

static enum status refuse_value(const struct flag *flag, const char *wanted, const char *value)
{
	return refuse("%s takes %s, not '%s'", show_flag(flag).text, wanted, value);
}

/* With an optional K for 1,024. */
static enum status store_number(uint32_t *place, const struct flag *flag, const char *value)
{
	char *end;

	errno = 0;
	long number = strtol(value, &end, 10);

	if (end > value && (*end == 'K' || *end == 'k') && number >= 0 && number < INT_MAX / 1024) {
		number *= 1024;
		end++;
	}
	if (errno || end == value || *end || number < flag->least || number > flag->most)
		return refuse_value(flag, flag->wanted, value);
	*place = (uint32_t)number;
	return STATUS_GO_ON;
}

/* As in grep, -A and -B count for more than -C, wherever they stand. */
static enum status store_around(struct arguments *arguments, const struct flag *flag,
                                const char *value)
{
	uint32_t count = 0;
	enum status status = store_number(&count, flag, value);

	for (const struct flag *side = flags; side->name; side++) {
		if (side->group == flag->group && side != flag && !arguments->given[side - flags])
			*(uint32_t *)place_of(arguments, side) = count;
	}
	return status;
}

static enum status store_duration(uint64_t *place, const struct flag *flag, const char *value)
{
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = { { "", 1e3 }, { "ms", 1 }, { "s", 1e3 }, { "m", 60e3 }, { "h", 3600e3 } };
	char *unit;
	double number = strtod(value, &unit);

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		double length = number * units[i].milliseconds;

		if (strcmp(unit, units[i].name) == 0 && length >= 1 && length < 1e15) {
			*place = (uint64_t)(length + 0.5);
			return STATUS_GO_ON;
		}
	}
	return refuse_value(flag, flag->wanted, value);
}

static enum status store_string(struct arguments *arguments, const struct flag *flag,
                                const char *value)
{
	const char *choices = flag->noun == NOUN_OUTPUT   ? arguments->command->outputs
	                      : flag->noun == NOUN_CHOICE ? flag->words
	                                                  : NULL;

	if (flag->storage == STORE_STRING && arguments->given[flag - flags])
		return refuse("%s is given twice; give it once", show_flag(flag).text);
	if (choices && !has_word(choices, value))
		return refuse_value(flag, show_choices(choices).text, value);
	if (flag->wanted && !*value)
		return refuse_value(flag, flag->wanted, value);
	*(const char **)place_of(arguments, flag) = value;
	return STATUS_GO_ON;
}

/* Steps over a "no" at the start of a name, and returns whether there was one. */
static bool take_no(const char **name, size_t *length)
{
	size_t skipped = strncmp(*name, "no", 2) == 0 ? 2 : 0;

	*name += skipped;
	*length -= skipped;
	return skipped;
}

static bool store_switch(unsigned *place, const struct flag *flag, const char *name, size_t length)
{
	bool is_off = take_no(&name, &length);
	const char *word = flag->words;

	for (size_t i = 0, size = 0; (size = next_word(&word, size)); i++) {
		bool sets = take_no(&word, &size) == is_off;

		if (size == length && strncmp(word, name, length) == 0) {
			*place = sets ? *place | flag->bits[i] : *place & ~flag->bits[i];
			return true;
		}
	}
	return false;
}

static enum status store_switches(unsigned *place, const struct flag *flag, const char *names)
{
	do {
		size_t length = strcspn(names, ",");

		if (!store_switch(place, flag, names, length))
			return refuse("%s has no '%.*s'; it takes these and their opposites: %s",
			              show_flag(flag).text, (int)length, names, flag->words);
		names += length;
	} while (*names++);
	return STATUS_GO_ON;
}

enum status add_to_list(char **list, const char *value)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? "," : "", value) < 0)
		return say_no_memory();
	free(*list);
	*list = longer;
	return STATUS_GO_ON;
}

static enum status add_to_array(const char ***array, const char *value)
{
	size_t count = 0;

	while (*array && (*array)[count])
		count++;
	const char **longer = realloc(*array, (count + 2) * sizeof(*longer));

	if (!longer)
		return say_no_memory();
	longer[count] = value;
	longer[count + 1] = NULL;
	*array = longer;
	return STATUS_GO_ON;
}

static enum status store(struct arguments *arguments, const struct flag *flag, const char *value)
{
	void *place = place_of(arguments, flag);

	switch (flag->storage) {
	case STORE_TRUE:
		*(bool *)place = true;
		break;
	case STORE_BIT:
		*(unsigned *)place |= flag->bit;
		break;
	case STORE_LONG_BIT:
		*(unsigned long *)place |= flag->bit;
		break;
	case STORE_SWITCHES:
		return store_switches(place, flag, value);
	case STORE_STRING:
	case STORE_LAST:
		return store_string(arguments, flag, value);
	case STORE_OPTIONAL:
		return store_string(arguments, flag, value ? value : "*");
	case STORE_LIST:
		return add_to_list(place, value);
	case STORE_ARRAY:
		return add_to_array(place, value);
	case STORE_NUMBER:
		return store_number(place, flag, value);
	case STORE_AROUND:
		return store_around(arguments, flag, value);
	case STORE_DURATION:
		return store_duration(place, flag, value);
	}
	return STATUS_GO_ON;
}

enum status store_value(struct arguments *arguments, const struct flag *flag, const char *value)
{
	enum status status = store(arguments, flag, value);

	arguments->given[flag - flags] = true;
	arguments->groups |= flag->group;
	return status;
}

void arguments_free(struct arguments *arguments)
{
	free(arguments->banks);
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (flag->storage == STORE_LIST || flag->storage == STORE_ARRAY)
			free(*(void **)place_of(arguments, flag));
	}
}
