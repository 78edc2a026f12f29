#!/usr/bin/env python3
"""Prints syscall_table.inc, from the kernel's headers for every architecture.

usage: syscall_table.py /usr/lib/linux/uapi > syscall_table.inc

Debian's linux-libc-dev has that folder from trixie on.
"""
import re
import sys
from pathlib import Path

# In the order of enum abi in architecture.c.
HEADERS = [
    "x86/asm/unistd_64.h",
    "x86/asm/unistd_32.h",
    "arm64/asm/unistd_64.h",
    "arm/asm/unistd-eabi.h",
    "riscv/asm/unistd_64.h",
    "riscv/asm/unistd_32.h",
    "powerpc/asm/unistd_64.h",
    "powerpc/asm/unistd_32.h",
    "s390/asm/unistd_64.h",
    "loongarch/asm/unistd_64.h",
]


def numbers(header: Path) -> dict[str, int]:
    pattern = r"^#define __NR_(\w+) \(?(?:__NR_SYSCALL_BASE \+ )?(\d+)\)?$"
    return {name: int(number) for name, number in re.findall(pattern, header.read_text(), re.M)}


def main(folder: str) -> None:
    abis = [numbers(Path(folder, header)) for header in HEADERS]
    print("/* Made by syscall_table.py: each system call's number in each ABI, or -1. */")
    for name in sorted({name for abi in abis for name in abi} - {"syscalls"}):
        print(f'{{ "{name}", {{ {", ".join(str(abi.get(name, -1)) for abi in abis)} }} }},')


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
