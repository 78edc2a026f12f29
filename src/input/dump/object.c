#include "input/dump/object.h"

#include "base/lines.h"

#define MAX_NESTING 8
#define LINK_FLAGS 3ULL /* the ring buffer keeps these in its links */

bool objects_load_types(struct walk *walk)
{
	struct contents *contents = walk->contents;
	uint64_t start = walk_symbol(walk, "__start_BTF"), stop = walk_symbol(walk, "__stop_BTF");
	const char *cure = "name the kernel's BTF, or a vmlinux that has it, with `.btf`";

	if (!contents->options->btf) {
		if (!start || stop <= start)
			return walk_fail(walk, FTD_ERR_INPUT,
			                 "the kernel was built without BTF; %s", cure);
		struct view own = walk_copy(walk, start, stop - start);

		if (!own.data)
			return walk_fail(walk, FTD_ERR_INPUT,
			                 "the dump lacks the kernel's types: %s; %s",
			                 walk_why_missing(walk), cure);
		if (!contents_add_btf(contents, "vmlinux", own, &walk->error))
			return false;
	}
	if (!btf_set_init(walk->types, contents, true, &walk->error))
		return false;
	if (!btf_set_files(walk->types)->list.count &&
	    contents_check_memory(contents, &walk->error))
		return walk_fail(walk, FTD_ERR_INPUT, "the kernel's types are damaged; %s", cure);
	return contents_check_memory(contents, &walk->error);
}

static const struct btf *btf_of(const struct walk *walk)
{
	return walk->types->files.list.items[0].btf;
}

static struct btf_ref find(struct walk *walk, enum btf_name_kind kind, const char *name)
{
	struct btf_ref found = btf_find(walk->types, kind, view_of(name), "vmlinux");

	if (walk->contents->out_of_memory)
		walk_no_memory(walk);
	return found.btf == btf_of(walk) ? found : (struct btf_ref){ 0 };
}

bool find_enumerator(struct walk *walk, const char *name, uint64_t *value)
{
	struct btf_ref found = find(walk, BTF_NAME_ENUMERATOR, name);

	if (found.btf)
		*value = btf_enumerator_value(found);
	return found.btf;
}

/* Never NULL: what is unknown or broken is void. */
static const struct btf_type *type_of(struct object object)
{
	struct btf_ref ref = { .btf = btf_of(object.walk), .id = object.type };
	const struct btf_type *type = btf_resolve(&ref);

	if (type && btf_is_fwd(type))
		type = btf__type_by_id(
			ref.btf,
			find(object.walk, BTF_NAME_TAG, btf_name_at(ref.btf, type->name_off)).id);
	return type ? type : btf__type_by_id(ref.btf, 0);
}

/* 0 for an array, as none that we read holds arrays. */
uint32_t object_size(struct object object)
{
	const struct btf_type *type = type_of(object);

	if (btf_is_ptr(type))
		return object.walk->memory->long_size;
	return btf_is_int(type) || btf_is_any_enum(type) || btf_is_composite(type) ? type->size : 0;
}

struct object object_at(struct walk *walk, const char *tag, uint64_t address)
{
	return (struct object){ .walk = walk,
		                .address = address,
		                .type = find(walk, BTF_NAME_TAG, tag).id };
}

struct object object_named(struct walk *walk, const char *tag, const char *symbol)
{
	uint64_t address = walk_symbol(walk, symbol);

	return address ? object_at(walk, tag, address) : (struct object){ .walk = walk };
}

struct object object_on_cpu(struct object variable, uint64_t cpu)
{
	struct walk *walk = variable.walk;
	uint64_t offsets = walk_symbol(walk, "__per_cpu_offset");

	if (offsets)
		variable.address += walk_long(walk, offsets + cpu * walk->memory->long_size);
	return variable;
}

struct object object_behind(struct walk *walk, const char *tag, const char *symbol)
{
	struct object object = object_named(walk, tag, symbol);

	if (object.type)
		object.address = walk_pointer(walk, object.address);
	return object;
}

/* What a pointer points to; any other object is itself. */
static struct object followed(struct object object)
{
	const struct btf_type *type = type_of(object);

	if (!btf_is_ptr(type))
		return object;
	return (struct object){ .walk = object.walk,
		                .address = walk_pointer(object.walk, object.address),
		                .type = type->type };
}

static struct object nth_member(struct object object, const struct btf_type *type, uint32_t index)
{
	uint32_t offset = btf_member_bit_offset(type, index);
	uint32_t bits = btf_member_bitfield_size(type, index);

	return (struct object){ object.walk, object.address + offset / 8,
		                btf_members(type)[index].type, offset % 8, bits };
}

/* It looks inside members that have no name, as C does. */
static struct object member_named(struct object object, struct view name)
{
	struct object pending[4 * MAX_NESTING];
	size_t count = 0;

