/* A record as an FtraceEvent: in a message of its own, or as a name and a list of fields. */
#include "output/perfetto/packets.h"

static void put_text(struct wire *wire, struct renderer *renderer, const struct ftd_record *record,
                     const struct ftd_field *field, uint32_t number)
{
	render_field(renderer, record, field, wire_open(wire, number));
	wire_close(wire);
}

static void put_member(struct wire *wire, struct renderer *renderer, const struct packet_item *item,
                       const struct member *member)
{
	const struct ftd_record *record = &item->record;
	const struct ftd_field *field = member->field;

	if (LIKELY(member->type == MEMBER_NUMBER)) {
		wire_number(wire, member->number, record_integer(record, field));
	} else if (member->type == MEMBER_STRING) {
		put_text(wire, renderer, record, field, member->number);
	} else if (member->type == MEMBER_SYMBOL) {
		wire_number(wire, member->number, item->symbol_id);
	} else if (member->type == MEMBER_OLD_STATE) {
		struct text letters = *wire->out; /* a copy, so that they do not stay */

		letters.start = letters.at;
		render_field_as_printed(renderer, record, field, &letters);
		wire_number(wire, member->number,
		            old_state_bits(renderer->columns->capture->facts, text_view(&letters)));
	} else {
		struct value bytes = record_bytes(record, field);

		for (size_t i = 0; i < bytes.size / field->element.size; i++)
			wire_number(wire, member->number, field_element(field, bytes, i));
	}
}

static void put_generic(struct wire *wire, struct renderer *renderer,
                        const struct ftd_record *record)
{
	const struct style *style = event_style(record->event);

	wire_string(wire, GENERIC_NAME, record->event->name);
	for (size_t i = style->common_count; i < style->field_count; i++) {
		const struct ftd_field *field = style->fields[i].field;

		wire_open(wire, GENERIC_FIELD);
		wire_string(wire, ARGUMENT_NAME, field->name);
		if (field->kind == FTD_FIELD_INTEGER && style->fields[i].role == ROLE_NUMBER)
			wire_number(wire, field->element.is_signed ? ARGUMENT_INT : ARGUMENT_UINT,
			            record_integer(record, field));
		else
			put_text(wire, renderer, record, field, ARGUMENT_STRING);
		wire_close(wire);
	}
	/* trace_printk()'s fields are a format and packed arguments, which say little apart. */
	if (record->event->class == EVENT_FTRACE && style->bare &&
	    !equal(record->event->name, "print")) {
		wire_open(wire, GENERIC_FIELD);
		wire_string(wire, ARGUMENT_NAME, "message");
		render_program(renderer, style->bare, record, wire_open(wire, ARGUMENT_STRING));
		wire_chomp(wire);
	}
}

static void put_marker(const struct marker *marker, uint32_t pid, struct text *out)
{
	text_putc(out, marker->phase);
	text_putc(out, '|');
	text_decimal(out, pid);
	if (marker->phase != 'E') {
		text_putc(out, '|');
		text_put(out, marker->rest.data, marker->rest.size);
	}
}

void put_record(struct wire *wire, struct renderer *renderer, const struct packet_item *item)
{
	const struct message *message = item->message;
	const struct ftd_record *record = &item->record;
	size_t depth = wire->depth;
	struct marker marker;

	wire_open(wire, BUNDLE_EVENT);
	wire_number(wire, EVENT_TIMESTAMP, packet_time(renderer->columns, record->time));
	wire_number(wire, EVENT_PID, (uint32_t)MAX(record->pid, 0));
	if (message->number) {
		wire_open(wire, message->number);
		for (uint32_t i = 0; i < message->count; i++)
			put_member(wire, renderer, item, &message->members[i]);
	} else if (message->may_be_marker && (marker = read_marker(renderer, record)).phase) {
		/* Perfetto counts a `print` message with any other text as an error. */
		wire_open(wire, EVENT_PRINT);
		put_marker(&marker, item->marker_pid, wire_open(wire, PRINT_TEXT));
	} else {
		wire_open(wire, EVENT_GENERIC);
		put_generic(wire, renderer, record);
	}
	wire_close_to(wire, depth);
}
