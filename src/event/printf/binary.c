/* The packed arguments of trace_printk(). */
#include "base/lines.h"
#include "event/printf/printf.h"

struct packed {
	const struct machine *machine;
	struct value args;
	size_t at;
};

static struct value missing(void)
{
	return unknown_value(view_of("missing argument"), FTD_UNKNOWN_OTHER);
}

static struct value take_integer(struct packed *packed, uint32_t size)
{
	size_t at = (size_t)align_up(packed->at, MIN(size, 4));

	packed->at = at + size;
	if (packed->at > packed->args.size)
		return missing();
	return number_value(load_uint(packed->args.bytes + at, size, packed->machine->big_endian));
}

static struct value take_string(struct packed *packed)
{
	if (packed->at >= packed->args.size)
		return missing();
	struct value string =
		bytes_value(packed->args.bytes + packed->at, packed->args.size - packed->at);

	packed->at += value_string(string).size + 1;
	return string;
}

/* A %p that follows its pointer may have been printed at once, and stored as text. */
static bool is_stored_as_text(const struct machine *machine, const struct spec *spec)
{
	return spec->suffix[0] && !strchr("SsFfxKe", spec->suffix[0]) &&
	       kernel_has(machine, QUIRK_BPRINT_STORES_TEXT);
}

static struct value take_argument(struct packed *packed, struct spec *spec)
{
	if (spec->width_is_argument)
		spec_set_width(spec, take_integer(packed, 4).bits);
	if (spec->precision_is_argument)
		spec_set_precision(spec, take_integer(packed, 4).bits);
	if (is_stored_as_text(packed->machine, spec))
		*spec = (struct spec){ .conversion = CONVERT_STRING };
	if (spec->conversion == CONVERT_STRING)
		return take_string(packed);
	return take_integer(packed, spec->conversion == CONVERT_CHAR ? 1 : spec->size);
}

void print_binary(struct lookup *lookup, struct text *out, struct view format, struct value args)
{
	struct packed packed = { &lookup->facts->machine, args, 0 };
	struct view literal;
	struct spec spec;

	while (take_until(&format, '%', &literal)) {
		text_put(out, literal.data, literal.size);
		if (take_prefix(&format, "%")) {
			text_putc(out, '%');
		} else if (format.size && spec_parse(&format, packed.machine, &spec)) {
			struct value value = take_argument(&packed, &spec);

			print_value(lookup, out, &spec, value);
		} else if (format.size) {
			lookup->unknown |= FTD_UNKNOWN_OTHER;
			text_puts(out, "<?bad conversion>\n");
			return;
		}
	}
}
