/* Instruction sets: their names, and those of their system calls. */

#include "kernel/machine.h"

enum order {
	LITTLE,
	BIG,
	EITHER
};

enum abi {
	ABI_X86_64,
	ABI_I386,
	ABI_ARM64,
	ABI_ARM,
	ABI_RISCV64,
	ABI_RISCV32,
	ABI_PPC64,
	ABI_PPC32,
	ABI_S390X,
	ABI_LOONGARCH64,
	ABI_UNKNOWN,
};

/* With no pointers in it, the table costs nothing when the program starts. */
static const struct {
	char name[32];
	int16_t numbers[ABI_UNKNOWN];
} syscalls[] = {
#include "kernel/syscall_table.inc"
};

static const struct architecture {
	const char *name;
	uint32_t long_size;
	enum order order;
	enum abi abi;
	const char *spellings; /* others, which may be those of a whole family */
} architectures[] = {
	{ "x86_64", 8, LITTLE, ABI_X86_64, "amd64 x86" },
	{ "i686", 4, LITTLE, ABI_I386, "i386 i486 i586 686 ia32 x86" },
	{ "aarch64", 8, EITHER, ABI_ARM64, "arm64 aarch64_be" },
	{ "armv7l", 4, EITHER, ABI_ARM, "arm armmp armhf armv5tel armv5tejl armv6l armv7b armv8l" },
	{ "ppc64le", 8, LITTLE, ABI_PPC64, "ppc64el powerpc64le ppc64 powerpc" },
	{ "ppc64", 8, BIG, ABI_PPC64, "powerpc64 powerpc" },
	{ "ppc", 4, BIG, ABI_PPC32, "powerpc" },
	{ "s390x", 8, BIG, ABI_S390X, "s390" },
	{ "riscv64", 8, LITTLE, ABI_RISCV64, "riscv" },
	{ "riscv32", 4, LITTLE, ABI_RISCV32, "riscv" },
	{ "loongarch64", 8, LITTLE, ABI_LOONGARCH64, "loong64 loongarch" },
	{ "mips64", 8, EITHER, ABI_UNKNOWN, "mips64el mips" },
	{ "mips", 4, EITHER, ABI_UNKNOWN, "mipsel" },
	{ "sparc64", 8, BIG, ABI_UNKNOWN, "sparc" },
};

const char *architecture_named(const struct machine *machine, struct view name)
{
	char word[16]; /* longer than any spelling */

	snprintf(word, sizeof(word), "%.*s", (int)MIN(name.size, sizeof(word)), name.data);
	FOR_EACH_ROW(known, architectures) {
		if (known->long_size == machine->long_size &&
		    known->order != (machine->big_endian ? LITTLE : BIG) &&
		    (equal(known->name, word) || matches_any(known->spellings, word)))
			return known->name;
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

const char *syscall_name(const char *architecture, int64_t number)
{
	enum abi abi = ABI_UNKNOWN;

	for (size_t i = 0; architecture && i < ARRAY_SIZE(architectures); i++) {
		if (equal(architecture, architectures[i].name))
			abi = architectures[i].abi;
	}
	for (size_t i = 0; abi != ABI_UNKNOWN && number >= 0 && i < ARRAY_SIZE(syscalls); i++) {
		if (syscalls[i].numbers[abi] == number)
			return syscalls[i].name;
	}
	return NULL;
}
