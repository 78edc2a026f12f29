/*
 * Where BTF comes from: a copy of /sys/kernel/btf, one raw file, an ELF vmlinux, or a container's
 * memory. Each file is checked and handed to libbpf; one that is damaged is left out with a
 * warning. The files belong to their struct btf_set, and last as long as the capture.
 */
#pragma once

#include <bpf/btf.h>

#include "contents/contents.h"

struct btf_file {
	struct btf *btf;
	char *module; /* "vmlinux" for the kernel's own */
};

struct btf_files {
	LIST(struct btf_file) list; /* vmlinux, then the modules in order of name */
	uint64_t base_strings;      /* the size of vmlinux's, which those of a module follow */
};

/* Whether the kernel's own BTF is there and whole, by its header; if not, why. */
bool btf_files_check(const struct contents *contents, struct ftd_error *error);
/* Passes on why a file is left out. */
void btf_warn(struct contents *contents, const struct ftd_error *error);
/* Tells the contents if memory runs out. */
void btf_files_load(struct btf_files *files, struct contents *contents);
void btf_files_free(struct btf_files *files);

/* How long a file with this struct btf_header is; 0 if it is no such header. */
uint64_t btf_stated_size(const uint8_t *bytes);
/* Whether each section, type and name lies inside the file. Adds its size of strings to `strings`.
 */
bool btf_is_sound(struct view file, uint64_t *strings);
