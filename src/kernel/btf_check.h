/* libbpf prints about some faults in BTF and crashes on others, so it sees only files that pass. */
#pragma once

#include "base/bytes.h"

/*
 * Whether the sections, each type and each name lie inside the file. `*strings` is the size of the
 * strings that the file builds on, which is 0 for vmlinux; its own are added.
 */
bool btf_is_sound(struct span file, uint64_t *strings);
