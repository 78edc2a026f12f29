/* Dynamic events: all probes (trace_probe.c) and synthetic events (trace_events_synth.c). */
#include "base/lines.h"
#include "event/style/own_formats.h"

/* Only dynamic_events says what a probe is attached to: "e:GROUP/EVENT SYSTEM.EVENT ...". */
static struct view attached_event(const struct ftd_event *event)
{
	struct view rest = event->catalog->contents->sides[SIDE_DYNAMIC_EVENTS], line, target;

	while (take_line(&rest, &line)) {
		if (!take_prefix(&line, "e:") || !take_prefix(&line, event->system) ||
		    !take_prefix(&line, "/") || !take_prefix(&line, event->name) ||
		    !take_prefix(&line, " ") || !take_until(&line, ' ', &target))
			continue;
		for (size_t i = 0; i < target.size; i++) {
			if (!is_word(target.data[i]) && target.data[i] != '.' &&
			    target.data[i] != '-')
				target.size = i;
		}
		return target;
	}
	return (struct view){ 0 };
}

/* An event probe's print fmt is its arguments alone, each as " name=", and so are its fields. */
static bool is_event_probe(const struct layout *layout)
{
	struct view text = layout->print_fmt;

	if (layout->count == layout->common_count)
		return view_is(text, "\"\"");
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const char *type = layout->fields[i].declared_type;

		if (!strchr("su_", type[0]) || (type[0] != '_' && !is_digit(type[1])))
			return false;
	}
	return take_prefix(&text, "\" ") &&
	       take_prefix(&text, layout->fields[layout->common_count].name) &&
	       take_prefix(&text, "=");
}

bool may_be_probe(const struct layout *layout)
{
	struct view text = layout->print_fmt;

	return take_prefix(&text, "\"(%lx") || is_event_probe(layout);
}

/* Writes what is in the parentheses, and steps over what the print fmt has for it. */
static bool draft_probe_place(struct fmt_draft *draft, struct view *format, size_t *fields)
{
	if (layout_find(draft->layout, view_of("__probe_ip")) && take_prefix(format, "(%lx)")) {
		text_puts(&draft->format, "%s");
		text_puts(&draft->args, ", ftd_probe_symbol(REC->__probe_ip, 1)");
		*fields = 1;
	} else if (layout_find(draft->layout, view_of("__probe_func")) &&
	           take_prefix(format, "(%lx <- %lx)")) {
		text_puts(&draft->format, "%s <- %s");
		text_puts(
			&draft->args,
			", ftd_probe_symbol(REC->__probe_ret_ip, 1), ftd_probe_symbol(REC->__probe_func, 0)");
		*fields = 2;
	} else if (is_event_probe(draft->layout)) {
		struct view target = attached_event(draft->event);

		if (target.size) {
			text_put(&draft->format, target.data, target.size);
		} else {
			text_puts(&draft->format, "%s");
			text_puts(&draft->args, ", dynamic_events");
		}
		*fields = 0;
	} else {
		return false;
	}
	return true;
}

/* Copies one argument's part of the print fmt, with a string's conversion replaced by ours. */
static void draft_probe_argument(struct fmt_draft *draft, const struct ftd_field *field,
                                 struct view part)
{
	bool is_array = memchr(part.data, '{', part.size);

	text_putc(&draft->format, ' ');
	for (unsigned index = 0; part.size;) {
		if (take_prefix(&part, "\\\"%s\\\"")) {
			text_puts(&draft->format, "%s");
			text_printf(
				&draft->args,
				", ftd_probe_string(__get_str(%s[%u]), __get_dynamic_array_len(%s[%u]))",
				field->name, index, field->name, index);
			index++;
			continue;
		}
		if (part.data[0] == '%')
			text_printf(&draft->args, is_array ? ", REC->%s[%u]" : ", REC->%s",
			            field->name, index++);
		text_putc(&draft->format, part.data[0]);
		part = view_after(part, 1);
	}
}

bool draft_probe(struct fmt_draft *draft)
{
	struct view format = draft->layout->print_fmt, part;
	size_t field;

	if (!take_prefix(&format, "\""))
		return false;
	const char *end = memrchr(format.data, '"', format.size);

	format.size = end ? (size_t)(end - format.data) : 0;
	text_printf(&draft->format, "%s: (", draft->event->name);
	if (!draft_probe_place(draft, &format, &field))
		return false;
	text_putc(&draft->format, ')');
	take_prefix(&format, " ");
	for (field += draft->layout->common_count; take_until(&format, ' ', &part); field++) {
		if (field >= draft->layout->count)
			return false;
		draft_probe_argument(draft, &draft->layout->fields[field], part);
	}
	return true;
}

/* The print fmt says how each number is converted; only its separators and casts differ. */
static struct view synthetic_conversion(const struct fmt_draft *draft,
                                        const struct ftd_field *field)
{
	struct view rest = draft->layout->print_fmt, word;

	take_prefix(&rest, "\"");
	while (take_until(&rest, ' ', &word)) {
		if (!take_prefix(&word, field->name) || !take_prefix(&word, "=%"))
			continue;
		size_t size = 0;

		while (size < word.size && is_letter(word.data[size]))
			size++;
		return (struct view){ word.data, size };
	}
	return view_of("llu");
}

/* The names of GFP flags, from an event whose print fmt lists them. */
static struct view gfp_names(const struct catalog *catalog)
{
	struct view names = flag_names(catalog_find(catalog, "kmem", "kmalloc"), "gfp_flags");

	return names.data ? names : view_of("{ gfp_names, \"\" }");
}

static void draft_synthetic_number(struct fmt_draft *draft, const struct ftd_field *field,
                                   const char *space)
{
	struct view conversion = synthetic_conversion(draft, field);

	/* The kernel widens a narrow field without its sign. */
	text_printf(&draft->format, "%%%.*s%s", (int)conversion.size, conversion.data, space);
	text_printf(&draft->args, ", (u%u)REC->%s", 8 * field->size, field->name);
	if (!equal(field->declared_type, "gfp_t"))
		return;
	struct view names = gfp_names(draft->event->catalog);

	/* It takes the flags from the field's whole 8-byte slot, and prints their closing NUL. */
	text_puts(&draft->format, " (%s%c)");
	text_printf(&draft->args, ", __print_flags(*(%s *)&REC->%s, \"|\", %.*s), 0",
	            draft->event->catalog->facts->machine.big_endian ? "u32" : "u64", field->name,
	            (int)names.size, names.data);
}

bool draft_synthetic(struct fmt_draft *draft)
{
	const struct layout *layout = draft->layout;

	if (draft->event->class != EVENT_SYNTHETIC)
		return false;
	text_printf(&draft->format, "%s: ", draft->event->name);
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];
		const char *space = i + 1 < layout->count ? " " : "";

		text_printf(&draft->format, "%s=", field->name);
		if (field->kind == FTD_FIELD_INTEGER) {
			draft_synthetic_number(draft, field, space);
		} else if (field->kind == FTD_FIELD_STRING) {
			text_printf(&draft->format, "%%s%s", space);
			text_printf(&draft->args, ", REC->%s", field->name);
		} else {
			text_puts(&draft->format, "STACK:\\n%s");
			text_printf(&draft->args,
			            ", ftd_synthetic_stack(REC->%s, __get_dynamic_array_len(%s))",
			            field->name, field->name);
		}
	}
	return true;
}
