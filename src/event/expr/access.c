/* Makes the nodes that reach into things: fields, pointers, arrays and the members of structs. */
#include "event/expr/build.h"

#define MAX_NESTING 8 /* of arrays in arrays, and of anonymous members */

static struct type type_from_btf(struct builder *builder, struct btf_ref ref, unsigned depth)
{
	const struct btf_type *type = depth < MAX_NESTING ? btf_resolve(&ref) : NULL;

	if (type && btf_is_int(type) && is_integer_size(type->size))
		return integer_type(type->size, btf_int_encoding(type) & BTF_INT_SIGNED);
	if (type && btf_is_any_enum(type) && is_integer_size(type->size))
		return integer_type(type->size, btf_kflag(type));
	if (type && btf_is_ptr(type))
		return pointer_to(builder, (struct type){ .kind = TYPE_UNKNOWN });
	if (type && btf_is_composite(type))
		return (struct type){ .kind = TYPE_STRUCT, .size = type->size, .btf = ref };
	if (!type || !btf_is_array(type))
		return (struct type){ .kind = TYPE_UNKNOWN };
	ref.id = btf_array(type)->type;
	struct type element = type_from_btf(builder, ref, depth + 1);

	return array_of(builder, element, element.size * btf_array(type)->nelems);
}

static struct type find_named_type(struct builder *builder, struct type type)
{
	struct btf_ref found = { 0 };

	if (type.kind != TYPE_STRUCT)
		found = build_find_btf(builder, BTF_NAME_TYPEDEF, type.name);
	if (!found.btf)
		found = build_find_btf(builder, BTF_NAME_TAG, type.name);
	return found.btf ? type_from_btf(builder, found, 0) : type;
}

struct type complete_type(struct builder *builder, struct type type)
{
	const struct layout *layout = event_layout(builder->event);

	if (!type.name.size || type.size)
		return type;
	/* System calls store every argument as a long, whatever its type. */
	bool asks_fields =
		type.kind == TYPE_UNKNOWN && builder->event->class != EVENT_SYSCALL_ENTER;

	for (size_t i = 0; asks_fields && i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];

		if (field->kind == FTD_FIELD_INTEGER && view_is(type.name, field->declared_type))
			return field->element;
	}
	return find_named_type(builder, type);
}

const struct node *build_size_of(struct builder *builder, struct type type)
{
	const struct type size_type = LONG_TYPE(builder->machine, false);

	type = complete_type(builder, type);
	if (type.kind != TYPE_UNKNOWN && (type.size || !type.name.size))
		return build_number(builder, size_type, type.size);
	struct view what = view_of(BUILD_PRINTF(builder, "sizeof(%.*s)", (int)type.name.size,
	                                        type.name.size ? type.name.data : ""));
	uint64_t size;

	/* A crash dump states the size of struct page, with or without BTF. */
	if (facts_variable(builder->facts, what, &size))
		return build_number(builder, size_type, size);
	return build_cast(builder, build_unknown(builder, what, FTD_UNKNOWN_TYPE), size_type);
}

const struct node *build_field(struct builder *builder, const struct ftd_field *field)
{
	struct type type = field->element;

	if (field->is_pointer) {
		struct view words = { field->declared_type, strcspn(field->declared_type, "*") };

		type = pointer_to(builder, type_from_words(builder->machine, words));
		type.size = field->element.size;
	}
	if (field->kind == FTD_FIELD_INTEGER)
		return BUILD(builder, OP_FIELD, type, .field = field, .place = field->place);
	type = array_of(builder, type, field_is_dynamic(field) ? 0 : field->size);
	return BUILD(builder, OP_FIELD_ADDRESS, type, .field = field);
}

static const struct node *add_bytes(struct builder *builder, const struct node *address,
                                    uint32_t count)
{
	return build_binary(builder, OP_ADD, build_cast(builder, address, string_type(builder)),
	                    build_int(builder, count));
}

/* An element at a constant index needs no check for each record. Gives its offset there. */
static bool lies_in_field(const struct node *address, uint32_t size, uint32_t *offset)
{
	if (address->op != OP_ADVANCE || address->a->op != OP_FIELD_ADDRESS ||
	    !node_is_number(address->b))
		return false;
	const struct ftd_field *field = address->a->field;
	uint64_t distance = address->b->constant.bits;

	if (field->storage != STORED_INLINE || distance > field->size ||
	    size > field->size - distance)
		return false;
	*offset = field->offset + (uint32_t)distance;
	return true;
}

