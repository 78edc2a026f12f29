/*
 * libbpf prints about some faults in BTF and crashes on others, so it sees only files that pass
 * these checks. They keep nothing.
 */
#pragma once

#include "base/bytes.h"

/* What a module's BTF builds on. */
struct btf_base {
	uint64_t strings; /* their size */
};

/* How long a file with this struct btf_header is; 0 if it is no such header. */
uint64_t btf_stated_size(const uint8_t *bytes);
/*
 * Whether the sections, each type and each name lie inside the file. A module's comes with its
 * `base`; vmlinux's fills in `own`.
 */
bool btf_is_sound(struct view file, const struct btf_base *base, struct btf_base *own);
