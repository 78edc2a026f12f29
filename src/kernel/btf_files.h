/*
 * Where BTF comes from: a copy of /sys/kernel/btf, one raw file, an ELF vmlinux, or a container's
 * memory. Each file is checked and handed to libbpf; one that is damaged is left out with a
 * warning. The files belong to their struct btf_set, and last as long as the capture.
 */
#pragma once

#include <bpf/btf.h>

#include "contents/contents.h"
#include "kernel/btf_check.h"

struct btf_file {
	struct btf *btf;
	char *module; /* "vmlinux" for the kernel's own */
};

struct btf_files {
	LIST(struct btf_file) list; /* vmlinux, then the modules in order of name */
	struct btf_base base;
};

/* Whether the kernel's own BTF is there and whole, by its header; if not, why. */
bool btf_files_check(const struct contents *contents, struct ftd_error *error);
/* Passes on why a file is left out. */
void btf_warn(struct contents *contents, const struct ftd_error *error);
/* Tells the contents if memory runs out. */
void btf_files_load(struct btf_files *files, struct contents *contents);
void btf_files_free(struct btf_files *files);
