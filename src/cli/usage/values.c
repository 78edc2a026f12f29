/* Checks an option's value, and stores it where the table of options says. */
#include "cli/usage/usage.h"

static void *place_of(struct arguments *arguments, const struct flag *flag)
{
	return (char *)arguments + flag->offset;
}

static _Noreturn void refuse_value(const struct flag *flag, const char *wanted, const char *value)
{
	refuse("%s takes %s, not '%s'", show_flag(flag).text, wanted, value);
}

/* With an optional K for 1,024. */
static uint32_t parse_number(const struct flag *flag, const char *value)
{
	char *end;

	errno = 0;
	long number = strtol(value, &end, 10);

	if (end > value && (*end == 'K' || *end == 'k') && number >= 0 && number < INT_MAX / 1024) {
		number *= 1024;
		end++;
	}
	if (errno || end == value || *end || number < flag->least || number > flag->most)
		refuse_value(flag, flag->wanted, value);
	return (uint32_t)number;
}

/* As in grep, -A and -B count for more than -C, wherever they stand. */
static void store_around(struct arguments *arguments, const struct flag *flag, uint32_t count)
{
	for (const struct flag *side = flags; side->name; side++) {
		if (side->group == flag->group && side != flag && !arguments->given[side - flags])
			*(uint32_t *)place_of(arguments, side) = count;
	}
}

static uint64_t parse_milliseconds(const struct flag *flag, const char *value)
{
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = { { "", 1e3 }, { "ms", 1 }, { "s", 1e3 }, { "m", 60e3 }, { "h", 3600e3 } };
	char *unit;
	double number = strtod(value, &unit);

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		double length = number * units[i].milliseconds;

		if (is_same(unit, units[i].name) && length >= 1 && length < 1e15)
			return (uint64_t)(length + 0.5);
	}
	refuse_value(flag, flag->wanted, value);
}

static const char *check_string(const struct arguments *arguments, const struct flag *flag,
                                const char *value)
{
	const char *choices = flag->noun == NOUN_OUTPUT ? arguments->command->outputs : flag->words;

	if (flag->storage == STORE_STRING && arguments->given[flag - flags])
		refuse("%s is given twice; give it once", show_flag(flag).text);
	if ((flag->noun == NOUN_OUTPUT || flag->noun == NOUN_CHOICE) && !has_word(choices, value))
		refuse_value(flag, show_choices(choices).text, value);
	if (flag->wanted && !*value)
		refuse_value(flag, flag->wanted, value);
	return value;
}

/* A "no" before a name makes it its opposite. */
static void store_switch(unsigned *place, const struct flag *flag, const char *name, size_t length)
{
	size_t no = strncmp(name, "no", 2) == 0 ? 2 : 0;
	const char *word = flag->words;

	for (size_t i = 0, size = 0; (size = next_word(&word, size)); i++) {
		size_t own_no = strncmp(word, "no", 2) == 0 ? 2 : 0;

		if (size - own_no == length - no &&
		    strncmp(word + own_no, name + no, length - no) == 0) {
			*place = no == own_no ? *place | flag->bits[i] : *place & ~flag->bits[i];
			return;
		}
	}
	refuse("%s has no '%.*s'; it takes these and their opposites: %s", show_flag(flag).text,
	       (int)length, name, flag->words);
}

void add_to_list(char **list, const char *value)
{
	char *shorter = *list;

	if (asprintf(list, "%s%s%s", shorter ? shorter : "", shorter ? "," : "", value) < 0)
		fail("out of memory");
	free(shorter);
}

static void add_to_array(const char ***array, const char *value)
{
	size_t count = 0;

	while (*array && (*array)[count])
		count++;
	const char **longer = realloc(*array, (count + 2) * sizeof(*longer));

	if (!longer)
		fail("out of memory");
	longer[count] = value;
	longer[count + 1] = NULL;
	*array = longer;
}

void store_value(struct arguments *arguments, const struct flag *flag, const char *value)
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
		do {
			store_switch(place, flag, value, strcspn(value, ","));
			value += strcspn(value, ",");
		} while (*value++);
		break;
	case STORE_STRING:
	case STORE_LAST:
	case STORE_OPTIONAL:
		*(const char **)place = check_string(arguments, flag, value ? value : "*");
		break;
	case STORE_LIST:
		add_to_list(place, value);
		break;
	case STORE_ARRAY:
		add_to_array(place, value);
		break;
	case STORE_NUMBER:
		*(uint32_t *)place = parse_number(flag, value);
		break;
	case STORE_AROUND:
		store_around(arguments, flag, parse_number(flag, value));
		break;
	case STORE_DURATION:
		*(uint64_t *)place = parse_milliseconds(flag, value);
		break;
	}
	arguments->given[flag - flags] = true;
	arguments->groups |= flag->group;
}
