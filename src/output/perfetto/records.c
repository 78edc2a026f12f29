/* A record as an FtraceEvent: in a message of its own, or as a name and a list of fields. */
#include "event/style/style.h"
#include "output/perfetto/packets.h"
#include "output/perfetto/schema.h"
#include "output/perfetto/wire.h"

static void put_numbers(const struct ftd_record *record, const struct member *member,
                        struct text *out)
{
	struct value bytes = record_bytes(record, member->field);

	for (size_t i = 0; i < bytes.size / member->field->element.size; i++)
		wire_number(out, member->number, field_element(member->field, bytes, i));
}

static void put_text(struct renderer *renderer, const struct ftd_record *record,
                     const struct ftd_field *field, uint32_t number, struct text *out)
{
	char *string = wire_open(out, number);

	render_field(renderer, record, field, out);
	wire_close(out, string);
}

static void put_old_state(struct renderer *renderer, const struct ftd_record *record,
                          const struct member *member, struct text *out)
{
	char *start = out->at;

	render_field_as_printed(renderer, record, member->field, out);
	uint64_t bits = old_state_bits(renderer->columns->capture->facts,
	                               (struct view){ start, (size_t)(out->at - start) });

	out->at = start;
	wire_number(out, member->number, bits);
}

static void put_members(struct renderer *renderer, const struct ftd_record *record,
                        const struct message *message, uint64_t symbol_id, struct text *out)
{
	for (uint32_t i = 0; i < message->count; i++) {
		const struct member *member = &message->members[i];

		if (LIKELY(member->type == MEMBER_NUMBER))
			wire_number(out, member->number, record_integer(record, member->field));
		else if (member->type == MEMBER_STRING)
			put_text(renderer, record, member->field, member->number, out);
		else if (member->type == MEMBER_SYMBOL)
			wire_number(out, member->number, symbol_id);
		else if (member->type == MEMBER_OLD_STATE)
			put_old_state(renderer, record, member, out);
		else
			put_numbers(record, member, out);
	}
}

static void put_argument(struct renderer *renderer, const struct ftd_record *record,
                         const struct field_style *style, struct text *out)
{
	const struct ftd_field *field = style->field;
	char *argument = wire_open(out, GENERIC_FIELD);

	wire_string(out, ARGUMENT_NAME, field->name);
	if (field->kind == FTD_FIELD_INTEGER && style->role == ROLE_NUMBER)
		wire_number(out, field->element.is_signed ? ARGUMENT_INT : ARGUMENT_UINT,
		            record_integer(record, field));
	else
		put_text(renderer, record, field, ARGUMENT_STRING, out);
	wire_close(out, argument);
}

/* The fields of trace_printk() are a format and packed arguments, which say little apart. */
static void put_printed(struct renderer *renderer, const struct ftd_record *record,
                        const struct program *program, struct text *out)
{
	char *argument = wire_open(out, GENERIC_FIELD);

	wire_string(out, ARGUMENT_NAME, "message");
	char *string = wire_open(out, ARGUMENT_STRING);

	render_program(renderer, program, record, out);
	out->at -= out->at > string && out->at[-1] == '\n';
	wire_close(out, string);
	wire_close(out, argument);
}

static void put_generic(struct renderer *renderer, const struct ftd_record *record,
                        struct text *out)
{
	const struct style *style = event_style(record->event);

	wire_string(out, GENERIC_NAME, record->event->name);
	for (size_t i = style->common_count; i < style->field_count; i++)
		put_argument(renderer, record, &style->fields[i], out);
	if (record->event->class == EVENT_FTRACE && style->bare &&
	    !equal(record->event->name, "print"))
		put_printed(renderer, record, style->bare, out);
}

static void put_marker(const struct marker *marker, uint32_t pid, struct text *out)
{
	char *text = wire_open(out, PRINT_TEXT);

	text_putc(out, marker->phase);
	text_putc(out, '|');
	text_decimal(out, pid);
	if (marker->phase != 'E') {
		text_putc(out, '|');
		text_put(out, marker->rest.data, marker->rest.size);
	}
	wire_close(out, text);
}

void put_record(struct renderer *renderer, const struct planned_record *planned,
                const struct message *message, struct text *out)
{
	const struct ftd_record *record = &planned->record;
	char *event = wire_open(out, BUNDLE_EVENT), *body;
	struct marker marker;

	wire_number(out, EVENT_TIMESTAMP, packet_time(renderer->columns, record->time));
	wire_number(out, EVENT_PID, (uint32_t)MAX(record->pid, 0));
	if (message->number) {
		body = wire_open(out, message->number);
		put_members(renderer, record, message, planned->symbol_id, out);
	} else if (message->may_be_marker && (marker = read_marker(renderer, record)).phase) {
		/* Perfetto counts a `print` message with any other text as an error. */
		body = wire_open(out, EVENT_PRINT);
		put_marker(&marker, planned->marker_pid, out);
	} else {
		body = wire_open(out, EVENT_GENERIC);
		put_generic(renderer, record, out);
	}
	wire_close(out, body);
	wire_close(out, event);
}
