#include "kernel/btf.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "kernel/btf_check.h"

#define MAX_TYPEDEF_CHAIN 32

struct hash_head {
	uint64_t key;
	uint32_t first; /* an index plus 1 */
};

void btf_set_init(struct btf_set *set, const char *path)
{
	*set = (struct btf_set){ .path = path, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void btf_set_free(struct btf_set *set)
{
	for (size_t i = set->files.count; i--;) {
		btf__free(set->files.items[i].btf);
		free(set->files.items[i].module);
	}
	free(set->files.items);
	for (size_t i = 0; i < BTF_NAME_KINDS; i++) {
		map_free(&set->indexes[i].by_hash);
		free(set->indexes[i].names.items);
	}
}

static char *path_of(const char *path, const char *module)
{
	char *joined;

	if (!is_folder(path))
		return strdup(path);
	return asprintf(&joined, "%s/%s", path, module) < 0 ? NULL : joined;
}

static bool is_raw_btf(const char *path)
{
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	uint8_t magic[2];

	return fd >= 0 && read_at(fd, path, magic, sizeof(magic), 0, NULL) &&
	       (load16(magic, false) == BTF_MAGIC || load16(magic, true) == BTF_MAGIC) &&
	       lseek(fd, 0, SEEK_END) <= MAX_SECTION_SIZE;
}

bool btf_looks_usable(const char *path)
{
	AUTO_FREE char *base = path_of(path, "vmlinux");

	return is_raw_btf(base);
}

static bool file_is_sound(const char *path, uint64_t *strings)
{
	AUTO_CLOSE int fd = is_raw_btf(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	AUTO_FREE char *bytes = size > 0 ? malloc((size_t)size) : NULL;

	return bytes && read_at(fd, path, bytes, (size_t)size, 0, NULL) &&
	       btf_is_sound((struct span){ bytes, (size_t)size }, strings);
}

static bool add_file(struct btf_set *set, const char *module, struct btf *base, uint64_t *strings)
{
	AUTO_FREE char *path = path_of(set->path, module);
	struct btf *btf = file_is_sound(path, strings) ? btf__parse_raw_split(path, base) : NULL;
	struct btf_file *file = btf ? LIST_ADD(&set->files) : NULL;

	if (!file) {
		btf__free(btf);
		return false;
	}
	*file = (struct btf_file){ btf, strdup(module) };
	return true;
}

static int by_module(const void *a, const void *b)
{
	const char *left = ((const struct btf_file *)a)->module;
	const char *right = ((const struct btf_file *)b)->module;

	return strcmp(left ? left : "", right ? right : "");
}

static void load_files(struct btf_set *set)
{
	AUTO_CLOSEDIR DIR *listing = opendir(set->path);
	uint64_t base_strings = 0;
	const char *name;

	set->loaded = true;
	if (!add_file(set, "vmlinux", NULL, &base_strings))
		return;
	while ((name = next_name(listing))) {
		uint64_t strings = base_strings;

		if (!equal(name, "vmlinux"))
			add_file(set, name, set->files.items[0].btf, &strings);
	}
	qsort(set->files.items + 1, set->files.count - 1, sizeof(struct btf_file), by_module);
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
	struct btf_ref ref = { .btf = set->files.items[file].btf };

	for (ref.id = file ? btf__type_cnt(set->files.items[0].btf) : 1;
	     ref.id < btf__type_cnt(ref.btf); ref.id++) {
		uint32_t count = count_names(btf__type_by_id(ref.btf, ref.id), kind);

		for (ref.member = 0; ref.member < count; ref.member++) {
			struct hash_head *head =
				map_add(&index->by_hash, span_hash(span_of(name_of(ref, kind))),
			                sizeof(*head));
			struct btf_name *name = head ? LIST_ADD(&index->names) : NULL;

			if (!name)
				return;
			*name = (struct btf_name){ ref, file, head->first };
			head->first = (uint32_t)index->names.count;
		}
	}
}

static const struct btf_index *get_index(struct btf_set *set, enum btf_name_kind kind)
{
	struct btf_index *index = &set->indexes[kind];

	if (!index->built) {
		pthread_mutex_lock(&set->lock);
		if (!set->loaded && set->path)
			load_files(set);
		for (uint32_t file = 0; !index->built && file < set->files.count; file++)
			index_file(set, file, kind);
		index->built = true;
		pthread_mutex_unlock(&set->lock);
	}
	return index;
}

struct btf_ref btf_find(struct btf_set *set, enum btf_name_kind kind, struct span name,
                        const char *module)
{
	const struct btf_index *index = get_index(set, kind);
	const struct hash_head *head = map_find(&index->by_hash, span_hash(name), sizeof(*head));
	struct btf_ref found = { 0 };
	bool ambiguous = false;

	/* The chain runs from the last module back to vmlinux. */
	for (uint32_t at = head ? head->first : 0; at; at = index->names.items[at - 1].next) {
		const struct btf_name *candidate = &index->names.items[at - 1];
		const char *owner = set->files.items[candidate->file].module;

		if (!span_is(name, name_of(candidate->ref, kind)))
			continue;
		if (owner && equal(owner, module))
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
