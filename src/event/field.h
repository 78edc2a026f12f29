/*
 * An event's fields, and how to read them from a record. A record is checked against its layout
 * once, as it leaves its source; after that, reads need no checks.
 *
 * A layout and its fields lie in the arena that they were parsed into, which is the catalog's, and
 * never change.
 */
#pragma once

#include "event/printf/value.h"
#include "event/type.h"

/* struct trace_entry starts the kernel's records. A hypervisor's have only its first member. */
#define COMMON_ID_SIZE 2
#define COMMON_FLAGS_OFFSET 2
#define COMMON_PREEMPT_OFFSET 3
#define COMMON_PID_OFFSET 4
#define COMMON_SIZE 8

/* A record that was made from a line of text has these common fields too (input/text/). */
#define TEXT_RANK_OFFSET 8     /* its place among the lines of its microsecond */
#define TEXT_COLUMNS_OFFSET 10 /* the width of the line's columns; 0 in a call graph */
#define TEXT_LINE_OFFSET 12    /* the line's locator */
#define TEXT_BODY_OFFSET 16    /* likewise what follows the event's name, unless it is typed */
#define TEXT_LINE_FIELD "common_line"

enum field_storage {
	STORED_INLINE,
	STORED_TAIL,     /* from its offset to the end of the record */
	STORED_DATA_LOC, /* where a word says: length << 16 | offset in the record */
	STORED_REL_LOC,  /* likewise, with the offset counted from the end of the word */
};

/* How to load an integer with one 8-byte read and two shifts. */
struct integer_place {
	uint32_t offset;
	uint8_t left, right;
	bool is_signed, big_endian;
};

struct ftd_field {
	const char *name; /* as declared, and then _2, _3... if an earlier field has that name */
	const char *declared_name, *declared_type;
	const struct ftd_event *event;
	enum ftd_field_kind kind;
	enum field_storage storage;
	uint32_t offset, size;
	uint32_t locators;   /* words of a dynamic field; several in a probe's array of strings */
	struct type element; /* the field's own type, if it is an integer */
	bool is_pointer;     /* or an array of pointers */
	bool is_struct;
	struct integer_place place; /* of an integer, or of the first locator */
};

struct layout {
	const char *problem; /* why there are no fields; NULL if there are */
	struct ftd_field *fields;
	size_t count, common_count; /* the common_ ones come first */
	uint32_t min_size;          /* of a record */
	uint32_t max_size;          /* UINT32_MAX if records vary in size */
	bool has_locators;
	bool has_pid, has_flags; /* at the COMMON_ offsets; the flags come with the preempt count */
	struct view print_fmt;
};

/*
 * Parses the fields of a format file. `irregular` events make records of sizes of their own.
 * False if memory runs out.
 */
bool layout_parse(struct layout *layout, struct view format, const struct machine *machine,
                  bool irregular, struct arena *arena);
const struct ftd_field *layout_find(const struct layout *layout, struct view name);
/* The field that a print fmt means: `REC->name` and `__get_str(name)` can be two. */
const struct ftd_field *layout_find_declared(const struct layout *layout, struct view name,
                                             bool dynamic);
/* The field that holds what a system call's argument pointed to; NULL if there is none. */
const struct ftd_field *layout_user_data(const struct layout *layout,
                                         const struct ftd_field *argument);
/* Whether all dynamic data lies in the record, from the offset `least` on. */
bool layout_locators_fit(const struct layout *layout, const uint8_t *record, uint32_t least,
                         uint32_t size);

/* A record may be this much longer than its fields, through the padding of its struct. */
#define RECORD_SIZE_SLACK 16

HOT_INLINE enum ftd_damage layout_check(const struct layout *layout, const uint8_t *record,
                                        uint32_t size)
{
	if (UNLIKELY(size < layout->min_size))
		return FTD_DAMAGE_SHORT_RECORD;
	if (UNLIKELY(size > (uint64_t)layout->max_size + RECORD_SIZE_SLACK))
		return FTD_DAMAGE_LONG_RECORD;
	return !layout->has_locators || layout_locators_fit(layout, record, 0, size)
	               ? FTD_DAMAGE_NONE
	               : FTD_DAMAGE_BAD_DATA_LOC;
}

static inline struct integer_place integer_place(uint32_t offset, uint32_t size, bool is_signed,
                                                 bool big_endian)
{
	uint8_t unused = (uint8_t)(64 - 8 * size);

	return (struct integer_place){ offset, big_endian ? 0 : unused, unused, is_signed,
		                       big_endian };
}

HOT_INLINE uint64_t load_integer(const struct integer_place *place, const uint8_t *record)
{
	uint64_t bits = load64(record + place->offset, place->big_endian) << place->left;

	return place->is_signed ? (uint64_t)((int64_t)bits >> place->right) : bits >> place->right;
}

static inline bool field_is_dynamic(const struct ftd_field *field)
{
	return field->storage >= STORED_DATA_LOC;
}

/* Where the data of a dynamic field's `index`th locator lies. */
static inline void field_locate(const struct ftd_field *field, const uint8_t *record,
                                uint32_t index, uint32_t *offset, uint32_t *length)
{
	uint32_t at = field->offset + 4 * index;
	uint32_t word = load32(record + at, field->place.big_endian);

	*offset = (word & 0xffff) + (field->storage == STORED_REL_LOC ? at + 4 : 0);
	*length = word >> 16;
}

/* The bytes of an array or a string, wherever they are stored. */
HOT_INLINE struct value field_bytes(const struct ftd_field *field, const uint8_t *record,
                                    uint32_t size, uint32_t index)
{
	uint32_t offset = field->offset,
		 length = field->storage == STORED_TAIL ? size : field->size;

	if (field_is_dynamic(field))
		field_locate(field, record, index, &offset, &length);
	offset = MIN(offset, size);
	return bytes_value(record + offset, MIN(length, size - offset));
}

static inline uint64_t field_element(const struct ftd_field *field, struct value bytes,
                                     size_t index)
{
	const struct type *type = &field->element;

	return extend(
		load_uint(bytes.bytes + index * type->size, type->size, field->place.big_endian),
		type->size, type->is_signed);
}
