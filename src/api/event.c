/* The public view of events and their fields. */

#include "event/style/style.h"
#include "input/capture.h"

size_t ftd_event_count(const struct ftd_capture *capture)
{
	return capture->catalog->count;
}

const struct ftd_event *ftd_event_at(const struct ftd_capture *capture, size_t index)
{
	return index < capture->catalog->count ? &capture->catalog->events[index] : NULL;
}

const struct ftd_event *ftd_event_find(const struct ftd_capture *capture, const char *name)
{
	const char *colon = strchr(name, ':');
	char system[MAX_EVENT_NAME + 2];

	if (!colon)
		return catalog_find(capture->catalog, NULL, name);
	snprintf(system, sizeof(system), "%.*s", (int)(colon - name), name);
	return catalog_find(capture->catalog, system, colon + 1);
}

const char *ftd_event_system(const struct ftd_event *event)
{
	return event->system;
}

const char *ftd_event_name(const struct ftd_event *event)
{
	return event->name;
}

uint32_t ftd_event_id(const struct ftd_event *event)
{
	return event->id;
}

const char *ftd_event_problem(const struct ftd_event *event)
{
	return event_style(event)->problem;
}

size_t ftd_field_count(const struct ftd_event *event)
{
	return event_layout(event)->count - event_layout(event)->common_count;
}

const struct ftd_field *ftd_field_at(const struct ftd_event *event, size_t index)
{
	const struct layout *layout = event_layout(event);

	return index < ftd_field_count(event) ? &layout->fields[layout->common_count + index]
	                                      : NULL;
}

const struct ftd_field *ftd_field_find(const struct ftd_event *event, const char *name)
{
	return event ? layout_find(event_layout(event), view_of(name)) : NULL;
}

const char *ftd_field_name(const struct ftd_field *field)
{
	return field->name;
}

const char *ftd_field_type(const struct ftd_field *field)
{
	return field->declared_type;
}

enum ftd_field_kind ftd_field_kind_of(const struct ftd_field *field)
{
	return field->kind;
}

bool ftd_field_is_signed(const struct ftd_field *field)
{
	return field->element.is_signed;
}

uint32_t ftd_field_offset(const struct ftd_field *field)
{
	return field->offset;
}

uint32_t ftd_field_size(const struct ftd_field *field)
{
	return field->size;
}
