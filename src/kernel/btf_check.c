/* libbpf prints about some faults in BTF and crashes on others, so files must pass these first. */
#include "kernel/btf_files.h"

#define HEADER(member) load32(bytes + offsetof(struct btf_header, member), big_endian)

/* What follows a struct btf_type. */
static const struct kind_shape {
	uint8_t fixed, item; /* sizes; there are vlen items */
	bool has_names;      /* at the start of each item */
} shapes[BTF_KIND_ENUM64 + 1] = {
	[BTF_KIND_INT] = { sizeof(uint32_t), 0, false },
	[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0, false },
	[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member), true },
	[BTF_KIND_UNION] = { 0, sizeof(struct btf_member), true },
	[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum), true },
	[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param), true },
	[BTF_KIND_VAR] = { sizeof(struct btf_var), 0, false },
	[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo), false },
	[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0, false },
	[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64), true },
};

static bool types_are_sound(const uint8_t *at, size_t left, bool big_endian, uint64_t strings)
{
	while (left >= sizeof(struct btf_type)) {
		uint32_t info = load32(at + offsetof(struct btf_type, info), big_endian);
		size_t kind = BTF_INFO_KIND(info), count = BTF_INFO_VLEN(info);

		if (!kind || kind >= ARRAY_SIZE(shapes) || load32(at, big_endian) >= strings)
			return false;
		const struct kind_shape *shape = &shapes[kind];
		size_t size = sizeof(struct btf_type) + shape->fixed + count * shape->item;

		if (size > left)
			return false;
		for (size_t i = 1; shape->has_names && i <= count; i++) {
			if (load32(at + size - i * shape->item, big_endian) >= strings)
				return false;
		}
		at += size;
		left -= size;
	}
	return !left;
}

uint64_t btf_stated_size(const uint8_t *bytes)
{
	bool big_endian = load16(bytes, true) == BTF_MAGIC;

	if (load16(bytes, big_endian) != BTF_MAGIC)
		return 0;
	return MAX((uint64_t)HEADER(hdr_len) + HEADER(str_off) + HEADER(str_len),
	           sizeof(struct btf_header));
}

bool btf_is_sound(struct view file, uint64_t *strings)
{
	const uint8_t *bytes = (const uint8_t *)file.data;

	if (file.size < sizeof(struct btf_header))
		return false;
	bool big_endian = load16(bytes, true) == BTF_MAGIC;
	uint64_t header_size = HEADER(hdr_len), types_at = header_size + HEADER(type_off);
	uint64_t strings_at = header_size + HEADER(str_off);

	*strings += HEADER(str_len);
	/* libbpf cannot swap the bytes of a header that has grown. */
	if (header_size != sizeof(struct btf_header) && big_endian != (BYTE_ORDER == BIG_ENDIAN))
		return false;
	return header_size >= sizeof(struct btf_header) && header_size % 4 == 0 &&
	       types_at % 4 == 0 && types_at + HEADER(type_len) <= strings_at &&
	       strings_at + HEADER(str_len) <= file.size &&
	       types_are_sound(bytes + types_at, HEADER(type_len), big_endian, *strings);
}