const struct node *build_dereference(struct builder *builder, const struct node *address)
{
	if (!type_has_elements(&address->type))
		return node_is_unknown(address) ? build_retyped(builder, address, INT_TYPE)
		                                : build_opaque(builder, "kernel memory", INT_TYPE);
	struct type type = complete_type(builder, *address->type.element);

	/* An aggregate stays an address. OP_ADVANCE is the one node that ignores its own type. */
	if (type.kind == TYPE_ARRAY || type.kind == TYPE_STRUCT)
		return build_retyped(builder, add_bytes(builder, address, 0), type);
	if (type.kind != TYPE_INTEGER && type.kind != TYPE_POINTER)
		return type.name.size ? build_unknown(builder, type.name, FTD_UNKNOWN_TYPE)
		                      : build_opaque(builder, "kernel memory", INT_TYPE);
	uint32_t offset = 0;
	enum op op = lies_in_field(address, type.size, &offset) ? OP_FIELD : OP_LOAD;

	return BUILD(builder, op, type, .a = address,
	             .place = integer_place(offset, type.size, type.is_signed,
	                                    builder->machine->big_endian));
}

const struct node *build_load(struct builder *builder, const struct node *address, struct type type)
{
	return build_dereference(builder, build_cast(builder, address, pointer_to(builder, type)));
}

const struct node *build_address(struct builder *builder, const struct node *node)
{
	struct type type = pointer_to(builder, node->type);

	if (node->op == OP_FIELD && node->field)
		return BUILD(builder, OP_FIELD_ADDRESS, type, .field = node->field);
	if (node->op == OP_LOAD || node->op == OP_FIELD)
		return build_cast(builder, node->a, type);
	if (node->type.kind == TYPE_ARRAY || node->type.kind == TYPE_STRUCT)
		return build_cast(builder, node, type);
	return node_is_unknown(node) ? node : build_opaque(builder, "address", INT_TYPE);
}

struct member {
	struct btf_ref type;
	uint32_t bit_offset, bit_size; /* the size is 0 unless it is a bit-field */
};

static bool find_member(struct builder *builder, struct btf_ref ref, struct view name,
                        unsigned depth, struct member *found)
{
	const struct btf_type *type = depth < MAX_NESTING ? btf_resolve(&ref) : NULL;

	for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const char *own_name = btf_name_at(ref.btf, btf_members(type)[i].name_off);
		struct btf_ref inner = { .btf = ref.btf, .id = btf_members(type)[i].type };

		build_spend(builder, 1 + strlen(own_name));
		if (view_is(name, own_name))
			*found = (struct member){ inner, 0, btf_member_bitfield_size(type, i) };
		else if (*own_name || !find_member(builder, inner, name, depth + 1, found))
			continue;
		found->bit_offset += btf_member_bit_offset(type, i);
		return true;
	}
	return false;
}

/* Shifts the field to the top of its unit and back down, which also extends its sign. */
static const struct node *extract_bits(struct builder *builder, const struct node *unit,
                                       uint32_t first, uint32_t count)
{
	uint32_t unit_bits = 8 * unit->type.size;
	uint32_t above = builder->machine->big_endian ? first : unit_bits - first - count;
	const struct node *bits = build_cast(builder, unit, integer_type(8, unit->type.is_signed));

	bits = build_binary(builder, OP_SHIFT_LEFT, bits,
	                    build_int(builder, 64 - unit_bits + above));
	bits = build_binary(builder, OP_SHIFT_RIGHT, bits, build_int(builder, 64 - count));
	return build_cast(builder, bits, count < 32 ? INT_TYPE : unit->type);
}

const struct node *build_member(struct builder *builder, const struct node *node, struct view name)
{
	struct type outer = node->type;
	struct member member;

	if (node->field && (node->op == OP_FIELD || node->field->is_struct)) {
		outer = find_named_type(builder,
		                        (struct type){ .name = node->field->element.name });
		node = build_address(builder, node);
	}
	if (!outer.btf.btf || !find_member(builder, outer.btf, name, 0, &member))
		return build_unknown(builder, name, FTD_UNKNOWN_TYPE);
	struct type type = type_from_btf(builder, member.type, 0);
	uint32_t unit_bits = member.bit_size && type.kind == TYPE_INTEGER ? 8 * type.size : 8;
	uint32_t first = member.bit_offset % unit_bits;

	if (first + member.bit_size > unit_bits)
		return build_unknown(builder, name, FTD_UNKNOWN_OTHER);
	node = build_load(builder, add_bytes(builder, node, (member.bit_offset - first) / 8), type);
	return member.bit_size ? extract_bits(builder, node, first, member.bit_size) : node;
}
