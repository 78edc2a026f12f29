/*
 * The kernel's BTF, through libbpf: enumerators and types that a format left as names, and the
 * parameters of functions. It is loaded on the first look-up, from any thread. The facts own the
 * set, and what it hands out lasts as long as the capture.
 */
#pragma once

#include <bpf/btf.h>
#include <limits.h>

#include "contents/contents.h"

enum btf_name_kind {
	BTF_NAME_ENUMERATOR,
	BTF_NAME_TYPEDEF,
	BTF_NAME_TAG, /* of a struct, union or enum */
	BTF_NAME_FUNCTION,
	BTF_NAME_KINDS,
};

struct btf_ref {
	const struct btf *btf; /* NULL if nothing was found */
	uint32_t id;
	uint32_t member; /* which of an enum's values */
};

struct btf_file {
	struct btf *btf;
	char module[NAME_MAX + 1]; /* "vmlinux" for the kernel's own */
};

struct btf_set {
	struct contents *contents;
	const char *path; /* for messages; NULL if the capture has no usable BTF */
	pthread_mutex_t lock;
	bool loaded;
	LIST(struct btf_file) files; /* vmlinux, then the modules in order of name */
	struct btf *vmlinux;
	uint64_t vmlinux_strings; /* their size; those of a module follow them */
	struct btf_index {
		atomic_bool built;
		struct map names;
	} indexes[BTF_NAME_KINDS];
};

/* Fails only if the BTF is not usable and the user named it. */
bool btf_set_init(struct btf_set *set, struct contents *contents, bool is_named,
                  struct ftd_error *error);
void btf_set_free(struct btf_set *set);
/* Loads every sound file, unless that has been done. False if there is none. */
bool btf_set_load(struct btf_set *set);

/* A module's own meaning of a name wins. An enumerator with several other meanings has none. */
struct btf_ref btf_find(struct btf_set *set, enum btf_name_kind kind, struct view name,
                        const char *module);
uint64_t btf_enumerator_value(struct btf_ref ref);
const char *btf_name_at(const struct btf *btf, uint32_t offset); /* never NULL */
/* The type behind typedefs and qualifiers; NULL if the BTF is broken. */
const struct btf_type *btf_resolve(struct btf_ref *ref);
