#include "base/lines.h"
#include "kernel/machine.h"

enum order {
	LITTLE,
	BIG,
	EITHER
};

static const struct architecture {
	const char *name;
	uint32_t long_size;
	enum order order;
	const char *spellings; /* others, which may be those of a whole family */
} architectures[] = {
	{ "x86_64", 8, LITTLE, "amd64 x86" },
	{ "i686", 4, LITTLE, "i386 i486 i586 686 ia32 x86" },
	{ "aarch64", 8, EITHER, "arm64 aarch64_be" },
	{ "armv7l", 4, EITHER, "arm armmp armhf armv5tel armv5tejl armv6l armv7b armv8l" },
	{ "ppc64le", 8, LITTLE, "ppc64el powerpc64le ppc64 powerpc" },
	{ "ppc64", 8, BIG, "powerpc64 powerpc" },
	{ "ppc", 4, BIG, "powerpc" },
	{ "s390x", 8, BIG, "s390" },
	{ "riscv64", 8, LITTLE, "riscv" },
	{ "riscv32", 4, LITTLE, "riscv" },
	{ "loongarch64", 8, LITTLE, "loong64 loongarch" },
	{ "mips64", 8, EITHER, "mips64el mips" },
	{ "mips", 4, EITHER, "mipsel" },
	{ "sparc64", 8, BIG, "sparc" },
};

static bool suits(const struct architecture *architecture, const struct machine *machine)
{
	return architecture->long_size == machine->long_size &&
	       architecture->order != (machine->big_endian ? LITTLE : BIG);
}

static bool is_called(const struct architecture *architecture, struct view name)
{
	struct view rest = view_of(architecture->spellings), spelling;

	while (take_until(&rest, ' ', &spelling)) {
		if (view_equal(name, spelling))
			return true;
	}
	return view_is(name, architecture->name);
}

const char *architecture_named(const struct machine *machine, struct view name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (suits(&architectures[i], machine) && is_called(&architectures[i], name))
			return architectures[i].name;
	}
	return NULL;
}

/* Brackets hold the builder's host and compiler, which say nothing of a cross-compiled kernel. */
const char *architecture_mentioned(const struct machine *machine, struct view text)
{
	const char *found = NULL;
	int depth = 0;

	for (size_t start = 0, at = 0; text.size && at <= text.size; at++) {
		char c = (char)(at < text.size ? text.data[at] : ' ');

		if (is_word(c))
			continue;
		struct view word = { text.data + start, at - start };
		const char *name =
			depth > 0 || !word.size ? NULL : architecture_named(machine, word);

		found = name ? name : found;
		depth += (c == '(') - (c == ')');
		start = at + 1;
	}
	return found;
}
