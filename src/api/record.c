/* The public view of a record. */
#include "text/columns.h"

enum ftd_record_kind ftd_record_kind_of(const struct ftd_record *record)
{
	return record->kind;
}

uint64_t ftd_record_time(const struct ftd_record *record)
{
	return record->time;
}

uint32_t ftd_record_cpu(const struct ftd_record *record)
{
	return record->cpu;
}

int32_t ftd_record_pid(const struct ftd_record *record)
{
	return record->pid;
}

const char *ftd_record_comm(const struct ftd_record *record)
{
	return record->event ? record->comm : UNKNOWN_COMM;
}

const struct ftd_event *ftd_record_event(const struct ftd_record *record)
{
	return record->event;
}

uint64_t ftd_record_lost(const struct ftd_record *record)
{
	return record->kind == FTD_RECORD_LOSS ? record->lost : 0;
}

enum ftd_loss ftd_record_loss(const struct ftd_record *record)
{
	return record->kind == FTD_RECORD_LOSS ? record->loss : FTD_LOSS_NONE;
}

enum ftd_damage ftd_record_damage(const struct ftd_record *record)
{
	return record->kind == FTD_RECORD_DAMAGE ? record->damage : FTD_DAMAGE_NONE;
}

const char *ftd_damage_name(enum ftd_damage damage)
{
	return damage_name(damage);
}

size_t ftd_record_cpu_index(const struct ftd_record *record)
{
	return record->lane;
}

const void *ftd_record_bytes(const struct ftd_record *record, size_t *size)
{
	if (size)
		*size = record->size;
	return record->size ? record->data : NULL;
}

struct ftd_record *ftd_record_copy(const struct ftd_record *record)
{
	struct ftd_record *copy = calloc(1, sizeof(*copy) + record->size + READ_SLACK);

	if (copy) {
		*copy = *record;
		copy->data = record->size ? memcpy(copy + 1, record->data, record->size) : NULL;
	}
	return copy;
}

void ftd_record_free(struct ftd_record *copy)
{
	free(copy);
}

static bool is_in(const struct ftd_field *field, const struct ftd_record *record)
{
	return field && field->event == record->event;
}

static bool is_integer_in(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_in(field, record) && field->kind == FTD_FIELD_INTEGER;
}

int64_t ftd_field_int(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_integer_in(field, record) ? (int64_t)record_integer(record, field) : 0;
}

uint64_t ftd_field_uint(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_integer_in(field, record)
	               ? extend(record_integer(record, field), field->size, false)
	               : 0;
}

const char *ftd_field_string(const struct ftd_field *field, const struct ftd_record *record,
                             size_t *length)
{
	struct view string = { 0 };

	if (is_integer_in(field, record))
		string = strings_find(&field->event->catalog->facts->strings,
		                      record_integer(record, field));
	else if (is_in(field, record) && field->element.size == 1)
		string = value_string(record_bytes(record, field));
	if (length)
		*length = string.size;
	return string.data;
}

size_t ftd_field_length(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_in(field, record) && field->kind != FTD_FIELD_INTEGER
	               ? record_bytes(record, field).size / field->element.size
	               : 0;
}

uint64_t ftd_field_element(const struct ftd_field *field, const struct ftd_record *record,
                           size_t index)
{
	return index < ftd_field_length(field, record)
	               ? field_element(field, record_bytes(record, field), index)
	               : 0;
}