	pending[count++] = object;
	for (size_t at = 0; at < count; at++) {
		const struct btf_type *type = type_of(pending[at]);

		for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
			const char *own =
				btf_name_at(btf_of(object.walk), btf_members(type)[i].name_off);

			if (own[0] == name.data[0] && view_is(name, own))
				return nth_member(pending[at], type, i);
			if (!own[0] && count < ARRAY_SIZE(pending))
				pending[count++] = nth_member(pending[at], type, i);
		}
	}
	return (struct object){ .walk = object.walk };
}

struct object object_member(struct object object, const char *path)
{
	struct view rest = view_of(path), name;

	while (take_until(&rest, '.', &name))
		object = member_named(followed(object), name);
	return object;
}

struct object object_target(struct object object, const char *path)
{
	return followed(object_member(object, path));
}

struct object object_element(struct object object, const char *path, uint64_t index)
{
	struct object element = object_member(object, path);
	const struct btf_type *type = type_of(element);

	if (btf_is_array(type))
		element.type = btf_array(type)->type;
	else
		element = followed(element);
	element.address += index * object_size(element);
	return element;
}

uint64_t object_length(struct object array)
{
	const struct btf_type *type = type_of(array);

	return btf_is_array(type) ? btf_array(type)->nelems : 0;
}

static uint64_t read_bits(struct object field)
{
	bool big_endian = field.walk->memory->big_endian;
	uint32_t bits = MIN(field.bits, 32);
	uint8_t bytes[8] = { 0 };

	walk_read(field.walk, field.address, bytes, (field.bit_offset + bits + 7) / 8);
	return load64(bytes, big_endian) >>
	               (big_endian ? 64 - field.bit_offset - bits : field.bit_offset) &
	       ((1ULL << bits) - 1);
}

uint64_t object_number(struct object object, const char *path)
{
	struct object number = object_member(object, path);
	const struct btf_type *type = type_of(number);

	for (unsigned i = 0; i < MAX_NESTING && btf_is_struct(type) && btf_vlen(type); i++) {
		number = nth_member(number, type, 0);
		type = type_of(number);
	}
	if (number.bits)
		return read_bits(number);
	if (btf_is_ptr(type))
		return walk_pointer(object.walk, number.address);
	uint32_t size = object_size(number);

	if (is_integer_size(size))
		return walk_uint(object.walk, number.address, size);
	walk_miss(object.walk);
	return 0;
}

uint64_t object_characters(struct object object, const char *path)
{
	struct object first = object_element(object, path, 0);

	return first.type ? first.address : 0;
}

enum direction {
	NEXT,
	PREV,
};

static uint64_t link_of(struct walk *walk, uint64_t node, enum direction direction)
{
	return walk_pointer(walk, node + (uint64_t)direction * walk->memory->long_size) &
	       ~LINK_FLAGS;
}

/* Adds nodes until it is back at the start, or a link is wrong. Returns the last one. */
static uint64_t follow_links(struct linked_list *list, uint64_t start, enum direction direction,
                             bool *is_closed)
{
	struct walk *walk = list->first.walk;

	for (uint64_t node = start;;) {
		uint64_t next = link_of(walk, node, direction);
		bool agrees = next && link_of(walk, next, direction == NEXT ? PREV : NEXT) == node;

		*is_closed = agrees && next == start;
		if (!agrees || next == start)
			return node;
		LIST_PUSH(&list->nodes, &walk->error, next);
		node = next;
	}
}

static void reverse_from(struct linked_list *list, size_t low)
{
	for (size_t high = list->nodes.count; low + 1 < high; low++, high--) {
		uint64_t node = list->nodes.items[low];

		list->nodes.items[low] = list->nodes.items[high - 1];
		list->nodes.items[high - 1] = node;
	}
}

struct linked_list linked_list_at(struct walk *walk, uint64_t start, const char *tag,
                                  const char *link)
{
	struct linked_list list = { .gap = SIZE_MAX, .first = object_at(walk, tag, 0) };
	uint64_t misses = walk->misses;
	bool is_closed;

	list.first.address -= object_member(list.first, link).address;
	uint64_t before = follow_links(&list, start, NEXT, &is_closed);

	if (is_closed)
		return list;
	size_t gap = list.nodes.count;
	uint64_t after = follow_links(&list, start, PREV, &is_closed);

	reverse_from(&list, gap);
	/* The kernel was linking the two, or one link is corrupt: nothing lies between them. */
	if (link_of(walk, before, NEXT) != after && link_of(walk, after, PREV) != before)
		list.gap = gap;
	walk->misses = misses + (list.gap != SIZE_MAX);
	return list;
}

struct linked_list linked_list_named(struct walk *walk, const char *symbol, const char *tag,
                                     const char *link)
{
	uint64_t head = walk_symbol(walk, symbol);

	return head ? linked_list_at(walk, head, tag, link)
	            : (struct linked_list){ .gap = SIZE_MAX };
}

struct object linked_list_item(const struct linked_list *list, size_t index)
{
	struct object item = list->first;

	item.address += list->nodes.items[index];
	return item;
}
