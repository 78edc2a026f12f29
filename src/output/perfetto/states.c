/*
 * Perfetto reads the bits of prev_state by the kernel's release, and knows three encodings. This
 * chooses the release to tell it, and puts the states of other kernels into that release's
 * encoding.
 */
#include "output/perfetto/packets.h"

/* The capture's own, or 0 if Perfetto would then expect the wrong family of states. */
static uint32_t fitting_version(const struct facts *facts)
{
	uint32_t version = facts->machine.version;

	return (version >= LINUX(4, 14, 0)) ==
	                       kernel_has(&facts->machine, QUIRK_REPORTED_TASK_STATES)
	               ? version
	               : 0;
}

void put_release(const struct facts *facts, struct text *out)
{
	if (fitting_version(facts)) {
		const char *minor = strchr(facts->release, '.') + 1;
		const char *rest = minor + strspn(minor, "0123456789");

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

	for (size_t i = 0; i < letters.size; i++) {
		const char *place = memchr(order, letters.data[i], strlen(order));

		if (place)
			bits |= 1U << (place - order);
		else if (letters.data[i] == 'I')
			bits |= idle;
		else if (letters.data[i] == '+')
			bits |= fitting_version(facts) >= LINUX(4, 8, 0) ? 1U << 12 : 1U << 11;
	}
	return bits;
}
