#include "kernel/btf.h"

#include "base/lines.h"

#define MAX_TYPEDEF_CHAIN 32

struct hash_head {
	uint64_t key;
	uint32_t first; /* an index plus 1 */
};

bool btf_set_init(struct btf_set *set, struct contents *contents, bool is_named,
                  struct ftd_error *error)
{
	struct ftd_error why;

	*set = (struct btf_set){ .contents = contents, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (!contents->btf_path && !contents->btf.count)
		return true;
	if (btf_files_check(contents, &why))
		set->path = contents->btf_path ? contents->btf_path : contents->path;
	else if (is_named)
		return error_set(error, why.code,
		                 "%s; name a copy of /sys/kernel/btf, or a vmlinux that has BTF",
		                 why.message);
	else
		btf_warn(contents, &why);
	return true;
}

void btf_set_free(struct btf_set *set)
{
	btf_files_free(&set->files);
	for (size_t i = 0; i < BTF_NAME_KINDS; i++) {
		map_free(&set->indexes[i].by_hash);
		free(set->indexes[i].names.items);
	}
}

const struct btf_files *btf_set_files(struct btf_set *set)
{
	pthread_mutex_lock(&set->lock);
	if (!set->loaded && set->path)
		btf_files_load(&set->files, set->contents);
	set->loaded = true;
	pthread_mutex_unlock(&set->lock);
	return &set->files;
}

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

static void index_file(struct btf_set *set, uint32_t file, enum btf_name_kind kind)
{
	struct btf_index *index = &set->indexes[kind];
	struct btf_ref ref = { .btf = set->files.list.items[file].btf };

	for (ref.id = file ? btf__type_cnt(set->files.list.items[0].btf) : 1;
	     ref.id < btf__type_cnt(ref.btf); ref.id++) {
		uint32_t count = count_names(btf__type_by_id(ref.btf, ref.id), kind);

		for (ref.member = 0; ref.member < count; ref.member++) {
			struct hash_head *head =
				map_add(&index->by_hash, view_hash(view_of(name_of(ref, kind))),
			                sizeof(*head));
			struct btf_name *name = head ? LIST_ADD(&index->names) : NULL;

			if (!name) {
				contents_out_of_memory(set->contents);
				return;
			}
			*name = (struct btf_name){ ref, file, head->first };
			head->first = (uint32_t)index->names.count;
		}
	}
}

static const struct btf_index *get_index(struct btf_set *set, enum btf_name_kind kind)
{
	struct btf_index *index = &set->indexes[kind];

	if (!index->built) {
		size_t count = btf_set_files(set)->list.count;

		pthread_mutex_lock(&set->lock);
		for (uint32_t file = 0; !index->built && file < count; file++)
			index_file(set, file, kind);
		index->built = true;
		pthread_mutex_unlock(&set->lock);
	}
	return index;
}

struct btf_ref btf_find(struct btf_set *set, enum btf_name_kind kind, struct view name,
                        const char *module)
{
	const struct btf_index *index = get_index(set, kind);
	const struct hash_head *head = map_find(&index->by_hash, view_hash(name), sizeof(*head));
	struct btf_ref found = { 0 };
	bool ambiguous = false;

	/* The chain runs from the last module back to vmlinux. */
	for (uint32_t at = head ? head->first : 0; at; at = index->names.items[at - 1].next) {
		const struct btf_name *candidate = &index->names.items[at - 1];
		const char *owner = set->files.list.items[candidate->file].module;

		if (!view_is(name, name_of(candidate->ref, kind)))
			continue;
		if (equal(owner, module))
			return candidate->ref;
		ambiguous |= kind == BTF_NAME_ENUMERATOR && found.btf &&
		             btf_enumerator_value(found) != btf_enumerator_value(candidate->ref);
		found = candidate->ref;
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
