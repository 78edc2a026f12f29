/*
 * Perfetto reads the bits of prev_state by the kernel's release, and knows three encodings. This
 * chooses the release to tell it, and puts the states of other kernels into that release's
 * encoding.
 */
#include <ctype.h>

#include "output/perfetto/packets.h"

#define RELEASE(major, minor) ((major)*1000UL + (minor))

/* 0 if it does not start with two numbers. `rest` is what follows them. */
static unsigned long release_number(const char *release, char **rest)
{
	unsigned long major = strtoul(release, rest, 10);

	if (!isdigit((uint8_t)*release) || **rest != '.' || !isdigit((uint8_t)(*rest)[1]))
		return 0;
	unsigned long minor = strtoul(*rest + 1, rest, 10);

	return major < 1000 && minor < 1000 ? RELEASE(major, minor) : 0;
}

/* The capture's own, unless Perfetto would then expect the wrong family of states. */
static unsigned long fitting_release(const struct facts *facts, char **rest)
{
	unsigned long number = release_number(facts->release, rest);

	return (number >= RELEASE(4, 14)) == kernel_has(&facts->machine, QUIRK_REPORTED_TASK_STATES)
	               ? number
	               : 0;
}

void put_release(const struct facts *facts, struct text *out)
{
	char *rest;

	if (fitting_release(facts, &rest)) {
		/* Perfetto aborts unless a dot or nothing follows the second number. */
		text_put(out, facts->release, (size_t)(rest - facts->release));
		text_puts(out, *rest && *rest != '.' ? ".0" : "");
		text_puts(out, rest);
	} else if (kernel_has(&facts->machine, QUIRK_REPORTED_TASK_STATES)) {
		text_puts(out, "4.14.x or later");
	}
}

uint64_t old_state_bits(const struct facts *facts, struct view letters)
{
	static const char order[] = "SDTtXZxKWPN";
	const uint64_t idle = 1U << 1 | 1U << 10; /* D and N */
	uint64_t bits = 0;
	char *rest;

	for (size_t i = 0; i < letters.size; i++) {
		const char *place = memchr(order, letters.data[i], strlen(order));

		if (place)
			bits |= 1U << (place - order);
		else if (letters.data[i] == 'I')
			bits |= idle;
		else if (letters.data[i] == '+')
			bits |= fitting_release(facts, &rest) >= RELEASE(4, 8) ? 1U << 12
			                                                       : 1U << 11;
	}
	return bits;
}
