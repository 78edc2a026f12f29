/* The names of spans. Each is made once, and then found by what it was made from. */

#include "analysis/spans/engine.h"

const char *model_keep_name(struct model *model, struct view name)
{
	const struct term *term = dictionary_add(&model->names, name, sizeof(*term));

	model->out_of_memory |= !term;
	return term ? term->text.data : "";
}

/* Keeps a name, and notes it for the next record that has that key. */
static const char *learn_name(struct model *model, uint64_t key, struct view name)
{
	const char *kept = model_keep_name(model, name);

	model->out_of_memory |= !map_set_pointer(&model->known_names, key, (char *)kept);
	return kept;
}

struct known_function *model_add_function(struct model *model, uint64_t address)
{
	struct symbols *symbols = &model->capture->facts->symbols;
	struct known_function *known = map_add(&model->functions, address, sizeof(*known));
	struct symbol_match match;
	char number[32];

	if (!model_allocated(model, known))
		return &model->no_function;
	if (!symbols_find(symbols, address, &match)) {
		snprintf(number, sizeof(number),
		         symbols_may_lack(symbols, address) ? "<?0x%jx>" : "0x%jx",
		         (uintmax_t)address);
		match.name = view_of(number);
	}
	known->name = model_keep_name(model, match.name);
	return known;
}

bool model_name_calls(struct model *model, const struct ftd_span *span)
{
	for (; span && span->kind == FTD_SPAN_CALL && !*span->name; span = span->parent)
		as_open(span)->is.name = model_function(model, span->id)->name;
	return !model->out_of_memory;
}

const char *hit_syscall_name(const struct hit *hit)
{
	if (!hit->rule->fields[FIELD_RAW_NUMBER])
		return hit->rule->stem.data; /* it ends where the event's name does */
	const struct facts *facts = hit->model->capture->facts;
	uint64_t number = hit_integer(hit, FIELD_RAW_NUMBER);
	const char *name = map_find_pointer(&hit->model->known_names, number);
	char unknown[32];

	if (LIKELY(name))
		return name;
	name = syscall_name(facts->architecture, (int64_t)number);
	snprintf(unknown, sizeof(unknown), "syscall %jd", (intmax_t)number);
	return learn_name(hit->model, number, view_of(name ? name : unknown));
}

/* Empty if the record's line lacks `label`. */
static struct view print_word_after(const struct hit *hit, const char *label)
{
	struct text *out = &hit->model->printed;

	text_clear(out);
	render_body(hit->model->renderer, hit->record, event_style(hit->record->event), out);
	text_putc(out, '\0');
	struct view rest = text_view(out);

	if (out->overflowed || !take_past(&rest, label))
		return view_of("");
	return (struct view){ rest.data, strcspn(rest.data, " )\n") };
}

struct view hit_print_name(const struct hit *hit)
{
	const struct span_rule *source = hit->rule->source;
	const struct ftd_field *const *field = hit->rule->name_fields.fields;
	struct text *out = &hit->model->printed;
	struct view word =
		source->name_follows ? print_word_after(hit, source->name_follows) : view_of("");

	if (word.size)
		return word;
	text_clear(out);
	for (const char *at = source->name; *at; at++) {
		if (*at != '{') {
			text_putc(out, *at);
			continue;
		}
		if (*field)
			render_field_as_printed(hit->model->renderer, hit->record, *field, out);
		else
			text_decimal(out, hit->record->cpu);
		field++;
		at = strchr(at, '}');
	}
	return text_view(out);
}

const char *hit_name(const struct hit *hit)
{
	const struct span_key *fields = &hit->rule->name_fields;
	uint64_t origin = (uint64_t)hit->record->event->index << 32 |
	                  (fields->fields[0] ? 0 : hit->record->cpu);
	uint64_t key = hash_fields(scatter(~origin), hit->record, fields->fields, fields->count);
	const char *name = map_find_pointer(&hit->model->known_names, key);

	if (LIKELY(name))
		return name;
	return learn_name(hit->model, key,
	                  hit->rule->source->name ? trim(hit_print_name(hit)) : hit->rule->stem);
}

void model_key_filter(const struct model *model, const struct ftd_record *record, char *room,
                      size_t size)
{
	const struct span_key *key = &model->rules[record->event->index].key;
	size_t used = 0;

	for (size_t i = 0; i < key->count && used < size; i++) {
		const struct ftd_field *field = key->fields[i];

		if (!field || field->kind != FTD_FIELD_INTEGER)
			continue;
		uint64_t value = record_integer(record, field);

		used += (size_t)snprintf(
			room + used, size - used,
			field->place.is_signed || value <= UINT16_MAX ? "%s%s==%jd" : "%s%s==%#jx",
			used ? " && " : "", field->name, (uintmax_t)value);
	}
}

void put_short_name(struct text *out, const char *name)
{
	size_t size = strnlen(name, SHORT_NAME + 1);
	bool is_cut = size > SHORT_NAME;

	for (size -= is_cut ? 3 : 0; is_cut && size && (name[size] & 0xc0) == 0x80;)
		size--;
	for (size_t i = 0; i < size; i++)
		text_putc(out, (char)(is_space(name[i]) ? ' ' : name[i]));
	text_puts(out, is_cut ? ".." : "");
}

struct handler_title handler_title(const struct ftd_span *span)
{
	struct handler_title title;
	char *at = title.text;

	if (span->kind == FTD_SPAN_IRQ)
		at = stpcpy(put_decimal(stpcpy(at, "irq "), (uint32_t)span->id), " ");
	else if (span->kind == FTD_SPAN_SOFTIRQ)
		at = stpcpy(at, "softirq ");
	size_t room = sizeof(title.text) - 1 - (size_t)(at - title.text);

	*(char *)mempcpy(at, span->name, strnlen(span->name, room)) = '\0';
	return title;
}
