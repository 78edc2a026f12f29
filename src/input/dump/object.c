#include "input/dump/object.h"

#define MAX_NESTING 8

/* Only the kernel's own types count, and none of a module's. */
static struct btf_ref find(struct walk *walk, enum btf_name_kind kind, const char *name)
{
	struct btf_ref found = btf_find(&walk->types, kind, view_of(name), "vmlinux");

	return found.btf == walk->types.vmlinux ? found : (struct btf_ref){ 0 };
}

uint64_t enumerator_or(struct walk *walk, const char *name, uint64_t otherwise)
{
	struct btf_ref found = find(walk, BTF_NAME_ENUMERATOR, name);

	return found.btf ? btf_enumerator_value(found) : otherwise;
}

/* Never NULL: what is unknown or broken is void. */
static const struct btf_type *type_of(struct object object)
{
	struct btf_ref ref = { .btf = object.walk->types.vmlinux, .id = object.type };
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
	return (struct object){ walk, address, .type = find(walk, BTF_NAME_TAG, tag).id };
}

struct object object_named(struct walk *walk, const char *tag, const char *symbol)
{
	uint64_t address = walk_symbol(walk, symbol);

	return address ? object_at(walk, tag, address) : (struct object){ .walk = walk };
}

struct object object_around(struct walk *walk, const char *tag, const char *path, uint64_t address)
{
	struct object object = object_at(walk, tag, 0);

	object.address = address - object_member(object, path).address;
	return object;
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
	return (struct object){ object.walk, walk_pointer(object.walk, object.address),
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
			const char *own = btf_name_at(object.walk->types.vmlinux,
			                              btf_members(type)[i].name_off);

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
	struct view paths = view_of(path), one, name;
	struct object member = object;

	while (take_until(&paths, '|', &one)) {
		for (member = object; take_until(&one, '.', &name);)
			member = member_named(followed(member), name);
		if (member.type)
			break;
	}
	return member;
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

	/* Nothing lies at address 0, so what is no number counts as a miss. */
	return is_integer_size(size) ? walk_uint(object.walk, number.address, size)
	                             : walk_long(object.walk, 0);
}

uint64_t object_characters(struct object object, const char *path)
{
	struct object first = object_element(object, path, 0);

	return first.type ? first.address : 0;
}

char *object_string(struct object object, const char *path, char buffer[NAME_SIZE])
{
	struct object member = object_member(object, path);
	uint64_t length = object_length(member);

	return walk_string(object.walk, object_characters(member, ""), buffer,
	                   length ? (size_t)MIN(length, NAME_SIZE) : NAME_SIZE);
}

static uint64_t link_of(struct walk *walk, uint64_t node, bool backwards)
{
	return walk_pointer(walk, node + (backwards ? walk->memory->long_size : 0)) & ~LINK_FLAGS;
}

/* 0 unless the link back agrees. */
static uint64_t neighbour_of(struct walk *walk, uint64_t node, bool backwards)
{
	uint64_t other = link_of(walk, node, backwards);

	return other && link_of(walk, other, !backwards) == node ? other : 0;
}

struct linked_list list_at(struct object start, const char *tag, const char *link)
{
	struct walk *walk = start.walk;
	struct linked_list list = { .gap = SIZE_MAX, .first = object_around(walk, tag, link, 0) };
	uint64_t misses = walk->misses, before = start.address, after = start.address, node;

	for (; (node = neighbour_of(walk, before, false)) && node != start.address; before = node)
		LIST_PUSH(&list.nodes, &walk->error, node);
	if (node)
		return list;
	while ((node = neighbour_of(walk, after, true)) && node != start.address)
		after = node;
	/* If the kernel was linking the two, or one link is corrupt, nothing lies between them. */
	if (link_of(walk, before, false) != after && link_of(walk, after, true) != before)
		list.gap = list.nodes.count;
	for (node = after; node && node != start.address; node = neighbour_of(walk, node, false))
		LIST_PUSH(&list.nodes, &walk->error, node);
	walk->misses = misses + (list.gap != SIZE_MAX);
	return list;
}

struct linked_list list_named(struct walk *walk, const char *symbol, const char *tag,
                              const char *link)
{
	struct object head = object_named(walk, "list_head", symbol);

	return head.address ? list_at(head, tag, link) : (struct linked_list){ .gap = SIZE_MAX };
}

struct object list_entry(const struct linked_list *list, size_t index)
{
	struct object item = list->first;

	item.address += list->nodes.items[index];
	return item;
}
