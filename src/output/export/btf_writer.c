/* Copies some types out of the kernel's BTF. What a pointer points to is left out. */
#include "output/export/export.h"

#include <errno.h>

#define MAX_DEPTH 32

struct copier {
	struct btf *btf;
	struct map copies;
	bool failed;
};

struct copy {
	uint64_t key; /* the address of the original */
	uint32_t id;
};

/* Where a copy names its `index`th other type; NULL past the last. Adding a type moves it. */
static uint32_t *reference(struct copier *copier, uint32_t id, uint32_t index)
{
	struct btf_type *type = (struct btf_type *)btf__type_by_id(copier->btf, id);

	if (btf_is_composite(type))
		return index < btf_vlen(type) ? &btf_members(type)[index].type : NULL;
	if (btf_is_array(type))
		return index == 0   ? &btf_array(type)->type
		       : index == 1 ? &btf_array(type)->index_type
		                    : NULL;
	if (btf_is_func_proto(type) && index)
		return index <= btf_vlen(type) ? &btf_params(type)[index - 1].type : NULL;
	bool has_one = btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type) ||
	               btf_is_func(type) || btf_is_func_proto(type);

	return has_one && !index ? &type->type : NULL;
}

static uint32_t copy_type(struct copier *copier, const struct btf *from, uint32_t id,
                          unsigned depth)
{
	const struct btf_type *type = id && depth < MAX_DEPTH ? btf__type_by_id(from, id) : NULL;
	struct copy *copy = type ? map_add(&copier->copies, (uintptr_t)type, sizeof(*copy)) : NULL;

	copier->failed |= type && !copy;
	if (!copy || copy->id)
		return copy ? copy->id : 0;
	int added = btf__add_type(copier->btf, from, type);
	uint32_t *slot;

	copier->failed |= added == -ENOMEM;
	id = copy->id = (uint32_t)MAX(added, 0);
	for (uint32_t index = 0; id && (slot = reference(copier, id, index)); index++) {
		uint32_t target = btf_is_ptr(type) ? 0 : copy_type(copier, from, *slot, depth + 1);

		*reference(copier, id, index) = target;
	}
	return id;
}

/* Modules number their types alike, so their sizes and the types' names settle the rest. */
static int in_order(const void *left, const void *right)
{
	const struct btf_ref *a = left, *b = right;

	if (a->id != b->id)
		return COMPARE(a->id, b->id);
	if (btf__type_cnt(a->btf) != btf__type_cnt(b->btf))
		return COMPARE(btf__type_cnt(a->btf), btf__type_cnt(b->btf));
	return strcmp(btf_name_at(a->btf, btf__type_by_id(a->btf, a->id)->name_off),
	              btf_name_at(b->btf, btf__type_by_id(b->btf, b->id)->name_off));
}

void export_btf(struct exporter *export)
{
	bool big_endian = export->capture->facts->machine.big_endian;
	struct usage *usage = &export->usage;
	struct copier copier = { .btf = btf__new_empty() };
	const void *bytes = NULL;
	uint32_t size = 0;

	LIST_SORT(&usage->types, in_order);
	for (size_t i = 0; copier.btf && i < usage->types.count; i++)
		copy_type(&copier, usage->types.items[i].btf, usage->types.items[i].id, 0);
	if (copier.btf &&
	    btf__set_endianness(copier.btf, big_endian ? BTF_BIG_ENDIAN : BTF_LITTLE_ENDIAN) == 0)
		bytes = btf__raw_data(copier.btf, &size);
	if (bytes && !copier.failed)
		fwrite(bytes, 1, size, export->out);
	else
		error_no_memory(&export->job->error);
	btf__free(copier.btf);
	map_free(&copier.copies);
}
