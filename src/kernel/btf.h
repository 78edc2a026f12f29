/*
 * The kernel's BTF, through libbpf: enumerators and types that a format left as names, and the
 * parameters of functions. It is loaded on the first look-up.
 */
#pragma once

#include <bpf/btf.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/bytes.h"
#include "base/list.h"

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
	char *module;
};

struct btf_name {
	struct btf_ref ref;
	uint32_t file;
	uint32_t next; /* with the same hash, as an index plus 1 */
};

struct btf_set {
	const char *path; /* a folder or a file; NULL if the capture has none */
	pthread_mutex_t lock;
	bool loaded;
	LIST(struct btf_file) files; /* vmlinux first */
	struct btf_index {
		atomic_bool built;
		struct map by_hash;
		LIST(struct btf_name) names;
	} indexes[BTF_NAME_KINDS];
};

void btf_set_init(struct btf_set *set, const char *path);
void btf_set_free(struct btf_set *set);
/* Whether `path` starts as raw BTF does, or has a vmlinux in it that does. */
bool btf_looks_usable(const char *path);

/* A module's own meaning of a name wins. An enumerator with several other meanings has none. */
struct btf_ref btf_find(struct btf_set *set, enum btf_name_kind kind, struct span name,
                        const char *module);
uint64_t btf_enumerator_value(struct btf_ref ref);
const char *btf_name_at(const struct btf *btf, uint32_t offset); /* never NULL */
/* The type behind typedefs and qualifiers; NULL if the BTF is broken. */
const struct btf_type *btf_resolve(struct btf_ref *ref);
