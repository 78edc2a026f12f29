#include "kernel/syscalls.h"

#include "base/util.h"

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

/* The kernel's word size decides, since a recorder may have asked uname under another persona. */
static enum abi find_abi(const char *architecture, uint32_t long_size)
{
	static const struct {
		char prefix[8];
		enum abi wide, narrow;
	} families[] = {
		{ "x86", ABI_X86_64, ABI_I386 },           { "amd64", ABI_X86_64, ABI_I386 },
		{ "i386", ABI_X86_64, ABI_I386 },          { "i486", ABI_X86_64, ABI_I386 },
		{ "i586", ABI_X86_64, ABI_I386 },          { "i686", ABI_X86_64, ABI_I386 },
		{ "aarch64", ABI_ARM64, ABI_ARM },         { "arm", ABI_ARM64, ABI_ARM },
		{ "riscv", ABI_RISCV64, ABI_RISCV32 },     { "ppc", ABI_PPC64, ABI_PPC32 },
		{ "powerpc", ABI_PPC64, ABI_PPC32 },       { "s390", ABI_S390X, ABI_UNKNOWN },
		{ "loong", ABI_LOONGARCH64, ABI_UNKNOWN },
	};

	for (size_t i = 0; architecture && i < ARRAY_SIZE(families); i++) {
		if (starts_with(architecture, families[i].prefix))
			return long_size == 8 ? families[i].wide : families[i].narrow;
	}
	return ABI_UNKNOWN;
}

const char *syscall_name(const char *architecture, uint32_t long_size, int64_t number)
{
	enum abi abi = find_abi(architecture, long_size);

	for (size_t i = 0; abi != ABI_UNKNOWN && number >= 0 && i < ARRAY_SIZE(syscalls); i++) {
		if (syscalls[i].numbers[abi] == number)
			return syscalls[i].name;
	}
	return NULL;
}
