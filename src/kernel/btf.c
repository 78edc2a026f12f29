#include "kernel/btf.h"

#include "base/lines.h"

#define MAX_TYPEDEF_CHAIN 32

/* The key is the name's hash, plus the number of earlier meanings that the name has. */
struct meaning {
	uint64_t key;
	struct btf_ref ref;
	uint32_t file;
	uint32_t count; /* in the first: of them all */
};

const char *btf_name_at(const struct btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf, offset);

	return name ? name : "";
}

static const char *name_of(struct btf_ref ref, enum btf_name_kind kind)
{
	const struct btf_type *type = btf__type_by_id(ref.btf, ref.id);

	if (kind != BTF_NAME_ENUMERATOR)
		return btf_name_at(ref.btf, type->name_off);
	return btf_name_at(ref.btf, btf_is_enum(type) ? btf_enum(type)[ref.member].name_off
	                                              : btf_enum64(type)[ref.member].name_off);
}

uint64_t btf_enumerator_value(struct btf_ref ref)
{
	const struct btf_type *type = btf__type_by_id(ref.btf, ref.id);

	if (btf_is_enum(type))
		return (uint64_t)btf_enum(type)[ref.member].val;
	return btf_enum64_value(&btf_enum64(type)[ref.member]);
}

/* How many names of this kind a type brings. */
static uint32_t count_names(const struct btf_type *type, enum btf_name_kind kind)
{
	switch (kind) {
	case BTF_NAME_ENUMERATOR:
		return btf_is_any_enum(type) ? btf_vlen(type) : 0;
	case BTF_NAME_TYPEDEF:
		return btf_is_typedef(type);
	case BTF_NAME_TAG:
		return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
	default:
		return btf_is_func(type);
	}
}

static bool index_file(struct btf_set *set, uint32_t file, enum btf_name_kind kind)
{
	struct map *names = &set->indexes[kind].names;
	struct btf_ref ref = { .btf = set->files.items[file].btf };

	for (ref.id = file ? btf__type_cnt(set->vmlinux) : 1; ref.id < btf__type_cnt(ref.btf);
	     ref.id++) {
		uint32_t count = count_names(btf__type_by_id(ref.btf, ref.id), kind);

		for (ref.member = 0; ref.member < count; ref.member++) {
			uint64_t hash = view_hash(view_of(name_of(ref, kind)));
			struct meaning *meaning = map_add(names, hash, sizeof(*meaning));

			if (meaning && meaning->count++)
				meaning =
					map_add(names, hash + meaning->count - 1, sizeof(*meaning));
			if (!meaning)
				return false;
			meaning->ref = ref;
			meaning->file = file;
		}
	}
	return true;
}

static void build_index(struct btf_set *set, enum btf_name_kind kind)
{
	btf_set_load(set);
	pthread_mutex_lock(&set->lock);
	for (uint32_t file = 0; !set->indexes[kind].built && file < set->files.count; file++) {
		if (!index_file(set, file, kind))
			contents_out_of_memory(set->contents);
	}
	set->indexes[kind].built = true;
	pthread_mutex_unlock(&set->lock);
}

struct btf_ref btf_find(struct btf_set *set, enum btf_name_kind kind, struct view name,
                        const char *module)
{
	const struct map *names = &set->indexes[kind].names;
	uint64_t hash = view_hash(name);
	struct btf_ref found = { 0 };
	bool ambiguous = false;

	if (!set->indexes[kind].built)
		build_index(set, kind);
	const struct meaning *first = map_find(names, hash, sizeof(*first));

	/* From the last module back to vmlinux. */
	for (uint32_t i = first ? first->count : 0; i--;) {
		const struct meaning *meaning = map_find(names, hash + i, sizeof(*meaning));

		if (!meaning || !view_is(name, name_of(meaning->ref, kind)))
			continue;
		if (equal(set->files.items[meaning->file].module, module))
			return meaning->ref;
		ambiguous |= kind == BTF_NAME_ENUMERATOR && found.btf &&
		             btf_enumerator_value(found) != btf_enumerator_value(meaning->ref);
		found = meaning->ref;
	}
	return ambiguous ? (struct btf_ref){ 0 } : found;
}

const struct btf_type *btf_resolve(struct btf_ref *ref)
{
	for (unsigned step = 0; step < MAX_TYPEDEF_CHAIN; step++) {
		const struct btf_type *type = btf__type_by_id(ref->btf, ref->id);

		if (!type || !(btf_is_mod(type) || btf_is_typedef(type)))
			return type;
		ref->id = type->type;
	}
	return NULL;
}
